"""Telling the user of future inputs that a forecast cannot make full use of."""

import warnings

import numpy as np

from sktime_bel.engine import Forecasts
from sktime_bel.forecasters._columns import Columns


def warn_of_doubtful_inputs(found: Forecasts, columns: Columns) -> None:
    """Name the inputs that are missing at the forecast times, or that move for the first time."""
    features = found.features[0]
    layout = features.layout
    if not layout.known:
        return
    ahead = features.rows.later(found.origins, found.request.leads, layout.known)
    row = found.predictors[0].row_model.row
    missing = []
    new = []
    for at, (column, window) in enumerate(zip(layout.known, layout.known_windows, strict=True)):
        values = ahead[..., at]
        if np.isnan(values).any():
            missing.append(column)
        newest = layout.newest + window * layout.window_length
        moves = (np.abs(values - row.low[newest]) > 0).any(axis=1)
        if row.low[newest] == row.high[newest]:
            is_unknown = moves & ~features.anchor.after.has_learned(at)
            new += [column] if is_unknown.any() else []
    if missing:
        warnings.warn(
            f"Some future values of {columns.owners_of(missing)} are missing, or so far out that "
            "they are taken for typos. The intervals allow for any usual value there.",
            stacklevel=6,
        )
    if new:
        warnings.warn(
            f"The inputs {columns.owners_of(new)} have not moved before: their effect is unknown.",
            stacklevel=6,
        )
