"""The learned part of the errors: a mixture that depends on the row, at any lead.

The head's forecast is the *response*. Errors and responses are *standardised* when they are
measured from the anchor's forecast, in its `Baseline.error_unit`. The errors' *size* at a lead is
their usual standard deviation there, in that unit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from sktime_bel.distributions import Mixture, Ranks
from sktime_bel.engine.error_model._inputs import ActivityFactor, ErrorInputs, Standardiser
from sktime_bel.engine.error_model._mixture import components, joined
from sktime_bel.engine.error_model._storms import StormTail
from sktime_bel.engine.features import Features
from sktime_bel.engine.row_model import RowModel, Rows
from sktime_bel.regressors import MixtureModel, likelihood
from sktime_bel.state import Part

# So many forecasts, from so many origins at most, keep the rules' terms in the processor's cache.
_BLOCK = 8192
_MOST_ORIGINS = 1024
# The learned scale itself grows in a storm, so the parameter variance levels off at this.
_MOST_PARAMETER_VARIANCE = 1.0


class NotCalibratedError(ValueError):
    """An interval or a probability was asked of a forecaster that has no held-out errors."""


class MixtureInputs(NamedTuple):
    """What the members are shown of some origins."""

    #: The standardised `ErrorInputs`, as (origin, input) and as (origin, lead, input).
    common: np.ndarray
    per_lead: np.ndarray
    #: As (2, bound, lead, origin): the standardised error that lands on each bound with a mass,
    #: and the furthest one that is rounded to it.
    bounds: np.ndarray


class Scales(NamedTuple):
    """What stretches the members' mixture. `variance_terms` says what each is."""

    #: By lead.
    size: np.ndarray
    #: By origin.
    log_activity: np.ndarray
    #: As (origin, lead).
    log_factors: np.ndarray
    #: By origin, as a share of the mixture's variance.
    parameter_variance: np.ndarray


