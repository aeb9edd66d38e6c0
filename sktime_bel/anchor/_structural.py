"""The anchor with seasons or a level: each series' `SeriesAnchor`, behind the panel's interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sktime_bel.anchor._anchor import Anchor, AnchorRun
from sktime_bel.anchor._series import SeriesAnchor, terms_of
from sktime_bel.context import Piece, Sources
from sktime_bel.kernels.anchor import (
    T_CALM,
    T_LEVEL,
    T_SEASONS,
    T_SHIFTS,
    T_SIZE,
    T_SLOPES,
    T_VALUE,
)
from sktime_bel.kernels.filters import DAMPINGS
from sktime_bel.panels import Panel, Schema


@dataclass
class StructuralAnchor(Anchor):
    #: An array of objects: each series' `SeriesAnchor`.
    members: np.ndarray

    def run(self, rows: Panel) -> "StructuralRun":
        return StructuralRun(self, rows)

    def with_members(self, members: list[SeriesAnchor]) -> Self:
        return self.but(members=np.fromiter(members, object))

    def restarted(self) -> Self:
        return self.with_members([member.restarted() for member in self.members])

    def standing(self) -> Self:
        return self.with_members([member.standing() for member in self.members])

    def transforms(self, series: int) -> list[Piece]:
        member = self.members[series]
        return [*super().transforms(series), *filter(None, [member.season, member.trend])]

    @property
    def errors_in_series_unit(self) -> bool:
        return self.scale is not None and not self.has_level

    @property
    def explains_zeros(self) -> np.ndarray:
        # Only the anchor of a rate, or one that stands still, takes no value for an outlier.
        return np.isfinite([member.settings.wild for member in self.members])

    @property
    def has_season(self) -> bool:
        return len(self.members[0].periods) > 0

    @property
    def has_level(self) -> bool:
        return self.members[0].trend is not None

    def variances(self, n_steps: int) -> np.ndarray | None:
        if not self.has_level:
            return None
        return np.median([member.variances(n_steps) for member in self.members], axis=0)


class StructuralRun(AnchorRun):
    anchor: StructuralAnchor

    def __init__(self, anchor: StructuralAnchor, rows: Panel) -> None:
        super().__init__(anchor, rows)
        members = anchor.members
        settings = np.array([member.settings[:4] for member in members], dtype=np.float64)
        self.means, self.units, self.multiplicative, self.least_factors = settings.T
        # A series with fewer terms or seasons than another gets some that have no effect.
        n_terms = max(len(member.terms) for member in members)
        n_seasons = max(len(member.periods) for member in members)
        self.terms = np.zeros((len(members), n_terms, 3))
        self.effects = np.zeros((len(rows.values), n_terms))
        self.tracks = np.empty((T_SEASONS, len(rows.values)))
        # Each season's track follows the cycle before it, and all lie end to end after a 0.
        self.periods = np.zeros((n_seasons, len(members)), dtype=np.int64)
        self.season_starts = np.zeros_like(self.periods)
        seasons = [np.zeros(1)]
        end = 1

        after = []
        for series, member in enumerate(members):
            own = slice(rows.offsets[series], rows.offsets[series + 1])
            start = rows.first_steps[series]
            X = terms_of(rows.values[own, member.known], member.terms)
            tracks, moved = member.follow(self.scaled[own], X, start)
            after.append(moved)
            self.tracks[:, own] = tracks[:T_SEASONS]
            self.terms[series, : len(member.terms)] = member.terms
            self.effects[own, : len(member.terms)] = tracks[T_SEASONS + len(member.periods) :].T
            for k, period in enumerate(member.periods):
                seasons.append(member.seasons[k, (start + np.arange(period)) % period])
                seasons.append(tracks[T_SEASONS + k])
                self.periods[k, series] = period
                self.season_starts[k, series] = end + period
                end += period + tracks.shape[1]
        self.seasons = np.concatenate(seasons)
        self.after: StructuralAnchor = anchor.with_members(after)

    def sources(self, columns: list[int], schema: Schema) -> Sources:
        sources = super().sources(columns, schema)
        tracks = self.tracks
        sources.rows.values[:, 0] = tracks[T_CALM]
        level = tracks[T_LEVEL] - tracks[T_SHIFTS]
        next_rise = _rise(tracks[T_SLOPES:], 1) / tracks[T_SIZE]
        return sources._replace(
            with_outliers=tracks[T_VALUE],
            noise_size=tracks[T_SIZE],
            trend=(level, tracks[T_SIZE], next_rise),
        )

    def forecast(
        self, positions: np.ndarray, steps: Any, inputs: np.ndarray, shift: Any = 0.0
    ) -> tuple[Any, Any]:
        series = self.rows.series_at(positions)
        row = positions - self.rows.offsets[series]
        multiplies = self.multiplicative[series] > 0
        term = np.zeros(positions.shape)
        factor = np.ones(positions.shape)
        for k in range(len(self.periods)):
            periods = self.periods[k, series]
            # The index of that phase, as it stood after its last value.
            back = periods * np.maximum(-(-steps // np.maximum(periods, 1)), 1)
            at = self.season_starts[k, series] + row + steps - back
            index = self.seasons[np.where(periods, at, 0)]
            term = term + index * ~multiplies
            factor = factor * (1 + index * multiplies)
        level = self.means[series] + self.units[series] * self.tracks[T_LEVEL, positions]
        unit = self.units[series] * self.tracks[T_SIZE, positions]
        forecast = term + factor * (level + unit * (self.rise(positions, steps) + shift))
        if self.terms.size:
            effects = self.effects[positions] * terms_of(inputs, self.terms[series])
            forecast = forecast + unit * effects.sum(axis=-1)
        return forecast, unit * np.maximum(factor, self.least_factors[series])

    def targets(self, origins: np.ndarray, leads: Any, known: list[int]) -> np.ndarray:
        inputs = self.rows.values[:, known].take(origins + leads, axis=0, mode="clip")
        forecast, unit = self.forecast(origins, leads, inputs)
        return (super().targets(origins, leads, known) - forecast) / unit

    def rise(self, positions: np.ndarray, steps: Any) -> np.ndarray:
        tracks = self.tracks[:, positions]
        return _rise(tracks[T_SLOPES:], steps) / tracks[T_SIZE]

    def answer_bounds(self, low: np.ndarray, high: np.ndarray) -> tuple[Any, Any]:
        return -np.inf, np.inf

    def fitted_exactly(self) -> np.ndarray:
        """Mark the rows whose value is the only one at its phase of the longest season."""
        if not self.anchor.has_level:
            return super().fitted_exactly()
        periods = self.periods.max(axis=0, initial=1)
        positions = np.arange(len(self.scaled))
        series = self.rows.series_at(positions)
        phases = periods.cumsum()[series] - 1 - self.rows.rows_before(positions) % periods[series]
        return np.bincount(phases, ~np.isnan(self.scaled))[phases] == 1

    def neutral_inputs(self, series: int, usual: np.ndarray) -> np.ndarray:
        return self.terms[series, : len(usual), 1] if self.terms.size else usual


def _rise(slopes: np.ndarray, lead: Any) -> np.ndarray:
    """Return how far the anchor at a lead lies from its level, given each damping's slope."""
    total = slopes[0] * lead
    for slope, phi in zip(slopes[1:], DAMPINGS[1:], strict=True):
        total = total + slope * (phi * (1 - phi**lead) / (1 - phi))
    return total
