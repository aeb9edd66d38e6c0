"""What the gaps in a row add to the error of its forecast."""

import numpy as np

from sktime_bel.engine._error_model import ErrorModel
from sktime_bel.engine._row_model import RowModel
from sktime_bel.engine._rows import Rows


def roughness(
    errors: ErrorModel, rows: Rows, leads: np.ndarray, forecasts: np.ndarray
) -> np.ndarray:
    """Return the variance of standard forecasts from rows as they stand, over the usual one."""
    shown, sizes = errors.shown_as_they_stand(rows, leads, forecasts), errors.knot_size(leads)
    return (errors.mixture(shown, leads, sizes)[1] * sizes) ** 2 / errors.usual_square(leads)


def with_gaps(
    errors: ErrorModel,
    row_model: RowModel,
    rows: Rows,
    leads: np.ndarray,
    forecasts: np.ndarray,
    whole: np.ndarray,
) -> np.ndarray:
    """Add what the row model leaves unknown to the deviation that ``whole`` rows would have had.

    That, the forecasts and the result are in the unit in which errors are measured.
    """
    frame, layout = rows.frame, rows.frame.layout
    slopes, usual = errors.slopes(row_model, leads), errors.usual_square(leads)
    if leads.max() == 0:
        assert row_model.dynamics is not None
        slopes = np.eye(len(layout.shared))[[layout.newest]]
        # The first knot's errors stand for a step's, and under "direct" that may be a later lead.
        usual = np.maximum(row_model.dynamics.variances(errors.knots[0])[-1:], 1e-300)
    # What is unknown grows with the state, as the usual error does, so it is a share of that.
    share = np.minimum(row_model.variance(rows, slopes) / usual, 1e30)
    # Each step of a carried row has had a state of its own, in place of the origin's.
    if len(at := np.flatnonzero(rows.steps)):
        share[at] /= np.maximum(roughness(errors, rows.take(at), leads, forecasts[at]), 1e-30)
    # An interpolated window also differs from the best estimate, by an amount that is known.
    best = np.where(rows.lost & (rows.steps == 0)[:, None], np.nan, rows.shared)
    row_model.row.fill(best)
    deviations = np.hypot(whole * np.sqrt((leads > 0) + share), (best - rows.shared) @ slopes.T)
    if layout.anchor is None or leads.max() == 0:
        return deviations
    # An anchor that lacks the latest values looks further.
    age = np.cumprod(layout.windows(rows.lost_at_start)[:, 0, ::-1], axis=1).sum(axis=1)
    growth = row_model.growth(frame, leads.max() + layout.length)
    return deviations * growth[leads - 1 + age[:, None]] / growth[leads - 1]
