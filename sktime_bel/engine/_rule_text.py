"""Fuzzy rules as text: in full, those that matter most, or those that fire at present."""

import numpy as np

from sktime_bel.context import Context, Scale, Season
from sktime_bel.engine._predictor import Predictor

# So many fit on two screens.
_MOST_RULES, _MOST_CORRECTIONS = 8, 3
# A rule counts as active from this firing strength on.
_ACTIVE = 0.1


def rules_in_full(predictor: Predictor, context: Context, lead: int) -> str:
    text = predictor.head.models[lead].format_rules(
        predictor.layout.names(lead), _target(predictor, lead)
    )
    return _preface(predictor, context, "here") + text


def rules_in_brief(
    predictor: Predictor, context: Context, lead: int, present: np.ndarray | None = None
) -> str:
    """Describe the weightiest rules or, given the ``present`` row, those that it fires."""
    layout, X = predictor.layout, _sample_rows(predictor, lead)
    if present is not None:
        X = np.vstack([X, present])
    rules = predictor.head.models[lead].rules(X)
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
    shown, scale = X.copy(), context.find(Scale)
    in_units = scale and not context.find(Season) and layout.anchor is None
    if scale and in_units:
        shown[:, layout.levels] = scale.back(X[:, layout.levels])
    lines = [
        _preface(predictor, context, "in the THEN parts" if in_units else "here") + title,
        "A range holds 80% of the rows that fire the rule most. THEN is refitted with few terms.",
    ]
    for rule in sorted(chosen, key=lambda rule: rule.corrects):
        note = f": fires {rule.strengths.mean():.0%} of the time"
        note += "" if present is None else f", and {rule.strengths[-1]:.0%} now"
        lines.append(rule.describe(X, shown, layout.names(lead), _target(predictor, lead), note))
    return "\n".join(lines)


def _sample_rows(predictor: Predictor, lead: int) -> np.ndarray:
    """Return the kept fitting rows, with no recurrence, and with inputs known ahead held."""
    assert predictor.head.sample is not None
    layout, shared = predictor.layout, predictor.head.sample
    held = layout.windows(shared)[:, layout.known_at, -1]
    n_recurring = len(layout.own(lead)) - held.shape[1]
    return np.column_stack([shared, np.zeros((len(shared), n_recurring)), held])


def _target(predictor: Predictor, lead: int) -> str:
    return f"{predictor.layout.source_names[0]}[t+{lead}]"


def _preface(predictor: Predictor, context: Context, where: str) -> str:
    """Say what the context has made of the target, if anything."""
    layout, scale, season = predictor.layout, context.find(Scale), context.find(Season)
    changes = [
        f"its {scale.kind}" if scale else "",
        "without its season" if season and season.periods else "",
        "less its anchor, in units of its mean step" if layout.anchor is not None else "",
    ]
    if not any(changes):
        return ""
    stands = "stands for" if scale else "stands"
    return f"{layout.source_names[0]} {stands} {', '.join(filter(None, changes))} {where}.\n"
