"""Each series' effects, with what is needed to go on learning them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.kernels import effects as kernel
from sktime_bel.panels import PerSeries


@dataclass
class Regression(PerSeries):
    """`kernels.effects.Regression`, as a part that is saved."""

    filter: np.ndarray
    state: np.ndarray
    columns: np.ndarray
    effects: np.ndarray
    covariance: np.ndarray
    priors: np.ndarray

    @classmethod
    def known(cls, own_filters: np.ndarray, values: np.ndarray) -> Self:
        """Return the regression before any row, with effects that are certain."""
        n_series, n_terms = values.shape
        return cls(
            filter=np.ascontiguousarray(own_filters),
            state=np.zeros((n_series, kernel.STATE_SIZE)),
            columns=np.zeros((n_series, 2, n_terms + 1)),
            effects=np.ascontiguousarray(values),
            covariance=np.zeros((n_series, n_terms, n_terms)),
            priors=np.zeros((n_series, 3, n_terms)),
        )

    def arrays(self) -> kernel.Regression:
        return kernel.Regression(**vars(self))

    def copied(self, learns: bool) -> Self:
        """Return a state for a kernel to move on. Unless it ``learns``, the effects are shared."""
        moving = ["state", "columns", *(["effects", "covariance"] if learns else [])]
        return self.but(**{name: getattr(self, name).copy() for name in moving})
