"""Supposed inputs, and inputs that should be known ahead and are not."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster
from sktime_bel.baselines import ARBaseline
from sktime_bel.datasets import align, read

WIND = ["b", "by", "bz", "density", "speed", "pressure"]


@pytest.fixture(scope="module")
def pushed():
    """A level that keeps 0.9 of itself, and that two inputs move within the hour."""
    rng, hours = np.random.default_rng(0), pd.date_range("2020", periods=3000, freq="h")
    X = pd.DataFrame(rng.normal(size=(3000, 2)), hours, ["push", "pull"])
    drive = X["push"] - 0.5 * X["pull"] + 0.2 * rng.normal(size=3000)
    return pd.Series(lfilter([1], [1, -0.9], drive), hours, name="level"), X


def after(f, **columns):
    n_rows = max(map(np.size, columns.values()))
    return pd.DataFrame(columns, pd.date_range(f.cutoff[0], periods=n_rows + 1, freq="h")[1:])


@pytest.mark.parametrize("f", [ARBaseline(), WindowForecaster(), DBELForecaster(strategy="direct")])
def test_a_scenario_follows_the_system_and_changes_nothing(pushed, f):
    y, X = pushed
    f = f.clone().fit(y, X, [2])
    state, supposed = pickle.dumps(f), after(f, push=[3] * 6 + [0] * 54, pull=0.0)
    table = f.predict_scenario(supposed, coverage=0.9, threshold=5)
    expected = lfilter([1], [1, -0.9], supposed["push"], zi=[0.9 * y.iloc[-1]])[0]
    assert_allclose(table["y_pred"], expected, atol=0.6)
    # The noise of 0.2 adds up, and fades by 0.9 a step.
    deviation = 0.2 * np.sqrt(np.cumsum(0.81 ** np.arange(60)))
    assert_allclose(table["upper"] - table["lower"], 2 * 1.645 * deviation, rtol=0.35)
    assert table["probability"].iloc[[5, -1]].round(2).tolist() == [1, 0]
    pd.testing.assert_series_equal(f.predict_scenario(supposed), table["y_pred"].rename("level"))
    assert pickle.dumps(f) == state


def test_an_input_that_is_left_out_stays_and_a_nan_is_unknown(pushed):
    y, X = pushed
    f = ARBaseline().fit(y, X, 1)
    left_out, held, unknown = (
        f.predict_scenario(after(f, push=[1.0] * 3, **pull), coverage=0.9)
        for pull in ({}, {"pull": X["pull"].iloc[-1]}, {"pull": np.nan})
    )
    pd.testing.assert_frame_equal(left_out, held)
    fading = f.predict_scenario(after(f, push=[5] + [np.nan] * 7, pull=np.nan))
    assert_allclose(fading, fading.iloc[0] * 0.9 ** np.arange(8), atol=0.5)
    widths = [(table["upper"] - table["lower"]).iloc[0] for table in (unknown, held)]
    assert widths[0] / widths[1] == pytest.approx(np.hypot(0.2, 0.5) / 0.2, rel=0.15)


@pytest.mark.filterwarnings("error")
def test_a_supposed_jump_is_taken_as_it_stands(pushed):
    f = ARBaseline().fit(*pushed, 1)
    quiet, strong = (f.predict_scenario(after(f, push=[push])).item() for push in (0, 15))
    assert strong - quiet == pytest.approx(15, abs=0.5)


def test_a_scenario_that_cannot_be_is_named(pushed):
    y, X = pushed
    f = ARBaseline().fit(y[:500], X[:500], 1)
    for supposed, message in [
        (X[499:503], "after the cutoff"),
        (X[500:503].rename(columns={"pull": "pul"}), r"\['push', 'pull'\]"),
        (X[500:503].shift(freq="1min"), "not on the series' steps"),
        (X[500:503][::-1], "increasing"),
    ]:
        with pytest.raises(ValueError, match=message):
            f.predict_scenario(supposed)
    with pytest.raises(ValueError, match="inputs"):
        ARBaseline().fit(y[:500]).predict_scenario(X[500:503])


def test_six_hours_of_southward_field_make_an_intense_storm(data_dir):
    y, X = align(read(sorted(data_dir.glob("omni2/omni2_200[0-4].dat"))), "dst", WIND)
    f = BELFISForecaster().fit(y[:"2004-07-05"], X[:"2004-07-05"])
    table = f.predict_scenario(after(f, bz=[-25] * 6 + [5] * 6), coverage=0.9)
    assert -250 < table["y_pred"].min() < -100
    assert table["y_pred"].argmin() in (5, 6)
    # What has gone wrong in the main phase is still there when the field has turned.
    assert (table["upper"] - table["lower"])[5:].min() > 25


@pytest.fixture(scope="module", params=[DBELForecaster, WindowForecaster])
def promoted(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"promo": (rng.random(604) < 0.2).astype(float)})
    y = 10 + 20 * X["promo"] + rng.normal(size=604)
    f = request.param(known_ahead=["promo"]).fit(y[:596], X[:596], [1, 2])
    return f.update(y[596:600], X[596:600] * np.nan, update_params=False), X[600:] * 0


def test_what_is_known_ahead_counts_without_its_past(promoted):
    f, X = promoted
    assert_allclose(f.predict(X=X.assign(promo=[1, 0, 0, 0])), [30, 10], atol=1.5)


def test_what_should_be_known_ahead_and_is_not_may_go_either_way(promoted):
    f, X = promoted
    X = X.assign(promo=[np.nan, 0, 0, 0])
    assert_allclose(f.predict(X=X), [14, 10], atol=1.5)
    (lower, upper), second = f.predict_interval(X=X).to_numpy()
    assert 7 < lower < 10 < 30 < upper < 33
    assert np.ptp(second) < 5
    assert f.predict_exceedance(20, X=X).iloc[0] == pytest.approx(0.2, abs=0.05)
