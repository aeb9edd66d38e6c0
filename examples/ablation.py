"""What each brain-like part adds, on the tasks of docs/results.md.

    python examples/ablation.py DATA

DATA is a folder with ``omni2/omni2_YYYY.dat`` for 1998-2017.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from results import WIND, leaderboard
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sktime_bel import WindowForecaster
from sktime_bel.benchmark import make_tasks, run
from sktime_bel.regressors import BELFISRegressor


class WithoutCM(BELFISRegressor):
    """The amygdala's first response plus the orbitofrontal correction."""

    def predict(self, X):
        parts = self.predict_components(X)
        return parts["r_a"] + parts["r_o"]


class LeastMeanSquares(RegressorMixin, BaseEstimator):
    """One path of weights, with DBEL's rate, whitening, averaging and number of steps."""

    def __init__(self, n_lags=None):
        self.n_lags = n_lags

    def fit(self, X, y):
        epochs, change = -(-20_000 // len(y)), y - X[:, self.n_lags - 1]
        # Huber's loss stands for DBEL's cap on a step.
        options = {"learning_rate": "constant", "eta0": 0.002, "average": True, "tol": None}
        learner = SGDRegressor("huber", epsilon=5, penalty=None, max_iter=epochs, **options)
        whitening = PCA(1 - 1e-9, whiten=True, svd_solver="full")
        self.scale_ = np.std(change)
        self.model_ = make_pipeline(StandardScaler(), whitening, learner.set_params(random_state=0))
        self.model_.fit(X, change / self.scale_)
        return self

    def predict(self, X):
        return X[:, self.n_lags - 1] + self.scale_ * self.model_.predict(X)


def with_context(regressor):
    return WindowForecaster(regressor, strategy="auto", context="auto")


FUZZY = {
    "The linear model": "AR",
    "One ANFIS": "ANFIS",
    "BL + MO": with_context(WithoutCM()),
    "With CM: BELFIS": "BELFIS",
    "With REW: BELRFS": "BELRFS",
}
LINEAR = {"DBEL": "DBEL", "Least mean squares": with_context(LeastMeanSquares())}


def main(folder):
    years = [folder / f"omni2/omni2_{year}.dat" for year in range(1998, 2018)]
    dst, ae, kp = make_tasks(years, target=["dst", "ae", "kp"], inputs=WIND, test_start="2012")
    tasks = [replace(dst, leads=(1, 6)), ae, kp, replace(make_tasks(["kp"])[0], name="kp alone")]
    for models in (FUZZY, LINEAR):
        leaderboard("ablation", run(tasks, models), digits=5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
