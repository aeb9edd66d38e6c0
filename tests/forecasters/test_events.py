"""A surge or a collapse is believed, and only a lone value is a glitch."""

import warnings
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster, backtest, registry
from sktime_bel.baselines import ARIMABaseline, ClimatologyBaseline, PersistenceBaseline
from sktime_bel.forecasters import count_set_aside

pytestmark = pytest.mark.filterwarnings("ignore:Taken for wild|.*has no partial_fit")


def daily(*parts):
    values = np.concatenate(parts, dtype=float)
    return pd.Series(values, pd.date_range("2018", periods=len(values)), name="y")


def noise(n, memory=0.0, seed=0):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=n))


RIVER = 20 + noise(600, 0.8)
EVENTS = {
    "flood": (RIVER, [120, 300, 700]),
    "flood on 20 points": (RIVER[:20], [120, 300, 700]),
    "flood with a gap": (RIVER, [120, np.nan, 300, 700]),
    "crash": (950 + 8 * (noise(600, 1) - noise(600, 1)[-1]), [820, 610, 330]),
    "outbreak": (np.random.default_rng(0).poisson(2, 500), [60, 170, 420, 1100, 2900]),
    "outbreak from nothing": (np.zeros(200), [3, 9, 25, 60]),
    "surge by degrees": (20 + noise(600), [25, 33, 45, 63, 90, 130, 190]),
    "new price": (np.repeat([849.9, 799.9, 899.9, 849.9], 75), [999.9] * 5),
    "first new price": (np.full(300, 49.99), [99.99] * 5),
}


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("in_fit", [False, True])
@pytest.mark.parametrize("f", [BELFISForecaster(), WindowForecaster(), ARIMABaseline((1, 0, 0))])
def test_an_event_is_believed(f, event, in_fit):
    calm, after = EVENTS[event]
    y = daily(calm, after)
    f = f.clone().fit(y if in_fit else y[: len(calm)], fh=[1, 12]).update(y, update_params=False)
    size = abs(after[-1] - calm[-1])
    assert f.predict().iloc[0] == pytest.approx(after[-1], abs=0.15 * size)
    assert 0 <= f.predict().iloc[1] < 2 * y.max()
    lower, upper = f.predict_interval().iloc[0]
    onward = after[-1] + (after[-1] - after[-2]) / 2
    assert 0 <= lower <= onward + 0.01 * size
    assert upper >= onward - 0.01 * size


def test_an_event_is_believed_backwards_too():
    y = daily(RIVER, [120, 300, 700])
    with warnings.catch_warnings(action="error"):
        f = ClimatologyBaseline(3).fit(y)
    assert count_set_aside(y, None, 600).item() == 0
    assert count_set_aside(y[:-2], None, 600).item() == 1
    named = y.rename("dst") * -3 + 40  # An index has no shifts, so its values stand as they are.
    f = ClimatologyBaseline(3).fit(named[:-2]).update(named[-2:])
    assert f.predict(1).item() == pytest.approx(named[-3:].mean())


@pytest.mark.parametrize("n_fitted", [60, 100, 190])
@pytest.mark.parametrize("shift", [-30, 10])
def test_a_short_steady_series_follows_a_lasting_shift(n_fitted, shift):
    for seed in range(4):
        y = daily(100 + 2 * noise(n_fitted + 20, seed=seed))
        y.iloc[n_fitted:] += shift
        f = DBELForecaster().fit(y[:n_fitted], fh=[1, 7]).update(y)
        np.testing.assert_allclose(f.predict(), 100 + shift, atol=4)


@pytest.mark.parametrize("n_fitted", [1000, 1003])
def test_a_storm_beyond_the_fitting_rows_is_neither_calm_nor_absurd(n_fitted):
    y = pd.Series([*(-10 + 3 * noise(1000, 0.9)), -80, -250, -400], name="dst")
    y.index = pd.date_range("2024", periods=len(y), freq="h")
    f = DBELForecaster().fit(y[:n_fitted], fh=[1, 6]).update(y, update_params=False)
    for lower, upper in f.predict_interval().to_numpy():
        assert -2500 < lower < -480
        assert lower + 300 < upper < 300


