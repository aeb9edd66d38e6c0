"""Correcting a model's forecasts by guidance, as weather services correct theirs.

The model is fitted as if there were none. Its held-out errors are then regressed on the guidance,
so where that is missing the forecast is the model's own. Under a structural anchor the guidance is
read on that one's scale and against its forecast, so that it stays of use as the series grows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.engine._sample_sizes import FEWEST_TO_VALIDATE, sample
from sktime_bel.engine.features import evidence_folds, gain
from sktime_bel.engine.guidance._guide import EXCESS, VALUE, Guide, Reading
from sktime_bel.engine.row_model import Rows
from sktime_bel.state import Part

# The ridges that are tried, as shares of the number of examples.
_RIDGES = (1.0, 0.1, 0.01, 1e-3, 1e-4)
# Guidance that has begun to fade is not learned from.
_WHOLE = 0.99
# These bound the memory: examples in all, and rows whose terms are held at a time.
_MOST_EXAMPLES = 100_000
_BLOCK = 16_384


@dataclass
class Blend(Part):
    guides: list[Guide]
    #: The leads at which it was learned, with a row of weights for each. Others are interpolated.
    knots: np.ndarray
    weights: np.ndarray
    #: The mean and deviation of the standardised forecasts, and of the newest value in a row.
    scales: np.ndarray
    #: By knot: the logarithm of the errors' size with the guidance, over that without it.
    narrowing: np.ndarray

    @classmethod
    def fit(cls, rows: Rows, knots: np.ndarray, forecasts: np.ndarray) -> Self | None:
        """Learn from held-out forecasts as (origin, knot). Return None if there is no guidance."""
        guides = Guide.all_of(rows)
        if not guides:
            return None
        cover = sum(next(guide.read(rows, knots[:1], all_terms=False)).cover for guide in guides)
        guided = sample(np.flatnonzero(cover), _MOST_EXAMPLES)
        rows = rows.take(guided)
        baseline = rows.baseline(knots)
        forecasts = baseline.standard(forecasts[guided])
        errors = baseline.standard(rows.observed(knots)) - forecasts
        scaled = forecasts[~np.isnan(forecasts)], rows.windows[:, 0, -1]
        scales = np.array([[values.mean(), values.std() or 1.0] for values in scaled])

        blank = cls(guides, knots, weights=np.empty(0), scales=scales, narrowing=np.empty(0))
        by_knot = {}
        for k, (cover, terms) in enumerate(blank._readings(rows, knots, forecasts)):
            seen = ~np.isnan(errors[:, k]) & (cover > _WHOLE)
            if seen.sum() >= FEWEST_TO_VALIDATE:
                by_knot[knots[k]] = _ridge(terms.T[seen], errors[seen, k])
        if not by_knot:
            return None
        weights, narrowing = map(np.array, zip(*by_knot.values(), strict=True))
        return replace(blank, knots=np.array([*by_knot]), weights=weights, narrowing=narrowing)

    def corrected(self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
        """Return the corrected forecasts, as (origin, lead) in the series' unit."""
        baseline = rows.baseline(leads)
        standard = baseline.standard(forecasts)
        weights = self._shares(leads) @ self.weights
        found = np.zeros(forecasts.shape)
        for first in range(0, len(found), _BLOCK):
            at = slice(first, first + _BLOCK)
            for k, (cover, terms) in enumerate(self._readings(rows.take(at), leads, standard[at])):
                if cover.any():
                    found[at, k] = weights[k] @ terms
        return baseline.moved(forecasts, found)

    def log_narrowing(self, rows: Rows, leads: np.ndarray) -> np.ndarray:
        """Return, as (origin, lead), the logarithm of the factor that it puts on the errors."""
        covers = [[cover for cover, _ in guide.read(rows, leads, False)] for guide in self.guides]
        # Guidance that counts half is as likely to be beside the point as not, and narrows nothing.
        sure = np.maximum(2 * np.max(covers, axis=0).T - 1, 0.0)
        return sure * (self._shares(leads) @ self.narrowing)

    def _shares(self, leads: np.ndarray) -> np.ndarray:
        """Return each knot's share in each lead."""
        numbers = np.arange(len(self.knots))
        places = np.interp(np.log(np.maximum(leads, 1)), np.log(self.knots), numbers)
        return np.maximum(1 - np.abs(places[:, None] - numbers), 0)

    def _readings(self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray) -> Iterator[Reading]:
        """Yield each lead's terms of all guides together, and how far any guide counts.

        Guidance partly repeats what the model knows, so the model's own forecast is a term too.
        So is its product with the guidance: a storm that is on its way owes nothing to the present.
        """
        (mean, deviation), (newest_mean, newest_deviation) = self.scales
        newest = (rows.windows[:, 0, -1] - newest_mean) / newest_deviation
        by_lead = zip(*(guide.read(rows, leads) for guide in self.guides), strict=True)
        for forecast, readings in zip((forecasts.T - mean) / deviation, by_lead, strict=True):
            ours = np.array([np.ones(len(newest)), forecast, newest])
            terms = []
            for cover, theirs in readings:
                has_bends = len(theirs) > EXCESS
                products = [forecast * theirs[[VALUE, EXCESS]]] if has_bends else []
                terms.append(cover * np.vstack([ours, theirs, *products]))
            yield Reading(np.max([cover for cover, _ in readings], axis=0), np.vstack(terms))


def _ridge(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the weights under the ridge that does best on held-out runs, or 0 if none helps.

    Also return the logarithm of the share of the errors' size that they leave there.
    """
    folds = evidence_folds(len(y))
    products = folds.products(np.column_stack([X, y]))
    errors = {ridge: folds.ridge_errors(products, ridge * len(y)) for ridge in _RIDGES}
    best = min(errors, key=lambda ridge: errors[ridge].sum())
    unguided = products[None, :, -1, -1]
    if not y.any() or not gain(unguided, errors[best][None], expected=True):
        return np.zeros(X.shape[1]), 0.0
    weights = np.linalg.solve(X.T @ X + best * len(y) * np.eye(X.shape[1]), y @ X)
    return weights, np.log(max(errors[best].sum() / (y @ y), 1e-12)) / 2
