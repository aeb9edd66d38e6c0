"""What each brain-like part adds, by CRPS with RMSE in brackets, on the tasks of docs/results.md.

    python examples/ablation.py DATA

DATA is a folder with ``omni2/omni2_YYYY.dat`` for 1998-2017.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from results import WIND, markdown
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sktime_bel import WindowForecaster
from sktime_bel.benchmark import make_tasks, run
from sktime_bel.regressors import BELFISRegressor, MixtureLearner


class AsInThePaper(BELFISRegressor):
    """BL, MO and CM for each lead, fitted by squared error."""

    def amygdala(self):
        return None


class WithoutMO(BELFISRegressor):
    """BL for all leads, with the small error model that any regressor gets."""

    def orbitofrontal(self):
        return MixtureLearner()


class WithoutCorrection(BELFISRegressor):
    """MO learns the spread and the shape of BL's errors, and not their mean."""

    def orbitofrontal(self):
        return replace(super().orbitofrontal(), corrects=False)


class WithoutBL(BELFISRegressor):
    """MO learns the errors of least squares, as the network does."""

    def amygdala(self):
        return super().amygdala().set_params(n_rules=1, n_directions=1, max_iter=0, ridge=1e12)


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
    "BL + MO + CM, by squared error": with_context(AsInThePaper()),
    "BL": with_context(WithoutMO()),
    "BL + MO's spread": with_context(WithoutCorrection()),
    "MO on the linear model": with_context(WithoutBL()),
    "A network on the linear model": "Network",
    "BL + MO: BELFIS": "BELFIS",
    "With REW: BELRFS": "BELRFS",
}
LINEAR = {"DBEL": "DBEL", "Least mean squares": with_context(LeastMeanSquares())}


def main(folder):
    years = [folder / f"omni2/omni2_{year}.dat" for year in range(1998, 2018)]
    dst, ae, kp = make_tasks(years, target=["dst", "ae", "kp"], inputs=WIND, test_start="2012")
    tasks = [replace(dst, leads=(1, 6)), ae, kp, replace(make_tasks(["kp"])[0], name="kp alone")]
    for models in (FUZZY, LINEAR):
        scores = run(tasks, models).scores
        scores["column"] = scores["task"] + ", lead " + scores["lead"].astype(str)
        best = scores["crps"] == scores.groupby("column")["crps"].transform("min")
        marks, text = np.where(best, "**", ""), scores[["crps", "rmse"]].map("{:#.4g}".format)
        scores["cell"] = marks + text["crps"] + marks + " (" + text["rmse"] + ")"
        table = scores.pivot(index="model", columns="column", values="cell")
        markdown("ablation", table.loc[list(models), scores["column"].unique()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
