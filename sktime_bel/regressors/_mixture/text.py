"""A mixture model of one lead as fuzzy rules: as they act on some rows, and in full."""

from collections.abc import Sequence

import numpy as np

from sktime_bel.regressors._fuzzy.summary import Rule
from sktime_bel.regressors._fuzzy.text import format_terms
from sktime_bel.regressors._mixture.bodies import Rules
from sktime_bel.regressors._mixture.likelihood import LOG_SCALE, MEAN
from sktime_bel.regressors._mixture.model import MixtureModel


def rules_of(
    members: Sequence[MixtureModel], x: np.ndarray, own: np.ndarray, unit: float, spread: np.ndarray
) -> list[Rule]:
    """Return the members' rules for features as (feature, row), whose errors have that spread."""
    rules: list[Rule] = []
    for member in members:
        assert isinstance(member.body, Rules)
        strengths = member.body.terms(x)[0][-member.body.n_rules :]
        constants, slopes = _consequents(member)
        common = member.constants[MEAN, 0] + member.linear[MEAN, 0] @ x + member.own[MEAN, 0] @ own
        added = constants[:, None] + slopes @ member.body.inputs @ x
        for fired, output in zip(strengths, unit * added, strict=True):
            said = fired, output + unit * common, fired * output / len(members), spread
            rules.append(Rule("Orbitofrontal", len(rules) + 1, True, *said))
    return rules


def format_mixture(member: MixtureModel, names: Sequence[str], unit: float, first: int) -> str:
    """Write the directions, what all rules share and each rule, given the features' names."""
    assert isinstance(member.body, Rules)
    body = member.body
    slopes = np.concatenate([member.linear, member.own], axis=2)[:, 0]
    directions = [f"u{k + 1}" for k in range(len(body.inputs))]
    pairs = zip(directions, body.inputs, strict=True)
    lines = [f"{u} = {format_terms(row, names[: len(row)], 6)}" for u, row in pairs]
    constants = member.constants[:, 0]
    lines.append(f"common = {_sum(unit * constants[MEAN], unit * slopes[MEAN], names)}")
    lines.append(f"log(spread) = {_sum(constants[LOG_SCALE], slopes[LOG_SCALE], names)}")
    for k, (constant, own) in enumerate(zip(*_consequents(member), strict=True)):
        marks = zip(directions, body.centres[k], np.exp(body.log_widths[k]), strict=True)
        clauses = [f"{u} is near {c:.6g} ({c - w:.6g} to {c + w:.6g})" for u, c, w in marks]
        lines += [
            f"Rule {first + k}",
            "  IF   " + ("\n   AND ".join(clauses) or "always"),
            f"  THEN r_o = common + {_sum(unit * constant, unit * own, directions)}",
            f"   AND the spread is multiplied by {np.exp(member.gated[0, 0, k]):.4g}",
        ]
    return "\n".join(lines)


def _consequents(member: MixtureModel) -> tuple[np.ndarray, np.ndarray]:
    """Return each rule's constant, and its slopes on the directions."""
    weights = member.consequents[0, 0]
    n = member.body.n_rules
    return weights[-n:], weights[:-n].reshape(n, len(member.body.inputs))


def _sum(constant: float, slopes: np.ndarray, names: Sequence[str]) -> str:
    return f"{constant:.6g} {format_terms(slopes, names, 6)}".strip()
