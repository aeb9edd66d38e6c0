"""Reading guidance off a row: one quantity's forecasts around a lead, and how far they count."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.context import guidance_names, guidance_of
from sktime_bel.engine._rows import Rows, sample
from sktime_bel.state import Part

# The response to a value may bend at these quantiles of it.
_KNOTS = (0.2, 0.6, 0.9, 0.99)
#: Among the terms: the standard value for a lead, and its excess over the third knot.
VALUE, EXCESS = 0, 3
# Beside a lead's own value, those so many columns away count. A step of the guidance has up to 8.
_AROUND = (-8, -4, -1, 1, 4)
# Past its last value, guidance fades over so many columns.
_FADING = 1.5
# Amounts whose mean is this many times their median are taken by their logarithm.
_SKEWED = 1.15
# An issue counts in full up to the age that this share of the fitting rows' issues had.
_USUAL_AGES = 0.99
_FEWEST_ROWS, _SOME_ROWS = 30, 20_000


@dataclass
class Guide(Part):
    """One quantity's columns, and what makes its values free of their unit."""

    name: str
    #: Among a series' columns: that of the age, and then one for each of the offsets, in steps.
    columns: list[int]
    offsets: np.ndarray
    #: If positive, a value is taken as the logarithm of itself plus this.
    knee: float
    mean: float
    deviation: float
    #: The least and the largest standard value that count, and the knots between them.
    knots: np.ndarray
    oldest: float

    @classmethod
    def all_of(cls, rows: Rows) -> list[Self]:
        """Return a guide for each quantity that these rows have enough of."""
        panel, found = rows.frame.panel, []
        names = panel.members[0].series.names
        for name, offsets in guidance_of(names[1:]).items():
            columns = [names.index(column, 1) for column in guidance_names(name, offsets)]
            next_one = columns[1 + min(bisect_left(offsets, 1), len(offsets) - 1)]
            ages, values = panel.values[:, [columns[0], next_one]][rows.origins].T
            seen = sample(np.flatnonzero(~np.isnan(ages + values)), _SOME_ROWS)
            ages, values = ages[seen], values[seen]
            if len(seen) < _FEWEST_ROWS or np.ptp(values) == 0:
                continue
            skewed = values.min() >= 0 and values.mean() > _SKEWED * np.median(values)
            knee = values.mean() / 4 * skewed
            values = np.log(values + knee) if knee else values
            z = (values - values.mean()) / values.std()
            knots = np.array([z.min() - 1, *np.quantile(z, _KNOTS), z.max() + 1])
            scale = float(knee), float(values.mean()), float(values.std())
            oldest = max(float(np.quantile(ages, _USUAL_AGES)), 1.0)
            found.append(cls(name, columns, np.array(offsets), *scale, knots, oldest))
        return found

    def read(
        self, rows: Rows, leads: np.ndarray, all_terms: bool = True
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield by lead how far the guidance counts in each row, and its terms as (term, row)."""
        table = rows.frame.panel.values[rows.origins[:, None], self.columns].T
        ages, (z, lacking) = np.nan_to_num(table[0]) / self.oldest, self._curves(table[1:])
        trust, ages = rows.trust * np.exp(np.minimum(1 - ages, 0.0)), np.clip(ages, -1.0, 1.0)
        offsets, last = self.offsets, len(self.offsets) - 1
        now, turn = self._place(0), max(-offsets[0], 1)
        stride = (offsets[-1] - offsets[0]) / last if last else 1
        past = [z[: now + 1].mean(axis=0), *self._bent(z[now])]
        for lead in leads:
            at, beyond = self._place(lead), max(lead - offsets[-1], 0) / stride
            cover = trust * np.exp(-(lacking[at] + beyond) / _FADING) * (lead > 0)
            cover[cover < 1e-6] = 0.0
            if not all_terms:
                yield cover, z[[at]]
                continue
            # What it said of the same time of day, which a season may have taken up.
            terms = [*self._bent(z[at]), *self._bent(z[self._place(-(-lead % turn))]), *past]
            terms += [z[np.clip(at + k, 0, last)] for k in _AROUND]
            yield cover, np.array([*terms, ages, ages * z[at]])

    def _place(self, offset: int) -> int:
        return int(np.abs(self.offsets - offset).argmin())

    def _bent(self, z: np.ndarray) -> list[np.ndarray]:
        return [z, *(np.maximum(z - knot, 0.0) for knot in self.knots[1:-1])]

    def _curves(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return standard values as (column, row), with the nearest earlier one in each gap.

        Also return by how many columns each lies behind the value that stands for it.
        """
        values = np.log(np.maximum(values, 0.0) + self.knee) if self.knee else values
        z = np.clip((values - self.mean) / self.deviation, self.knots[0], self.knots[-1])
        seen, places = ~np.isnan(z), np.arange(len(z))[:, None]
        latest = np.maximum.accumulate(np.where(seen, places, -1), axis=0)
        z = np.take_along_axis(z, np.where(latest < 0, seen.argmax(axis=0), latest), axis=0)
        return np.nan_to_num(z), np.where(latest < 0, np.inf, places - latest)
