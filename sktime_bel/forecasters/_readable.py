"""The methods that show why a window forecaster says what it says."""

from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel.anchor import Anchor
from sktime_bel.engine import (
    HIDDEN,
    Forecasts,
    Predictor,
    explained,
    rules_in_brief,
    rules_in_full,
)
from sktime_bel.forecasters._anchor_table import anchor_table
from sktime_bel.forecasters._fitted import Fitted
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.protocols import HasComponents, HasRules, offers


class ReadableForecaster(ProbabilisticForecaster):
    """A forecast's parts, its regressor's components, and the fuzzy rules."""

    _fitted: Fitted

    def _regressor(self) -> Any:
        raise NotImplementedError

    def _forecast(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        raise NotImplementedError

    @property
    def anchor_(self) -> pd.DataFrame | None:
        """The structural anchor as it stands, with a row for each part; None without one.

        The ``scale``'s size is its power: 0 is the logarithm, and 1 the plain scale. Other sizes
        are in the series' unit, at its present level. A season's is its range, and an input's is
        what the step that is named adds. In a panel each series has its rows.
        """
        self.check_is_fitted()
        if self._is_vectorized:
            return self._of_each_series("anchor_", "part")
        return anchor_table(self._fitted)

    @property
    def rules_weight_(self) -> pd.Series:
        """By lead: how far the rules count beside an anchor, as held-out errors support them.

        0 is the anchor alone. Without an anchor it is 1. In a local panel each series has its rows.
        """
        self.check_is_fitted()
        if self._is_vectorized:
            return self._of_each_series("rules_weight_", "lead")
        predictor = self._fitted.reduction.predictors[0]
        leads = pd.Index(predictor.head.leads, name="lead")
        return pd.Series(predictor.rules_weight(leads.to_numpy()), leads, name="rules_weight")

    def _of_each_series(self, attribute: str, level: str) -> Any:
        """Join the tables of those of a local panel's forecasters that have one."""
        parts = {key: own.iloc[0] for key, own in self.forecasters_.iterrows()}
        tables = {key: getattr(own, attribute, None) for key, own in parts.items()}
        found = {key: table for key, table in tables.items() if table is not None}
        if len(parts) == 1 or not found:
            return next(iter(found.values()), None)
        return pd.concat(found, names=[*self._named_forecasters.index.names, level])

    def explain(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Return parts in the series' unit that add up to ``predict``, with its rows.

        The first is the ``last value``, or the ``anchor`` of a series with a trend. ``return to
        normal`` is how the forecast would leave that if only the last value were known. Each
        group of columns then has its Shapley value, which is what knowing it adds: ``recent
        change``, each input, and the pieces of context. Where an input has the name of one of the
        others, that one is marked ``(ours)``.
        """
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._explain_each(fh, X)
        X = self._check_X(X)[0]
        horizon = self._future(fh, X)
        forecasts = self._forecast(horizon.leads, X)
        owners = self._fitted.columns.owners
        blank = 0 * forecasts.parts["y_pred"]  # NaN for a series that has no forecast.
        parts: dict[str, np.ndarray] = {}
        for number, rows in forecasts.rows.items():
            predictor = forecasts.predictors[number]
            names = [str(owners[column]) for column in predictor.layout.sources]
            for k, series in enumerate(np.flatnonzero(forecasts.served_by == number)):
                row = rows.take(np.array([k]))
                for group, values in explained(predictor, row, horizon.leads).items():
                    if isinstance(group, int):
                        name = names[group]
                    else:
                        name = f"{group} (ours)" if group in names[1:] else group
                    if name not in parts:
                        parts[name] = blank.copy()
                    parts[name][series] += values
        table = {name: horizon.pick(part) for name, part in parts.items()}
        return pd.DataFrame(table, horizon.index)

    def _explain_each(self, fh: ForecastingHorizon, X: Any) -> pd.DataFrame:
        """A part that only other series have is 0, wherever there is a forecast."""
        table = self._each_forecast("explain", X, fh=fh)
        return table.fillna(0.0).where(table.notna().any(axis=1), axis=0)

    def predict_components(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Return the regressor's ``predict_components`` at each lead, before ``bounds``."""
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._each_forecast("predict_components", X, fh=fh)
        if not offers(self._regressor(), HasComponents):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no components.")
        X = self._check_X(X)[0]
        horizon = self._future(fh, X)
        parts = self._forecast(horizon.leads, X, components=True).parts
        hidden = "y_pred", *HIDDEN
        table = {name: horizon.pick(part) for name, part in parts.items() if name not in hidden}
        return pd.DataFrame(table, horizon.index)

    def format_rules(self, lead: int = 1, full: bool = False) -> str:
        """Return a neuro-fuzzy regressor's main rules for one lead as if-then text.

        With ``full`` it is every rule, condition and term, from which a forecast can be worked out.
        """
        predictor, anchor = self._with_rules(lead, 0)
        if full or predictor.head.sample is None:
            return rules_in_full(predictor, anchor, lead)
        return rules_in_brief(predictor, anchor, lead)

    def active_rules(self, lead: int = 1, X: Any = None) -> str:
        """Return the rules that move this forecast most, as `format_rules` writes them."""
        self._with_rules(lead, 0)
        if self._fitted.index.levels is not None:
            raise ValueError("Each series of a panel fires other rules: use explain.")
        X = self._check_X(X)[0]
        horizon = self._future(ForecastingHorizon([lead]), X)
        ((number, row),) = self._forecast(horizon.leads, X).rows.items()
        predictor, anchor = self._with_rules(lead, number)
        if predictor.head.sample is None:
            raise NotImplementedError("This forecaster has kept no rows to describe its rules by.")
        return rules_in_brief(predictor, anchor, lead, row)

    def _with_rules(self, lead: int, number: int) -> tuple[Predictor, Anchor]:
        self.check_is_fitted()
        if self._is_vectorized:
            raise ValueError("Each series has rules of its own: ask one of forecasters_.")
        reduction = self._fitted.reduction
        if not offers(self._regressor(), HasRules):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no rules.")
        head = reduction.predictors[number].head
        leads = sorted({*head.leads, *head.unrequested})
        if lead not in leads:
            raise ValueError(f"There are rules for the leads {leads}, not {lead}.")
        return reduction.predictors[number], reduction.state.tracks[number].anchor
