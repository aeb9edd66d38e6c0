"""Forecasting what the drag file needs, and writing it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel import registry
from sktime_bel._files import replacing
from sktime_bel._progress import concerning
from sktime_bel.datasets import read
from sktime_bel.datasets.toolkit import Cache, blame, celestrak, open_source, with_guidance
from sktime_bel.forecasters import ProbabilisticForecaster
from sktime_bel.outlook._drag import layout
from sktime_bel.outlook._drag.layout import KIND
from sktime_bel.outlook._drag.rows import HALF_MEAN, predicted_rows, thirds_for
from sktime_bel.outlook._drag.running_day import RunningDay
from sktime_bel.quantities import AP_OF_THIRDS

N_DAYS = 45
MOST_PATHS = 1000
_CELESTRAK_URL, _FILE = "https://celestrak.org/SpaceData/", "SW-All.csv"
_FEWEST_DAYS = 365
# The leads with a model of their own thin out. The others are continued linearly.
_KP_LEADS = [*range(1, 9), 12, 16, *range(24, 8 * N_DAYS + 1, 12)]
_FLUX_LEADS = [*range(1, N_DAYS + 1), *range(N_DAYS + 5, N_DAYS + HALF_MEAN + 1, 5)]
# Three cycles of Kp teach as much as all of them, in half the time.
_KP_ROWS = 100_000
# So many paths stand for the distribution of ap.
_OUTCOMES = 2000


@dataclass
class DragFile:
    """CelesTrak's rows, with forecasters of the next 45 days of F10.7 and Kp."""

    observed: pd.DataFrame
    #: The publisher's monthly predictions after those days.
    monthly: pd.DataFrame
    flux: ProbabilisticForecaster
    kp: ProbabilisticForecaster
    #: What is known of the first of those days. ``kp`` forecasts on from its observed intervals.
    running_day: RunningDay = field(default_factory=RunningDay)

    @classmethod
    def fit(
        cls,
        source: str | Path | None = None,
        model: str = "BELFIS",
        guidance: pd.DataFrame | None = None,
    ) -> Self:
        """Fit to CelesTrak's file, as CSV or text. Without a source it is downloaded.

        ``guidance``, from ``read_issued``, sharpens the first days of Kp.
        """
        if not isinstance(registry.build(model), ProbabilisticForecaster):
            raise ValueError(f"The drag file needs joint paths, which {model} does not give.")
        if source is None:
            source = Cache().get(_CELESTRAK_URL, _FILE, "celestrak").name
        path = Path(source).expanduser()
        with blame(str(source)):
            if not celestrak.recognise(file := open_source(path)):
                raise ValueError(f"This is not CelesTrak's space-weather file, such as {_FILE}.")
        data = read(source, format="celestrak")
        with blame(str(source)):
            rows = layout.parse(file)
            observed = rows[rows[KIND].isin(layout.OBSERVED)]
            if len(observed) < _FEWEST_DAYS:
                raise ValueError(f"It has {len(observed)} observed days, and needs {_FEWEST_DAYS}.")
        first, end = observed.index[0], observed.index[-1] + pd.Timedelta(days=1)
        times = pd.date_range(first, end, freq="3h", tz="UTC", inclusive="left")
        daily = data["f107_observed"].reindex(times[7::8]).set_axis(times[::8]).asfreq("D")
        made = layout.updated(file) or pd.Timestamp(path.stat().st_mtime, unit="s")
        running_day = RunningDay.of(rows, end, made)
        kp_times = pd.date_range(
            first, periods=len(times) + len(running_day.observed), freq="3h", tz="UTC"
        )
        three_hourly = data["kp"].reindex(kp_times)
        three_hourly.iloc[len(times) :] = np.divide(running_day.observed, 3)
        with concerning("F10.7"):
            flux = registry.build(model).fit(daily, fh=_FLUX_LEADS)
        with concerning("Kp"):
            y = three_hourly.iloc[-_KP_ROWS:]
            X = None if guidance is None else with_guidance(y, None, guidance)
            kp = registry.build(model).fit(y, X, _KP_LEADS)
        later = (rows[KIND] == layout.MONTHLY) & (rows.index >= end + pd.Timedelta(days=N_DAYS))
        return cls(observed, rows[later], flux, kp, running_day)

    @property
    def kp_until(self) -> pd.Timestamp:
        """The end of the last observed interval of Kp, in UTC."""
        hours = 3 * len(self.running_day.observed)
        return self.observed.index[-1] + pd.Timedelta(days=1, hours=hours)

    def predicted(self) -> pd.DataFrame:
        """Return the 45 days under CelesTrak's labels: the expected flux and ap, with ap's Kp.

        Drag follows ap, whose mean lies well above the ap of the mean Kp.
        """
        ap = np.take(AP_OF_THIRDS, self._thirds(_OUTCOMES, np.random.RandomState(0))).mean(axis=0)
        flux = self.flux.predict(range(1, _FLUX_LEADS[-1] + 1)).to_numpy()
        return predicted_rows(self.observed, self.running_day.imposed_on(thirds_for(ap)), flux)

    def paths(self, n_paths: int, random_state: int = 0) -> list[pd.DataFrame]:
        """Return equally likely versions of those days. Flux and Kp are drawn independently."""
        if not 1 <= n_paths <= MOST_PATHS:
            raise ValueError(f"The number of paths must be from 1 to {MOST_PATHS:,}.")
        rng = np.random.RandomState(random_state)
        fluxes = self.flux.sample_paths(n_paths, range(1, _FLUX_LEADS[-1] + 1), random_state=rng)
        pairs = zip(self._thirds(n_paths, rng), fluxes.to_numpy().T, strict=True)
        return [predicted_rows(self.observed, thirds, flux) for thirds, flux in pairs]

    def _thirds(self, n_paths: int, rng: np.random.RandomState) -> np.ndarray:
        """Return paths of Kp in thirds, as (path, day, interval)."""
        n_observed = len(self.running_day.observed)
        leads = range(1, 8 * N_DAYS - n_observed + 1)
        paths = self.kp.sample_paths(n_paths, leads, random_state=rng).to_numpy().T
        thirds = np.pad(np.round(3 * paths).astype(np.int64), [(0, 0), (n_observed, 0)])
        return self.running_day.imposed_on(thirds.reshape(n_paths, N_DAYS, 8))

    def write(self, path: str | Path, predicted: pd.DataFrame | None = None) -> None:
        """Write a ``.csv`` or ``.txt`` file, with the expected days or with one of `paths`."""
        as_text = is_text_layout(path := Path(path))
        before, after = self._as_text if as_text else self._as_csv
        days = layout.lines(self.predicted() if predicted is None else predicted, as_text)
        with replacing(path) as draft:
            draft.write_bytes(layout.document(pd.concat([before, days, after]), as_text).encode())

    @cached_property
    def _as_text(self) -> list[pd.Series]:
        return [layout.lines(rows, as_text=True) for rows in (self.observed, self.monthly)]

    @cached_property
    def _as_csv(self) -> list[pd.Series]:
        return [layout.lines(rows, as_text=False) for rows in (self.observed, self.monthly)]


def is_text_layout(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".txt"):
        raise ValueError(f"The drag file must end in .csv or .txt, not {path.name}.")
    return path.suffix.lower() == ".txt"
