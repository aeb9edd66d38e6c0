"""One index's forecast, as the rows and the chances that the outlook shows."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel.distributions import Distribution
from sktime_bel.forecasters import BELFISForecaster
from sktime_bel.outlook.live._cmes import with_arrivals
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
    #: By the start of each interval that has not ended: that probability up to its end.
    reached: pd.DataFrame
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
        cmes: pd.DataFrame,
    ) -> Self:
        """How far the ``southward`` forecaster differs is added to the spread."""
        name = str(forecaster.target_)
        observed = observed.dropna()
        times, distribution = _distribution(forecaster, southward)
        step = TARGETS[name].step
        if name == "kp":
            middles = (times + step / 2).where(times + step > time)
            distribution = with_arrivals(distribution, middles, cmes)
        rows = _rows(forecaster, times, distribution, observed.index[-1])
        outlook = cls(
            name=name,
            last=float(observed.iloc[-1]),
            last_time=observed.index[-1],
            rows=_listed(name, rows, time),
            within={},
            reached=_reached(name, rows[rows["time"] + step > time], distribution),
            parts={},
        )
        for hours in WINDOWS:
            if len(chances := outlook.until(time + hours * HOUR)):
                outlook.within[hours] = chances.iloc[-1].to_dict()
        leads = _explained_leads(forecaster, rows, time)
        if leads[-1] <= max(TARGETS[name].leads):
            parts = _parts(forecaster, sorted({max(lead, 1) for lead in leads}))
            # At lead 0, the wind that is on its way already reaches into that interval.
            first = parts.iloc[0, :1] if leads[0] == 0 else parts.iloc[0]
            outlook.parts = first.to_dict()
            if len(leads) > 1:
                outlook.peak = parts.index[-1]
                outlook.peak_parts = parts.iloc[-1].to_dict()
        return outlook

    @property
    def step(self) -> pd.Timedelta:
        return TARGETS[self.name].step

    def until(self, end: pd.Timestamp) -> pd.DataFrame:
        """Return the rows of `reached` that begin before a time, or none if it is out of reach."""
        is_spanned = len(self.reached) > 0 and self.reached.index[-1] + self.step >= end
        return self.reached[(self.reached.index < end) & is_spanned]

    def onset(self, level: str, end: pd.Timestamp) -> pd.Timestamp:
        """Return the interval by which half of a level's chance before a time has come."""
        chances = self.until(end)[level]
        return chances.index[chances.searchsorted(chances.iloc[-1] / 2)]


def _distribution(
    forecaster: BELFISForecaster, southward: BELFISForecaster | None
) -> tuple[pd.Index, Distribution]:
    """Return the times since the last observation, and the distribution at each."""
    last_lead = max(TARGETS[str(forecaster.target_)].leads)
    times, distribution = forecaster.distribution_since_observed(last_lead)
    if southward is None:
        return times, distribution
    other = pd.concat([southward.nowcast()["y_pred"], southward.predict(range(1, last_lead + 1))])
    shift = np.nan_to_num(other.reindex(times).to_numpy() - distribution.forecast)
    return times, distribution.widened(shift)


def _rows(
    forecaster: BELFISForecaster,
    times: pd.Index,
    distribution: Distribution,
    last_observed: pd.Timestamp,
) -> pd.DataFrame:
    """Return a row for each time that has a forecast, indexed by its place in the distribution."""
    name = str(forecaster.target_)
    known = quantity(name)
    columns = {
        "time": times,
        "lead": (times - last_observed) // TARGETS[name].step,
        "nowcast": times <= forecaster.cutoff[0],
        "forecast": distribution.forecast[0],
    }
    for end, limits in distribution.columns(COVERAGE, None, known.side, within=False).items():
        columns[end] = limits[0]
    for label, level in known.levels.items():
        columns[label] = distribution.exceedance(level, known.side)[0]
    return pd.DataFrame(columns).dropna()


def _listed(name: str, rows: pd.DataFrame, time: pd.Timestamp) -> pd.DataFrame:
    target = TARGETS[name]
    ends = rows["time"] + target.step
    reaches_ahead = ends.max() > time
    is_listed = (ends > time - _LISTED_BACK) & (rows["time"] <= time + target.horizon)
    return rows[is_listed & reaches_ahead].reset_index(drop=True)


def _reached(name: str, ahead: pd.DataFrame, distribution: Distribution) -> pd.DataFrame:
    known = quantity(name)
    window = distribution.part(ahead.index)
    chances = {
        label: window.exceedance(level, known.side, within=True)[0]
        for label, level in known.levels.items()
    }
    return pd.DataFrame(chances, pd.DatetimeIndex(ahead["time"], tz="UTC"))


def _explained_leads(
    forecaster: BELFISForecaster, rows: pd.DataFrame, time: pd.Timestamp
) -> list[int]:
    """Return the lead of three hours on, and that of the day's peak if it is well beyond."""
    name = str(forecaster.target_)
    step = TARGETS[name].step
    origin = forecaster.cutoff[0]
    times = [max(time + _EXPLAINED_AHEAD, origin)]
    day = rows[rows["time"].between(time + _EXPLAINED_AHEAD - step, time + DAY, "right")]
    if len(day):
        beyond = (day["forecast"] - day["forecast"].iloc[0]) / _WELL_BEYOND[name]
        if beyond.max() >= 1:
            times.append(day["time"][beyond.idxmax()])
    return sorted({(explained - origin) // step for explained in times})


def _parts(forecaster: BELFISForecaster, leads: list[int]) -> pd.DataFrame:
    """Return the forecaster's explanation, with all the wind's parts as one."""
    parts = forecaster.explain(leads)
    groups = parts.columns.where(~parts.columns.isin([*WIND, "coupling"]), "solar wind")
    return parts.T.groupby(groups, sort=False).sum().T
