"""The rules that correct an anchor, as text."""

import textwrap

import numpy as np

from sktime_bel.engine.correction import Correction
from sktime_bel.regressors import BoostedRules

# So many rules are shown of those for the error, and of those for its size.
_N_FOR_MEAN = 4
_N_FOR_SPREAD = 2

_LEGEND = (
    "A condition holds more and more between its two numbers. The series' own values are "
    "distances from the anchor, in its deviations."
)


def boosted_in_full(correction: Correction, lead: int) -> str:
    of_mean, of_spread = _weights(correction, lead)
    return "\n".join(
        [
            "In a system, an input is high to a degree that rises from 0 to 1 between its two",
            "numbers. Rule k wants input j high if k has bit j, and else low, and fires by the",
            "product. Each rule adds its constant times that.",
            f"\nThe anchor's error in its deviations. r_a is moved {of_mean:.6g} of the way there.",
            *_systems(correction.mean, correction.names),
            f"\nThe logarithm of the factor on the errors' size, which counts {of_spread:.6g}.",
            *_systems(correction.spread, correction.names),
        ]
    )


def boosted_in_brief(correction: Correction, lead: int, cues: np.ndarray | None = None) -> str:
    """Describe the weightiest rules or, given the present ``cues``, those that fire now."""
    of_mean, of_spread = _weights(correction, lead)
    if not (of_mean or of_spread):
        return "Held-out errors support no orbitofrontal rule at this lead."
    n_rules = correction.mean.consequents.size + correction.spread.consequents.size
    lines = [_wrapped(f"Of {n_rules:,} small orbitofrontal rules, these add most. {_LEGEND}")]
    for rules, weight, first, n_shown, said in (
        (correction.mean, of_mean, 1, _N_FOR_MEAN, "add {:+.2g} deviations to the forecast"),
        (
            correction.spread,
            of_spread,
            1 + correction.mean.consequents.size,
            _N_FOR_SPREAD,
            "change the interval's width by {:+.1%}",
        ),
    ):
        strengths = np.sqrt(rules.shares) if cues is None else rules.strengths(cues)
        sizes = np.abs(weight * rules.consequents * strengths).ravel()
        for at in np.argsort(-sizes)[: min(n_shown, np.count_nonzero(sizes))]:
            system, rule = np.unravel_index(at, strengths.shape)
            note = f"fires {rules.shares[system, rule]:.0%} of the time"
            if cues is not None:
                note += f", and {strengths[system, rule]:.0%} now"
            lines += [
                f"Orbitofrontal rule {first + at}: {note}",
                _wrapped(f"  IF   {_conditions(rules, correction.names, system, rule)}"),
                f"  THEN {said.format(weight * rules.consequents[system, rule])}",
            ]
    return "\n".join(lines)


def _weights(correction: Correction, lead: int) -> list[float]:
    by_knot = correction.mean_weights, correction.spread_weights
    return [correction.weights_at(np.array([lead]), weights)[0] for weights in by_knot]


def _conditions(rules: BoostedRules, names: list[str], system: np.intp, rule: np.intp) -> str:
    inputs = zip(rules.columns[system], rules.ramps[system], rules.is_high[rule], strict=True)
    return " AND ".join(
        f"{names[column]} is high ({start:.3g} to {end:.3g})"
        if is_high
        else f"{names[column]} is low ({end:.3g} to {start:.3g})"
        for column, (start, end), is_high in inputs
    )


def _systems(rules: BoostedRules, names: list[str]) -> list[str]:
    lines = []
    for at, consequents in enumerate(rules.consequents):
        pairs = zip(rules.columns[at], rules.ramps[at], strict=True)
        inputs = [f"{names[column]} ({start:.7g} to {end:.7g})" for column, (start, end) in pairs]
        lines.append(f"System {at + 1}: {'; '.join(inputs)}")
        lines.append("  " + " ".join(f"{constant:+.6g}" for constant in consequents))
    return lines


def _wrapped(line: str) -> str:
    return textwrap.fill(line, 100, subsequent_indent=" " * 7 * line.startswith(" "))
