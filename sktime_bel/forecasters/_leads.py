"""The regressors of one forecaster: one for each lead, or one that is applied again and again."""

import warnings
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sktime_bel.forecasters._windows import Windows

Bounds = tuple[float, float]

# A recursion this many ranges beyond the fitted range has run away.
_RUNAWAY = 10.0


@dataclass
class Queries:
    """Origins to forecast from."""

    #: Their windows without gaps, as (origin, column, lag).
    windows: np.ndarray
    #: The columns that are known ahead, as (origin, step, column), from one step on.
    ahead: np.ndarray
    #: Their step numbers.
    times: np.ndarray

    @classmethod
    def of(cls, layout: Windows, windows: np.ndarray, ahead: np.ndarray, times: np.ndarray) -> Self:
        """Fill the gaps in what is known ahead with each column's latest value."""
        if layout.known:
            ahead = np.where(np.isnan(ahead), windows[:, None, layout.known_at, -1], ahead)
        return cls(windows, ahead, times)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.windows[rows], self.ahead[rows], self.times[rows])


@dataclass
class Envelope:
    """How far a recursion may go: around the fitted range, which a trend widens step by step."""

    low: float
    high: float
    drift: float

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        times = np.flatnonzero(~np.isnan(y))
        observed, centred = y[times], times - times.mean()
        slope = centred @ (observed - observed[0]) / (centred @ centred)
        return cls(observed.min(), observed.max(), 2 * abs(slope))

    def hold(
        self, y_pred: np.ndarray, lags: np.ndarray, lead: int, margin: float | None
    ) -> np.ndarray:
        """Keep forecasts within a margin, in ranges, of the fitted range and the origins' lags.

        Without a margin they stay as in ``make_reduction``, but a runaway is not silent.
        """
        low, high = lags.min(axis=1, initial=self.low), lags.max(axis=1, initial=self.high)
        if margin is not None:
            reach = margin * (self.high - self.low) + self.drift * lead
            return np.clip(y_pred, low - reach, high + reach)
        reach = _RUNAWAY * (high - low) + self.drift * lead
        if self.high > self.low and ((y_pred < low - reach) | (y_pred > high + reach)).any():
            warnings.warn(
                "The recursive forecast has run away from the series' range. "
                "Use strategy='direct', or set bounds.",
                stacklevel=2,
            )
        return y_pred


def fit_lead(
    regressor: Any, windows: Windows, values: np.ndarray, origins: np.ndarray, lead: int
) -> Any:
    """Fit a clone of the regressor to the examples that the origins give."""
    model = clone(regressor)
    told = {"n_lags": windows.length, "lead": lead}
    model.set_params(
        **{
            key: told[name]
            for key in model.get_params()
            if (name := key.rpartition("__")[2]) in told
        }
    )
    model.fit(*windows.examples(values, origins, lead), **_timing(model, origins))
    return model


def _timing(model: Any, times: np.ndarray) -> dict[str, np.ndarray]:
    """A regressor that watches its own errors must know when each row was."""
    return {"times": times} if hasattr(model, "observe") else {}


@dataclass
class LeadModels:
    """Fitted regressors by lead; the recursive strategy has only lead 1."""

    windows: Windows
    models: dict[int, Any]
    recursive: bool
    bounds: Bounds
    envelope: Envelope

    def offers(self, method: str) -> bool:
        return all(hasattr(model, method) for model in self.models.values())

    def follow(
        self,
        values: np.ndarray,
        start: int,
        fresh: dict[int, np.ndarray],
        origins: np.ndarray,
        learn: bool,
    ) -> tuple[Self, Self]:
        """Take in, for each lead, the examples of its ``fresh`` origins.

        Return the models afterwards, and models that forecast from each of ``origins`` with only
        the examples whose target was observed by then. These models are left as they are.
        """
        after, along = dict(self.models), dict(self.models)
        learn = learn and self.offers("partial_fit")
        for lead, model in self.models.items():
            rows = fresh[lead]
            if len(rows) == 0 or not (learn or hasattr(model, "observe")):
                continue
            examples = self.windows.examples(values, rows, lead)
            timing = _timing(model, start + rows)
            if not learn:
                after[lead] = copy(model)
                along[lead] = after[lead].observe(*examples, **timing)
            elif hasattr(model, "partial_fit_path"):
                # Such a model replaces its arrays and never writes into them.
                after[lead] = copy(model)
                stops = np.searchsorted(rows + lead, origins, "right")
                along[lead] = after[lead].partial_fit_path(*examples, stops, **timing)
            else:
                after[lead] = along[lead] = deepcopy(model)
                after[lead].partial_fit(*examples)
        return replace(self, models=after), replace(self, models=along)

    def forecast(
        self, queries: Queries, leads: np.ndarray, components: bool = False
    ) -> dict[str, np.ndarray]:
        """Return ``y_pred``, and the components if asked, each as (origin, lead)."""
        windows, wanted = queries.windows, set(leads.tolist())
        known = self.windows.known_at
        steps = {}
        for lead in range(1, leads.max() + 1) if self.recursive else wanted:
            model = self.models[1 if self.recursive else lead]
            ahead = queries.ahead[:, lead - 1]
            rows = self.windows.rows(windows, ahead)
            # Past the first recursive step the latest error has not been observed.
            timing = {} if self.recursive and lead > 1 else _timing(model, queries.times)
            y_pred = np.ravel(model.predict(rows, **timing))
            y_pred = np.clip(y_pred, *self.bounds)
            if self.recursive and lead > 1:
                margin = getattr(model, "recursion_margin", None)
                y_pred = self.envelope.hold(y_pred, queries.windows[:, 0], lead, margin)
            if not np.isfinite(y_pred).all():
                raise ValueError(
                    f"The regressor diverged: its forecast at lead {lead} is not finite."
                )
            if lead in wanted:
                parts = model.predict_components(rows, **timing) if components else {}
                steps[lead] = {**parts, "y_pred": y_pred}
            if self.recursive and lead < leads.max():
                # The newest lag is doubled, which holds each input at its last observation.
                windows = np.concatenate([windows[:, :, 1:], windows[:, :, -1:]], axis=2)
                windows[:, 0, -1] = y_pred
                windows[:, known, -1] = ahead[:, : len(known)]
        return {
            name: np.column_stack([steps[lead][name] for lead in leads]) for name in steps[leads[0]]
        }
