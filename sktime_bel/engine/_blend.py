"""Correcting a model's forecasts by guidance, as weather services correct theirs.

The model is fitted as if there were none. Its held-out errors are then regressed on the guidance,
so where that is missing the forecast is the model's own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.engine._evidence import block_edges, gain
from sktime_bel.engine._guidance import EXCESS, VALUE, Guide
from sktime_bel.engine._rows import Rows, sample
from sktime_bel.state import Part

# As shares of the number of examples.
_RIDGES = (1.0, 0.1, 0.01, 1e-3, 1e-4)
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 48, 100_000
# Guidance that is fading is not learned from.
_WHOLE = 0.99
_BLOCK = 16_384


@dataclass
class Blend(Part):
    guides: list[Guide]
    #: The leads at which it was learned, with a row of weights for each. Others are interpolated.
    knots: np.ndarray
    weights: np.ndarray
    #: The mean and deviation of the model's standard forecasts, and of the newest value in a row.
    scales: np.ndarray
    #: By knot: the logarithm of the errors' size with the guidance, over that without it.
    narrowing: np.ndarray

    @classmethod
    def fit(cls, rows: Rows, knots: np.ndarray, forecasts: np.ndarray) -> Self | None:
        """Learn from held-out forecasts as (origin, knot). Return None if there is no guidance."""
        if not (guides := Guide.all_of(rows)):
            return None
        covered = sum(cover for guide in guides for cover, _ in guide.read(rows, knots[:1], False))
        at = sample(np.flatnonzero(covered), _MOST_EXAMPLES)
        rows, standard = (rows := rows.take(at)), rows.transform(knots).standard
        forecasts = standard(forecasts[at])[0]
        errors = standard(rows.observed(knots))[0] - forecasts
        both = forecasts[~np.isnan(forecasts)], rows.windows[:, 0, -1]
        scales = np.array([[own.mean(), own.std() or 1.0] for own in both])
        blank, fitted = cls(guides, knots, np.empty(0), scales, np.empty(0)), {}
        for k, (terms, cover) in enumerate(blank._terms(rows, knots, forecasts)):
            seen = ~np.isnan(errors[:, k]) & (cover > _WHOLE)
            if seen.sum() >= _FEWEST_EXAMPLES:
                fitted[knots[k]] = _ridge(terms.T[seen], errors[seen, k])
        if not fitted:
            return None
        weights, narrowing = map(np.array, zip(*fitted.values(), strict=True))
        return cls(guides, np.array([*fitted]), weights, scales, narrowing)

    def log_unit(self, rows: Rows, leads: np.ndarray) -> np.ndarray:
        """Return, as (origin, lead), the logarithm of the factor that it puts on the errors."""
        covers = [[cover for cover, _ in guide.read(rows, leads, False)] for guide in self.guides]
        # Guidance that counts half is as likely to be beside the point as not, and narrows nothing.
        sure = np.maximum(2 * np.max(covers, axis=0).T - 1, 0.0)
        return sure * (self._between(leads) @ self.narrowing)

    def _between(self, leads: np.ndarray) -> np.ndarray:
        """Return each knot's share in each lead."""
        at = np.arange(len(self.knots))
        places = np.interp(np.log(np.maximum(leads, 1)), np.log(self.knots), at)
        return np.maximum(1 - np.abs(places[:, None] - at), 0)

    def correction(self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
        """Return what is added to the model's forecasts, as (origin, lead) in the series' unit."""
        forecasts, unit = rows.transform(leads).standard(forecasts)
        weights = self._between(leads) @ self.weights
        found = np.zeros(forecasts.shape)
        for first in range(0, len(found), _BLOCK):
            at = slice(first, first + _BLOCK)
            for k, (terms, cover) in enumerate(self._terms(rows.take(at), leads, forecasts[at])):
                found[at, k] = weights[k] @ terms if cover.any() else 0.0
        return unit * found

    def _terms(
        self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each lead's terms as (term, row), and how far any guide counts in each row.

        Guidance partly repeats what the model knows, so the model's own forecast is a term too.
        So is its product with the guidance: a storm that is on its way owes nothing to the present.
        """
        (mean, deviation), (usual, spread) = self.scales
        newest = (rows.windows[:, 0, -1] - usual) / spread
        each = zip(*(guide.read(rows, leads) for guide in self.guides), strict=True)
        for forecast, read in zip(forecasts.T, each, strict=True):
            own = np.array([np.ones(len(newest)), (forecast - mean) / deviation, newest])
            terms = [
                cover * np.vstack([own, theirs, own[1] * theirs[[VALUE, EXCESS]]])
                for cover, theirs in read
            ]
            yield np.vstack(terms), np.max([cover for cover, _ in read], axis=0)


def _ridge(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the weights under the ridge that does best on held-out runs, or 0 if none helps.

    Also return the logarithm of the share of the errors' size that they leave there.
    """
    blocks = np.split(np.column_stack([X, y]), block_edges(len(y))[1:-1])
    sums = np.array([block.T @ block for block in blocks])
    rest, penalty = sums.sum(axis=0) - sums, len(y) * np.eye(X.shape[1])
    errors = {}
    for ridge in _RIDGES:
        theta = np.linalg.solve(rest[:, :-1, :-1] + ridge * penalty, rest[:, :-1, -1:])[..., 0]
        theta = np.column_stack([theta, -np.ones(len(theta))])
        errors[ridge] = np.einsum("bi,bij,bj->b", theta, sums, theta)
    best = min(errors, key=lambda ridge: errors[ridge].sum())
    if not y.any() or not gain(sums[None, :, -1, -1], errors[best][None], expected=True):
        return np.zeros(X.shape[1]), 0.0
    left = max(errors[best].sum() / (y @ y), 1e-12)
    return np.linalg.solve(X.T @ X + best * penalty, y @ X), np.log(left) / 2
