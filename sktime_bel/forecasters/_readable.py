"""The methods that show why a window forecaster says what it says."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_bel.forecasters import _rule_text
from sktime_bel.forecasters._explanation import explained
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._pool import Pool
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._tiers import Forecasts
from sktime_bel.protocols import HasComponents, HasRules


class ReadableForecaster(ProbabilisticForecaster):
    """A forecast's parts, its regressor's components, and the fuzzy rules."""

    _reduction: Reduction | Pool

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
        change``, each input, and the pieces of context.
        """
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._each("explain", fh, X).fillna(0.0)
        rows = self._future(fh)
        forecasts = self._forecast(rows.leads, self._check_X(X)[0])
        parts: dict[str, np.ndarray] = {}
        blank = 0 * forecasts.parts["y_pred"]  # NaN for a series that has no forecast.
        for at, queries in forecasts.queries.items():
            for k, series in enumerate(np.flatnonzero(forecasts.tier == at)):
                own = explained(self._reduction.tiers[at], queries.take(np.array([k])), rows.leads)
                for name, values in own.items():
                    if name not in parts:
                        parts[name] = blank.copy()
                    parts[name][series] = values
        return pd.DataFrame({name: rows.pick(part) for name, part in parts.items()}, rows.index)

    def predict_components(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Return the regressor's ``predict_components`` at each lead, before ``bounds``."""
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._each("predict_components", fh, X)
        if not self._reduction.tiers[0].offers(HasComponents):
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
        tier = self._with_rules(lead, 0)
        if full or tier.sample is None:
            return _rule_text.in_full(tier, lead)
        return _rule_text.in_brief(tier, lead)

    def active_rules(self, lead: int = 1, X: Any = None) -> str:
        """Return the rules that fire at the cutoff, as `format_rules` writes them."""
        self._with_rules(lead, 0)
        if isinstance(self._reduction, Pool):
            raise ValueError("Each series of a panel fires other rules: use explain.")
        ((at, query),) = self._forecast(np.array([lead]), self._check_X(X)[0]).queries.items()
        if (tier := self._with_rules(lead, at)).sample is None:
            raise NotImplementedError("This forecaster has kept no rows to describe its rules by.")
        return _rule_text.in_brief(tier, lead, query.rows(lead))

    def _with_rules(self, lead: int, at: int) -> LeadModels:
        self.check_is_fitted()
        if self._is_vectorized:
            raise ValueError("Each series has rules of its own: ask one of forecasters_.")
        tier = self._reduction.tiers[at]
        if not tier.offers(HasRules):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no rules.")
        if lead not in tier.models:
            raise ValueError(f"There are rules for the leads {sorted(tier.models)}, not {lead}.")
        return tier
