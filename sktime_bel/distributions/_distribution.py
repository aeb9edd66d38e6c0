"""Predictive distributions: a forecast, plus a spread times a tabulated error."""

from dataclasses import dataclass, replace
from itertools import repeat
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from sktime_bel.distributions._support import Support
from sktime_bel.kernels import errors

#: The log-odds at which a lead's quantiles are kept: 1 in 60,000 at either end.
LOG_ODDS = np.linspace(-11, 11, 221)
#: How many joint outcomes stand for the dependence between leads, at most.
MOST_PATHS = 2000
#: Equally likely outcomes that stand for a distribution in its moments.
N_OUTCOMES = 1000


def ranks_of(outcomes: np.ndarray) -> np.ndarray:
    """Turn joint outcomes, as (path, lead), into each path's rank at each lead, as (lead, path)."""
    return np.argsort(np.argsort(outcomes.T, axis=1, kind="stable"), axis=1).astype(np.uint16)


@dataclass
class Distribution:
    """Forecast plus spread times error, for each origin and lead, held within its support."""

    forecast: np.ndarray
    spread: np.ndarray
    #: Tables of quantiles as (table, lead, log-odds), and which of them each origin has.
    shapes: np.ndarray
    table: np.ndarray
    support: Support
    #: For each table, the ranks of errors that came together, as (lead, path).
    ranks: list[np.ndarray] | None = None

    def after(self, nowcasts: Self) -> Self:
        """Put nowcasts, each an origin of one lead, before the leads of this one origin."""
        table = self.table[0]
        shapes = np.concatenate([nowcasts.shapes[nowcasts.table, 0], self.shapes[table]])
        # Neighbours are taken to go together as the leads at their places do.
        ranks = self._ranks()[table]
        return replace(
            self,
            forecast=np.hstack([nowcasts.forecast.T, self.forecast]),
            spread=np.hstack([nowcasts.spread.T, self.spread]),
            shapes=shapes[None],
            table=0 * self.table,
            ranks=[ranks[np.minimum(np.arange(len(shapes)), len(ranks) - 1)]],
        )

    def part(self, leads: np.ndarray) -> Self:
        """Return the distribution of the leads at these places."""
        return replace(
            self,
            forecast=self.forecast[:, leads],
            spread=self.spread[:, leads],
            shapes=self.shapes[:, leads],
            ranks=[ranks[leads] for ranks in self._ranks()],
        )

    def quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        """Return an array of (origin, lead, probability)."""
        odds = logit(probabilities)
        errors = np.apply_along_axis(lambda shape: np.interp(odds, LOG_ODDS, shape), 2, self.shapes)
        quantiles = self.forecast[..., None] + self.spread[..., None] * errors[self.table]
        return self.support.clip(quantiles)

    def variance(self) -> np.ndarray:
        """Return that of equally likely outcomes; origin by origin, to bound the memory."""
        odds = logit((np.arange(N_OUTCOMES) + 0.5) / N_OUTCOMES)
        errors = np.apply_along_axis(lambda shape: np.interp(odds, LOG_ODDS, shape), 2, self.shapes)
        variances = np.empty(self.forecast.shape)
        for at, table in enumerate(self.table):
            outcomes = self.forecast[at, :, None] + self.spread[at, :, None] * errors[table]
            variances[at] = self.support.take(at).snap(outcomes).var(axis=1)
        return variances

    def paths(self, n: int, rng: np.random.RandomState) -> np.ndarray:
        """Return ``n`` joint outcomes, as (origin, lead, path). The origins are independent."""
        errors = np.empty((*self.forecast.shape, n))
        for table, out in zip(self.table, errors, strict=True):
            ranks = self._ranks()[table]
            n_kept = ranks.shape[1]
            # Each kept path is used equally often, and moved within its ranks so that none repeats.
            chosen = np.concatenate([rng.permutation(n_kept) for _ in range(-(-n // n_kept))])[:n]
            odds = logit((ranks[:, chosen] + rng.uniform(size=n)) / n_kept)
            out[:] = list(map(np.interp, odds, repeat(LOG_ODDS), self.shapes[table]))
        return self.support.snap(self.forecast[..., None] + self.spread[..., None] * errors)

    def _ranks(self) -> list[np.ndarray]:
        if self.ranks is None:
            raise NotImplementedError("This forecaster does not tell how its leads go together.")
        return self.ranks

    def exceedance(self, threshold: float, side: str, within: bool = False) -> np.ndarray:
        """Return the probability of the threshold or beyond: at each lead, or by each lead."""
        sign = 1 if side == "above" else -1
        edge = self.support.edge(threshold, sign).reshape(-1, 1)
        # Mirrored where needed, so that the event is always "at or below".
        needed = -sign * (edge - self.forecast) / np.maximum(self.spread, 1e-300)
        odds = np.full(needed.shape, np.nan)
        for table, shapes in enumerate(-sign * self.shapes[..., ::-sign]):
            rows = np.flatnonzero(self.table == table)
            for lead, shape in enumerate(shapes):
                odds[rows, lead] = np.interp(needed[rows, lead], shape, LOG_ODDS, -np.inf, np.inf)
        bounds = [np.reshape(end, (-1, 1)) for end in (self.support.low, self.support.high)]
        nearest, farthest = (sign * end for end in bounds[::sign])
        chances = np.where(sign * threshold > farthest, 0.0, expit(odds))
        chances = np.where(sign * threshold <= nearest, 1.0, chances)
        chances[np.isnan(self.forecast)] = np.nan
        for table, ranks in enumerate(self._ranks() if within else []):
            places = (ranks.shape[1] - 1.0 - ranks) if side == "above" else ranks.astype(np.float64)
            chances[self.table == table] = errors.reached(chances[self.table == table], places)
        return chances

    def columns(
        self,
        coverage: float | None,
        threshold: float | None,
        side: str,
        within: bool,
        alpha: ArrayLike | None = None,
    ) -> dict[str, np.ndarray]:
        """Return a backtest's ``lower``, ``upper``, ``probability`` and ``quantiles``, if asked."""
        columns = {} if alpha is None else {"quantiles": self.quantiles(np.asarray(alpha))}
        if coverage is not None:
            limits = self.quantiles(0.5 + np.array([-coverage, coverage]) / 2)
            columns["lower"], columns["upper"] = limits[..., 0], limits[..., 1]
        if threshold is not None:
            columns["probability"] = self.exceedance(threshold, side, within)
        return columns
