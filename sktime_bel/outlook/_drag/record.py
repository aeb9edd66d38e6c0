"""What the drag file is forecast from: CelesTrak's file and the sunspot number, as of a time."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel.datasets import DataError, fetch_sunspots, read
from sktime_bel.datasets.toolkit import (
    Cache,
    blame,
    celestrak,
    monthly_means,
    open_source,
    to_utc,
    with_earlier_flux,
    with_smoothed,
)
from sktime_bel.outlook._drag import layout
from sktime_bel.outlook._drag.layout import KIND
from sktime_bel.outlook._drag.running_day import RunningDay

_CELESTRAK_URL = "https://celestrak.org/SpaceData/"
# Unlike the CSV, the text says when it was made, and so which of today's Kp had been observed.
_FILE = "SW-All.txt"
_FEWEST_DAYS, _MOST_DAYS_LATE = 365, 4
_DAY, _INTERVAL = pd.Timedelta(days=1), pd.Timedelta(hours=3)
_SUNSPOTS = ["sunspots", "sunspots_smoothed"]

Sources = str | Path | Sequence[str | Path] | None


@dataclass
class DragRecord:
    """CelesTrak's observed days, with the older sunspots from which the solar cycle is learned."""

    #: The observed rows, under the CSV's labels.
    observed: pd.DataFrame
    running_day: RunningDay
    #: The time, in UTC, up to which the record goes.
    made: pd.Timestamp
    #: Kp every three hours, and each day's two fluxes and Ap, as `read` checks them.
    kp: pd.Series
    days: pd.DataFrame
    #: By the month, or none.
    sunspots: pd.DataFrame
    #: The publisher's monthly predictions of the adjusted flux.
    predicted: pd.Series

    @classmethod
    def read(cls, sources: Sources = None) -> Self:
        """Read CelesTrak's file and one of sunspots, in any order. A missing one is downloaded."""
        given = [sources] if isinstance(sources, str | Path) else list(sources or [])
        files = {}
        for source in given:
            with blame(str(source)):
                if celestrak.recognise(file := open_source(Path(source).expanduser())):
                    files[source] = file
        if len(files) > 1:
            raise DataError(f"Give one of CelesTrak's files, not {' and '.join(map(str, files))}.")
        sunspots = _sunspots([source for source in given if source not in files])
        if not files:
            source = Cache().get(_CELESTRAK_URL, _FILE, "celestrak").name
            files[source] = open_source(Path(source))
        ((source, file),) = files.items()
        data = read(source, format="celestrak")
        with blame(str(source)):
            rows = layout.parse(file)
            observed = rows[rows[KIND].isin(layout.OBSERVED)]
            observed = _enough(observed[~observed.index.duplicated()])
        first, end = observed.index[0], observed.index[-1] + _DAY
        updated = layout.updated(file)
        # A copy may be far younger than its content, so its time does not date the running day.
        made = updated or pd.Timestamp(file.path.stat().st_mtime, unit="s")
        is_ours = layout.is_ours(file, rows)  # Then its running day is mostly a forecast.
        running_day = RunningDay() if is_ours else RunningDay.of(rows, end, updated)
        times = pd.date_range(first, end + _DAY, freq="3h", tz="UTC", inclusive="left")
        data = data.reindex(times)
        kp = data["kp"].iloc[: len(times) - 8 + len(running_day.observed)].copy()
        kp.iloc[len(times) - 8 :] = np.divide(running_day.observed, 3)
        days = data[["f107_observed", "f107", "ap"]].resample("D").mean().iloc[:-1]
        days.attrs = {}
        predicted = rows.loc[rows[KIND] == layout.MONTHLY, "F10.7_ADJ"].dropna()
        with blame(str(source)):
            observed = _mended(observed, days)
        return cls(observed, running_day, made, kp, days, sunspots, predicted)

    def as_of(self, time: Any) -> Self:
        """Return the record of the days, months and intervals of Kp that had ended by a time."""
        utc = to_utc(time)
        time = utc.tz_localize(None)
        with blame(f"As of {time:%Y-%m-%d %H:%M}"):
            observed = _enough(self.observed.loc[: time - _DAY])
        end = (observed.index[-1] + _DAY).tz_localize("UTC")
        kp = self.kp.loc[: min(utc, end + _DAY) - _INTERVAL]
        today = kp.loc[end:]
        kp = kp.iloc[: len(kp) - len(today) + int(today.notna().cumprod().sum())]
        running_day = RunningDay(tuple(round(3 * value) for value in kp.loc[end:]))
        sunspots = self.sunspots.loc[self.sunspots.index + pd.offsets.MonthBegin() <= utc]
        if time >= self.made and kp.equals(self.kp):  # All of the file was known.
            return replace(self, sunspots=sunspots)
        days = self.days.loc[: end - _DAY]
        return type(self)(observed, running_day, time, kp, days, sunspots, self.predicted.iloc[:0])

    def months(self) -> pd.DataFrame:
        """Return whole months' adjusted flux and Ap, with the 13-month mean that each ends."""
        days = self.days[["f107", "ap"]]
        months = days.resample("MS").mean()[days.resample("MS").size() >= 28]
        months = months.loc[months.index + pd.offsets.MonthEnd() <= days.index[-1]].asfreq("MS")
        months = months.interpolate()  # A month without values would take 13 means with it.
        # With little more than a year there is no mean, or one.
        if len(months) <= 13:
            return months.assign(f107_smoothed=np.nan)
        both = pd.concat([months[["f107"]], self.sunspots], axis=1, sort=True).asfreq("MS")
        both = with_smoothed(with_earlier_flux(both, "f107_smoothed"), "f107_smoothed")
        smoothed = both["f107_smoothed"].loc[: months.index[-1]]
        smoothed = smoothed.loc[min(smoothed.first_valid_index(), months.index[0]) :]
        return months.reindex(smoothed.index).assign(f107_smoothed=smoothed)


