"""For how many steps a model is better fed its own answers than continued linearly."""

from dataclasses import replace

import numpy as np

from sktime_bel.engine._sample_sizes import sample
from sktime_bel.engine.features import Features
from sktime_bel.engine.heads._head import Head
from sktime_bel.engine.row_model import RowModel

# These bound the time of the trial.
_MOST_ORIGINS = 500
_MOST_STEPS = 200
# The model goes on while it leaves at most this share of the linear recursion's squared error. The
# trial is on rows that it has learned, so a small gain means nothing.
_CLEARLY_BETTER = 0.8


def recursion_steps(
    head: Head, row_model: RowModel, features: Features, origins: np.ndarray
) -> int:
    """Return up to which step the model of lead 1 clearly beats least squares."""
    n_steps = min(_MOST_STEPS, len(features.rows.values) // 4)
    origins = sample(origins, _MOST_ORIGINS)
    rows = row_model.rows(features, origins, n_steps + 1)
    of_model = replace(head, waypoints=[1], recursion_steps=n_steps).steps(rows, row_model.dynamics)
    linear = replace(head, waypoints=[1], recursion_steps=1).steps(rows, row_model.dynamics)
    observed = np.pad(features.tracks[0], (0, n_steps), constant_values=np.nan)
    for lead in range(1, n_steps + 1):
        truth = observed[origins + lead]
        model_error = np.nansum((next(of_model).answers - truth) ** 2)
        linear_error = np.nansum((next(linear).answers - truth) ** 2)
        if lead > 1 and not model_error < _CLEARLY_BETTER * linear_error:
            return lead - 1
    return max(n_steps, 1)