@dataclass
class ErrorModel(Part):
    """Mixture models, the *members*, of the standardised errors at some leads, the *knots*.

    Between knots their weights are interpolated. Past the last, the errors grow as theory says.
    """

    inputs: ErrorInputs
    standardise_common: Standardiser
    standardise_per_lead: Standardiser
    activity: ActivityFactor
    members: list[MixtureModel]
    knots: np.ndarray
    #: By knot: the unit of the members' errors, and the errors' mean square.
    sizes: np.ndarray
    mean_squares: np.ndarray
    #: By knot: slopes of the standardised response on the row's standardised common columns.
    sensitivity: np.ndarray
    #: The bounds that hold a mass: 0 is the lower one, and 1 the upper.
    sides: list[int]
    #: Whether the errors' mean was learned, and is added to the response.
    corrects: bool = False
    #: For BELRFS: the unit of the errors that make up its reward.
    reward_unit: float | None = None
    #: How the leads go together. None if no intervals were asked for.
    ranks: Ranks | None = None
    #: Whether a mixture's shape leaves its mean as it is. Those of formats 1 and 2 do not.
    centred: bool = True
    #: To describe the rules by: the common inputs, the per-lead inputs at the knots, and the
    #: logarithm of the activity's factor, for the rows of the head's sample.
    sample: list[np.ndarray] | None = None
    #: For a pool, by knot: the correlation of two series' errors at one time.
    shared: np.ndarray | None = None
    #: For a geomagnetic index, whose members' scales then level off.
    storms: StormTail | None = None

    def mixture_inputs(
        self, rows: Rows, leads: np.ndarray, response: np.ndarray, reward: np.ndarray | None
    ) -> MixtureInputs:
        """Return what the members see of rows with this response, given in the series' unit."""
        standard = rows.baseline(leads).standard(response)
        on_bounds = errors_at_bounds(rows, leads, standard, self.sides)
        rounded_to_them = errors_at_bounds(rows, leads, standard, self.sides, inward=0.5)
        return MixtureInputs(
            common=self.standardise_common(self.inputs.common(rows)),
            per_lead=self._per_lead(rows, leads, standard, reward),
            bounds=np.array([on_bounds, rounded_to_them]).swapaxes(2, 3),
        )

    def inputs_ignoring_gaps(
        self, rows: Rows, leads: np.ndarray, standard: np.ndarray
    ) -> MixtureInputs:
        """Return the same as if no value had been filled, and far from every bound."""
        return MixtureInputs(
            common=self.standardise_common(self.inputs.common(rows, ignoring_gaps=True)),
            per_lead=self._per_lead(rows, leads, standard, None),
            bounds=self._no_bounds(len(leads), len(standard)),
        )

    def inputs_of_sample(self, leads: np.ndarray) -> tuple[MixtureInputs, Scales]:
        """Return the same for the kept fitting rows, with their scales."""
        assert self.sample is not None
        common, at_knots, log_activity = (array.astype(np.float32) for array in self.sample)
        per_lead = self._between_knots(at_knots.swapaxes(0, 1), leads).swapaxes(0, 1)
        zeros = np.zeros(len(common))
        scales = Scales(self.knot_size(leads), log_activity, zeros[:, None], zeros)
        return MixtureInputs(common, per_lead, self._no_bounds(len(leads), len(common))), scales

    def _no_bounds(self, n_leads: int, n_origins: int) -> np.ndarray:
        return np.full((2, len(self.sides), n_leads, n_origins), np.inf)

    def _per_lead(
        self, rows: Rows, leads: np.ndarray, standard: np.ndarray, reward: np.ndarray | None
    ) -> np.ndarray:
        if self.reward_unit is None:
            reward = None
        elif reward is None:  # As in a nowcast. It then counts as average.
            reward = np.full((len(standard), 1), np.nan)
        return self.standardise_per_lead(self.inputs.per_lead(rows, leads, standard, reward))

    def mean(self, common: np.ndarray, per_lead: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return the mean standardised error, as (origin, lead), given those `MixtureInputs`."""
        means = np.empty(per_lead.shape[:2])
        for origins, outputs in self._outputs(common, per_lead, leads):
            means[origins] = np.mean([main[likelihood.MEAN].T for main, _ in outputs], axis=0)
        return means * self.unit_of_mean(leads)

    def mixture(
        self, shown: MixtureInputs, leads: np.ndarray, scales: Scales
    ) -> tuple[Mixture, np.ndarray]:
        """Return the mixture of each standardised error in units of the size, and its deviation."""
        size = np.maximum(scales.size, 1e-300)[:, None]
        mean_per_size = self.unit_of_mean(leads)[:, None] / size
        blocks = []
        for at, outputs in self._outputs(shown.common, shown.per_lead, leads):
            with np.errstate(over="ignore"):
                bounds = shown.bounds[..., at] / size
            variance = scales.parameter_variance[at]
            of_members = []
            for main, shape in outputs:
                main[likelihood.MEAN] *= mean_per_size
                if self.storms:
                    likelihood.level_off(main)
                main[likelihood.LOG_SCALE] += scales.log_activity[at] + scales.log_factors[at].T
                of_members.append(
                    components(main, shape, variance, bounds, self.sides, self.centred)
                )
            blocks.append(np.concatenate(of_members, axis=1))
        leans = self.centred and not (self.corrects or self.sides)
        return joined(np.concatenate(blocks, axis=3), len(self.members), leans)

    def _outputs(
        self, common: np.ndarray, per_lead: np.ndarray, leads: np.ndarray
    ) -> Iterator[tuple[slice, list[tuple]]]:
        """Yield blocks of origins, with each member's main and shape outputs for them."""
        members = self.members_at(leads)
        n_origins = max(min(_BLOCK // len(leads), _MOST_ORIGINS), 1)
        for first in range(0, len(common), n_origins):
            at = slice(first, first + n_origins)
            inputs = common[at].T, per_lead[at].transpose(1, 2, 0)
            yield at, [member.outputs(*inputs)[:2] for member in members]

    def parameter_variance(self, rows: Rows) -> np.ndarray:
        """Return the variance of the fitted mean at each row, as a share of an error's."""
        if self.storms:  # It would widen both sides alike.
            return np.zeros(len(rows.origins))
        # Each rule is a linear model of its own, fitted to its share of the rows.
        variance = self.members[0].body.n_rules * self.inputs.leverage(rows)
        return variance / (1 + variance / _MOST_PARAMETER_VARIANCE)

    def size(self, leads: np.ndarray, features: Features, row_model: RowModel) -> np.ndarray:
        """Return the unit of the members' errors at each lead."""
        last = self.knots[-1]
        if leads.max() <= last:
            return self.knot_size(leads)
        theory = row_model.growth(features, leads.max())
        return self.knot_size(leads) * theory[np.maximum(leads, last) - 1] / theory[last - 1]

    def knot_size(self, leads: np.ndarray) -> np.ndarray:
        """Return the same, but held from the last knot on."""
        return self._geometric(self.sizes, leads)

    def unit_of_mean(self, leads: np.ndarray) -> np.ndarray:
        """Return what the members' mean is multiplied by. Past the last knot it fades."""
        fading = np.minimum(self.knots[-1] / np.maximum(leads, 1), 1.0) * (leads > 0)
        return self.knot_size(leads) * fading

    def usual_square(self, leads: np.ndarray) -> np.ndarray:
        """Return the mean square of the standardised errors at each lead."""
        return np.maximum(self._geometric(self.mean_squares, leads), 1e-300)

    def slopes(self, row_model: RowModel, leads: np.ndarray) -> np.ndarray:
        """Return how each lead's standardised response follows each common column."""
        return row_model.row.per_column(self._between_knots(self.sensitivity, leads))

    def members_at(self, leads: np.ndarray) -> list[MixtureModel]:
        return [member.between(*self._places(leads)) for member in self.members]

    def ranks_at(
        self, leads: np.ndarray, features: Features, row_model: RowModel
    ) -> Callable[[], np.ndarray]:
        """Return what gives the ranks of errors that come together, as (lead, path)."""
        assert self.ranks is not None
        if leads.max() <= self.ranks.leads[-1]:
            return partial(self.ranks.at, leads)
        sizes = self.size(np.arange(1, leads.max() + 1), features, row_model)
        return partial(self.ranks.at, leads, np.maximum(sizes, 1e-300))

    def worst_at(self, leads: np.ndarray) -> np.ndarray:
        assert self.storms is not None
        return self._geometric(self.storms.worst, leads) * (leads > 0)

    def shared_at(self, leads: np.ndarray) -> np.ndarray | None:
        return None if self.shared is None else self._between_knots(self.shared, leads)

    def _places(self, leads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the knots before and after each lead, and how far along it lies between them."""
        at = np.interp(np.log(np.maximum(leads, 1)), np.log(self.knots), range(len(self.knots)))
        return np.floor(at).astype(np.int64), np.ceil(at).astype(np.int64), at % 1

    def _between_knots(self, by_knot: np.ndarray, leads: np.ndarray) -> np.ndarray:
        before, after, shares = self._places(leads)
        return ((1 - shares) * by_knot[before].T + shares * by_knot[after].T).T

    def _geometric(self, by_knot: np.ndarray, leads: np.ndarray) -> np.ndarray:
        before, after, shares = self._places(leads)
        return by_knot[before] ** (1 - shares) * by_knot[after] ** shares


def errors_at_bounds(
    rows: Rows, leads: np.ndarray, standard: np.ndarray, sides: list[int], inward: float = 0.0
) -> np.ndarray:
    """Return the errors of standardised responses that land on bounds, as (bound, origin, lead).

    The bounds are first moved ``inward`` by so many steps of the lattice.
    """
    if not sides:
        return np.empty((0, *standard.shape))
    support = rows.support
    baseline = rows.baseline(leads)
    ends = support.low + inward * support.step, support.high - inward * support.step
    # A bound of 0 holds no mass here if zeros have a model of their own.
    has_own_model = np.isnan(rows.features.anchor.amounts(support.low, rows.latest))
    ends = np.where(has_own_model, -np.inf, ends[0]), ends[1]
    return np.array([baseline.standard(ends[side][:, None]) - standard for side in sides])
