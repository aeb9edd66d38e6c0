"""A layout's tracks over a stretch of a series, from which any origin's row can be read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sktime_bel.context._layout import Layout
from sktime_bel.context._piece import Stretch, Tap
from sktime_bel.context._trend import Trend
from sktime_bel.kernels import running


def whole_origins(missing: np.ndarray, length: int) -> np.ndarray:
    """Mark the rows that end a run of ``length`` rows of which none is missing."""
    gaps = np.append(0, np.cumsum(missing))
    whole = np.zeros(len(missing), dtype=bool)
    whole[length - 1 :] = gaps[length:] == gaps[:-length]
    return whole


class Frame:
    """Origins are positions in the stretch. A column that a gap has taken is NaN."""

    def __init__(self, layout: Layout, series: Stretch) -> None:
        self.layout, self.series = layout, series

    @cached_property
    def tracks(self) -> np.ndarray:
        return self._tracks()

    def _tracks(self) -> np.ndarray:
        return self.layout.tracks(self.series)

    def with_values(self, values: np.ndarray) -> "Frame":
        """Return the frame of other values at the same times."""
        return Frame(self.layout, replace(self.series, values=values))

    def times(self, origins: np.ndarray) -> np.ndarray:
        """Return the step numbers of positions."""
        return self.series.start + origins

    def positions(self, times: np.ndarray) -> np.ndarray:
        return times - self.series.start

    def factors(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the layout's term and factor at these positions, which may lie past the end."""
        return self.layout.factors(self.times(positions))

    def reaches_back(self, origins: np.ndarray) -> np.ndarray:
        """Mark the origins that have as many rows before them as their columns need."""
        return origins >= self.layout.lookback

    def level(self, origins: np.ndarray) -> np.ndarray:
        """Return the anchor's level, which is taken off the row's values of the target."""
        return self._anchor[0][origins] if self._anchor else np.zeros(origins.shape)

    def rise(self, origins: np.ndarray, lead: int | np.ndarray) -> np.ndarray:
        """Return how far the anchor at a lead lies from that level."""
        if not self._anchor:
            return np.zeros(origins.shape) * lead
        return Trend.rise(self._anchor[1][origins], self._anchor[2][origins], lead)

    @cached_property
    def _anchor(self) -> list[np.ndarray]:
        """The tracks of the anchor's level, drift and slope, if there is an anchor."""
        if (trend := self.layout.trend) is None:
            return []
        return list(self.tracks[self.layout.first_tracks[self.layout.place(trend)] :][:3])

    def on_scale(self, origins: np.ndarray, lead: int | np.ndarray) -> tuple[Any, Any]:
        """Return the term and the factor that bring a model's answer onto the target's scale."""
        if not (self.layout.season or self.layout.trend):
            return 0.0, 1.0
        term, factor = self.factors(origins + lead)
        return term + factor * (self.level(origins) + self.rise(origins, lead)), factor

    def variances(self, n_steps: int) -> np.ndarray:
        """Return the variance of the anchor's error from the last row, at each lead from 1 on."""
        trend = self.layout.trend
        assert trend is not None
        return trend.variances(self.layout.state_after(self.series, trend), n_steps)

    @cached_property
    def _usable(self) -> tuple[np.ndarray, np.ndarray]:
        """Mark the rows that can be an example's origin, and those that can be its target."""
        layout, missing = self.layout, np.isnan(self.series.values.T)
        whole = whole_origins(missing[layout.columns].any(axis=0), layout.length)
        whole[: layout.lookback] = False
        return whole, ~missing[[0, *layout.known]].any(axis=0)

    def complete(self, lead: int) -> np.ndarray:
        """Return the origins that have no gap in their windows, nor at their target's time."""
        whole, observed = self._usable
        return np.flatnonzero(whole[: max(len(whole) - lead, 0)] & observed[lead:])

    def empty_windows(self, origins: np.ndarray) -> np.ndarray:
        """Mark, as (origin, column), the windows that hold no observation."""
        rows = origins - np.arange(self.layout.length)[:, None]
        return np.isnan(self.series.values[:, self.layout.columns])[rows].all(axis=0)

    def screened(self, origins: np.ndarray, delay: int = 0) -> np.ndarray:
        """Mark the origins from whose window the screen has taken a value of the target."""
        if self.series.wild is None:
            return np.zeros(len(origins), dtype=bool)
        rows = origins - np.arange(delay, self.layout.length)[:, None]
        return self.series.wild[rows, 0].any(axis=0)

    def activity(self, origins: np.ndarray) -> np.ndarray:
        """Return the running sizes of the target's steps. The bare window has none."""
        first = self.layout.first_tracks[-1] if self.layout.first_tracks else len(self.tracks)
        return self.tracks[first:, origins].T

    def shared(self, origins: np.ndarray, own: Sequence[Tap] = ()) -> np.ndarray:
        """Return the origins' shared columns, followed by any others."""
        taps = self.layout.taps
        rows = self._read(origins, np.vstack([taps, _array(own)]) if own else taps)
        if self.layout.trend:
            rows[:, self.layout.levels] -= self.level(origins)[:, None]
        return rows

    def own(self, origins: np.ndarray, lead: int, ahead: np.ndarray) -> np.ndarray:
        """Return a lead's own columns, given the values at its time of the inputs known ahead."""
        taps = [tap for tap in self.layout.own_taps(lead) if tap.delay >= 0]
        return np.column_stack([self._read(origins, _array(taps)), ahead]) if taps else ahead

    def targets(self, origins: np.ndarray, lead: int | np.ndarray) -> np.ndarray:
        """Return what a model should learn to say."""
        y = self.tracks[0][origins + lead]
        return y - self.level(origins) - self.rise(origins, lead) if self.layout.trend else y

    def ahead(self, origins: np.ndarray, n_steps: int) -> np.ndarray:
        """Return the known inputs after each origin: (origin, step, column), NaN past the end."""
        if not self.layout.known:
            return np.empty((len(origins), n_steps, 0))
        known = self.series.values[:, self.layout.known]
        padded = np.pad(known, [(0, n_steps), (0, 0)], constant_values=np.nan)
        return padded[origins[:, None] + np.arange(1, n_steps + 1)]

    def _read(self, origins: np.ndarray, taps: np.ndarray) -> np.ndarray:
        return running.read_tracks(self.tracks, np.ascontiguousarray(origins, np.int64), taps)


def _array(taps: Sequence[Tap]) -> np.ndarray:
    return np.array([tap[:2] for tap in taps], dtype=np.int64)
