"""One index's forecast, as the rows and the chances that the outlook shows."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel.forecasters import BELFISForecaster
from sktime_bel.outlook.live._models import TARGETS
from sktime_bel.outlook.live._wind import DAY, HOUR, WIND
from sktime_bel.quantities import quantity

COVERAGE = 0.9
WINDOWS = (6, 24, 72)
# Estimates of intervals that ended longer ago are not listed.
_LISTED_BACK = 12 * HOUR
_EXPLAINED_AHEAD = 3 * HOUR
# A later forecast is explained too if it is stormier by this much.
_WELL_BEYOND = {"kp": 1.0, "dst": -15.0}


@dataclass
class IndexOutlook:
    """The outlook for Kp or for Dst."""

    name: str
    #: The last observed value, and the start of its interval.
    last: float
    last_time: pd.Timestamp
    #: A row for each interval since then, with a column of probabilities for each storm level.
    #: There are none if the forecast does not reach past the present.
    rows: pd.DataFrame
    #: For each of `WINDOWS` that the forecast spans, each level's probability at any time in it.
    within: dict[int, dict[str, float]]
    #: The parts of the forecast for three hours on, with all the wind's as one.
    parts: dict[str, float]
    #: The same for the stormiest forecast within a day, if that is later and well beyond it.
    peak: pd.Timestamp | None = None
    peak_parts: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        forecaster: BELFISForecaster,
        southward: BELFISForecaster | None,
        observed: pd.Series,
        time: pd.Timestamp,
    ) -> Self:
        """How far the ``southward`` forecaster differs is added to the spread."""
        name = str(forecaster.target_)
        target, known, observed = TARGETS[name], quantity(name), observed.dropna()
        times, found = forecaster.distribution_since_observed(max(target.leads))
        if southward is not None:
            other = [
                southward.nowcast()["y_pred"],
                southward.predict(range(1, max(target.leads) + 1)),
            ]
            moves = pd.concat(other).reindex(times).to_numpy() - found.forecast
            found = replace(found, spread=np.hypot(found.spread, np.nan_to_num(moves)))
        limits = found.columns(COVERAGE, None, known.side, within=False)
        rows = pd.DataFrame(
            {
                "time": times,
                "lead": (times - observed.index[-1]) // target.step,
                "nowcast": times <= forecaster.cutoff[0],
                "forecast": found.forecast[0],
                **{end: values[0] for end, values in limits.items()},
                **{k: found.exceedance(level, known.side)[0] for k, level in known.levels.items()},
            }
        ).dropna()
        ends, within = rows["time"] + target.step, {}
        for hours in (hours for hours in WINDOWS if ends.max() >= time + hours * HOUR):
            span = found.part(rows.index[(ends > time) & (rows["time"] < time + hours * HOUR)])
            within[hours] = {
                key: float(span.exceedance(level, known.side, within=True)[0, -1])
                for key, level in known.levels.items()
            }
        day = rows[rows["time"].between(time + _EXPLAINED_AHEAD - target.step, time + DAY, "right")]
        listed = (ends > time - _LISTED_BACK) & (rows["time"] <= time + target.horizon)
        rows = rows[listed & (ends.max() > time)].reset_index(drop=True)
        outlook = cls(name, float(observed.iloc[-1]), observed.index[-1], rows, within, {})
        explained = [max(time + _EXPLAINED_AHEAD, forecaster.cutoff[0] + target.step)]
        if len(day):
            beyond = (day["forecast"] - day["forecast"].iloc[0]) / _WELL_BEYOND[name]
            explained += [day["time"][beyond.idxmax()]] * bool(beyond.max() >= 1)
        leads = sorted({(own - forecaster.cutoff[0]) // target.step for own in explained})
        if leads[-1] <= max(target.leads):
            table = forecaster.explain(leads)
            groups = table.columns.where(~table.columns.isin([*WIND, "coupling"]), "solar wind")
            outlook.parts, *later = table.T.groupby(groups, sort=False).sum().T.to_dict("records")
            if later:
                outlook.peak, outlook.peak_parts = table.index[-1], later[0]
        return outlook

    @property
    def step(self) -> pd.Timedelta:
        return TARGETS[self.name].step
