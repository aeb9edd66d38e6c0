"""The errors that a pool's series shared on each date. A feast too faint for one shows in all."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.anchor import StructuralRun
from sktime_bel.context import CYCLES
from sktime_bel.state import Part

# A feast comes back on its date, or on its weekday.
_YEARS = {"date": CYCLES["year"], "weekday": 364.0}
# So many years before and after a day are looked at.
_REACH = 4
# In usual errors: one series' outlier is not shared.
_OUTLIER = 4.0


@dataclass
class SharedErrors(Part):
    #: In days since 1970.
    first_day: int
    #: By day from then on: the mean error, in each series' usual errors. NaN where there was none.
    errors: np.ndarray

    @classmethod
    def of(cls, run: StructuralRun) -> Self | None:
        """Return None but for a pool of days or shorter steps. Longer ones have each its term."""
        rows = run.rows
        if rows.n_series == 1 or rows.days is None or (rows.step_days or np.inf) >= 2:
            return None
        errors = run.past.departures / rows.each(run.anchor.answer_units)
        is_seen = ~np.isnan(errors)
        days = np.floor(rows.days[is_seen]).astype(np.int64)
        if len(days) == 0 or np.ptp(days) <= CYCLES["year"]:
            return None
        first_day = int(days.min())
        sums = np.bincount(days - first_day, np.clip(errors[is_seen], -_OUTLIER, _OUTLIER))
        with np.errstate(invalid="ignore"):
            return cls(first_day, sums / np.bincount(days - first_day))

    def in_other_years(self, days: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the mean error on like days of other years. A day's own is never among them."""
        distinct, of_day = np.unique(np.floor(days), return_inverse=True)
        others = np.delete(np.arange(-_REACH, _REACH + 1), _REACH)
        for name, year in _YEARS.items():
            places = (distinct[:, None] + np.round(others * year) - self.first_day).astype(np.int64)
            found = self.errors.take(places, mode="clip")
            is_known = (places >= 0) & (places < len(self.errors)) & ~np.isnan(found)
            means = np.where(is_known, found, 0.0).sum(axis=1) / np.maximum(is_known.sum(axis=1), 1)
            yield f"shared error on this {name} in other years", means[of_day].reshape(days.shape)
