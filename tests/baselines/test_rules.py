import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sktime.split import ExpandingWindowSplitter

from sktime_bel import backtest
from sktime_bel.baselines import (
    ClimatologyBaseline,
    McNishLincolnBaseline,
    OBrienMcPherronBaseline,
    RecurrenceBaseline,
)
from sktime_bel.datasets import read

RULES = [ClimatologyBaseline, McNishLincolnBaseline, OBrienMcPherronBaseline, RecurrenceBaseline]
pytestmark = pytest.mark.filterwarnings("ignore:Until three cycles|Without the inputs bz")


def cycles(heights):
    shape = np.sin(np.pi * np.arange(132) / 132) ** 2
    values = np.outer(heights, shape).ravel()
    months = pd.date_range("1900", periods=len(values), freq="MS")
    return pd.Series(values, months, name="sunspots_smoothed")


def test_the_suns_rotation_sets_the_defaults():
    flux = pd.Series(100 + np.arange(200.0), pd.date_range("2020", periods=200), name="f107")
    flux.iloc[-26] = np.nan
    assert RecurrenceBaseline().fit(flux).predict([1, 2, 27, 28]).tolist() == [273, 247, 299, 273]
    assert ClimatologyBaseline().fit(flux).predict([9]).iloc[0] == flux[-81:].mean()


def test_mcnish_lincoln_is_exact_where_cycles_differ_only_in_height():
    y = cycles([100, 150, 80, 200, 120, 170])
    known = y[: 5 * 132 + 30]
    forecast = McNishLincolnBaseline().fit(known).predict([1, 12, 60])
    assert_allclose(forecast, y[forecast.index])


def test_obrien_mcpherron_steps_its_equation_by_the_hour():
    hours = pd.date_range("2024", periods=4, freq="h")
    wind = pd.DataFrame({"bz": [3, 3, -8, np.nan], "speed": 500.0, "density": 8.0}, hours)
    f = OBrienMcPherronBaseline().fit(pd.Series(-30.0, hours, name="dst"), wind)
    offset, expected = 7.26 * 2 - 11, []
    ring = -30 - offset
    for _ in range(3):
        ring += -4.4 * (4 - 0.49) - ring / (2.4 * np.exp(9.74 / (4.69 + 4)))
        expected.append(ring + offset)
    assert_allclose(f.predict([1, 2, 3]), expected)


@pytest.mark.parametrize("rule", RULES)
def test_a_backtest_is_what_each_origin_alone_gives(rule):
    y = cycles([100, 150, 80, 200, 120]) + np.random.default_rng(0).random(660)
    y.iloc[[520, 560]] = np.nan
    cv = ExpandingWindowSplitter([1, 30], 500, step_length=10)
    fast, slow = (backtest(rule(), cv, y, strategy=how) for how in ("update", "refit"))
    assert_allclose(fast["y_pred"], slow["y_pred"])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("n_fitted", [600, 660])
def test_a_wild_value_is_a_gap(rule, n_fitted):
    y = cycles([100, 150, 80, 200, 120])

    def forecast(value):
        spoilt = y.mask(y.index == y.index[-1], value)
        return rule().fit(spoilt[:n_fitted]).update(spoilt).predict(range(1, 30))

    with pytest.warns(UserWarning, match="Taken for wild.* = 9999 at 1954-12"):
        assert_allclose(forecast(9999), forecast(np.nan))


def test_mcnish_lincoln_has_its_known_errors_since_1964(data_dir):
    y = read(data_dir / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed")
    table = backtest(McNishLincolnBaseline(), ExpandingWindowSplitter([12, 42], len(y[:"1964"])), y)
    rmse = ((table["y_true"] - table["y_pred"]) ** 2).groupby(table["lead"]).mean() ** 0.5
    assert_allclose(rmse, [18.8, 39.8], rtol=0.02)
