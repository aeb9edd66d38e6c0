"""Forecasting what the drag file needs, and writing it."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import registry
from sktime_bel._files import replacing
from sktime_bel._progress import concerning
from sktime_bel.datasets.toolkit import ends, to_utc, with_guidance
from sktime_bel.forecasters import ProbabilisticForecaster
from sktime_bel.outlook._drag import layout
from sktime_bel.outlook._drag.ensemble import as_frame, write_table
from sktime_bel.outlook._drag.futures import N_DAYS, Futures
from sktime_bel.outlook._drag.levels import SolarCycle
from sktime_bel.outlook._drag.record import DragRecord, Sources
from sktime_bel.outlook._drag.rows import HALF_MEAN, last_observed, predicted_rows

MOST_PATHS = 1000
# The last is too far for a model of its own. That gives the leads on the way three models in each
# doubling, between which the others are interpolated.
_KP_LEADS = [*range(1, 9), 8 * (N_DAYS + 1)]
# Three cycles of Kp teach as much as all of them, in half the time.
_KP_ROWS = 100_000
# Two cycles, which from any time reach to the end of the next one, and the most that is written.
_YEARS = 22
_MOST_YEARS = 100
# So many paths' days are in memory at one time.
_AT_ONCE = 20
# An atmosphere model reads ap from the last 57 hours.
_FEWEST_DAYS_KEPT = 3


@dataclass
class DragFile:
    """CelesTrak's observed rows, and a forecast of every later day."""

    record: DragRecord
    flux: ProbabilisticForecaster
    #: It forecasts on from the running day's observed intervals.
    kp: ProbabilisticForecaster
    cycle: SolarCycle
    guidance: pd.DataFrame | None = None
    #: The time in UTC that is replayed, if any.
    as_of: pd.Timestamp | None = None
    #: The last day to predict. None is 22 years on.
    until: pd.Timestamp | None = None
    _history: dict[Any, bytes] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(
        cls,
        source: Sources | DragRecord = None,
        model: str = "BELFIS",
        guidance: pd.DataFrame | None = None,
        as_of: Any = None,
        until: Any = None,
    ) -> Self:
        """Fit to CelesTrak's file, as CSV or text, and to SILSO's sunspots.

        Either is downloaded unless it is among the sources. ``guidance``, from ``read_issued``,
        sharpens the first days of Kp. With ``as_of``, nothing later is used. ``until`` is the last
        day to predict, by default 22 years on and at most 100.
        """
        if not isinstance(registry.build(model), ProbabilisticForecaster):
            raise ValueError(f"The drag file needs joint paths, which {model} does not give.")
        record = source if isinstance(source, DragRecord) else DragRecord.read(source)
        if as_of is not None:
            record, as_of = record.as_of(as_of), to_utc(as_of)
        until = None if until is None else to_utc(until).tz_localize(None).normalize()
        _predicted_dates(record, until)  # A wrong end is refused before the fit.
        with concerning("F10.7"):
            flux = registry.build(model).fit(record.days["f107_observed"], fh=range(1, N_DAYS + 1))
        with concerning("Kp"):
            kp = registry.build(model).fit(*_kp(record, guidance, _KP_ROWS), _KP_LEADS)
        with concerning("Solar cycle"):
            cycle = SolarCycle.fit(record.months(), record.predicted, model)
        return cls(record, flux, kp, cycle, guidance, as_of, until)

    def updated(self, record: DragRecord) -> Self:
        """Return the file of a later record, from the same models."""
        flux, kp, smoothed = deepcopy((self.flux, self.kp, self.cycle.forecaster))
        n_new = len(record.kp) - len(self.record.kp)
        flux.update(record.days["f107_observed"].loc[flux.cutoff[0] :], update_params=False)
        kp.update(*_kp(record, self.guidance, n_new + 1), update_params=False)
        past = record.months()
        if smoothed is not None:
            smoothed.update(past["f107_smoothed"].loc[smoothed.cutoff[0] :], update_params=False)
        cycle = SolarCycle(past, smoothed, record.predicted)
        as_of = self.as_of and to_utc(record.made)
        return replace(self, record=record, flux=flux, kp=kp, cycle=cycle, as_of=as_of)

    @property
    def observed(self) -> pd.DataFrame:
        """The source's observed rows."""
        return self.record.observed

    @property
    def kp_until(self) -> pd.Timestamp:
        """The end of the last observed interval of Kp, in UTC."""
        return ends(self.record.kp.index)[-1].tz_localize(None)

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        """The predicted days."""
        return _predicted_dates(self.record, self.until)

    def predicted(self) -> pd.DataFrame:
        """Return the predicted rows under CelesTrak's labels: the expected flux and ap.

        Kp is that of the expected ap. Drag follows ap, whose mean lies well above the ap of the
        mean Kp.
        """
        return next(self._rows(*self._futures.smooth(lambda paths: paths.mean(axis=0))))

    def percentile(self, percent: float) -> pd.DataFrame:
        """Return smooth rows, whose flux and Ap each exceed that share of the paths.

        In the first 45 days that holds for each day, and later for means over 27 days.
        """
        if not 1 <= percent <= 99:
            raise ValueError(f"A percentile must be from 1 to 99, got {percent:g}.")
        return next(self._rows(*self._futures.smooth(partial(np.percentile, q=percent, axis=0))))

    def paths(self, n_paths: int, random_state: int = 0) -> list[pd.DataFrame]:
        """Return equally likely versions of the predicted rows, each a whole future."""
        return list(self.each_path(n_paths, random_state))

    def each_path(self, n_paths: int, random_state: int = 0) -> Iterator[pd.DataFrame]:
        """Return `paths` one at a time. Each takes 2 MB for 22 years."""
        if not 1 <= n_paths <= MOST_PATHS:
            raise ValueError(f"The number of paths must be from 1 to {MOST_PATHS:,}.")
        futures = self._futures if random_state == 0 else self._draw(random_state)
        parts = (slice(at, min(at + _AT_ONCE, n_paths)) for at in range(0, n_paths, _AT_ONCE))
        return chain.from_iterable(self._rows(*futures.days(part)) for part in parts)

    def ensemble(self, n_paths: int, random_state: int = 0) -> pd.DataFrame:
        """Return `paths` as one table, which begins with the columns ``PATH`` and ``DATE``."""
        return as_frame(self.each_path(n_paths, random_state))

    def write_ensemble(self, path: str | Path, n_paths: int, random_state: int = 0) -> None:
        """Write `ensemble` as a ``.csv`` or ``.parquet`` file, without holding it in memory."""
        write_table(Path(path), self.each_path(n_paths, random_state))

    def write(
        self, path: str | Path, predicted: pd.DataFrame | None = None, since: Any = None
    ) -> None:
        """Write a ``.csv`` or ``.txt`` file, with the expected rows, a percentile's or a path's.

        ``since`` leaves out the observed days before a date.
        """
        path = Path(path)
        as_text = is_text_layout(path)
        first = first_day(self.observed, since)
        if (as_text, first) not in self._history:
            earlier = self.observed.iloc[:-HALF_MEAN].loc[first:]
            self._history[as_text, first] = layout.lines(earlier, as_text)
        predicted = self.predicted() if predicted is None else predicted
        latest = layout.lines(last_observed(self.observed, predicted).loc[first:], as_text)
        observed = self._history[as_text, first] + latest
        now = pd.Timestamp.now("UTC")
        made = min(self.as_of or now, now)
        with replacing(path) as draft:
            days = layout.lines(predicted, as_text)
            draft.write_bytes(layout.document(observed, days, as_text, made))

    @cached_property
    def _drawn_dates(self) -> pd.DatetimeIndex:
        """The predicted days, and enough more for their centred means to be as in a longer file."""
        return pd.date_range(self.dates[0], periods=max(len(self.dates), N_DAYS) + 3 * HALF_MEAN)

    def _rows(self, flux: np.ndarray, thirds: np.ndarray) -> Iterator[pd.DataFrame]:
        dates = self._drawn_dates
        thirds = self.record.running_day.imposed_on(thirds[:, : len(dates)])
        for rows in predicted_rows(self.observed, dates, thirds, flux[:, : len(dates)]):
            yield rows.iloc[: len(self.dates)].copy()

    @cached_property
    def _futures(self) -> Futures:
        return self._draw(0)

    def _draw(self, seed: int) -> Futures:
        return Futures.draw(self.record, self.flux, self.kp, self.cycle, self._drawn_dates, seed)


