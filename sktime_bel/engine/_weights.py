"""How far a model's corrections to the anchor count: as far as held-out errors support them."""

import numpy as np

from sktime_bel.engine._anchoring import SHORT
from sktime_bel.engine._evidence import left_out
from sktime_bel.engine._rows import Rows
from sktime_bel.engine._training import Training

# The weight is 0 until the corrections help by this many squared standard errors.
_SQUARED_STANDARD_ERRORS = 4.0
# A panel whose series are this many leads long gets half the weight that its errors support.
_SHARED_SHOCKS = 8.0
# On a short series, least squares must save this share of the anchor's squared error, on rows that
# it has not seen, for the model to be tried at all.
_PROMISING = 0.25


def supported(corrections: np.ndarray, errors: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """Return each lead's weight, given held-out corrections and the anchor's errors at it."""
    seen = ~np.isnan(corrections + errors)
    corrections, errors = np.where(seen, corrections, 0.0), np.where(seen, errors, 0.0)
    size = np.maximum((corrections**2).sum(axis=0), 1e-300)
    slope = (corrections * errors).sum(axis=0) / size
    # The slope's variance. Errors a lead apart overlap, so they count as that many times fewer.
    scores = corrections * (errors - slope * corrections)
    variance = (scores**2).sum(axis=0) / size / size * leads
    # A few errors can agree by chance, and then say nothing about their own variance either.
    variance += slope**2 * leads / np.maximum(seen.sum(axis=0), 1) ** 1.5
    weights = slope - _SQUARED_STANDARD_ERRORS * variance / np.maximum(slope, 1e-150)
    return np.clip(np.where(slope > 0, weights, 0.0), 0.0, 1.0)


def across_time(length: float, leads: np.ndarray) -> np.ndarray:
    """Return the share of a panel's weights that its length in time supports.

    Its series share their booms and slumps, so more of them cannot make up for few years.
    """
    spans = length / leads
    return spans / (spans + _SHARED_SHOCKS)


def anchor_weights(rows: Rows, leads: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Return each lead's weight, given held-out forecasts that take the corrections in full."""
    standard, frame = rows.transform(leads).standard, rows.frame
    weights = supported(standard(held_out)[0], standard(rows.observed(leads))[0], leads)
    if frame.layout.pooled:
        weights *= across_time(float(np.median(frame.panel.sizes)), leads)
    return weights


def promising(training: Training) -> bool:
    """Tell whether there may be something to learn; on a short series, by leaving one row out."""
    origins = training.examples.get(1)
    if origins is None or len(origins) >= SHORT or training.predictor.head.strategy == "direct":
        return True
    rows = training.predictor.examples(training.frame, origins, [1])
    errors = training.frame.targets(origins, 1)
    if len(rows) < 2 * (rows.shape[1] + 1):
        return False
    left = left_out(rows, errors)
    return bool(left @ left < (1 - _PROMISING) * (errors @ errors))
