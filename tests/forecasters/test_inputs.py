import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting import MeanSquaredError
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, WindowForecaster, backtest
from sktime_bel.metrics import rmse


@pytest.fixture
def noise():
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=600)})


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
def test_evaluate_s_future_inputs_give_no_skill_beyond_one_step(noise, strategy):
    y = noise["x"].shift(fill_value=0.0).rename("y")
    errors = [
        evaluate(
            BELFISForecaster(2, strategy, calibrate=False),
            ExpandingWindowSplitter(fh=[lead], initial_window=500),
            y,
            noise,
            "no-update_params",
            MeanSquaredError(),
            error_score="raise",
        )["test_MeanSquaredError"].mean()
        for lead in (1, 2)
    ]
    assert errors[0] < 1e-12
    assert errors[1] > 0.9 * y[500:].var()


def test_recursion_holds_the_last_input(noise):
    f = WindowForecaster(window_length=1).fit(noise["x"].shift(), noise)
    np.testing.assert_allclose(f.predict([1, 2, 3]), noise["x"].iloc[-1])


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
def test_known_ahead_is_read_at_the_target_s_time(noise, strategy):
    y = (2 * noise["x"]).rename("y")
    f = WindowForecaster(None, 2, strategy, known_ahead=["x"]).fit(y[:500], noise[:500], [1, 2])
    np.testing.assert_allclose(f.predict(X=noise), y[500:502])
    with pytest.raises(ValueError, match=r"X lacks 501.*known_ahead"):
        f.predict(X=noise[:501])
    with pytest.raises(ValueError, match=r"X lacks \['x'\]"):
        f.predict()


def test_columns_go_by_name_and_rows_by_time(driven):
    y, X = driven()
    expected = WindowForecaster().fit(y[10:150], X[10:150]).update(y[150:160], X[150:160], False)
    shuffled = X[["b", "a"]].assign(other=1.0)
    found = WindowForecaster().fit(y[10:150], X).update(y[150:160], shuffled, False)
    pd.testing.assert_series_equal(found.predict(1), expected.predict(1))


def test_missing_columns_and_misdated_rows_are_named(driven):
    y, X = driven()
    f = WindowForecaster().fit(y[:150], X[:150])
    with pytest.raises(ValueError, match=r"X lacks \['b'\]"):
        f.update(y[150:], X[["a"]])
    with pytest.raises(ValueError, match=r"X lacks \['a', 'b'\]"):
        f.update(y[150:])
    for shift in ("5h", "-5h", "365D", "30min"):
        with pytest.raises(ValueError, match=r"dates of X, 20.* are not aligned"):
            WindowForecaster().fit(y, X.shift(freq=shift))
    with pytest.raises(ValueError, match=r"X has the time 2020-01-01 00:30"):
        WindowForecaster().fit(y, X.resample("30min").ffill())
    with pytest.raises(ValueError, match="infinite value in column 'b'"):
        WindowForecaster().fit(y, X.assign(b=np.inf))


def test_absent_input_rows_are_gaps(driven):
    y, X = driven()
    X.iloc[[50, 51, -1]] = np.nan
    pd.testing.assert_series_equal(
        *(WindowForecaster().fit(y, x).predict(1) for x in (X, X.dropna()))
    )


@pytest.mark.parametrize("out", [["b"], ["a"], ["a", "b"]])
def test_outage_is_as_good_as_a_model_of_the_survivors(driven, out):
    y, X = driven(8000)
    X.loc[X.index[4000:], out] = np.nan  # A kind of outage that the fitting data do not have.
    cv = ExpandingWindowSplitter(fh=1, initial_window=4000)
    table = backtest(BELFISForecaster(), cv, y, X, coverage=0.9)[10:]
    survivors = None if len(out) == 2 else X.drop(columns=out)
    dedicated = backtest(BELFISForecaster(), cv, y, survivors)[10:]
    assert table["y_pred"].notna().all()
    # Without "a" this seed loses 2.0%, and most others 0.5% to 1.8%.
    assert rmse(table.y_true, table.y_pred) < 1.025 * rmse(dedicated.y_true, dedicated.y_pred)
    assert table.y_true.between(table.lower, table.upper).mean() == pytest.approx(0.9, abs=0.04)


def test_an_input_that_is_nearly_always_out_is_left_out(driven):
    y, X = driven()
    with pytest.warns(UserWarning, match="'a' is not used"):
        f = WindowForecaster().fit(y, X.assign(a=np.nan))
    expected = WindowForecaster().fit(y, X[["b"]])
    pd.testing.assert_frame_equal(f.predict_interval(1), expected.predict_interval(1))


def test_rules_name_the_lags_and_inputs(driven):
    text = BELFISForecaster(2, "direct").fit(*driven(), fh=3).format_rules(3, full=True)
    assert all(word in text for word in ("y[t-1] is near", "b[t]", "max(lags)", "y[t+3] = r_a"))


def test_gap_in_a_known_column_touches_its_own_lead_only(driven):
    y, X = driven()
    f = WindowForecaster(known_ahead=["b"]).fit(y[:150], X[:150])
    whole, holed = f.predict(3, X), f.predict(3, X.assign(b=X["b"].drop(y.index[152])))
    pd.testing.assert_series_equal(holed[:2], whole[:2])
    assert np.isfinite(holed.iloc[2])
    cv = ExpandingWindowSplitter([3], 190)
    assert backtest(f, cv, y, X, "refit")["y_pred"].notna().all()


def test_a_missing_value_ahead_is_filled_alike_in_predict_and_in_a_backtest(driven):
    y, X = driven(310)
    X = X.rolling(6, min_periods=1).mean()
    X.iloc[-1, 0] = np.nan
    f = BELFISForecaster(known_ahead=["a"]).fit(y[:301], X[:301], fh=[9])
    found = f.forecast_origins(y[300:], X[300:], y.index[[300]], [9])["y_pred"]
    assert f.predict(X=X[["a"]][301:]).item() == pytest.approx(found.item())
