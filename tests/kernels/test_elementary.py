import numpy as np
import pytest
from numba import njit

from sktime_bel.kernels.elementary import LEAST_EXPONENT, exp, log


@njit
def logs(values):
    return [log(x) for x in values]


@njit
def exps(values):
    return [exp(x) for x in values]


def test_the_logarithm_is_numpys():
    edges = np.outer(2.0 ** np.arange(-3, 4, 0.5), [1 - 1e-16, 1, 1 + 3e-16]).ravel()
    x = np.append(10 ** np.random.default_rng(0).uniform(-300, 300, 5000), edges)
    assert logs(x) == pytest.approx(np.log(x), rel=1e-14, abs=0)


def test_the_exponential_is_numpys_down_to_its_cut():
    x = np.append(np.linspace(-50, 0, 5001), -np.inf)
    assert exps(x) == pytest.approx(np.exp(np.maximum(x, LEAST_EXPONENT)), rel=1e-13, abs=0)
