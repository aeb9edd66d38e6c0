"""One regressor with the examples that it is to learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from sktime_bel.protocols import WatchesErrors, offers
from sktime_bel.state import Part


def timing(model: Any, times: np.ndarray) -> dict[str, np.ndarray]:
    """Return the argument by which a regressor that watches its errors knows when each row was."""
    return {"times": times} if offers(model, WatchesErrors) else {}


@dataclass
class TrainingSet(Part):
    regressor: Any
    X: np.ndarray
    y: np.ndarray
    times: np.ndarray

    @cached_property
    def model(self) -> Any:
        """The fitted regressor."""
        model = clone(self.regressor)
        model.fit(self.X, self.y, **timing(model, self.times))
        return model
