import gc
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, settings
from scipy.signal import lfilter

import sktime_bel

os.environ.setdefault("MPLBACKEND", "Agg")
THOROUGH = bool(os.environ.get("SKTIME_BEL_TEST_ALL"))
# Shrinking a failure would fit models for many minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=20 if THOROUGH else 5,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")

FORECASTERS = [name for name in sktime_bel.__all__ if name.endswith("Forecaster")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("thorough") and not THOROUGH:
        pytest.skip("Set SKTIME_BEL_TEST_ALL to run this case too.")


def pytest_collection_finish(session):
    # Test processes that each take every core only slow one another down.
    from threadpoolctl import threadpool_limits

    import sktime_bel.benchmark  # noqa: F401  Loads the libraries whose pools are limited.

    threadpool_limits(1)
    # Looking for garbage often, and among the imported libraries, only takes time.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of publishers' files, which may not be redistributed."""
    folder = os.environ.get("SKTIME_BEL_TEST_DATA")
    if not folder:
        pytest.skip("SKTIME_BEL_TEST_DATA does not name a folder of publishers' files")
    return Path(folder).resolve()


@pytest.fixture(scope="session", params=FORECASTERS)
def forecaster_class(request):
    return getattr(sktime_bel, request.param)


@pytest.fixture(scope="session")
def quick(forecaster_class):
    """Make that forecaster with few rules and epochs, for what holds with any number of them."""
    names = forecaster_class.get_param_names()
    return partial(forecaster_class, **{k: 2 for k in ("n_rules", "max_iter") if k in names})


@pytest.fixture(scope="module")
def brief_mlp():
    """Train the baselines' MLP for five steps, for what holds however well it has learned."""
    from sktime_bel.baselines import _learners

    thorough = _learners._learner

    def brief(kind, n_rows):
        learner, grid = thorough(kind, n_rows)
        if kind == "mlp":
            learner.set_params(max_iter=5)
        return learner, grid

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_learners, "_learner", brief)
        yield


@pytest.fixture(scope="session")
def driven():
    """Make an hourly autoregression that is driven by its two inputs of the hour before."""

    def make(n=200, seed=0, gaps=0.0):
        rng = np.random.default_rng(seed)
        index = pd.date_range("2020", periods=n, freq="h", tz="UTC")
        X = pd.DataFrame(rng.normal(size=(n, 2)), index, ["a", "b"])
        push = np.tanh(X["a"].shift(fill_value=0)) + 0.5 * X["b"].shift(fill_value=0)
        y = pd.Series(
            lfilter([1], [1, -0.9, 0.2], push + 0.3 * rng.normal(size=n)), index, name="y"
        )
        return (y + 10).mask(rng.random(n) < gaps), X.mask(rng.random((n, 2)) < gaps)

    return make
