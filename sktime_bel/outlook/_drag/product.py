"""Forecasting what the drag file needs, and writing it."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sktime_bel import registry
from sktime_bel._files import replacing
from sktime_bel._progress import concerning
from sktime_bel.datasets.toolkit import ends, to_utc, with_guidance
from sktime_bel.forecasters import ProbabilisticForecaster
from sktime_bel.outlook._drag import layout
from sktime_bel.outlook._drag.months import N_MONTHS, Months, paired
from sktime_bel.outlook._drag.record import DragRecord, Sources
from sktime_bel.outlook._drag.rows import (
    HALF_MEAN,
    N_DAYS,
    predicted_rows,
    squared_distance,
    thirds_for,
    with_last_observed,
)
from sktime_bel.quantities import AP_OF_THIRDS

MOST_PATHS = 1000
# The leads with a model of their own thin out. The others are continued linearly.
_KP_LEADS = [*range(1, 9), 12, 16, *range(24, 8 * N_DAYS + 1, 12)]
# Three cycles of Kp teach as much as all of them, in half the time.
_KP_ROWS = 100_000
# So many paths stand for the distribution.
_OUTCOMES = 2000
# An atmosphere model reads ap from the last 57 hours.
_FEWEST_DAYS_KEPT = 3


class Futures(NamedTuple):
    """Equally likely futures, on the file's predicted dates."""

    #: At 1 AU, as (path, date).
    flux: np.ndarray
    #: As (path, date, interval).
    ap: np.ndarray


