"""Fuzzy rules as text: in full, those that matter most, or those that fire at present."""

import numpy as np

from sktime_bel.context import Context, Scale, Season
from sktime_bel.engine._error_model import Shown
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows, sample
from sktime_bel.regressors import Rule, format_mixture, rules_of

# So many fit on two screens.
_MOST_RULES, _MOST_CORRECTIONS = 8, 3
# A rule counts as active if it adds this share of what the strongest does.
_ACTIVE = 0.1
_N_DESCRIBED = 600


def described_origins(frame: Frame) -> np.ndarray:
    """Return the fitting origins whose rows are kept, to describe the rules by."""
    return sample(frame.complete(0), _N_DESCRIBED)


def rules_in_full(predictor: Predictor, context: Context, lead: int) -> str:
    target, model = _target(predictor, lead), predictor.head.by_lead[lead]
    text = model.format_rules(predictor.layout.names(lead), target)
    if predictor.corrects:
        text += f"\n\nMedial orbitofrontal cortex (MO): {target} = r_a + the systems' mean r_o\n"
        text += _orbitofrontal_in_full(predictor, lead)
    return _preface(predictor, context, "here") + text


def _orbitofrontal_in_full(predictor: Predictor, lead: int) -> str:
    errors, leads = predictor.errors, np.array([lead])
    assert errors is not None
    features, rewarded = errors.features, errors.reward_unit is not None
    names = [f"z({n})" for n in features.names(predictor.layout) + features.own_names(rewarded)]
    unit, lines = errors.unit_of_mean(leads)[0], ["z() is a feature, compressed and standardised."]
    for k, member in enumerate(errors.members_at(leads)):
        first = 1 + k * member.body.n_rules
        lines += [f"\nSystem {k + 1}", format_mixture(member, names, unit, first)]
    return "\n".join(lines)


def _orbitofrontal(predictor: Predictor, lead: int, present: Rows | None) -> list[Rule]:
    """Return its rules as they act on the kept rows, and last on any present one."""
    errors, leads = predictor.errors, np.array([lead])
    assert errors is not None
    each: list[Shown] = [errors.shown_of_sample(leads)]
    each += [] if present is None else [predictor.shown(present, leads)]
    size, x = errors.knot_size(leads), np.concatenate([shown.x for shown in each])
    own = np.concatenate([shown.own[:, 0] for shown in each])
    spread = np.concatenate([errors.mixture(shown, leads, size)[1][:, 0] for shown in each]) * size
    if present is not None:  # Whichever rule is read, the error to expect is today's.
        spread[:] = spread[-1]
    return rules_of(errors.members_at(leads), x.T, own.T, errors.unit_of_mean(leads)[0], spread)


def rules_in_brief(
    predictor: Predictor, context: Context, lead: int, present: Rows | None = None
) -> str:
    """Describe the weightiest rules or, given the ``present`` row, those that move it."""
    layout, X = predictor.layout, _sample_rows(predictor, lead)
    if present is not None:
        X = np.vstack([X, present.for_lead(lead)])
    rules = predictor.head.by_lead[lead].rules(X)
    if predictor.corrects:
        rules += _orbitofrontal(predictor, lead, present)
    if present is None:
        ranked = sorted(rules, key=lambda rule: -rule.weight)
        corrections = [rule for rule in ranked if rule.corrects][:_MOST_CORRECTIONS]
        chosen = [rule for rule in ranked if not rule.corrects][: _MOST_RULES - len(corrections)]
        chosen += corrections
        title = f"The {len(chosen)} of {len(rules)} rules that add most to a linear model."
    else:
        ranked = sorted(rules, key=lambda rule: (-abs(rule.added[-1]), -rule.strengths[-1]))
        least = _ACTIVE * abs(ranked[0].added[-1])
        chosen = ranked[:1] + [r for r in ranked[1:_MOST_RULES] if abs(r.added[-1]) > least]
        if not any(rule.spread is not None for rule in chosen):  # One must tell of the error.
            chosen += [rule for rule in ranked if rule.spread is not None][:1]
        title = "The rules that move this forecast most, beside what all rules share."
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
        note += (
            ""
            if present is None
            else f", and {rule.strengths[-1]:.0%} now, adding {rule.added[-1]:+.3g}"
        )
        # A rule of the errors acts after any scale has been undone.
        target = _target(predictor, lead) if rule.spread is None else "the forecast"
        lines.append(rule.describe(X, shown, layout.names(lead), target, note))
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
