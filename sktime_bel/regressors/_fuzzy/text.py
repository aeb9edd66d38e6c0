"""Rules as if-then text, in the user's units."""

from collections.abc import Sequence

import numpy as np

from sktime_bel.regressors._fuzzy.wide import System


def format_rules(system: System, names: Sequence[str], output: str) -> str:
    """Write each rule with its premises' centres and widths, and its linear consequent."""
    lines = []
    for rule in range(system.premises.n_rules):
        clauses = [_clause(system, m, names) for m in np.flatnonzero(system.premises.uses[:, rule])]
        condition = "\n   AND ".join(filter(None, clauses)) or "always"
        constant, slopes = system.consequent(rule)
        consequent = f"{constant:.6g} {format_terms(slopes, names, 6)}".strip()
        lines.append(f"Rule {rule + 1}\n  IF   {condition}\n  THEN {output} = {consequent}")
    return "\n".join(lines)


def _clause(system: System, membership: np.intp, names: Sequence[str]) -> str:
    premises = system.premises
    column = premises.scaling.matrix[:, premises.axes[membership]]
    if not column.any():  # A constant input says nothing.
        return ""
    centre, log_width, _ = premises.params[:, membership]
    marks = centre + np.exp(log_width) * np.array([-1.0, 0.0, 1.0])
    if premises.compress:
        marks = np.sinh(np.clip(marks, -50, 50))
    size = np.abs(column).max()
    low, middle, high = (marks + premises.scaling.origin @ column) / size
    variable = format_terms(column / size, names, 3).removeprefix("+ ")
    return f"{variable} is near {middle:.4g} ({low:.4g} to {high:.4g})"


def format_terms(slopes: np.ndarray, names: Sequence[str], digits: int) -> str:
    terms = []
    for slope, name in zip(slopes, names, strict=True):
        if slope:
            size = "" if abs(slope) == 1 else f"{abs(slope):.{digits}g} "
            terms.append(f"{'-' if slope < 0 else '+'} {size}{name}")
    return " ".join(terms)