@dataclass
class DragFile:
    """CelesTrak's observed rows, with forecasts of 45 days and of 22 years by the month."""

    record: DragRecord
    flux: ProbabilisticForecaster
    #: It forecasts on from the running day's observed intervals.
    kp: ProbabilisticForecaster
    months: Months
    guidance: pd.DataFrame | None = None
    #: The time in UTC that is replayed, if any.
    as_of: pd.Timestamp | None = None
    _history: dict[Any, list[str]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(
        cls,
        source: Sources | DragRecord = None,
        model: str = "BELFIS",
        guidance: pd.DataFrame | None = None,
        as_of: Any = None,
    ) -> Self:
        """Fit to CelesTrak's file, as CSV or text, and to SILSO's sunspots.

        Either is downloaded unless it is among the sources. ``guidance``, from ``read_issued``,
        sharpens the first days of Kp. With ``as_of``, nothing later is used.
        """
        if not isinstance(registry.build(model), ProbabilisticForecaster):
            raise ValueError(f"The drag file needs joint paths, which {model} does not give.")
        record = source if isinstance(source, DragRecord) else DragRecord.read(source)
        if as_of is not None:
            record, as_of = record.as_of(as_of), to_utc(as_of)
        with concerning("F10.7"):
            flux = registry.build(model).fit(record.days["f107_observed"], fh=range(1, N_DAYS + 1))
        with concerning("Kp"):
            kp = registry.build(model).fit(*_kp(record, guidance, _KP_ROWS), _KP_LEADS)
        with concerning("Solar cycle"):
            months = Months.fit(record.months(), record.predicted, model)
        return cls(record, flux, kp, months, guidance, as_of)

    def updated(self, record: DragRecord) -> Self:
        """Return the file of a later record, from the same models."""
        flux, kp, cycle = deepcopy((self.flux, self.kp, self.months.cycle))
        n_new = len(record.kp) - len(self.record.kp)
        flux.update(record.days["f107_observed"].loc[flux.cutoff[0] :], update_params=False)
        kp.update(*_kp(record, self.guidance, n_new + 1), update_params=False)
        past = record.months()
        if cycle is not None:
            cycle.update(past["f107_smoothed"].loc[cycle.cutoff[0] :], update_params=False)
        months, as_of = Months(past, cycle, record.predicted), self.as_of and to_utc(record.made)
        return replace(self, record=record, flux=flux, kp=kp, months=months, as_of=as_of)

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
        """The dates of the predicted rows: 45 days, and then the first of each month."""
        days = pd.date_range(self.observed.index[-1], periods=N_DAYS + 1)[1:]
        first_month = days[-1] + pd.offsets.MonthBegin()
        return days.append(pd.date_range(first_month, periods=N_MONTHS, freq="MS"))

    def predicted(self) -> pd.DataFrame:
        """Return the predicted rows under CelesTrak's labels: the expected flux and ap.

        Kp is that of the expected ap. Drag follows ap, whose mean lies well above the ap of the
        mean Kp.
        """
        return self._rows(*(own.mean(axis=0, keepdims=True) for own in self._futures))[0]

    def percentile(self, percent: float) -> pd.DataFrame:
        """Return rows whose flux and daily Ap each exceed that share of the paths at their date."""
        if not 1 <= percent <= 99:
            raise ValueError(f"A percentile must be from 1 to 99, got {percent:g}.")
        flux, ap = self._futures
        # What is known of a day stays, and the rest keeps the course that it is expected to take.
        least, sums = ap.min(axis=0), np.percentile(ap.sum(axis=2), percent, axis=0)
        course = ap.mean(axis=0) - least
        shares = course / np.maximum(course.sum(axis=1, keepdims=True), 1e-9)
        ap = least + shares * (sums - least.sum(axis=1))[:, None]
        return self._rows(np.percentile(flux, [percent], axis=0), ap[None])[0]

    def paths(self, n_paths: int, random_state: int = 0) -> list[pd.DataFrame]:
        """Return equally likely versions of the predicted rows, each a whole future."""
        if not 1 <= n_paths <= MOST_PATHS:
            raise ValueError(f"The number of paths must be from 1 to {MOST_PATHS:,}.")
        flux, ap = self._futures if random_state == 0 else self._draw(random_state)
        return self._rows(flux[:n_paths], ap[:n_paths])

    def ensemble(self, n_paths: int, random_state: int = 0) -> pd.DataFrame:
        """Return `paths` as one table, which begins with the columns ``PATH`` and ``DATE``."""
        paths = dict(enumerate(self.paths(n_paths, random_state), 1))
        table = pd.concat(paths, names=["PATH", "DATE"])[layout.COLUMNS]
        counts = [label for label in table if label != "CP" and not label.startswith("F10")]
        return table.astype(dict.fromkeys(counts, "Int16")).reset_index()

    def write(
        self, path: str | Path, predicted: pd.DataFrame | None = None, since: Any = None
    ) -> None:
        """Write a ``.csv`` or ``.txt`` file, with the expected rows, a percentile's or a path's.

        ``since`` leaves out the observed days before a date.
        """
        as_text, first = is_text_layout(path := Path(path)), first_day(self.observed, since)
        if (as_text, first) not in self._history:
            earlier = self.observed.iloc[:-HALF_MEAN].loc[first:]
            self._history[as_text, first] = layout.lines(earlier, as_text)["OBSERVED"]
        predicted = self.predicted() if predicted is None else predicted
        blocks = layout.lines(with_last_observed(self.observed, predicted).loc[first:], as_text)
        blocks["OBSERVED"] = self._history[as_text, first] + blocks["OBSERVED"]
        now = pd.Timestamp.now("UTC")
        text = layout.document(blocks, as_text, min(self.as_of or now, now))
        with replacing(path) as draft:
            draft.write_bytes(text.encode())

    def _rows(self, flux: np.ndarray, ap: np.ndarray) -> list[pd.DataFrame]:
        thirds = self.record.running_day.imposed_on(thirds_for(ap))
        return predicted_rows(self.observed, self.dates, thirds, flux)

    @cached_property
    def _futures(self) -> Futures:
        return self._draw(0)

    def _draw(self, random_state: int) -> Futures:
        rng, running_day = np.random.RandomState(random_state), self.record.running_day
        flux = self.flux.sample_paths(_OUTCOMES, range(1, N_DAYS + 1), random_state=rng)
        flux = flux.to_numpy().T * squared_distance(self.dates[:N_DAYS])
        n_observed = len(running_day.observed)
        leads = range(1, 8 * N_DAYS - n_observed + 1)
        kp = self.kp.sample_paths(_OUTCOMES, leads, random_state=rng).to_numpy().T
        thirds = np.pad(np.round(3 * kp).astype(np.int64), [(0, 0), (n_observed, 0)])
        ap = np.take(AP_OF_THIRDS, running_day.imposed_on(thirds.reshape(-1, N_DAYS, 8)))
        ap = ap[paired(ap.mean(axis=(1, 2)), flux.mean(axis=1), self.months.correlation("ap"), rng)]
        later = self.months.following(self.dates[N_DAYS - 1 :], flux, ap.mean(axis=2), rng)
        ap = np.hstack([ap, np.repeat(later[1][..., None], 8, axis=2)])
        return Futures(np.hstack([flux, later[0]]), ap)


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