def test_a_flood_that_ebbs_leaves_no_trace():
    y = daily(RIVER, [120, 300], 20 + 680 * 0.8 ** np.arange(40), 20 + noise(100, 0.8, 1))
    cv = ExpandingWindowSplitter(1, 600)
    table = backtest(BELFISForecaster(context=None), cv, y, coverage=0.9)
    errors, change = (table.y_true - table.y_pred).abs(), y.diff().abs().to_numpy()[600:]
    assert errors[2:42].mean() < 1.15 * change[2:42].mean()
    assert table.y_true.between(table.lower, table.upper)[2:42].mean() > 0.8
    assert errors[60:].mean() < 1.05 * change[60:].mean()


@pytest.mark.parametrize("jump", [120, 2])
@pytest.mark.parametrize(
    "f", [BELFISForecaster(), DBELForecaster(), ARIMABaseline((1, 0, 0)), PersistenceBaseline()]
)
def test_the_interval_holds_both_readings_of_a_first_jump(f, jump):
    f = f.clone().fit(daily(RIVER, [jump]), fh=[1, 3])
    for lower, upper in f.predict_interval().to_numpy():
        assert 0 <= lower < min(jump, RIVER[-1] + 0.5) < max(jump, RIVER[-1]) < upper
    half_way = (jump + 20) / 2
    chance = f.predict_exceedance(half_way).iloc[0]
    assert 0.2 < chance < 0.8
    assert (f.sample_paths(4000, random_state=0).iloc[0] >= half_way).mean() == pytest.approx(
        chance, abs=0.03
    )
    f.update(daily(RIVER, [jump, 20, 20, 20, 20]))
    assert np.ptp(f.predict_interval().iloc[0]) < 5


def test_the_interval_holds_both_readings_of_an_inputs_jump():
    rain = daily(np.abs(noise(500, seed=1)), [60]).to_frame("rain")
    y = 20 + 2 * rain["rain"].shift(fill_value=0) + 0.1 * noise(501)
    lower, upper = WindowForecaster().fit(y, rain, 1).predict_interval().iloc[0]
    assert lower < 22
    assert upper > 140


def test_each_series_of_a_pool_has_its_own_events():
    ends = {"calm": [20, 20], "doubt": [20, 120], "flood": [120, 300]}
    panel = pd.concat({key: daily(RIVER[:200], end) for key, end in ends.items()}).to_frame()
    f = DBELForecaster(pooling="global").fit(panel, fh=1)
    np.testing.assert_allclose(f.predict()["y"], [20, 20, 300], rtol=0.03)
    assert (f.predict_interval().iloc[:, 1] > [25, 120, 400]).tolist() == [False, True, True]


@pytest.mark.parametrize("f", [DBELForecaster(), ARIMABaseline((1, 0, 0)), ClimatologyBaseline(3)])
@pytest.mark.parametrize("name", ["y", "dst"])
def test_a_backtest_does_not_know_how_a_jump_will_be_decided(f, name):
    y = daily(RIVER[:300], [400, 20, 20, 420, np.nan, 500, 510, 21, 20, 20]).rename(name)
    asked = {"coverage": 0.9} if f.get_tag("capability:pred_int") else {}
    table = backtest(f, ExpandingWindowSplitter(1, 300), y, None, "update", **asked)
    f = f.clone().fit(y[:300], fh=1)
    for row in table.itertuples():
        assert f.update(y[: row.cutoff]).predict().item() == pytest.approx(row.y_pred, nan_ok=True)
        if asked:
            np.testing.assert_allclose(f.predict_interval().iloc[0], [row.lower, row.upper])


def test_a_hidden_value_decides_nothing(driven):
    y, X = driven(700)
    f, found = DBELForecaster().fit(y[:650], X[:650], 1), []
    for hidden in (10, 200):
        y.iloc[660:662] = 200, hidden
        found.append(f.forecast_origins(y, X, y.index[[661]], [1], coverage=0.9, target_delay=1))
    np.testing.assert_equal(*found)
    assert found[0]["upper"] > 200


