"""The live outlook's two forecasters: fitted on OMNI2 and SWPC's forecasts, and then updated."""

import warnings
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from sktime_bel._progress import concerning, report
from sktime_bel.datasets import DataError
from sktime_bel.datasets.errors import (
    NotFoundError,
    OfflineError,
    PausedError,
    TimedOutError,
    TLSError,
)
from sktime_bel.datasets.toolkit import (
    FIRST_YEAR,
    Backlog,
    Cache,
    Content,
    archived_guidance,
    combine,
    fill_archive,
    omni_years,
    on_steps,
    with_guidance,
)
from sktime_bel.forecasters import BELFISForecaster
from sktime_bel.outlook.live._feeds import STEPS
from sktime_bel.outlook.live._guidance import Guidance
from sktime_bel.outlook.live._observations import REVISED_FOR
from sktime_bel.outlook.live._wind import DAY, HOUR, WIND, Running
from sktime_bel.panels import guidance_of
from sktime_bel.state import Part
from sktime_bel.storage import table_from, table_state


class Target(NamedTuple):
    step: pd.Timedelta
    #: How far past the present its intervals are listed.
    horizon: pd.Timedelta
    #: The leads that have a model. They reach a little past three days, for the longest risk.
    leads: list[int]


TARGETS = {
    "kp": Target(step=STEPS["kp"], horizon=72 * HOUR, leads=list(range(1, 27))),
    "dst": Target(step=STEPS["dst"], horizon=12 * HOUR, leads=[*range(1, 13), 18, 24, 36, 48, 76]),
}
# From this year on the solar wind has few gaps.
_FIRST_YEAR = 1998
# An earlier replay takes so many years before it.
_FEWEST_YEARS = 5
#: A replay's models serve for so long after the time that they were fitted for.
REPLAY_SPAN = 45 * DAY
# They are fitted anew once OMNI2 has grown by so much.
_GROWN = 60 * DAY
# In between, only so many leads learn.
_LEARNED_LEADS = 3
# SWPC's forecasts are an input only if there are so many to learn from.
_FEWEST_ISSUES = 90
# A run asks for so many of SWPC's single reports, which it can finish before cron starts the next.
_DAYS_AT_A_RUN = 200
# Guidance is worth a new fit once no more is lacking than the years whose archive is not out yet.
_MOST_DAYS_LACKING = 500


