"""One series' structural anchor: what `Season` and `Trend` ask for, with its running state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sktime_bel.context import Season, Trend
from sktime_bel.kernels import anchor, filters
from sktime_bel.kernels.anchor import Settings
from sktime_bel.panels import Stretch
from sktime_bel.state import Part

# From a level that hardly moves to a random walk.
_MOVING = (0.002, 0.03, 0.12, 0.4, 1.0)
# Each with: no slope; a faint, a clear or a steep drift; a slope that turns slowly; a passing one.
# These are a filter's last three numbers, the damping by its place, and its log prior.
_SLOPES = (
    (0.0, 0.0, 0, 0.0),
    (0.0, 0.02, 0, 0.0),
    (0.0, 1.0, 0, 0.0),
    (0.0, 100.0, 0, -2.0),
    (0.001, 1.0, 0, -5.0),
    (0.3, 2.0, 2, -3.0),
)
# And levels that return, to their mean or to a slow walk: the lasting and the passing share of
# their moves, the damping's place, and the log prior.
_RETURNING = ((0.0, 0.4, 2, -0.5), (0.0, 1.0, 2, -0.5), (0.03, 0.97, 1, -2), (0.03, 0.97, 2, -2))
# And smooth curves, whose slope does most of the moving. Without these and the returning levels,
# the pinball loss on 17 real tasks is 5% higher, though on M3 it is the same.
_SMOOTH = [(1.0, 0.0, 0.3, 10.0, 1, -2.0), (1.0, 0.0, 2.0, 100.0, 1, -2.0)]


def _returning(lasting: float, passing: float, kind: int, prior: float) -> tuple[float, ...]:
    phi = filters.DAMPINGS[kind]
    return lasting, passing, 0.0, passing * ((1 - phi) / phi) ** 2 / (1 - phi**2), kind, prior


_FILTERS = np.array(
    [(moving, 0.0, *slope) for moving in _MOVING for slope in _SLOPES]
    + [_returning(*one) for one in _RETURNING]
    + _SMOOTH
)
BANK = _FILTERS.T[:-1].copy()
PRIORS = _FILTERS.T[-1].copy()
BANK[filters.DAMPING] = np.take(filters.DAMPINGS, BANK[filters.DAMPING].astype(np.int64))


@dataclass
class SeriesAnchor(Part):
    """`kernels.anchor` has its equation. Without a `Trend` that moves, it has no filters."""

    settings: Settings
    periods: np.ndarray
    #: The columns of the inputs that are known ahead, and the regression's terms, as in `terms_of`.
    #: The first are the inputs themselves, each less the value at which it has no effect.
    known: list[int]
    terms: np.ndarray
    #: The seasons and the effects with which a series begins.
    first_seasons: np.ndarray
    first_effects: np.ndarray
    #: The seasons, the filters, the effects and the running numbers before the first kept row.
    state: list[np.ndarray]
    #: The filters that the state's columns belong to.
    bank: np.ndarray
    #: The settled pieces that it was made of.
    season: Season | None
    trend: Trend | None

    @classmethod
    def of(cls, season: Season | None, trend: Trend | None) -> Self:
        """Return the anchor that stands still at what these settled pieces found."""
        tables = season.indices if season else ()
        level = trend or Trend()
        first_seasons = table_of(tables)
        no_terms = np.empty((0, 3))
        return cls(
            settings=Settings(level.mean, level.unit, bool(season and season.multiplicative)),
            periods=np.array([len(indices) for indices in tables], dtype=np.int64),
            known=[],
            terms=no_terms,
            first_seasons=first_seasons,
            first_effects=no_terms,
            state=_state(first_seasons, no_terms, np.empty(0)),
            bank=BANK,
            season=season,
            trend=trend,
        )

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"settings": list(self.settings)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return super().from_state(state | {"settings": Settings(*state["settings"])})

    @property
    def seasons(self) -> np.ndarray:
        return self.state[0]

    @property
    def effects(self) -> np.ndarray:
        """A row for each term, as the kernel has it. The effect comes first."""
        return self.state[2]

    @property
    def magnitude(self) -> float:
        """The series' size in its units. Effects are alike across series as shares of that."""
        return max(abs(self.settings.mean) / self.settings.unit, 1.0)

    def using(self, **settings: Any) -> Self:
        return self.but(settings=self.settings._replace(**settings))

    def restarted(self, priors: np.ndarray | None = None) -> Self:
        """Return the anchor before any row, by default with the filters that it has."""
        priors = self.state[1][filters.PRIOR] if priors is None else priors
        return self.but(state=_state(self.first_seasons, self.first_effects, priors))

    def standing(self) -> Self:
        """Return the anchor without its filters: quick, and it takes out what it knows by now."""
        return self.but(state=_state(self.seasons, self.effects, np.empty(0)))

    def run(self, series: Stretch, X: np.ndarray | None = None) -> tuple[np.ndarray, Self]:
        """Return the kernel's tracks over the next rows, and the anchor after those.

        ``X`` stands in for the terms of the series' own inputs.
        """
        X = terms_of(series.values[:, self.known], self.terms) if X is None else X
        return self.follow(series.values[:, 0], X, series.start)

    def follow(self, y: np.ndarray, X: np.ndarray, start: int) -> tuple[np.ndarray, Self]:
        """Do as `run` does, given the target, the terms, and the step of the first row."""
        state = [array.copy() for array in self.state]
        y = np.ascontiguousarray(y)
        tracks = anchor.follow(y, X, int(start), self.settings, self.periods, self.bank, *state)
        return tracks, self.but(state=state)

    def variances(self, n_steps: int) -> np.ndarray:
        """Return the variance of the error at each lead from 1 on, in some unit."""
        _, own, _, running = self.state
        if own.size == 0:
            return np.ones(n_steps)
        return filters.variances(self.bank, own, running[anchor.COUNT], n_steps)


def terms_of(X: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return the regression's terms along the last axis. A missing input has no effect.

    A term is an input's place, a knot, and a side: it is the distance beyond the knot on that
    side, or for 0 on either.
    """
    if terms.size == 0:
        return np.empty((*X.shape[:-1], 0))
    places, knots, sides = np.moveaxis(terms, -1, 0)
    places = np.broadcast_to(places.astype(np.int64), (*X.shape[:-1], places.shape[-1]))
    distances = np.take_along_axis(X, places, -1) - knots
    found = np.where(sides, np.maximum(sides * distances, 0.0), distances)
    return np.ascontiguousarray(np.where(np.isnan(found), 0.0, found))


def table_of(seasons: Sequence[np.ndarray]) -> np.ndarray:
    """Return each period's indices as a row, filled up with 0."""
    table = np.zeros((len(seasons), max(map(len, seasons), default=0)))
    for row, indices in zip(table, seasons, strict=True):
        row[: len(indices)] = indices
    return table


def _state(seasons: np.ndarray, effects: np.ndarray, priors: np.ndarray) -> list[np.ndarray]:
    own = np.zeros((filters.STATE_SIZE, len(priors)))
    running = np.zeros(anchor.N_RUNNING)
    own[filters.PRIOR] = priors
    own[filters.WEIGHT] = np.exp(priors) / np.exp(priors).sum()
    running[anchor.COUNT] = np.nan
    return [seasons, own, effects, running]