def _enough(observed: pd.DataFrame) -> pd.DataFrame:
    if len(observed) < _FEWEST_DAYS:
        raise ValueError(f"It has {len(observed)} observed days, and needs {_FEWEST_DAYS}.")
    return observed


def _mended(observed: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
    """Interpolate each flux that is blank or a fill, as CelesTrak does, and tell of absent days."""
    fluxes = days[["f107_observed", "f107"]].tz_localize(None)
    if fluxes["f107_observed"].iloc[-_MOST_DAYS_LATE:].isna().all():
        raise ValueError(f"It has no F10.7 for its last {_MOST_DAYS_LATE} observed days.")
    if len(absent := fluxes.index.difference(observed.index)):
        text = (
            f"The source lacks {len(absent):,} days from {absent[0]:%Y-%m-%d} on, as our file will."
        )
        warnings.warn(text, stacklevel=4)
    observed, lost = observed.copy(), observed.index[fluxes.loc[observed.index].isna().any(axis=1)]
    filled = fluxes.interpolate(limit_direction="both").loc[lost].round(1)
    observed.loc[lost, ["F10.7_OBS", "F10.7_ADJ"]] = filled.to_numpy()
    observed.loc[lost, [KIND, "Q"]] = "INT", layout.INTERPOLATED
    return observed


def _sunspots(sources: list[str | Path]) -> pd.DataFrame:
    """Return the months of these files, or else SILSO's, or else none."""
    if not sources:
        try:
            return fetch_sunspots().to_frame()
        except DataError as error:
            reason = str(error).splitlines()[0]
            warnings.warn(f"The cycle is forecast without SILSO's sunspots. {reason}", stacklevel=4)
            return pd.DataFrame(index=pd.DatetimeIndex([], tz="UTC"))
    try:
        data = read(sources)
    except DataError as error:
        raise DataError(f"{error} It was read for sunspots, as it is not CelesTrak's.") from None
    dated = isinstance(data.index, pd.DatetimeIndex) and data.columns.isin(_SUNSPOTS).any()
    months = monthly_means(data) if dated else data.iloc[:, :0]
    if not months.columns.isin(_SUNSPOTS).any():
        raise DataError(
            f"{sources[0]}: This is not CelesTrak's space-weather file, such as {_FILE}, nor one "
            "of daily or monthly sunspot numbers."
        )
    return months[months.columns.intersection(_SUNSPOTS)]
