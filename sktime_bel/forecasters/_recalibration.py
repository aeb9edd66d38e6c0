"""Keeping the spreads true as new errors arrive."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sktime_bel.context import Frame
from sktime_bel.forecasters._calibration import Calibrator
from sktime_bel.forecasters._leads import CHUNK, LeadModels
from sktime_bel.forecasters._training import Examples
from sktime_bel.kernels import errors
from sktime_bel.protocols import LearnsAlongPath, WatchesErrors

# In errors, at lead 1. Those of a longer lead overlap, so this grows with the root of the lead.
_HALF_LIFE = 250
# One error counts as at most so many usual ones.
_CAP = 5.0
# So that a flat stretch cannot leave the intervals with no width at all.
_LEAST_FACTOR = 0.2


def recalibrated(
    calibrator: Calibrator, tier: LeadModels, frame: Frame, fresh: Examples, origins: np.ndarray
) -> tuple[Calibrator, dict[int, np.ndarray]]:
    """Take in the errors of the fresh examples, each made before the model learned it.

    A lead's factor is the running mean of its errors' size over the size that was expected.
    Return the calibrator afterwards, and by lead the factor as it stood at each of ``origins``.
    """
    factors, at_origins = dict(calibrator.factors), {}
    for lead in tier.models.keys() & calibrator.leads.keys():
        rows, own = fresh[lead], calibrator.leads[lead]
        ratios = np.empty(0)
        if len(rows) and own.mean_square:
            sizes = _error_sizes(calibrator, tier, frame, rows, lead)
            ratios = sizes / own.usual_size(_CAP)
        rate = 1 - 0.5 ** (1 / (_HALF_LIFE * lead**0.5))
        path = errors.track(ratios, factors.get(lead, 1.0), rate, _CAP, _LEAST_FACTOR)
        factors[lead] = float(path[-1])
        at_origins[lead] = path[np.searchsorted(rows[: len(ratios)] + lead, origins, "right")]
    return replace(calibrator, factors=factors), at_origins


def _error_sizes(
    calibrator: Calibrator, tier: LeadModels, frame: Frame, rows: np.ndarray, lead: int
) -> np.ndarray:
    """Return the size of each example's error, over its spread."""
    tier, leads, sizes = replace(tier, models={lead: tier.models[lead]}), np.array([lead]), []
    for first in range(0, len(rows), CHUNK):
        origins = rows[first : first + CHUNK]
        before = tier
        if len(rows) > 1 and (tier.offers(LearnsAlongPath) or tier.offers(WatchesErrors)):
            tier, before = tier.follow(frame, {lead: origins}, origins + lead - 1, learn=True)
        queries = tier.queries(frame, origins, frame.ahead(origins, lead))
        y_pred = before.forecast(queries, leads)["y_pred"]
        spread = calibrator.spreads(queries, tier.filler, leads, y_pred)[:, 0]
        observed = frame.series.values[origins + lead, 0] + queries.offsets
        sizes.append(np.abs(observed - y_pred[:, 0]) / spread)
    return np.concatenate(sizes)


def factors_for(leads: np.ndarray, factors: Mapping[int, ArrayLike], n_origins: int) -> np.ndarray:
    """Return each lead's factor, as (origin, lead): its own, or that of the latest model before."""
    if not factors:
        return np.ones((n_origins, len(leads)))
    tracked = np.array(sorted(factors))
    nearest = tracked[np.maximum(np.searchsorted(tracked, leads, "right") - 1, 0)]
    return np.column_stack([np.broadcast_to(factors[lead], n_origins) for lead in nearest])
