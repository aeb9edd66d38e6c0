"""Reading guidance off a row: one quantity's forecasts around a lead, and how far they count."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import rankdata

from sktime_bel.engine._sample_sizes import sample
from sktime_bel.engine.row_model import Rows
from sktime_bel.state import Part

# The response to a value may bend at these quantiles of it. Storms lie beyond the last two.
_BENDS = (0.2, 0.6, 0.9, 0.99)
#: Among the terms: the standard value for a lead, and its excess over the third bend.
VALUE = 0
EXCESS = 3
# Past its last value, guidance fades over so many columns.
_FADING = 1.5
# Amounts whose mean is this many times their median are taken by their logarithm.
_SKEWED = 1.15
# An issue counts in full up to the age that this share of the fitting rows' issues had.
_USUAL_AGES = 0.99
# Guidance is a typo at so many times the distance from an anchor that nearly all of it keeps
# within.
_TYPO = 3.0
# Guidance forecasts the series itself if its errors are under so many times the anchor's.
_ABOUT_AS_NEAR = 2.0
# A mean, a deviation and some quantiles need so many values, and no more than so many.
_FEWEST_VALUES = 30
_MOST_VALUES = 20_000


class Reading(NamedTuple):
    """What a guide says of one lead, for each row."""

    #: How far it counts, from 0 to 1.
    cover: np.ndarray
    #: As (term, row). The first is the standard value.
    terms: np.ndarray


@dataclass
class Guide(Part):
    """One quantity's columns, and what makes its values free of their unit."""

    name: str
    #: Among a panel's columns: that of the age, and then one for each of the offsets, in steps.
    columns: list[int]
    offsets: np.ndarray
    #: If positive, a value is taken as the logarithm of itself plus this.
    knee: float
    mean: float
    deviation: float
    #: The least and the largest standard value that count, and the bends between them.
    knots: np.ndarray
    #: The age up to which an issue counts in full.
    oldest: float
    #: Beside a lead's own value, those so many columns away count. A day of Kp has eight.
    around: tuple[int, ...] = (-8, -4, -1, 1, 4)
    #: For guidance that forecasts a series with a structural anchor: what puts it in that series'
    #: unit. Its value is then its distance from the anchor's forecast, in that one's deviations.
    to_series: float = 0.0

    @classmethod
    def all_of(cls, rows: Rows) -> list[Self]:
        """Return a guide for each quantity that these rows have enough of."""
        panel = rows.features.rows
        guides = []
        for name, (columns, offsets) in panel.schema.guidance.items():
            of_next_step = columns[1 + min(bisect_left(offsets, 1), len(offsets) - 1)]
            ages = panel.values[rows.origins, columns[0]]
            values = panel.values[rows.origins, of_next_step]
            seen = sample(np.flatnonzero(~np.isnan(ages + values)), _MOST_VALUES)
            values = values[seen]
            if len(seen) < _FEWEST_VALUES or np.ptp(values) == 0:
                continue
            to_series = _ratio_to_series(rows.take(seen), values)
            if to_series:
                first = np.ones(1, dtype=np.int64)
                values = rows.take(seen).baseline(first).standard(to_series * values[:, None])[:, 0]
            knee = 0.0
            if not to_series and values.min() >= 0 and values.mean() > _SKEWED * np.median(values):
                knee = float(values.mean() / 4)
                values = np.log(values + knee)
            if to_series:  # Nor may it set the unit.
                values = np.clip(values, *np.quantile(values, [0.005, 0.995], method="nearest"))
            z = (values - values.mean()) / values.std()
            guide = cls(
                name=name,
                columns=columns,
                offsets=np.array(offsets),
                knee=knee,
                mean=float(values.mean()),
                deviation=float(values.std()),
                knots=np.array([z.min() - 1, *np.quantile(z, _BENDS), z.max() + 1]),
                oldest=max(float(np.quantile(ages[seen], _USUAL_AGES)), 1.0),
            )
            if to_series:  # One typo in the fitting rows must not widen what counts.
                guide.knots[[0, -1]] = _TYPO * np.quantile(np.abs(z), 0.99) * np.array([-1, 1])
                guide.to_series = to_series
            guides.append(guide)
        return guides

    def read(self, rows: Rows, leads: np.ndarray, all_terms: bool = True) -> Iterator[Reading]:
        """Yield a reading for each lead. Without ``all_terms`` it has the value alone."""
        table = rows.features.rows.values[rows.origins[:, None], self.columns].T
        ages = np.nan_to_num(table[0]) / self.oldest
        freshness = rows.guidance_shown * np.exp(np.minimum(1 - ages, 0.0))
        if self.to_series:
            yield from self._against_anchor(rows, leads, table[1:], freshness)
            return
        ages = np.clip(ages, -1.0, 1.0)
        z, columns_behind = self._curves(table[1:])
        last = len(self.offsets) - 1
        stride = (self.offsets[-1] - self.offsets[0]) / last if last else 1
        now = self._place(0)
        of_past = [z[: now + 1].mean(axis=0), *self._bent(z[now])]
        for lead in leads:
            at = self._place(lead)
            beyond = max(lead - self.offsets[-1], 0) / stride
            cover = freshness * np.exp(-(columns_behind[at] + beyond) / _FADING) * (lead > 0)
            cover[cover < 1e-6] = 0.0
            if not all_terms:
                yield Reading(cover, z[[at]])
                continue
            # What it said of the same time of day, which a season may have taken up.
            same_phase = self._place(-(-lead % max(-self.offsets[0], 1)))
            terms = [*self._bent(z[at]), *self._bent(z[same_phase]), *of_past]
            terms += [z[np.clip(at + away, 0, last)] for away in self.around]
            yield Reading(cover, np.array([*terms, ages, ages * z[at]]))

    def _against_anchor(
        self, rows: Rows, leads: np.ndarray, values: np.ndarray, freshness: np.ndarray
    ) -> Iterator[Reading]:
        """Yield each lead's distance from the anchor. One that is far out is taken for a typo."""
        at_leads = values[[self._place(lead) for lead in leads]].T
        distances = rows.baseline(leads).standard(self.to_series * at_leads)
        for lead, z in zip(leads, ((distances - self.mean) / self.deviation).T, strict=True):
            counts = (np.abs(z) <= self.knots[-1]) & (0 < lead <= self.offsets[-1])
            yield Reading(freshness * counts, np.where(counts, z, 0.0)[None])

    def _place(self, offset: int) -> int:
        return int(np.abs(self.offsets - offset).argmin())

    def _bent(self, z: np.ndarray) -> list[np.ndarray]:
        return [z, *(np.maximum(z - knot, 0.0) for knot in self.knots[1:-1])]

    def _curves(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return standard values as (column, row), with the nearest earlier one in each gap.

        Also return by how many columns each lies behind the value that stands for it.
        """
        if self.knee:
            values = np.log(np.maximum(values, 0.0) + self.knee)
        z = np.clip((values - self.mean) / self.deviation, self.knots[0], self.knots[-1])
        seen = ~np.isnan(z)
        places = np.arange(len(z))[:, None]
        latest = np.maximum.accumulate(np.where(seen, places, -1), axis=0)
        z = np.take_along_axis(z, np.where(latest < 0, seen.argmax(axis=0), latest), axis=0)
        return np.nan_to_num(z), np.where(latest < 0, np.inf, places - latest)


def _ratio_to_series(rows: Rows, values: np.ndarray) -> float:
    """Return what turns guidance for the next step into an anchored series' unit, or 0 if nothing.

    Something does if the guidance then comes about as near as the anchor's own forecast, and if
    its distance from that tells more of the errors than its value does.
    """
    if not rows.layout.policy.is_structural:
        return 0.0
    first = np.ones(1, dtype=np.int64)
    observed = rows.observed(first)
    is_paired = ~np.isnan(observed[:, 0]) & (values != 0)
    if is_paired.sum() < _FEWEST_VALUES:
        return 0.0
    baseline = rows.baseline(first)
    errors = baseline.standard(observed)[is_paired]
    sizes = {}
    for ratio in (1.0, float(np.median(observed[is_paired, 0] / values[is_paired]))):
        misses = errors - baseline.standard(ratio * values[:, None])[is_paired]
        sizes[ratio] = np.median(np.abs(misses))
    best = min(sizes, key=sizes.__getitem__)
    distances = baseline.standard(best * values[:, None])[is_paired]
    ranks = rankdata(np.column_stack([errors, distances, values[is_paired]]), axis=0)
    ranks -= ranks.mean(axis=0)
    by_distance, by_value = np.abs(ranks[:, 0] @ ranks[:, 1:])
    is_near = sizes[best] < _ABOUT_AS_NEAR * np.median(np.abs(errors))
    return best if is_near and by_distance >= by_value else 0.0
