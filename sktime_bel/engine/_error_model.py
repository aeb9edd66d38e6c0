"""From a row and its response to the distribution of the error, at any lead."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sktime_bel.distributions import Mixture, Ranks
from sktime_bel.engine._error_mixture import components, joined
from sktime_bel.engine._features import Features, Standardiser
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._row_model import RowModel
from sktime_bel.engine._rows import Rows
from sktime_bel.regressors import MixtureModel, likelihood
from sktime_bel.state import Part

# So many forecasts at a time keep the rules' terms in the processor's cache.
_BLOCK = 8192
# The scale itself grows in a storm. What is added for its novelty levels off at this variance.
_MOST_DOUBT = 1.0


class NotCalibratedError(ValueError):
    """An interval or a probability was asked of a forecaster that has no held-out errors."""


class Shown(NamedTuple):
    """What the members are shown of some origins, in the unit in which errors are measured."""

    x: np.ndarray
    own: np.ndarray
    log_unit: np.ndarray
    #: The variance of the fitted mean, over that of an error: it is large far from what was seen.
    doubt: np.ndarray
    #: As (2, bound, lead, origin): the error that lands on each bound that holds a mass, and the
    #: furthest one that is rounded to it.
    bounds: np.ndarray
    #: As (origin, lead): what guidance adds to the logarithm of the unit.
    narrowing: np.ndarray


@dataclass
class ErrorModel(Part):
    """Mixture models of the errors at some leads, the knots.

    Between knots their weights are interpolated. Past the last, the errors grow as theory says.
    """

    features: Features
    standard_shared: Standardiser
    standard_own: Standardiser
    members: list[MixtureModel]
    knots: np.ndarray
    #: By knot: the unit of the members' errors, and the errors' mean square.
    sizes: np.ndarray
    mean_squares: np.ndarray
    #: By knot: slopes of the forecast on the row's standardised shared columns.
    sensitivity: np.ndarray
    #: The bounds that hold a mass: 0 is the lower one, and 1 the upper.
    sides: list[int]
    #: Whether the errors' mean was learned, and is added to the response.
    corrects: bool = False
    #: For BELRFS: the unit of the errors that make up its reward.
    reward_unit: float | None = None
    #: None if no intervals were asked for.
    ranks: Ranks | None = None
    #: Whether a mixture's shape leaves its mean as it is. Those of formats 1 and 2 do not.
    centred: bool = True
    #: To describe the rules by: ``x``, ``own`` at the knots and ``log_unit`` of the head's sample.
    sample: list[np.ndarray] | None = None

    def _places(self, leads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the knots before and after each lead, and how far along it lies between them."""
        at = np.interp(np.log(np.maximum(leads, 1)), np.log(self.knots), range(len(self.knots)))
        return np.floor(at).astype(np.int64), np.ceil(at).astype(np.int64), at % 1

    def _at(self, by_knot: np.ndarray, leads: np.ndarray) -> np.ndarray:
        before, after, shares = self._places(leads)
        return ((1 - shares) * by_knot[before].T + shares * by_knot[after].T).T

    def _size_at(self, by_knot: np.ndarray, leads: np.ndarray) -> np.ndarray:
        before, after, shares = self._places(leads)
        return by_knot[before] ** (1 - shares) * by_knot[after] ** shares

    def knot_size(self, leads: np.ndarray) -> np.ndarray:
        """Return the unit of the members' errors at each lead. Past the last knot it stays."""
        return self._size_at(self.sizes, leads)

    def members_at(self, leads: np.ndarray) -> list[MixtureModel]:
        return [member.between(*self._places(leads)) for member in self.members]

    def unit_of_mean(self, leads: np.ndarray) -> np.ndarray:
        """Return what the members' mean is multiplied by. Past the last knot it fades."""
        fading = np.minimum(self.knots[-1] / np.maximum(leads, 1), 1.0) * (leads > 0)
        return self.knot_size(leads) * fading

    def size(self, leads: np.ndarray, frame: Frame, row_model: RowModel) -> np.ndarray:
        """Return the unit of the members' errors at each lead."""
        sizes, last = self.knot_size(leads), self.knots[-1]
        if leads.max() <= last:
            return sizes
        theory = row_model.growth(frame, leads.max())
        return sizes * theory[np.maximum(leads, last) - 1] / theory[last - 1]

    def ranks_at(self, leads: np.ndarray, frame: Frame, row_model: RowModel) -> np.ndarray:
        assert self.ranks is not None
        if leads.max() <= self.ranks.leads[-1]:
            return self.ranks.at(leads)
        sizes = self.size(np.arange(1, leads.max() + 1), frame, row_model)
        return self.ranks.continued(np.maximum(sizes, 1e-300)).at(leads)

    def usual_square(self, leads: np.ndarray) -> np.ndarray:
        return np.maximum(self._size_at(self.mean_squares, leads), 1e-300)

    def slopes(self, row_model: RowModel, leads: np.ndarray) -> np.ndarray:
        """Return how each lead's standard forecast follows each shared column."""
        return row_model.row.per_column(self._at(self.sensitivity, leads))

    def shown(
        self, rows: Rows, leads: np.ndarray, response: np.ndarray, reward: np.ndarray | None
    ) -> Shown:
        """Return the features of rows with this response, in the series' unit."""
        standard = rows.transform(leads).standard
        forecasts = standard(response)[0]
        both = [errors_at_bounds(rows, leads, forecasts, self.sides, k) for k in (0.0, 0.5)]
        bounds = np.array(both).swapaxes(2, 3)
        return self._shown(rows, leads, self.features.shared(rows), forecasts, reward, bounds)

    def shown_as_they_stand(self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray) -> Shown:
        """Return the features of rows with standard forecasts, as if far from every bound."""
        bounds = np.full((2, len(self.sides), *forecasts.T.shape), np.inf)
        return self._shown(rows, leads, self.features.shared(rows, True), forecasts, None, bounds)

    def shown_of_sample(self, leads: np.ndarray) -> Shown:
        assert self.sample is not None
        x, own, log_unit = self.sample
        own = self._at(own.swapaxes(0, 1), leads).swapaxes(0, 1)
        bounds = np.full((2, len(self.sides), len(leads), len(x)), np.inf)
        return Shown(x, own, log_unit, np.zeros(len(x)), bounds, np.zeros((len(x), 1)))

    def _shown(
        self,
        rows: Rows,
        leads: np.ndarray,
        x: np.ndarray,
        forecasts: np.ndarray,
        reward: np.ndarray | None,
        bounds: np.ndarray,
    ) -> Shown:
        if self.reward_unit is None:
            reward = None
        elif reward is None:  # As in a nowcast. It then counts as average.
            reward = np.full((len(forecasts), 1), np.nan)
        own = self.standard_own(self.features.own(rows, leads, forecasts, reward))
        # Each rule is a linear model of its own, fitted to its share of the rows.
        doubt = self.members[0].body.n_rules * self.features.novelty(rows)
        doubt /= 1 + doubt / _MOST_DOUBT
        log_unit, narrowing = self.features.log_unit(rows), self.features.narrowing(rows, leads)
        return Shown(self.standard_shared(x), own, log_unit, doubt, bounds, narrowing)

    def _outputs(
        self, x: np.ndarray, own: np.ndarray, leads: np.ndarray
    ) -> Iterator[tuple[slice, list[tuple]]]:
        """Yield blocks of origins, with each member's main and shape outputs for them."""
        members, n = self.members_at(leads), max(min(_BLOCK // len(leads), 1024), 1)
        for first in range(0, len(x), n):
            rows = slice(first, first + n)
            block = x[rows].T, own[rows].transpose(1, 2, 0)
            yield rows, [member.outputs(*block)[:2] for member in members]

    def mean(self, x: np.ndarray, own: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return the correction to each standard forecast, as (origin, lead)."""
        means = np.empty(own.shape[:2])
        for rows, outputs in self._outputs(x, own, leads):
            means[rows] = np.mean([main[likelihood.MEAN].T for main, _ in outputs], axis=0)
        return means * self.unit_of_mean(leads)

    def mixture(
        self, shown: Shown, leads: np.ndarray, sizes: np.ndarray
    ) -> tuple[Mixture, np.ndarray]:
        """Return the mixture of each response's error, in units of `size`, and its deviation."""
        sizes = np.maximum(sizes, 1e-300)
        share, blocks = (self.unit_of_mean(leads) / sizes)[:, None], []
        for rows, outputs in self._outputs(shown.x, shown.own, leads):
            with np.errstate(over="ignore"):
                bounds = shown.bounds[..., rows] / sizes[:, None]
            each = []
            for main, shape in outputs:
                main[likelihood.MEAN] *= share
                main[likelihood.LOG_SCALE] += shown.log_unit[rows] + shown.narrowing[rows].T
                each.append(
                    components(main, shape, shown.doubt[rows], bounds, self.sides, self.centred)
                )
            blocks.append(np.concatenate(each, axis=1))
        leans = self.centred and not (self.corrects or self.sides)
        return joined(np.concatenate(blocks, axis=3), len(self.members), leans)


def errors_at_bounds(
    rows: Rows, leads: np.ndarray, forecasts: np.ndarray, sides: list[int], inward: float = 0.0
) -> np.ndarray:
    """Return the errors of standard forecasts that land on bounds, as (bound, origin, lead).

    The bounds are first moved ``inward`` by so many steps of the lattice.
    """
    if not sides:
        return np.empty((0, *forecasts.shape))
    support, standard = rows.support, rows.transform(leads).standard
    moved = inward * support.step
    ends = np.array([support.low + moved, support.high - moved])[sides, :, None]
    return np.array([standard(end)[0] - forecasts for end in ends])
