"""How far a model's corrections to the anchor count: as far as held-out errors support them."""

import numpy as np

from sktime_bel.engine.row_model import Rows

# The weight is 0 until the corrections help by two standard errors.
_SQUARED_STANDARD_ERRORS = 4.0


def anchor_weights(rows: Rows, leads: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Return each lead's weight, given held-out forecasts that take the corrections in full."""
    baseline = rows.baseline(leads)
    weights = supported(baseline.standard(held_out), baseline.standard(rows.observed(leads)), leads)
    n_rows = rows.features.rows.usual_size
    return weights * rows.layout.policy.share_across_time(n_rows, leads)


def supported(corrections: np.ndarray, errors: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """Return the slope of the anchor's errors on the corrections, less what may be chance."""
    seen = ~np.isnan(corrections + errors)
    corrections = np.where(seen, corrections, 0.0)
    errors = np.where(seen, errors, 0.0)
    size = np.maximum((corrections**2).sum(axis=0), 1e-300)
    slope = (corrections * errors).sum(axis=0) / size
    # The slope's variance. Errors a lead apart overlap, so they count as that many times fewer.
    scores = corrections * (errors - slope * corrections)
    variance = (scores**2).sum(axis=0) / size / size * leads
    # A few errors can agree by chance, and then say nothing about their own variance either.
    variance += slope**2 * leads / np.maximum(seen.sum(axis=0), 1) ** 1.5
    weights = slope - _SQUARED_STANDARD_ERRORS * variance / np.maximum(slope, 1e-150)
    return np.clip(np.where(slope > 0, weights, 0.0), 0.0, 1.0)
