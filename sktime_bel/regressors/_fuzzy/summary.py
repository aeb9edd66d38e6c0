"""Rules in brief: where among real rows each one fires, and what it mostly says there."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.regressors._fuzzy.wide import System

_MOST_CONDITIONS = 3
_MOST_TERMS = 4
# A term is shown if it explains this share of how a rule's output varies.
_TELLING = 5e-4
# A rule is described by at least so many rows.
_FEWEST_ROWS = 10
# A column decides if the rule's rows lie this far from the middle of its ranks, and it does not
# correlate this much with one that has been named.
_DECIDING = 0.1
_REPEATS = 0.75


@dataclass
class Rule:
    """One rule of a system, as seen on a sample of rows."""

    #: The part of the model that it belongs to, if there are several, and its number there.
    part: str
    number: int
    #: Whether its output is added to another part's forecast.
    corrects: bool
    #: Its firing strength, and what it says, in each row.
    strengths: np.ndarray
    outputs: np.ndarray
    #: What it adds to a linear model in each row.
    added: np.ndarray
    #: For a rule that has learned the errors: the deviation that is expected in each row.
    spread: np.ndarray | None = None

    @classmethod
    def all_of(
        cls, system: System, X: np.ndarray, part: str = "", corrects: bool = False
    ) -> list[Self]:
        """Return a system's rules, as they act on these rows."""
        strengths = system.premises.fire(X)
        rules = []
        z = np.column_stack([np.ones(len(X)), system.cortex(X)])
        linear = z @ np.linalg.lstsq(z, system.predict(X))[0]
        for k, own in enumerate(strengths.T):
            constant, slopes = system.consequent(k)
            outputs = constant + X @ slopes
            rules.append(cls(part, k + 1, corrects, own, outputs, own * (outputs - linear)))
        return rules

    @property
    def weight(self) -> float:
        return float(np.sqrt(np.mean(self.added**2)))

    def describe(
        self, X: np.ndarray, shown: np.ndarray, names: Sequence[str], target: str, note: str
    ) -> str:
        """Return the rule as text. ``shown`` holds the rows as their conditions should read."""
        n_rows = max(round(self.strengths.sum()), min(_FEWEST_ROWS, len(X)))
        own = np.argsort(-self.strengths, kind="stable")[:n_rows]
        ranges = np.quantile(shown[own], [0.1, 0.9], axis=0, method="nearest")
        clauses = [
            f"{names[k]} is {_number(ranges[0, k])} to {_number(ranges[1, k])}"
            for k in _deciding(X, own)
            if self.strengths.min() < 1
        ]
        main, (constant, *slopes) = _main_terms(X, self.outputs, self.strengths)
        terms = [
            f"{s:+.3g} {names[k]}".replace(" ", "\xa0") for k, s in zip(main, slopes, strict=True)
        ]
        said = f"add to {target} about" if self.corrects else f"{target} is about"
        lines = [
            f"{self.part} rule {self.number}{note}".strip().replace("rule", "Rule", not self.part),
            f"  IF   {' AND '.join(c.replace(' ', chr(160)) for c in clauses) or 'always'}",
            f"  THEN {said} {constant:.3g} {' '.join(terms)}",
        ]
        if self.spread is not None:
            lines[-1] += f", and expect to be off by {_number(np.median(self.spread[own]))}"
        wrapped = (textwrap.fill(line, 100, subsequent_indent=" " * 7) for line in lines)
        return "\n".join(wrapped).replace("\xa0", " ")


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"


def _deciding(X: np.ndarray, own: np.ndarray) -> list[int]:
    """Return the columns in which these rows differ most from all the rows."""
    ordered = np.sort(X, axis=0)
    ranks = (
        np.column_stack(
            [
                sum(o.searchsorted(x, side) for side in ("left", "right"))
                for o, x in zip(ordered.T, X.T, strict=True)
            ]
        )
        / (2 * len(X))
        - 0.5
    )
    distance = np.abs(ranks[own].mean(axis=0))
    size = np.linalg.norm(ranks, axis=0) + 1e-300
    chosen: list[int] = []
    for k in np.argsort(-distance, kind="stable"):
        alike = np.abs(ranks[:, k] @ ranks[:, chosen]) / (size[k] * size[chosen]) > _REPEATS
        if (
            len(chosen) < _MOST_CONDITIONS
            and not alike.any()
            and distance[k] > _DECIDING * bool(chosen)
        ):
            chosen.append(int(k))
    return chosen


def _main_terms(
    X: np.ndarray, outputs: np.ndarray, strengths: np.ndarray
) -> tuple[list[int], np.ndarray]:
    """Fit a rule's outputs, where it fires, with a constant and the few columns that do that best.

    Its own largest slopes would mislead: on collinear columns they mostly cancel.
    """
    root = np.sqrt(strengths + 1e-12)
    design = np.column_stack([root, root[:, None] * X])
    target = root * outputs
    left = design.copy()
    rest = target.copy()
    used = [0]
    least = 1e-9 * (design**2).sum(axis=0) + 1e-300
    for step in range(_MOST_TERMS):
        latest = left[:, used[-1]] / np.linalg.norm(left[:, used[-1]])
        left = left - np.outer(latest, latest @ left)
        rest = rest - latest * (latest @ rest)
        if step == 0:
            variation = rest @ rest
        sizes = (left**2).sum(axis=0)
        gains = np.where(sizes > least, (rest @ left) ** 2 / np.maximum(sizes, least), 0.0)
        if gains.max() <= _TELLING * variation:
            break
        used.append(int(gains.argmax()))
    return [k - 1 for k in used[1:]], np.linalg.lstsq(design[:, used], target)[0]
