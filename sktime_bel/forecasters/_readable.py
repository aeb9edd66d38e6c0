"""The methods that show why a window forecaster says what it says."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_bel.context import Context
from sktime_bel.engine import Forecasts, Predictor, explained, rules_in_brief, rules_in_full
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
            return self._each("explain", {"X": X}, fh=fh).fillna(0.0)
        rows = self._future(fh)
        forecasts = self._forecast(rows.leads, self._check_X(X)[0])
        parts: dict[str, np.ndarray] = {}
        blank = 0 * forecasts.parts["y_pred"]  # NaN for a series that has no forecast.
        for at, served in forecasts.rows.items():
            predictor = forecasts.predictors[at]
            inputs = [str(self._fitted.history.owners[c - 1]) for c in predictor.layout.sources[1:]]
            for k, series in enumerate(np.flatnonzero(forecasts.served_by == at)):
                for group, values in explained(
                    predictor, served.take(np.array([k])), rows.leads
                ).items():
                    if isinstance(group, int):
                        name = inputs[group - 1]
                    else:
                        name = f"{group} (ours)" if group in inputs else group
                    if name not in parts:
                        parts[name] = blank.copy()
                    parts[name][series] += values
        return pd.DataFrame({name: rows.pick(part) for name, part in parts.items()}, rows.index)

    def predict_components(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Return the regressor's ``predict_components`` at each lead, before ``bounds``."""
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._each("predict_components", {"X": X}, fh=fh)
        if not offers(self._regressor(), HasComponents):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no components.")
        rows = self._future(fh)
        parts = self._forecast(rows.leads, self._check_X(X)[0], components=True).parts
        return pd.DataFrame(
            {k: rows.pick(v) for k, v in parts.items() if k != "y_pred"}, rows.index
        )

    def format_rules(self, lead: int = 1, full: bool = False) -> str:
        """Return a neuro-fuzzy regressor's main rules for one lead as if-then text.

        With ``full`` it is every rule, condition and term, from which a forecast can be worked out.
        """
        predictor, context = self._with_rules(lead, 0)
        if full or predictor.head.sample is None:
            return rules_in_full(predictor, context, lead)
        return rules_in_brief(predictor, context, lead)

    def active_rules(self, lead: int = 1, X: Any = None) -> str:
        """Return the rules that move this forecast most, as `format_rules` writes them."""
        self._with_rules(lead, 0)
        if self._fitted.levels is not None:
            raise ValueError("Each series of a panel fires other rules: use explain.")
        ((at, row),) = self._forecast(np.array([lead]), self._check_X(X)[0]).rows.items()
        predictor, context = self._with_rules(lead, at)
        if predictor.head.sample is None:
            raise NotImplementedError("This forecaster has kept no rows to describe its rules by.")
        return rules_in_brief(predictor, context, lead, row)

    def _with_rules(self, lead: int, at: int) -> tuple[Predictor, Context]:
        self.check_is_fitted()
        if self._is_vectorized:
            raise ValueError("Each series has rules of its own: ask one of forecasters_.")
        reduction = self._fitted.reduction
        head = reduction.predictors[at].head
        if not offers(self._regressor(), HasRules):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no rules.")
        if lead not in head.by_lead:
            raise ValueError(f"There are rules for the leads {sorted(head.by_lead)}, not {lead}.")
        return reduction.predictors[at], reduction.states[0].contexts[at]
