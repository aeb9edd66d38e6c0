"""How wide is the interval? `variance_terms` lists every term, and `ForecastErrors` applies them.

For a row without gaps, outside an event, the error's deviation in the series' unit is

    baseline's unit * size * activity * factors * mixture's deviation * √(1 + parameter variance)

The mixture's deviation includes the inflation for a small sample, which `fit_errors` builds in.
The structural anchor's unit is its own deviation at that lead, on its scale: see `anchor._run`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sktime_bel.anchor import LinkedBaseline
from sktime_bel.distributions import (
    N_CASES,
    Distribution,
    jump_cases,
    with_cases,
    with_events,
    with_tail,
)
from sktime_bel.engine.error_model._model import ErrorModel, MixtureInputs, Scales
from sktime_bel.engine.row_model import RowModel, Rows

# In a series that returns to its mean, an event's moves add up over so many steps.
_EVENT_STEPS = 3


class VarianceTerms(NamedTuple):
    scales: Scales
    #: By origin.
    has_gaps: np.ndarray
    #: By origin, and as (origin, lead).
    event_sizes: np.ndarray
    event_steps: np.ndarray
    #: As (origin, column).
    undecided_jumps: np.ndarray
    #: By origin.
    undecided_outliers: np.ndarray
    lacks_known_inputs: np.ndarray
    storm_chances: np.ndarray


def variance_terms(
    model: ErrorModel,
    row_model: RowModel,
    rows: Rows,
    leads: np.ndarray,
    delay: int = 0,
    log_spread: np.ndarray | None = None,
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
    log_narrowing = model.inputs.log_narrowing(rows, leads)
    return VarianceTerms(
        Scales(
            # 1. The held-out errors' size at each lead. Past the last knot it grows by theory.
            size=model.size(leads, features, row_model),
            # 2. How much the series has lately been moving.
            log_activity=model.activity.log(rows),
            # 3. What guidance, and the rules that correct an anchor, say of this forecast.
            log_factors=log_narrowing if log_spread is None else log_narrowing + log_spread,
            # 4. How unsure the fitted mean is, which matters far from the fitting rows.
            parameter_variance=model.parameter_variance(rows),
        ),
        # 5. What the row model leaves unknown of missing values adds to the variance.
        has_gaps=np.asarray(rows.missing.any(axis=1)),
        # 6. An event that the fitting rows never showed may go on.
        event_sizes=findings.events[target_known] * (model.storms is None),
        event_steps=np.where(wanders[:, None], leads, np.minimum(leads, _EVENT_STEPS)),
        # 7. A jump that the screen has set aside, or an anchor cut down, may yet prove real.
        undecided_jumps=jumps,
        undecided_outliers=features.anchor.held_back(rows.latest),
        # 8. An input that should have been known ahead may take any of its values.
        lacks_known_inputs=np.asarray(rows.known_variance.any(axis=(1, 2))),
        # 9. A geomagnetic index has neither 4 nor 6. A strong field may bring it a great storm.
        storm_chances=model.storms.chance(rows) if model.storms else np.zeros(len(jumps)),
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
    log_spread: np.ndarray | None = None
    delay: int = 0

    @cached_property
    def terms(self) -> VarianceTerms:
        return variance_terms(
            self.model, self.row_model, self.rows, self.leads, self.delay, self.log_spread
        )

    @cached_property
    def mixture_inputs(self) -> MixtureInputs:
        return self.model.mixture_inputs(self.rows, self.leads, self.response, self.reward)

    @cached_property
    def _unit(self) -> np.ndarray:
        return np.broadcast_to(self.rows.baseline(self.leads).spread_unit, self.response.shape)

    @cached_property
    def _answers_per_error(self) -> np.ndarray:
        return np.broadcast_to(self.rows.baseline(self.leads).answers_per_error, self._unit.shape)

    def mean(self) -> np.ndarray:
        """Return the mean error: the orbitofrontal correction r_o."""
        support = self.rows.support
        is_open = np.isinf(support.low).all() and np.isinf(support.high).all()
        # A wandering level's errors grow without end. Far ahead, a bound would raise every mean.
        if is_open or self.rows.layout.policy.level_wanders:
            return self._unit * self._learned_mean
        # Near a bound, the mean is that of the mass on it and the rest.
        mixture, _ = self.model.mixture(self.mixture_inputs, self.leads, self.terms.scales)
        unit = self._unit * np.maximum(self.terms.scales.size, 1e-300)
        with np.errstate(over="ignore"):
            low = (support.low[:, None] - self.response) / unit
            high = (support.high[:, None] - self.response) / unit
        return unit * mixture.mean_within(low, high)

    @cached_property
    def _in_event(self) -> np.ndarray:
        """Marks the origins whose forecast is not corrected, since an event is under way."""
        rows = self.rows
        in_event = rows.features.findings.events[rows.latest, None] != 0
        return in_event & (not rows.layout.policy.corrects_in_events)

    @cached_property
    def _learned_mean(self) -> np.ndarray:
        return self.model.mean(self.mixture_inputs.common, self.mixture_inputs.per_lead, self.leads)

    @property
    def correction(self) -> np.ndarray:
        """The mean standardised error, where it corrects the response."""
        return np.where(self._in_event, 0.0, self._learned_mean)

    def _without_gaps(self, y_pred: np.ndarray) -> Distribution:
        """Return the distribution around the final forecasts, with the terms 1 to 4."""
        scales = self.terms.scales
        mixture, relative = self.model.mixture(self.mixture_inputs, self.leads, scales)
        spread = relative * scales.size * self._unit
        baseline = self.rows.baseline(self.leads)
        support = self.rows.support
        # The errors were those of the response, and the forecast has taken some of them away.
        taken_away: Any = y_pred - self.response
        warp = None
        if isinstance(baseline, LinkedBaseline):
            corrected = self.response
            taken_away = 0.0
            if self.model.corrects:
                corrected = baseline.moved(self.response, self.correction)
            if self.model.corrects or self.rows.layout.policy.is_structural:
                taken_away = self._unit * self._learned_mean
            warp = baseline.warp(corrected, support)
        mixture = mixture.scaled(1 / relative, -taken_away / np.maximum(spread, 1e-300))
        return Distribution(y_pred, spread, mixture, support, warp=warp)

    def _with_storms(self, usual: Distribution) -> Distribution:
        storms = self.model.storms
        if storms is None or storms.field is None:
            return usual
        responses = self.rows.baseline(self.leads).standard(usual.forecast)
        moves = self._unit * storms.moves(self.model.worst_at(self.leads), responses)
        lasting = storms.lasting(self.leads * self.rows.features.step_days)
        return with_tail(usual, np.outer(self.terms.storm_chances, lasting), moves)

    def mean_outcome(self) -> np.ndarray:
        """Return the mean in the series' unit, where the errors add on a scale."""
        found = self._without_gaps(self.response)
        return found.any_warp.mean(found.spread, found.mixture, found.support)

    def usual_distribution(self, y_pred: np.ndarray) -> Distribution:
        """Return the distribution around the final forecasts, with the terms 1 to 5."""
        found = self._without_gaps(y_pred)
        gappy = np.flatnonzero(self.terms.has_gaps)
        if len(gappy):
            found.spread[gappy] = self._with_gaps(gappy, found.spread[gappy])
        return found

    def distribution(
        self, y_pred: np.ndarray, forecast: Callable[[Rows], np.ndarray]
    ) -> Distribution:
        """Return it with all terms, given a way to ``forecast`` from other rows."""
        terms = self.terms
        found = self._with_storms(self.usual_distribution(y_pred))
        found = with_events(found, terms.event_sizes, terms.event_steps)
        is_undecided = terms.undecided_jumps.any(axis=1) | (terms.undecided_outliers != 0)
        in_doubt = np.flatnonzero(is_undecided | terms.lacks_known_inputs)
        if len(in_doubt) == 0:
            return found
        cases = jump_cases(self._moved_by_jumps(in_doubt))
        if found.warp:
            warp = found.warp.changed(lambda array: array[in_doubt])
            cases += warp.in_unit(jump_cases(terms.undecided_outliers[in_doubt, None]))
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
        usual = self.model.usual_square(self.leads) * self._answers_per_error[at] ** 2
        share = self._share_of_filled(at, rows, slopes, usual)
        return np.hypot(spread * np.sqrt(1 + share), self._fill_bias(at, rows, slopes))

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
        return (best - rows.common) @ slopes.T * self._unit[at] / self._answers_per_error[at]

    def _moved_by_jumps(self, at: np.ndarray) -> np.ndarray:
        """Return how far these origins' forecasts would move if their undecided jumps were real."""
        layout = self.rows.layout
        jumps = self.terms.undecided_jumps[at]
        newest_inputs = layout.newest + layout.window_length * np.arange(1, len(layout.windowed))
        slopes = self.model.slopes(self.row_model, self.leads)[:, newest_inputs]
        baseline = self.rows.baseline(self.leads)
        unit = np.broadcast_to(baseline.error_unit / baseline.answers_per_error, self._unit.shape)
        return jumps[:, :1] + jumps[:, layout.windowed[1:]] @ slopes.T * unit[at]