@pytest.mark.parametrize("n_fitted", [500, 1000])
def test_a_yearly_sales_day_is_real_and_a_glitch_beside_it_is_not(n_fitted):
    y = daily(100 + 5 * noise(1461))
    y[["2018-11-23", "2019-11-29", "2020-11-27", "2021-11-26"]] = 900, 1000, 950, 1100
    y["2021-03-01"] = 1000
    f = ClimatologyBaseline(2).fit(y[:n_fitted])
    for day, believed in [("2020-11-27", True), ("2021-03-01", False), ("2021-11-26", True)]:
        assert (f.update(y[:day]).predict(1).item() > 400) == believed
    # With one alone among the fitting rows, nothing showed that it would come again.
    assert count_set_aside(y, None, n_fitted).item() == (2 if n_fitted == 500 else 1)


@pytest.mark.parametrize("f", [BELFISForecaster(), WindowForecaster(), ARIMABaseline((1, 0, 0))])
def test_the_screen_never_makes_a_forecast_impossible(f):
    stuck = f.clone().fit(daily(RIVER, [9999] * 9), fh=1)
    lower, upper = stuck.predict_interval().iloc[0]
    assert lower < 18 < stuck.predict().item() < 22 < upper
    short = f.clone().fit(daily(RIVER[:4], [9999], RIVER[4:7]), fh=1)
    assert short.predict().item() == pytest.approx(20, abs=5)


@pytest.mark.parametrize("end", [[120], [120, 300, 700], [99999]])
def test_persistence_is_the_last_observation(end):
    y = daily(RIVER, end)
    for f in (PersistenceBaseline().fit(y), PersistenceBaseline().fit(y[:500]).update(y)):
        assert f.predict([1, 5]).tolist() == [end[-1]] * 2


def test_a_glitch_stays_out_of_the_intervals_of_persistence():
    clean, spoilt = (daily(RIVER[:50], [value], RIVER[50:100]) for value in (np.nan, 1e6))
    found, expected = (PersistenceBaseline().fit(y, fh=1).predict_var() for y in (spoilt, clean))
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.filterwarnings("ignore:Until three cycles|Without the inputs bz")
@pytest.mark.parametrize("name", registry.registered())
def test_every_forecaster_can_do_without_the_screen(name):
    f = registry.build(name, screen=False, calibrate=False, order=(1, 0, 0))
    assert f.screen is False
    if not name.startswith(("MLP", "RBF", "Boosting")):  # These are slow, and otherwise like AR.
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Taken for wild")
            f.fit(daily(RIVER[:50], [9999], RIVER[:9])).update(daily(RIVER[:60], [-999.9]))


def test_without_the_screen_a_value_stands_as_it_is():
    f = WindowForecaster(window_length=1, screen=False).fit(daily(RIVER))
    slope, start = f.regressors_[1].coef_[0], f.regressors_[1].intercept_
    assert deepcopy(f).update(daily(RIVER, [9999]), update_params=False).predict(
        1
    ).item() == pytest.approx(start + slope * 9999)


def test_a_proton_event_is_believed_by_a_model_of_quiet_years(data_dir):
    files = [data_dir / f"omni2/omni2_{year}.dat" for year in range(2008, 2013)]
    flux = np.concatenate([np.loadtxt(file, usecols=45) for file in files])
    y = pd.Series(flux, pd.date_range("2008", periods=len(flux), freq="h")).replace(
        99999.99, np.nan
    )
    f = BELFISForecaster().fit(y[:"2010"], fh=1).update(y[:"2012-01-23 07:00"])
    lower, upper = f.predict_interval().iloc[0]
    assert lower < 500 < f.predict().item() < y["2012-01-23 08:00"] < upper
    assert f.predict_exceedance(10).item() > 0.95
    assert f.update(y[:"2012-01-23 08:00"]).predict().item() > 800
    assert f.update(y[:"2012-02-06"]).predict().item() < 0.5
