"""What the anchors of a panel's series forecast, from any of its positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sktime_bel.context import Anchor, rise, terms_of
from sktime_bel.engine._panel import Panel
from sktime_bel.kernels.anchor import T_LEVEL, T_SEASONS, T_SIZE, T_SLOPES


class Anchors:
    """Made of each series' anchor before its rows, and of its tracks over them."""

    def __init__(self, panel: Panel, anchors: Sequence[Anchor], tracks: Sequence[np.ndarray]):
        self.panel = panel
        settings = np.array([anchor.settings[:4] for anchor in anchors], dtype=np.float64)
        self.means, self.units, self.multiplicative, self.least_factors = settings.T
        # A series with fewer terms than another gets some without an effect.
        self.terms = np.zeros((len(anchors), max(len(anchor.terms) for anchor in anchors), 3))
        effects = [np.zeros((own.shape[1], self.terms.shape[1])) for own in tracks]
        pairs = list(zip(anchors, tracks, strict=True))
        self.tracks = panel.joined([own[:T_SEASONS].T for own in tracks], np.nan).T
        for terms, table, (anchor, own) in zip(self.terms, effects, pairs, strict=True):
            terms[: len(anchor.terms)] = anchor.terms
            table[:, : len(anchor.terms)] = own[T_SEASONS + len(anchor.periods) :].T
        self.effects = panel.joined(effects, 0.0)

        # Each season's track follows the turn before it, and all lie end to end after a 0. A series
        # with fewer seasons than another reads that 0.
        shape = max(len(anchor.periods) for anchor in anchors), len(anchors)
        self.periods, self.firsts = np.zeros((2, *shape), dtype=np.int64)
        seasons, end = [np.zeros(1)], 1
        for at, (anchor, own) in enumerate(pairs):
            start = panel.members[at].series.start
            for j, period in enumerate(anchor.periods):
                seasons += [anchor.seasons[j, (start + np.arange(period)) % period]]
                seasons += [own[T_SEASONS + j]]
                self.periods[j, at], self.firsts[j, at] = period, end + period
                end += period + own.shape[1]
        self.seasons = np.concatenate(seasons)

    def rise(self, positions: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        """Return how far the level rises in so many steps, in the unit of a model's values."""
        at = self.tracks[:, positions]
        return rise(at[T_SLOPES:], steps) / at[T_SIZE]

    def forecast(
        self, positions: np.ndarray, steps: int | np.ndarray, inputs: np.ndarray, shift: Any = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the forecast so many steps on, and what each 1 of a model's answer adds to it.

        ``inputs`` has a last axis for what is known of those times, and ``shift`` moves the level.
        """
        series = self.panel.series_at(positions)
        row, scales = positions - self.panel.firsts[series], self.multiplicative[series] > 0
        term, factor = np.zeros(positions.shape), np.ones(positions.shape)
        for periods, firsts in zip(self.periods[:, series], self.firsts[:, series], strict=True):
            # The index of that phase, as it stood after its last value.
            back = periods * np.maximum(-(-steps // np.maximum(periods, 1)), 1)
            index = self.seasons[np.where(periods, firsts + row + steps - back, 0)]
            term, factor = term + index * ~scales, factor * (1 + index * scales)
        level = self.means[series] + self.units[series] * self.tracks[T_LEVEL, positions]
        unit = self.units[series] * self.tracks[T_SIZE, positions]
        forecast = term + factor * (level + unit * (self.rise(positions, steps) + shift))
        if self.terms.size:
            effects = self.effects[positions] * terms_of(inputs, self.terms[series])
            forecast = forecast + unit * effects.sum(axis=-1)
        return forecast, unit * np.maximum(factor, self.least_factors[series])
