"""The held-out errors that an error model can learn from, and their size at each knot."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.engine._sample_sizes import FEWEST_ERRORS
from sktime_bel.engine.error_model._model import errors_at_bounds
from sktime_bel.engine.heads import HeldOut
from sktime_bel.engine.row_model import Rows
from sktime_bel.regressors import likelihood

# A bound holds a mass of its own if this share of the values is on it.
_ON_BOUND = 0.01
# In deviations: at this distance a bound's chance is 0 to the last digit.
_FAR = 30.0
# An error counts as so many of the anchor's deviations at most, or one old spike would widen all.
_OUTLIER = 5.0
# A normal error's deviation, over its mean size.
_DEVIATION_PER_SIZE = np.sqrt(np.pi / 2)


@dataclass
class Measured:
    """Arrays are (origin, knot) and standardised, unless they say otherwise."""

    knots: np.ndarray
    responses: np.ndarray
    #: NaN where there is none.
    errors: np.ndarray
    #: The step of the series' lattice.
    lattice_steps: np.ndarray
    #: The bounds that hold a mass: 0 is the lower one, and 1 the upper.
    sides: list[int]
    #: As (bound, origin, knot): whether the value was on each, and the error that would be.
    landed: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, held: HeldOut) -> Self | None:
        """Return None if no knot has enough errors."""
        rows = held.rows
        observed = rows.observed(held.knots)
        observed[np.isnan(held.forecasts)] = np.nan
        if np.count_nonzero(~np.isnan(observed[:, 0])) < FEWEST_ERRORS:
            observed = _with_stand_ins(held, observed)
        # An event gets a widening of its own, and its errors would swamp any others.
        targets = rows.origins[:, None] + held.knots
        in_event = rows.features.findings.events.take(targets, mode="clip") != 0
        if (np.sum(~np.isnan(observed) & ~in_event, axis=0) >= FEWEST_ERRORS).any():
            observed[in_event] = np.nan
        has_enough = (~np.isnan(observed)).sum(axis=0) >= FEWEST_ERRORS
        if not has_enough.any():
            return None
        knots = held.knots[has_enough]
        observed = observed[:, has_enough]
        responses = held.forecasts[:, has_enough]

        support = rows.support
        on_bounds = np.array([observed == support.low[:, None], observed == support.high[:, None]])
        holds_mass = on_bounds.sum(axis=(1, 2)) >= _ON_BOUND * np.count_nonzero(~np.isnan(observed))
        sides = np.flatnonzero(holds_mass).tolist()
        baseline = rows.baseline(knots)
        responses = baseline.standard(responses)
        bounds = errors_at_bounds(rows, knots, responses, sides)
        errors = baseline.standard(observed) - responses
        if rows.layout.policy.is_structural:
            errors = np.clip(errors, -_OUTLIER, _OUTLIER)
        return cls(
            knots=knots,
            responses=responses,
            errors=errors,
            lattice_steps=support.step[:, None] / baseline.error_unit,
            sides=sides,
            landed=on_bounds[holds_mass],
            bounds=np.nan_to_num(bounds, posinf=0.0, neginf=0.0),
        )

    @property
    def counts(self) -> np.ndarray:
        """How many errors each knot has."""
        return (~np.isnan(self.errors)).sum(axis=0)

    @property
    def n_independent(self) -> np.ndarray:
        """How many those count as: errors that are closer together than their lead overlap."""
        return self.counts / self.knots

    def anchor_sizes(self) -> np.ndarray:
        """Return each knot's deviation of the errors that the anchor alone would have had."""
        return _DEVIATION_PER_SIZE * np.nanmean(np.abs(self.errors + self.responses), axis=0)

    def shared(self, rows: Rows) -> np.ndarray:
        """Return each knot's correlation of two series' errors from one time, or 0 if negative."""
        _, of_time = np.unique(rows.features.rows.shared_times(rows.origins), return_inverse=True)
        found = []
        for errors in (self.errors - np.nanmean(self.errors, axis=0)).T:
            times = of_time[~np.isnan(errors)]
            errors = errors[~np.isnan(errors)]
            counts = np.bincount(times)
            of_pairs = np.sum(np.bincount(times, errors) ** 2) - errors @ errors
            found.append(of_pairs / max(counts @ (counts - 1) * errors.var(), 1e-300))
        return np.clip(found, 0.0, 1.0)

    def clear_bias(self) -> np.ndarray:
        """Return as much of each knot's mean error as stands out from chance.

        On standard normal noise, a forecast that is 0.8 too low gets a 90% interval within 0.2 of
        the true ±1.64. Without this it is -5.9 to 1.6. Unbiased models gain nothing.
        """
        bias = np.nanmean(self.errors, axis=0)
        chance = 4 * np.nanvar(self.errors, axis=0) / self.n_independent
        return bias * (bias**2 / np.maximum(bias**2 + chance, 1e-300))

    def sizes(self, bias: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Return each knot's deviation of the errors that are on no bound, over known factors."""
        sizes = self._sizes_around(bias, factors)
        if not self.sides:
            return sizes
        # The other errors make up for those that land on a bound, which only a near one can take.
        distances = self.bounds / np.maximum(sizes, 1e-150)
        odds = np.exp(self.log_odds(distances)[:, None] - np.abs(distances))
        centre = likelihood.centre_of(bias, odds / (1 + odds.sum(axis=0)), self.bounds)
        return self._sizes_around(centre, factors)

    def _sizes_around(self, centre: np.ndarray, factors: np.ndarray) -> np.ndarray:
        sizes = np.where(self.landed.any(axis=0), np.nan, np.abs(self.errors - centre)) / factors
        # One error of the usual size is added, since all may be on a bound.
        usual = np.nanmean(np.abs(self.errors) / factors, axis=0)
        n_sizes = (~np.isnan(sizes)).sum(axis=0) + 1
        return _DEVIATION_PER_SIZE * (np.nansum(sizes, axis=0) + usual) / n_sizes

    def log_odds(self, distances: np.ndarray) -> np.ndarray:
        """Return, as (bound, knot), the log odds of landing on a bound that is no distance away.

        The odds fall by e with each unit of distance, and on average are those that were seen.
        """
        n_landed = self.landed.sum(axis=1)
        odds = (n_landed + 0.5) / (self.counts - n_landed.sum(axis=0) + 0.5)
        return np.log(odds / np.exp(-np.minimum(np.abs(distances), _FAR)).mean(axis=1))


def _with_stand_ins(held: HeldOut, observed: np.ndarray) -> np.ndarray:
    """Where nearly all values are 0, put errors of the anchor's own size in the zeros' places."""
    rows = held.rows
    is_zero = np.isnan(observed) & ~np.isnan(rows.features.rows.later(rows.origins, held.knots, 0))
    signs = 1 - 2 * (np.arange(len(observed)) % 2)[:, None]
    stand_ins = rows.baseline(held.knots).moved(held.forecasts, signs / _DEVIATION_PER_SIZE)
    return np.where(is_zero, stand_ins, observed)
