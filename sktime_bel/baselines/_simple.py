"""The two references that forecasters of the Sun's indices always show."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_bel._docs import documented
from sktime_bel.baselines._rule import RuleBaseline, held
from sktime_bel.context import Season, Stretch
from sktime_bel.forecasters import BaseWindowForecaster, check_count
from sktime_bel.quantities import SOLAR_CYCLE_DAYS, SOLAR_ROTATION_DAYS

# A gap takes the value of an earlier turn, so many back at most.
_TURNS = 3
_CLIMATE_DAYS = 3 * SOLAR_ROTATION_DAYS


def _shows_rotation(series: Stretch) -> bool:
    return series.quantity.solar and (series.step or np.inf) < SOLAR_ROTATION_DAYS / 4


@documented(BaseWindowForecaster)
class RecurrenceBaseline(RuleBaseline):
    """The value one turn of the Sun, or one season, earlier: the seasonal naive forecast.

    Parameters
    ----------
    sp : int or None
        Steps in a turn. None is 27 days for the Sun's quantities, or 11 years if their steps are
        too long for that. For any other series it is the longest season found, and else 1.

    Attributes
    ----------
    sp_ : int
        The period that is used.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime_bel.baselines import RecurrenceBaseline
    >>> RecurrenceBaseline(sp=3).fit(pd.Series([1.0, 2, 3, 4])).predict([1, 2, 3, 4]).tolist()
    [2.0, 3.0, 4.0, 2.0]

    References
    ----------
    Hyndman, R. J. and Athanasopoulos, G. (2021). Forecasting: Principles and Practice, 3rd
    edition. OTexts.
    """

    def __init__(self, sp: int | None = None, screen: bool = True) -> None:
        self.sp = sp
        super().__init__(screen)

    @classmethod
    def applies_to(cls, series: Stretch) -> bool:
        if series.quantity.solar:
            return _shows_rotation(series)
        return bool(Season().periods_of(series))

    def _prepare(self, series: Stretch) -> int:
        if self.sp is not None:
            self.sp_ = check_count(self.sp, "sp")
        elif series.quantity.solar and series.step:
            days = SOLAR_ROTATION_DAYS if _shows_rotation(series) else SOLAR_CYCLE_DAYS
            self.sp_ = max(round(days / series.step), 1)
        else:
            self.sp_ = max(Season().periods_of(series) or [1])
        return _TURNS * self.sp_

    def _rule(self, series: Stretch, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        y = series.values[:, 0]
        back = -leads % self.sp_
        forecasts = held(y, _TURNS * self.sp_)[origins, None]
        for turn in reversed(range(_TURNS)):
            at = origins[:, None] - back - turn * self.sp_
            values = np.where(at < 0, np.nan, y[at.clip(0)])
            forecasts = np.where(np.isnan(values), forecasts, values)
        return forecasts

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks."""
        return [{}, {"sp": 3}]


@documented(BaseWindowForecaster)
class ClimatologyBaseline(RuleBaseline):
    """The mean of the last 81 days, at every lead.

    Parameters
    ----------
    n_steps : int or None
        How many steps to average instead. A series without dates gets 81.

    Attributes
    ----------
    n_steps_ : int
        How many steps are averaged.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime_bel.baselines import ClimatologyBaseline
    >>> ClimatologyBaseline(n_steps=3).fit(pd.Series([9.0, 1, None, 4])).predict([1, 2]).tolist()
    [2.5, 2.5]

    References
    ----------
    Hyndman, R. J. and Athanasopoulos, G. (2021). Forecasting: Principles and Practice, 3rd
    edition. OTexts.
    """

    def __init__(self, n_steps: int | None = None, screen: bool = True) -> None:
        self.n_steps = n_steps
        super().__init__(screen)

    @classmethod
    def applies_to(cls, series: Stretch) -> bool:
        return _shows_rotation(series)

    def _prepare(self, series: Stretch) -> int:
        usual = max(round(_CLIMATE_DAYS / (series.step or 1)), 1)
        self.n_steps_ = usual if self.n_steps is None else check_count(self.n_steps, "n_steps")
        return self.n_steps_

    def _rule(self, series: Stretch, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        means = pd.Series(series.values[:, 0]).rolling(self.n_steps_, min_periods=1).mean()
        return np.repeat(means.to_numpy()[origins, None], len(leads), axis=1)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks."""
        return [{}, {"n_steps": 3}]