@dataclass
class Models(Part):
    forecasters: dict[str, BELFISForecaster]
    #: OMNI2's hours around the end of the fit, with Kp in the first hour of its interval.
    record: pd.DataFrame
    #: The time that they were fitted for, and that up to which they may have seen values.
    fitted_for: pd.Timestamp
    seen_until: pd.Timestamp
    #: Whether a year that exists was left out, so that a later fit may do better.
    lacks_years: bool

    @classmethod
    def fit(cls, cache: Cache, time: pd.Timestamp, replay: bool) -> Self:
        contents, lacks_years = _omni(cache, time)
        hours = combine(contents)[["dst", "kp", *WIND]]
        hours = hours.assign(kp=hours["kp"].shift(-2))
        if not replay and hours.last_valid_index() > time + DAY:
            lacks_years = True  # The clock is behind.
        # The last week is left to the feeds, and lets a replay step back without a new fit.
        end = (time - REVISED_FOR).floor("D")
        issued = _archive(cache, hours.index[0], min(end, hours.index[-1]))
        forecasters = {}
        for name, target in TARGETS.items():
            last = hours.loc[hours.index < end, name].last_valid_index()
            if last is None:
                raise DataError(f"OMNI2 has no {name} before {end:%Y-%m-%d} to learn from.")
            y, X = _series(hours, name, hours.index[0], last)
            X = X if issued is None else with_guidance(y, X, issued)
            with concerning(name.title()), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Taken for wild")  # Old news to those on duty.
                fitted = BELFISForecaster().fit(y, X, target.leads)
            forecasters[name] = fitted.freeze_after(_LEARNED_LEADS)
        first = min(f.cutoff[0] for f in forecasters.values()) - REVISED_FOR
        return cls(
            forecasters=forecasters,
            record=hours[first : time + REPLAY_SPAN],
            fitted_for=time,
            seen_until=end,
            lacks_years=lacks_years,
        )

    @property
    def guided(self) -> bool:
        """Whether they have learned from SWPC's past forecasts."""
        return all(guidance_of(f.inputs_) for f in self.forecasters.values())

    def are_outdated(self, cache: Cache, time: pd.Timestamp, backlog: Backlog) -> bool:
        """Tell whether a new fit would have more to learn from. This may download."""
        if self.lacks_years:
            return True
        fitted_until = self.record["dst"].last_valid_index()
        if not self.guided and backlog.n_days <= _MOST_DAYS_LACKING:
            first = pd.Timestamp(str(_first_year(time)), tz="UTC")
            if _archive(cache, first, fitted_until) is not None:
                return True
        if time - self.fitted_for < _GROWN:
            return False
        for year in range(time.year, fitted_until.year - 1, -1):
            with suppress(DataError):
                last = combine(omni_years(year, year, cache))["dst"].last_valid_index()
                if last is not None:
                    return min(last, time) - fitted_until >= _GROWN
        return False

    def to_state(self) -> dict[str, Any]:
        times = {name: getattr(self, name).isoformat() for name in ("fitted_for", "seen_until")}
        return super().to_state() | times | {"record": table_state(self.record)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        times = {name: pd.Timestamp(state[name]) for name in ("fitted_for", "seen_until")}
        return cls(**state | times | {"record": table_from(state["record"])})

    @property
    def rows_until(self) -> pd.Timestamp:
        """The end of the last interval that they hold."""
        return max(f.cutoff[0] + TARGETS[name].step for name, f in self.forecasters.items())

    def learned(self, hours: pd.DataFrame, time: pd.Timestamp) -> Self:
        """Learn for good from the days that the feeds no longer revise.

        A forecaster cannot forget a row, so it keeps none that may yet prove wrong. Their age is
        reckoned from the newest row, which a wrong clock does not move.
        """
        forecasters = {}
        for name, forecaster in self.forecasters.items():
            end = (hours[name].last_valid_index() - REVISED_FOR).floor("D")
            forecasters[name] = _learned(forecaster, hours, end)
        if all(forecasters[name] is old for name, old in self.forecasters.items()):
            return self
        return replace(self, forecasters=forecasters, seen_until=max(time, self.seen_until))

    def at_present(
        self, name: str, hours: pd.DataFrame, running: Running, guidance: Guidance
    ) -> tuple[BELFISForecaster, BELFISForecaster | None]:
        """Return a copy of a forecaster that has seen all the rows.

        It has learned from all but the newest value, which may be from an unfinished interval.
        Also return one whose running hour has turned out a deviation more southward.
        """
        forecaster = _learned(self.forecasters[name], hours, hours[name].last_valid_index())
        can_nowcast = bool(forecaster.longest_delay_)
        last = hours[[name, *WIND] if can_nowcast else [name]].last_valid_index()
        if last < forecaster.cutoff[0]:
            return forecaster, None
        first = forecaster.cutoff[0] - REVISED_FOR
        issued = guidance.of_ap
        y, X = _series(hours, name, first, last)
        if self.guided and len(issued):
            X = with_guidance(y, X, issued, pd.Series(guidance.time, y.index))
        present = _updated(forecaster, y, X, learn=False)
        if not running.bz_deviation.any():
            return present, None
        southward = hours[first:].assign(bz=hours["bz"].sub(running.bz_deviation, fill_value=0.0))
        southward["bz"] = southward["bz"].where(hours["bz"].notna())
        _, southward_wind = _series(southward, name, first, last)
        X = X.assign(**southward_wind)
        return present, _updated(forecaster, y, X, learn=False)


def _learned(
    forecaster: BELFISForecaster, hours: pd.DataFrame, end: pd.Timestamp
) -> BELFISForecaster:
    """Return a forecaster that has learned from the observations before a time."""
    name = str(forecaster.target_)
    last = hours.loc[hours.index < end, name].last_valid_index()
    if last is None or last <= forecaster.cutoff[0]:
        return forecaster
    y, X = _series(hours, name, forecaster.cutoff[0] - REVISED_FOR, last)
    return _updated(forecaster, y, X, learn=True)


def _updated(
    forecaster: BELFISForecaster, y: pd.Series, X: pd.DataFrame, learn: bool
) -> BELFISForecaster:
    return copy(forecaster).update(y, X.reindex(columns=forecaster.inputs_), update_params=learn)


def fetch_past_guidance(cache: Cache, time: pd.Timestamp) -> Backlog:
    """Download a run's share of the past forecasts that a fit would learn from."""
    return fill_archive(max(_first_year(time), FIRST_YEAR), time, cache, _DAYS_AT_A_RUN)


def _archive(cache: Cache, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame | None:
    """Return SWPC's forecasts of Ap from a span, if there are enough to learn from."""
    if last.year < FIRST_YEAR:
        return None
    try:
        issued = archived_guidance(max(first.year, FIRST_YEAR), last, cache)
    except DataError:
        return None
    issued = issued.reindex(columns=["issued", "time", "ap"]).dropna()
    issued = issued[issued["issued"].between(first, last)]
    return issued if issued["issued"].nunique() >= _FEWEST_ISSUES else None


def _first_year(time: pd.Timestamp) -> int:
    return min(_FIRST_YEAR, time.year - _FEWEST_YEARS)


def _series(
    hours: pd.DataFrame, name: str, first: pd.Timestamp, last: pd.Timestamp
) -> tuple[pd.Series, pd.DataFrame]:
    """Return an index and the wind on its steps, from one time's interval to another's."""
    step = TARGETS[name].step
    index = pd.date_range(first.floor(step), last.floor(step), freq=step, unit="us")
    wind = hours.reindex(pd.date_range(index[0], index[-1] + step - HOUR, freq="h", unit="us"))
    return hours[name].reindex(index), on_steps([wind[c] for c in WIND], index, detail=True)


def _omni(cache: Cache, time: pd.Timestamp) -> tuple[list[Content], bool]:
    """Return the years that can be had, and whether a failure has kept others from us."""
    years = range(_first_year(time), time.year + 1)
    contents = []
    failures = {}
    offline = False
    for done, year in enumerate(years):
        report(f"Getting OMNI2 for {year}", done, len(years))
        if offline and not (cache.folder / f"omni2_{year}.dat").exists():
            continue
        try:
            contents += omni_years(year, year, cache)
        except DataError as error:
            failures[year] = error
            if isinstance(error, OfflineError | TimedOutError | TLSError | PausedError):
                cache = Cache(cache.base_url, cache.folder, refresh=False)
                offline = True
    if not contents:
        raise next(iter(failures.values()))
    # A new year has no file for some weeks.
    if missing := [year for year in failures if year < time.year or offline]:
        reason = str(failures[missing[0]]).splitlines()[0]
        warnings.warn(f"The models are fitted without some years of OMNI2. {reason}", stacklevel=2)
    return contents, any(not isinstance(failures[year], NotFoundError) for year in missing)
