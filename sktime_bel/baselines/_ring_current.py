"""O'Brien and McPherron's (2000) equation for Dst."""

import warnings
from typing import Any, ClassVar

import numpy as np

from sktime_bel._docs import documented
from sktime_bel.baselines._rule import RuleBaseline, held
from sktime_bel.context import Stretch
from sktime_bel.forecasters import BaseWindowForecaster
from sktime_bel.quantities import flow_pressure

# Through a gap the wind is held for a day of hours, and then taken to be calm: 2 nPa, no field.
_HELD_STEPS = 24
_CALM_PRESSURE = 2.0


@documented(BaseWindowForecaster)
class OBrienMcPherronBaseline(RuleBaseline):
    """O'Brien and McPherron's ring current, driven by the solar wind at the origin.

    dDst*/dt = Q - Dst*/τ, with Q = -4.4 (VBs - 0.49) nT/h above VBs = 0.49 mV/m,
    τ = 2.4 exp(9.74 / (4.69 + VBs)) h and Dst = Dst* + 7.26 √P - 11. It needs the inputs ``bz`` and
    ``speed``, and uses ``pressure`` or ``density``. The wind is held, and time steps by the hour.

    Attributes
    ----------
    target_ : hashable
        The series' name.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime_bel.baselines import OBrienMcPherronBaseline
    >>> hours = pd.date_range("2024", periods=3, freq="h")
    >>> wind = pd.DataFrame({"bz": -10.0, "speed": 500.0, "pressure": 4.0}, hours)
    >>> f = OBrienMcPherronBaseline().fit(pd.Series(-50.0, hours, name="dst"), wind)
    >>> f.predict([1]).round(1).tolist()
    [-61.7]

    References
    ----------
    O'Brien, T. P. and McPherron, R. L. (2000). An empirical phase space analysis of ring current
    dynamics. Journal of Geophysical Research 105(A4), 7707-7719.
    """

    _tags: ClassVar[dict[str, Any]] = {
        "capability:exogenous": True,
        "capability:categorical_in_X": False,
        "X-y-must-have-same-index": False,
    }

    @classmethod
    def applies_to(cls, series: Stretch) -> bool:
        driven = series.find("bz") and series.find("speed")
        return series.quantity.label in ("Dst", "SYM-H") and bool(driven)

    def _prepare(self, series: Stretch) -> int:
        if not (series.find("bz") and series.find("speed")):
            warnings.warn("Without the inputs bz and speed, the current only decays.", stacklevel=2)
        self._hours = 24 * (series.step or 1 / 24)
        return _HELD_STEPS

    def _rule(self, series: Stretch, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        def latest(at: int | None) -> np.ndarray:
            if at is None:
                return np.full((len(origins), 1), np.nan)
            return held(series.values[:, at], _HELD_STEPS)[origins, None]

        bz, speed, density, pressure = (
            latest(series.find(name)) for name in ("bz", "speed", "density", "pressure")
        )
        pressure = np.where(np.isnan(pressure), flow_pressure(density, speed), pressure)
        magnetopause = 7.26 * np.sqrt(np.nan_to_num(np.abs(pressure), nan=_CALM_PRESSURE)) - 11
        field = np.nan_to_num(1e-3 * np.abs(speed) * np.maximum(-bz, 0))
        injection = -4.4 * np.maximum(field - 0.49, 0)
        decay = 2.4 * np.exp(9.74 / (4.69 + field))
        settled = injection * decay
        left = (1 - 1 / decay) ** (leads * self._hours)
        return magnetopause + settled + (latest(0) - magnetopause - settled) * left
