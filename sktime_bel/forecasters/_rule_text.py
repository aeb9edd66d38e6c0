"""A tier's fuzzy rules as text: in full, those that matter most, or those that fire at present."""

import numpy as np

from sktime_bel.forecasters._leads import LeadModels

# So many fit on two screens.
_MOST_RULES, _MOST_CORRECTIONS = 8, 3
# A rule counts as active from this firing strength on.
_ACTIVE = 0.1


def in_full(tier: LeadModels, lead: int) -> str:
    text = tier.models[lead].format_rules(tier.layout.names(lead), _target(tier, lead))
    return _preface(tier, "here") + text


def in_brief(tier: LeadModels, lead: int, present: np.ndarray | None = None) -> str:
    """Describe the weightiest rules or, given the ``present`` row, those that it fires."""
    layout, X = tier.layout, _sample_rows(tier, lead)
    if present is not None:
        X = np.vstack([X, present])
    rules = tier.models[lead].rules(X)
    if present is None:
        ranked = sorted(rules, key=lambda rule: -rule.weight)
        corrections = [rule for rule in ranked if rule.corrects][:_MOST_CORRECTIONS]
        chosen = [rule for rule in ranked if not rule.corrects][: _MOST_RULES - len(corrections)]
        chosen += corrections
        title = f"The {len(chosen)} of {len(rules)} rules that add most to a linear model."
    else:
        chosen = sorted(rules, key=lambda rule: -rule.strengths[-1])[:_MOST_RULES]
        chosen = [rule for rule in chosen if rule.strengths[-1] >= _ACTIVE] or chosen[:1]
        title = "The rules that fire most at the cutoff."
    shown, in_units = X.copy(), layout.scale and not (layout.season or layout.trend)
    if layout.scale and in_units:
        shown[:, layout.levels] = layout.scale.back(X[:, layout.levels])
    lines = [
        _preface(tier, "in the THEN parts" if in_units else "here") + title,
        "A range holds 80% of the rows that fire the rule most. THEN is refitted with few terms.",
    ]
    for rule in sorted(chosen, key=lambda rule: rule.corrects):
        note = f": fires {rule.strengths.mean():.0%} of the time"
        note += "" if present is None else f", and {rule.strengths[-1]:.0%} now"
        lines.append(rule.describe(X, shown, layout.names(lead), _target(tier, lead), note))
    return "\n".join(lines)


def _sample_rows(tier: LeadModels, lead: int) -> np.ndarray:
    """Return the kept fitting rows, with no recurrence, and with inputs known ahead held."""
    assert tier.sample is not None
    layout, shared = tier.layout, tier.sample
    held = layout.windows(shared)[:, layout.known_at, -1]
    n_recurring = len(layout.own_taps(lead)) - held.shape[1]
    return np.column_stack([shared, np.zeros((len(shared), n_recurring)), held])


def _target(tier: LeadModels, lead: int) -> str:
    return f"{tier.layout.series_names[0]}[t+{lead}]"


def _preface(tier: LeadModels, where: str) -> str:
    """Say what the context has made of the target, if anything."""
    layout = tier.layout
    changes = [
        f"its {layout.scale.kind}" if layout.scale else "",
        "without its season" if layout.season and layout.season.periods else "",
        "less its anchor, in units of its mean step" if layout.trend else "",
    ]
    if not any(changes):
        return ""
    stands = "stands for" if layout.scale else "stands"
    return f"{layout.series_names[0]} {stands} {', '.join(filter(None, changes))} {where}.\n"
