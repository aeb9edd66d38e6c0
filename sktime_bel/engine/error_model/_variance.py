"""How wide is the interval? `variance_terms` lists every term, and `ForecastErrors` applies them.

For a row without gaps, outside an event, the error's deviation in the series' unit is

    baseline's unit * size * activity * guidance * mixture's deviation * √(1 + parameter variance)

The mixture's deviation includes the inflation for a small sample, which `fit_errors` builds in.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sktime_bel.distributions import (
    N_CASES,
    Distribution,
    Mixture,
    count_errors,
    jump_cases,
    with_cases,
    with_events,
)
from sktime_bel.engine.error_model._model import ErrorModel, MixtureInputs, Scales
from sktime_bel.engine.row_model import RowModel, Rows

# In a series that returns to its mean, an event's moves add up over so many steps.
_EVENT_STEPS = 3


class VarianceTerms(NamedTuple):
    scales: Scales
    #: By origin.
    has_gaps: np.ndarray
    #: As (origin, 2), and NaN for a series that is no intermittent count.
    count_parameters: np.ndarray
    #: By origin, and as (origin, lead).
    event_sizes: np.ndarray
    event_steps: np.ndarray
    #: As (origin, column).
    undecided_jumps: np.ndarray
    #: By origin.
    lacks_known_inputs: np.ndarray


def variance_terms(
    model: ErrorModel, row_model: RowModel, rows: Rows, leads: np.ndarray, delay: int = 0
) -> VarianceTerms:
    """Return all that sets the width of these rows' errors, beside the learned mixture.

    So many of each origin's last targets are hidden by a ``delay``.
    """
    features = rows.features
    findings = features.findings
    policy = features.layout.policy
    target_known = rows.origins - delay
    jumps = findings.jumps[rows.origins]
    jumps[:, 0] = findings.jumps[target_known, 0]
    wanders = policy.level_wanders | (findings.offsets[target_known] != 0)
    counts = features.count_parameters(rows.origins) if policy.counts else np.nan
    return VarianceTerms(
        Scales(
            # 1. The held-out errors' size at each lead. Past the last knot it grows by theory.
            size=model.size(leads, features, row_model),
            # 2. How much the series has lately been moving.
            log_activity=model.activity.log(rows),
            # 3. How far guidance, where there is any, has made the errors smaller.
            log_guidance=model.inputs.log_narrowing(rows, leads),
            # 4. How unsure the fitted mean is, which matters far from the fitting rows.
            parameter_variance=model.parameter_variance(rows),
        ),
        # 5. What the row model leaves unknown of missing values adds to the variance.
        has_gaps=np.asarray(rows.missing.any(axis=1)),
        # 6. A rate tells more of an intermittent count than its few errors do, and replaces 1 to 5.
        count_parameters=np.broadcast_to(counts, (len(jumps), 2)),
        # 7. An event that the fitting rows never showed may go on.
        event_sizes=findings.events[target_known],
        event_steps=np.where(wanders[:, None], leads, np.minimum(leads, _EVENT_STEPS)),
        # 8. A jump that has been set aside may yet prove real.
        undecided_jumps=jumps,
        # 9. An input that should have been known ahead may take any of its values.
        lacks_known_inputs=np.asarray(rows.known_variance.any(axis=(1, 2))),
    )


def variance_ratio(
    model: ErrorModel, row_model: RowModel, rows: Rows, leads: np.ndarray, standard: np.ndarray
) -> np.ndarray:
    """Return the variance of standardised responses from rows as they stand, over the usual one."""
    size = model.knot_size(leads)
    scales = variance_terms(model, row_model, rows, leads).scales._replace(size=size)
    _, deviation = model.mixture(model.inputs_ignoring_gaps(rows, leads, standard), leads, scales)
    return (deviation * size) ** 2 / model.usual_square(leads)


@dataclass
class ForecastErrors:
    """The errors of some rows' responses, each given as (origin, lead) in the series' unit.

    Those of the lead 0 have the shape of the first lead's.
    """

    model: ErrorModel
    row_model: RowModel
    rows: Rows
    leads: np.ndarray
    response: np.ndarray
    reward: np.ndarray | None = None
    delay: int = 0

    @cached_property
    def terms(self) -> VarianceTerms:
        return variance_terms(self.model, self.row_model, self.rows, self.leads, self.delay)

    @cached_property
    def mixture_inputs(self) -> MixtureInputs:
        return self.model.mixture_inputs(self.rows, self.leads, self.response, self.reward)

    @cached_property
    def _unit(self) -> np.ndarray:
        return np.broadcast_to(self.rows.baseline(self.leads).error_unit, self.response.shape)

    def mean(self) -> np.ndarray:
        """Return the mean error: the orbitofrontal correction r_o."""
        support = self.rows.support
        is_open = np.isinf(support.low).all() and np.isinf(support.high).all()
        # A wandering level's errors grow without end. Far ahead, a bound would raise every mean.
        if is_open or self.rows.layout.policy.level_wanders:
            return self._unit * self.model.mean(
                self.mixture_inputs.common, self.mixture_inputs.per_lead, self.leads
            )
        # Near a bound, the mean is that of the mass on it and the rest.
        mixture, _ = self.model.mixture(self.mixture_inputs, self.leads, self.terms.scales)
        unit = self._unit * np.maximum(self.terms.scales.size, 1e-300)
        with np.errstate(over="ignore"):
            low = (support.low[:, None] - self.response) / unit
            high = (support.high[:, None] - self.response) / unit
        return unit * mixture.mean_within(low, high)

    def usual_distribution(self, y_pred: np.ndarray) -> Distribution:
        """Return the distribution around the final forecasts, with the terms 1 to 6."""
        terms = self.terms
        mixture, relative = self.model.mixture(self.mixture_inputs, self.leads, terms.scales)
        spread = relative * terms.scales.size * self._unit
        # The errors were those of the response, and the forecast has taken some of them away.
        corrected = (y_pred - self.response) / np.maximum(spread, 1e-300)
        mixture = mixture.scaled(1 / relative, -corrected)

        gappy = np.flatnonzero(terms.has_gaps)
        if len(gappy):
            spread[gappy] = self._with_gaps(gappy, spread[gappy])
        counted = np.flatnonzero(terms.count_parameters[:, 0] > 0)
        if len(counted):
            errors: Mixture = count_errors(y_pred[counted], terms.count_parameters[counted])
            spread[counted] = np.sqrt(errors.moments()[1])
            mixture = mixture.with_origins(counted, errors.scaled(1 / spread[counted]))
        return Distribution(y_pred, spread, mixture, self.rows.support)

    def distribution(
        self, y_pred: np.ndarray, forecast: Callable[[Rows], np.ndarray]
    ) -> Distribution:
        """Return it with all terms, given a way to ``forecast`` from other rows."""
        terms = self.terms
        found = with_events(self.usual_distribution(y_pred), terms.event_sizes, terms.event_steps)
        in_doubt = np.flatnonzero(terms.undecided_jumps.any(axis=1) | terms.lacks_known_inputs)
        if len(in_doubt) == 0:
            return found
        cases = jump_cases(self._moved_by_jumps(in_doubt))
        if terms.lacks_known_inputs.any():
            possible = forecast(self.row_model.with_possible_inputs(self.rows.take(in_doubt)))
            by_case = possible.reshape(len(in_doubt), N_CASES, -1).transpose(0, 2, 1)
            cases += by_case - y_pred[in_doubt, :, None]
        return with_cases(found, in_doubt, cases)

    def _with_gaps(self, at: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Return these origins' deviations, given those that whole rows would have had.

        variance = whole row's variance * (1 + share of the filled values) + fill's bias²
        """
        rows = self.rows.take(at)
        if self.leads.max() == 0:
            return self._nowcast_spread(at, rows, spread)
        slopes = self.model.slopes(self.row_model, self.leads)
        share = self._share_of_filled(at, rows, slopes, self.model.usual_square(self.leads))
        spread = np.hypot(spread * np.sqrt(1 + share), self._fill_bias(at, rows, slopes))
        if rows.layout.policy.level_wanders:
            return spread * self._stale_anchor_factor(rows)
        return spread

    def _nowcast_spread(self, at: np.ndarray, rows: Rows, spread: np.ndarray) -> np.ndarray:
        """At the lead 0, the only error is what is unknown of the row's newest target."""
        assert self.row_model.dynamics is not None
        slopes = np.eye(len(rows.layout.common))[[rows.layout.newest]]
        # The first knot's errors stand for a step's. Under "direct" its lead may be later.
        usual = np.maximum(self.row_model.dynamics.variances(self.model.knots[0])[-1:], 1e-300)
        share = self._share_of_filled(at, rows, slopes, usual)
        return np.hypot(spread * np.sqrt(share), self._fill_bias(at, rows, slopes))

    def _share_of_filled(
        self, at: np.ndarray, rows: Rows, slopes: np.ndarray, usual_square: np.ndarray
    ) -> np.ndarray:
        """Return the filled values' variance as a share of the usual one: both grow in a storm."""
        share = np.minimum(self.row_model.variance(rows, slopes) / usual_square, 1e30)
        # Each step of a propagated row has had a state of its own, in place of the origin's.
        moved = np.flatnonzero(rows.steps)
        if len(moved):
            scaled = rows.baseline(self.leads).standard(self.response[at])[moved]
            ratio = variance_ratio(self.model, self.row_model, rows.take(moved), self.leads, scaled)
            share[moved] /= np.maximum(ratio, 1e-30)
        return share

    def _fill_bias(self, at: np.ndarray, rows: Rows, slopes: np.ndarray) -> np.ndarray:
        """Return how far an interpolated window moves the forecast from the best estimate's."""
        best = np.where(rows.missing & (rows.steps == 0)[:, None], np.nan, rows.common)
        self.row_model.row.fill(best)
        return (best - rows.common) @ slopes.T * self._unit[at]

    def _stale_anchor_factor(self, rows: Rows) -> np.ndarray:
        """An anchor that lacks the latest values looks so much further ahead, with those errors."""
        layout = rows.layout
        newest_first = layout.windows(rows.propagation.missing_at_start)[:, 0, ::-1]
        n_lacking = np.cumprod(newest_first, axis=1).sum(axis=1)
        every_lead = np.arange(1, self.leads.max() + layout.window_length + 1)
        sizes = np.maximum(self.model.size(every_lead, rows.features, self.row_model), 1e-300)
        return sizes[self.leads - 1 + n_lacking[:, None]] / sizes[self.leads - 1]

    def _moved_by_jumps(self, at: np.ndarray) -> np.ndarray:
        """Return how far these origins' forecasts would move if their undecided jumps were real."""
        layout = self.rows.layout
        jumps = self.terms.undecided_jumps[at]
        newest_inputs = layout.newest + layout.window_length * np.arange(1, len(layout.windowed))
        slopes = self.model.slopes(self.row_model, self.leads)[:, newest_inputs]
        return jumps[:, :1] + jumps[:, layout.windowed[1:]] @ slopes.T * self._unit[at]
