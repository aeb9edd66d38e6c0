"""Predictive distributions: a forecast, plus a spread times an error, within a support."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, logit, ndtri

from sktime_bel.distributions._shapes import Mixture, Tabulated
from sktime_bel.distributions._support import Support
from sktime_bel.distributions._warp import Warp
from sktime_bel.kernels import errors

#: Equally likely outcomes that stand for a distribution in its moments.
N_OUTCOMES = 1000


@dataclass
class Distribution:
    """Forecast plus spread times error, for each origin and lead, held within its support.

    With a ``warp``, the spread and the errors are on its scale, and the forecast is only their
    mean.
    """

    forecast: np.ndarray
    spread: np.ndarray
    errors: Mixture | Tabulated
    support: Support
    #: For each model behind the forecasts, the ranks of errors that came together: (lead, path).
    #: A function stands for them until they are needed, since far leads take long.
    ranks: Sequence[np.ndarray | Callable[[], np.ndarray]] | None = None
    #: Which of those models forecast each origin.
    model: np.ndarray | int = 0
    warp: Warp | None = None
    #: By lead, where the origins are a pool's series: the correlation of any two of their errors.
    shared: np.ndarray | None = None

    @property
    def mixture(self) -> Mixture:
        assert isinstance(self.errors, Mixture), "Only our own distributions are rearranged."
        return self.errors

    @property
    def _models(self) -> np.ndarray:
        return np.broadcast_to(self.model, len(self.forecast))

    @property
    def any_warp(self) -> Warp:
        return self.warp or Warp.identity(self.forecast)

    def widened(self, deviation: np.ndarray) -> Self:
        """Return the distribution with a further deviation, given in the series' unit."""
        if self.warp:
            deviation = deviation / self.warp.link.slope(self.forecast)
        return replace(self, spread=np.hypot(self.spread, deviation))

    def after(self, nowcasts: Self) -> Self:
        """Put nowcasts, each an origin of one lead, before the leads of this one origin."""
        forecast = np.hstack([nowcasts.forecast.T, self.forecast])
        ranks = self._ranks()
        earlier = nowcasts.mixture.changed(lambda array: array.swapaxes(0, 1))
        warp = None
        if self.warp or nowcasts.warp:
            warp = Warp.joined([nowcasts.any_warp.changed(np.transpose), self.any_warp], np.hstack)
        return replace(
            self,
            warp=warp,
            shared=None,
            forecast=forecast,
            spread=np.hstack([nowcasts.spread.T, self.spread]),
            errors=Mixture.joined([earlier, self.mixture], axis=1),
            # Neighbours are taken to go together as the leads at their places do.
            ranks=[own.take(range(forecast.size), axis=0, mode="clip") for own in ranks],
        )

    def part(self, leads: np.ndarray) -> Self:
        """Return the distribution of the leads at these places."""
        return replace(
            self,
            forecast=self.forecast[:, leads],
            spread=self.spread[:, leads],
            errors=self.mixture.changed(lambda array: array[:, leads]),
            ranks=[ranks[leads] for ranks in self._ranks()],
            warp=self.warp and self.warp.changed(lambda array: array[:, leads]),
            shared=None if self.shared is None else self.shared[leads],
        )

    def unbounded(self, odds: np.ndarray) -> np.ndarray:
        """Return the quantiles at these log-odds, before they are brought into the support."""
        if self.warp:
            return self.warp.quantiles(self.spread, self.mixture, odds)
        return self.forecast[..., None] + self.spread[..., None] * self.errors.quantiles(odds)

    def quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        """Return an array of (origin, lead, probability)."""
        return self.support.as_quantiles(self.unbounded(logit(probabilities)))

    def variance(self) -> np.ndarray:
        """Return that of equally likely outcomes; lead by lead, to bound the memory."""
        odds = logit((np.arange(N_OUTCOMES) + 0.5) / N_OUTCOMES)
        leads = np.arange(self.forecast.shape[1])
        parts = [self]
        if isinstance(self.errors, Mixture):
            parts = [replace(self, ranks=[]).part(lead) for lead in leads[:, None]]
        return np.hstack([self.support.snap(part.unbounded(odds)).var(axis=2) for part in parts])

    def paths(self, n: int, rng: np.random.RandomState) -> np.ndarray:
        """Return ``n`` joint outcomes, as (origin, lead, path)."""
        chances = np.array([_drawn(self._ranks()[model], n, rng) for model in self._models])
        odds = logit(chances)
        if self.shared is not None and self.shared.any():
            # As normal scores, each series' errors are a path of its own plus one that all share.
            common = ndtri(_drawn(self._ranks()[0], n, rng)) * np.sqrt(self.shared[:, None])
            scores = common + ndtri(chances) * np.sqrt(1 - self.shared[:, None])
            odds = log_ndtr(scores) - log_ndtr(-scores)
        return self.support.snap(self.unbounded(odds))

    def _ranks(self) -> list[np.ndarray]:
        if self.ranks is None:
            raise NotImplementedError("This forecaster does not tell how its leads go together.")
        self.ranks = ranks = [own() if callable(own) else own for own in self.ranks]
        return ranks

    def exceedance(self, threshold: float, side: str, within: bool = False) -> np.ndarray:
        """Return the probability of the threshold or beyond: at each lead, or by each lead."""
        sign = 1 if side == "above" else -1
        edge = self.support.edge(threshold, sign).reshape(-1, 1)
        chances = self._beyond(edge, sign)
        bounds = [np.reshape(end, (-1, 1)) for end in (self.support.low, self.support.high)]
        nearest, farthest = (sign * end for end in bounds[::sign])
        chances = np.where(sign * threshold > farthest, 0.0, chances)
        chances = np.where(sign * threshold <= nearest, 1.0, chances)
        chances[np.isnan(self.forecast)] = np.nan
        for model, ranks in enumerate(self._ranks() if within else []):
            places = (ranks.shape[1] - 1.0 - ranks) if side == "above" else ranks.astype(np.float64)
            own = self._models == model
            chances[own] = errors.reached(chances[own], places)
        return chances

    def _beyond(self, edge: np.ndarray, sign: int) -> np.ndarray:
        if self.warp:
            return self.warp.beyond(self.spread, self.mixture, edge, sign)
        # With no spread at all, a forecast that is on the edge has reached it.
        with np.errstate(over="ignore"):
            needed = (edge - self.forecast - sign * 1e-200) / np.maximum(self.spread, 1e-250)
        return self.errors.beyond(np.clip(needed, -1e100, 1e100), sign)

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
            columns["lower"] = limits[..., 0]
            columns["upper"] = limits[..., 1]
        if threshold is not None:
            columns["probability"] = self.exceedance(threshold, side, within)
        return columns


def _drawn(ranks: np.ndarray, n: int, rng: np.random.RandomState) -> np.ndarray:
    """Return the probabilities of ``n`` paths of one origin, as (lead, path)."""
    n_kept = ranks.shape[1]
    # Each kept path is used equally often, and moved within its ranks so that none repeats.
    chosen = np.concatenate([rng.permutation(n_kept) for _ in range(-(-n // n_kept))])[:n]
    return (ranks[:, chosen] + rng.uniform(size=n)) / n_kept
