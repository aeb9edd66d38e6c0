"""Fuzzy rules as text: in full, those that matter most, or those that fire at present."""

import numpy as np

from sktime_bel.anchor import Anchor
from sktime_bel.context import Scale
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine.explain._boosted_text import boosted_in_brief, boosted_in_full
from sktime_bel.engine.row_model import Rows
from sktime_bel.regressors import Rule, format_mixture, rules_of

# So many rules fit on two screens, and so many of them may be corrections.
_MOST_RULES = 8
_MOST_CORRECTIONS = 3
# A rule counts as active if it adds this share of what the strongest does.
_ACTIVE = 0.1


def rules_in_full(predictor: Predictor, anchor: Anchor, lead: int) -> str:
    target = _target(predictor, lead)
    model = predictor.head.readable().by_lead[lead]
    text = model.format_rules(predictor.layout.column_names(lead), target)
    if predictor.corrects:
        text += f"\n\nMedial orbitofrontal cortex (MO): {target} = r_a + the systems' mean r_o\n"
        text += _orbitofrontal_in_full(predictor, lead)
    if predictor.correction:
        text += "\n\nMedial orbitofrontal cortex (MO)\n"
        text += boosted_in_full(predictor.correction, lead)
    return _preface(predictor, anchor, "here") + text


def rules_in_brief(
    predictor: Predictor, anchor: Anchor, lead: int, present: Rows | None = None
) -> str:
    """Describe the weightiest rules or, given the ``present`` row, those that move it."""
    layout = predictor.layout
    X = _sample_rows(predictor)
    if present is not None:
        X = np.vstack([X, present.for_lead(lead)])
    rules = predictor.head.readable().by_lead[lead].rules(X)
    if predictor.corrects:
        rules += _orbitofrontal(predictor, lead, present)
    if present is None:
        chosen = _weightiest(rules)
        title = f"The {len(chosen)} of {len(rules)} rules that add most to a linear model."
        if len(rules) == 1:
            title = "One rule always fires, and so is a linear model."
    else:
        chosen = _most_active(rules)
        title = "The rules that move this forecast most, beside what all rules share."

    # Where only a scale stands between, the conditions are given in the series' own unit.
    conditions = X.copy()
    where = "here"
    if anchor.only_scale:
        conditions[:, layout.levels] = anchor.only_scale.back(X[:, layout.levels])
        where = "in the THEN parts"
    lines = [
        _preface(predictor, anchor, where) + title,
        "A range holds 80% of the rows that fire the rule most. THEN is refitted with few terms.",
    ]
    if (weight := predictor.head.weights_at(np.array([lead]))[0]) < 1:
        lines.append(f"Held-out errors let the amygdala's answer count {weight:.0%} at this lead.")
    for rule in sorted(chosen, key=lambda rule: rule.corrects):
        note = f": fires {rule.strengths.mean():.0%} of the time"
        if present is not None:
            note += f", and {rule.strengths[-1]:.0%} now, adding {rule.added[-1]:+.3g}"
        # A rule of the errors acts after any scale has been undone.
        target = _target(predictor, lead) if rule.spread is None else "the forecast"
        lines.append(rule.describe(X, conditions, layout.column_names(lead), target, note))
    if correction := predictor.correction:
        cues = None
        if present is not None:
            leads = np.array([lead])
            reward = predictor.rewards(present, leads).get("rew")
            cues = correction.cues.read(present, leads, reward)[:, 0, 0]
        lines.append("\n" + boosted_in_brief(correction, lead, cues))
    return "\n".join(lines)


def _weightiest(rules: list[Rule]) -> list[Rule]:
    ranked = sorted(rules, key=lambda rule: -rule.weight)
    corrections = [rule for rule in ranked if rule.corrects][:_MOST_CORRECTIONS]
    responses = [rule for rule in ranked if not rule.corrects]
    return responses[: _MOST_RULES - len(corrections)] + corrections


def _most_active(rules: list[Rule]) -> list[Rule]:
    """Choose by what each rule adds to the last row."""
    strongest, *others = sorted(rules, key=lambda r: (-abs(r.added[-1]), -r.strengths[-1]))
    least = _ACTIVE * abs(strongest.added[-1])
    chosen = [strongest, *(r for r in others[: _MOST_RULES - 1] if abs(r.added[-1]) > least)]
    if all(rule.spread is None for rule in chosen):  # One must tell of the error.
        chosen += [rule for rule in others if rule.spread is not None][:1]
    return chosen


def _orbitofrontal_in_full(predictor: Predictor, lead: int) -> str:
    errors = predictor.errors
    assert errors is not None
    leads = np.array([lead])
    names = errors.inputs.common_names(predictor.layout)
    names += errors.inputs.per_lead_names(rewarded=errors.reward_unit is not None)
    names = [f"z({name})" for name in names]
    unit = errors.unit_of_mean(leads)[0]
    lines = ["z() is a feature, compressed and standardised."]
    for k, member in enumerate(errors.members_at(leads)):
        first_number = 1 + k * member.body.n_rules
        lines += [f"\nSystem {k + 1}", format_mixture(member, names, unit, first_number)]
    return "\n".join(lines)


def _orbitofrontal(predictor: Predictor, lead: int, present: Rows | None) -> list[Rule]:
    """Return its rules as they act on the kept rows, and last on any present one."""
    errors = predictor.errors
    assert errors is not None
    leads = np.array([lead])
    size = errors.knot_size(leads)
    shown, scales = errors.inputs_of_sample(leads)
    common = shown.common
    per_lead = shown.per_lead[:, 0]
    if present is not None:  # Whichever rule is read, the error to expect is today's.
        case = predictor.forecast_errors(present, leads, predictor.forecast(present, leads))
        shown = case.mixture_inputs
        scales = case.terms.scales._replace(size=size)
        common = np.vstack([common, shown.common])
        per_lead = np.vstack([per_lead, shown.per_lead[:, 0]])
    _, deviation = errors.mixture(shown, leads, scales)
    spread = np.broadcast_to(deviation[:, 0] * size, len(common))
    unit = errors.unit_of_mean(leads)[0]
    return rules_of(errors.members_at(leads), common.T, per_lead.T, unit, spread)


def _sample_rows(predictor: Predictor) -> np.ndarray:
    """Return the kept fitting rows, with no recurrence, and with inputs known ahead held."""
    layout = predictor.layout
    common = predictor.head.sample
    assert common is not None
    held = layout.windows(common)[:, layout.known_windows, -1]
    return np.column_stack([common, np.zeros((len(common), layout.n_piece_columns)), held])


def _target(predictor: Predictor, lead: int) -> str:
    return f"{predictor.layout.names[0]}[t+{lead}]"


def _preface(predictor: Predictor, anchor: Anchor, where: str) -> str:
    """Say what the anchor has made of the target, if anything."""
    changes = []
    for piece in anchor.transforms(0):
        if isinstance(piece, Scale):
            changes.append(f"for its {piece.kind}")
    if anchor.has_season:
        changes.append("without its season")
    if anchor.has_level:
        changes.append("less its anchor, in that one's unit")
    if not changes:
        return ""
    return f"{predictor.layout.names[0]} stands {', '.join(changes)} {where}.\n"
