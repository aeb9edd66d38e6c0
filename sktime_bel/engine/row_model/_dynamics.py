"""How one row leads to the next, linearly.

    next = mean + transition(row) + error

``next`` holds the common columns one step on, and last the next target as a model would answer it.
Without an anchor, that last entry repeats the newest lag. With one, the lags are relative to the
new level and the answer to the old, so their difference is how far the level has moved.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from sktime_bel.engine.features import Layout
from sktime_bel.engine.row_model._gaussian import Gaussian
from sktime_bel.regressors import Affine
from sktime_bel.state import Part

# A column has an innovation of its own if the row before leaves this share of its variance
# unexplained, and the other innovations leave this share of that rest. Less is rounding, or a copy.
_UNEXPLAINED = 1e-4
_INDEPENDENT = 0.03


@dataclass
class Innovations(Part):
    """How what was unforeseen in one step's inputs goes with what was unforeseen in its target."""

    #: The inputs' columns whose innovations are independent.
    columns: np.ndarray
    #: Of those innovations, and last the target's.
    distribution: Gaussian
    #: How much each of them moves every entry of the next row.
    effects: np.ndarray


@dataclass
class Dynamics(Part):
    """Least squares from a row to the next.

    A nonlinear model that is fed its own forecasts drifts, since those lack the noise that it was
    fitted to. A linear one does not. It also lets each input fade as it really does.
    """

    transition: Affine
    mean: np.ndarray
    #: How much each entry moves for each unit by which the target differs from its forecast.
    response: np.ndarray
    #: The variance of the target's error one step ahead.
    variance: float
    #: The most that it reaches at any lead: the target's own variance.
    ceiling: float
    #: None where no inputs are used.
    innovations: Innovations | None = None

    @classmethod
    def fit(cls, rows: np.ndarray, following: np.ndarray, n_lags: int) -> Self:
        whitening = Affine.whitening(rows, n_lags)
        z = whitening(rows)
        mean = following.mean(axis=0)
        centred = following - mean
        slopes = np.linalg.lstsq(z.T @ z, z.T @ centred)[0]
        matrix = whitening.matrix @ slopes
        errors = centred[:, -1] - z @ slopes[:, -1]
        square = errors @ errors
        ceiling = float(centred[:, -1].var())
        if square <= 1e-20 * ceiling * len(rows):
            # An error that is mere rounding says nothing about the other columns.
            response = np.zeros(len(mean))
            response[[n_lags - 1, -1]] = 1.0
        else:
            response = (errors @ centred - errors @ z @ slopes) / square
            # An explosive fit is slowed until it is not.
            matrix /= max(np.abs(np.linalg.eigvals(matrix[: len(mean) - 1, :-1])).max(), 1.0)
        return cls(
            transition=Affine(whitening.origin, matrix),
            mean=mean,
            response=response,
            variance=float(square / len(rows)),
            ceiling=ceiling,
        )

    def with_innovations(
        self, layout: Layout, rows: np.ndarray, following: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Learn how the innovations go together. Also return those of the inputs, row by row."""
        errors = following - self.step(rows)
        by_part = with_first_parts(errors, layout)
        newest = [at for at, c in enumerate(layout.common) if c.delay == 0 and not c.reads_target]
        columns = _independent(by_part, newest, _UNEXPLAINED * following.var(axis=0))
        values = by_part[:, [*columns, -1]]
        deviation = values.std(axis=0)
        size = np.where(deviation > 0, deviation, np.inf)
        innovations = Innovations(
            columns=np.array(columns, dtype=np.int64),
            distribution=Gaussian.fit(values),
            effects=np.linalg.lstsq(values / size, errors)[0] / size[:, None],
        )
        return replace(self, innovations=innovations), values[:, :-1]

    def step(self, rows: np.ndarray) -> np.ndarray:
        """Return the expected next rows."""
        # The caller holds the target within its range. This keeps the rest finite until it does.
        return (self.mean + self.transition(rows)).clip(-1e150, 1e150)

    def responses(self) -> Iterator[np.ndarray]:
        """Yield, lead by lead, how the next row goes with the target's whole error at that lead."""
        covariance = np.zeros(len(self.response))
        for effect in self._impulse_response():
            covariance = covariance + effect * effect[-1]
            yield covariance / covariance[-1]

    def variances(self, n_steps: int) -> np.ndarray:
        """Return the variance of the target's error at each lead from 1 on."""
        squares = [effect[-1] ** 2 for effect in islice(self._impulse_response(), n_steps)]
        return np.minimum(self.variance * np.cumsum(squares), self.ceiling)

    def _impulse_response(self) -> Iterator[np.ndarray]:
        """Yield what one step's error does to the row, at that step and at each later one."""
        effect = self.response
        on_common = self.transition.matrix[: len(effect) - 1]
        while True:
            yield effect
            effect = np.clip(effect[:-1] @ on_common, -1e100, 1e100)


def with_first_parts(rows: np.ndarray, layout: Layout) -> np.ndarray:
    """Put each finer input's first part in place of its mean, which an unfinished step lacks.

    An input is finer if it is read several times a step, as hourly wind is for three-hourly Kp.
    Those readings are its parts.
    """
    rows = rows.copy()
    for mean, later_parts in layout.parts.items():
        n_seen = 1 + (~np.isnan(rows[:, later_parts])).sum(axis=1)
        rows[:, mean] = n_seen * rows[:, mean] - np.nansum(rows[:, later_parts], axis=1)
    return rows


def _independent(columns: np.ndarray, candidates: list[int], least: np.ndarray) -> list[int]:
    """Keep, in order, each candidate that has enough variance beyond those before it."""
    left = columns[:, candidates].T @ columns[:, candidates] / len(columns)
    whole = left.diagonal().copy()
    kept = []
    for at, column in enumerate(candidates):
        needed = max(least[column], _INDEPENDENT * whole[at], 1e-300)
        if least[column] > 0 and left[at, at] > needed:
            left = left - np.outer(left[at], left[at]) / left[at, at]
            kept.append(column)
    return kept
