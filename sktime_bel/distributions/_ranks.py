"""How the leads go together: the ranks, at each lead, of errors that came from one origin."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from sktime_bel.state import Part

#: How many joint outcomes stand for the dependence between leads, at most.
MOST_PATHS = 2000


def ranks_of(outcomes: np.ndarray) -> np.ndarray:
    """Turn joint outcomes, as (path, lead), into each path's rank at each lead, as (lead, path)."""
    return np.argsort(np.argsort(outcomes.T, axis=1, kind="stable"), axis=1).astype(np.uint16)


@dataclass
class Ranks(Part):
    leads: np.ndarray
    #: As (lead, path).
    ranks: np.ndarray

    @classmethod
    def of(cls, leads: np.ndarray, errors: np.ndarray) -> Self:
        """Keep the origins that have the most errors, given as (origin, lead) over their spread."""
        seen = ~np.isnan(errors)
        counts = seen.sum(axis=1)
        rows = counts >= (np.median(counts[counts > 0]) if seen.any() else 0)
        paths = errors[rows]
        seen = seen[rows]
        # A lead without an error takes the nearest earlier one's, or else the path's first.
        latest = np.maximum.accumulate(np.where(seen, np.arange(seen.shape[1]), -1), axis=1)
        sources = np.where(latest < 0, seen.argmax(axis=1, keepdims=True), latest)
        return cls(leads, ranks_of(np.take_along_axis(paths, sources, axis=1)))

    def at(self, leads: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
        """Return the ranks at these leads. Past the last, that takes the ``sizes`` of errors."""
        own = self if sizes is None else self._continued(sizes)
        return own.ranks[np.searchsorted(own.leads, leads)]

    def _continued(self, sizes: np.ndarray) -> Self:
        """Go on past the last lead, given the errors' size at each lead from 1 on.

        Each error is the one before it, faded, plus what is new. It fades as the last one had.
        """
        last = self.leads[-1]
        rng = np.random.default_rng(0)
        scores = ndtri((self.ranks[-2:] + 0.5) / self.ranks.shape[1])
        kept = np.minimum(sizes[last - 1 : -1] / sizes[last:], 1.0)
        if len(scores) > 1 and scores.shape[1] > 2:
            before = self.leads[-2]
            fading = np.corrcoef(scores)[0, 1] * sizes[last - 1] / sizes[before - 1]
            kept *= np.clip(fading, 0.0, 1.0) ** (1 / (last - before))
        errors = scores[-1]
        later = np.empty((len(kept), len(errors)), np.uint16)
        for share, ranks in zip(kept, later, strict=True):
            errors = share * errors + np.sqrt(1 - share**2) * rng.normal(size=len(errors))
            ranks[errors.argsort()] = np.arange(len(errors))
        leads = np.append(self.leads, np.arange(last + 1, len(sizes) + 1))
        return type(self)(leads, np.concatenate([self.ranks, later]))