def _predicted_dates(record: DragRecord, until: pd.Timestamp | None) -> pd.DatetimeIndex:
    last = record.observed.index[-1]
    until = until or last + pd.DateOffset(years=_YEARS)
    if not last < until <= last + pd.DateOffset(years=_MOST_YEARS):
        raise ValueError(
            f"The file cannot end on {until:%Y-%m-%d}. That must be after the last observed day, "
            f"{last:%Y-%m-%d}, and within {_MOST_YEARS} years of it."
        )
    return pd.date_range(last, until)[1:]


def _kp(
    record: DragRecord, guidance: pd.DataFrame | None, n_rows: int
) -> tuple[pd.Series, pd.DataFrame | None]:
    """Return the last rows of Kp, with what had been issued by each and by the record's end."""
    y = record.kp.iloc[-n_rows:]
    if guidance is None:
        return y, None
    made = ends(y.index).to_series(index=y.index)
    last = made.iloc[-1]
    made.iloc[-1] = min(max(to_utc(record.made), last), last + y.index.freq)
    return y, with_guidance(y, None, guidance, made)


def first_day(observed: pd.DataFrame, since: Any) -> pd.Timestamp:
    """Return the first observed day to write."""
    if since is None:
        return observed.index[0]
    first, latest = to_utc(since).tz_localize(None).normalize(), observed.index[-_FEWEST_DAYS_KEPT]
    if first > latest:
        raise ValueError(
            f"A file since {first:%Y-%m-%d} is too short: a propagator needs the observed days "
            f"since {latest:%Y-%m-%d} at least."
        )
    return first


def is_text_layout(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".txt"):
        raise ValueError(f"The drag file must end in .csv or .txt, not {path.name}.")
    return path.suffix.lower() == ".txt"
