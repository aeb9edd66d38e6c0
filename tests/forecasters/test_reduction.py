import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.compose import make_reduction

from sktime_bel import DBELForecaster, WindowForecaster, regressors
from sktime_bel.context import Trend
from sktime_bel.forecasters import GapError


class Spy(BaseEstimator):
    """Keeps the rows that it is shown, and predicts its newest lag plus 100."""

    def __init__(self, n_lags=None):
        self.n_lags = n_lags

    def fit(self, X, y):
        self.rows_ = np.column_stack([X, y]).tolist()
        return self

    def predict(self, X):
        self.asked_ = X.tolist()
        return X[:, self.n_lags - 1] + 100


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
@pytest.mark.parametrize("name", ["LinearRegression", *regressors.__all__])
def test_equals_make_reduction(driven, name, strategy):
    y = driven()[0].tz_localize(None).to_period()
    regressor = getattr(regressors, name, LinearRegression)()
    theirs = make_reduction(regressor, strategy, 3).fit(y, fh=[1, 2, 5]).predict()
    ours = WindowForecaster(regressor, 3, strategy).fit(y, fh=[1, 2, 5]).predict()
    # Only our reduction can give BELRFS its observed errors.
    pd.testing.assert_series_equal(ours, theirs, atol=0.3 if "BELRFS" in name else 1e-9, rtol=0)


def test_equals_make_reduction_with_inputs(driven):
    y, X = (data.reset_index(drop=True) for data in driven())
    theirs = (
        make_reduction(LinearRegression(), "direct", 3)
        .fit(y, X, [1, 4])
        .predict(X=X[-4:].set_axis(range(200, 204)))
    )
    ours = WindowForecaster(LinearRegression(), 3, "direct").fit(y, X, [1, 4]).predict()
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize("absent", [False, True])
def test_no_window_crosses_a_gap(absent):
    y = pd.Series([0, 1, 2, 3, np.nan, 5, 6, 7], pd.period_range("2020", periods=8, freq="M"))
    f = WindowForecaster(Spy(), 2).fit(y.dropna() if absent else y)
    assert f.regressors_[1].rows_ == [[0, 1, 2], [1, 2, 3], [5, 6, 7]]


@pytest.mark.parametrize(
    ("latest", "bridged"),
    [
        ([1, np.nan, np.nan, 7], [1, 3, 5, 7]),
        ([1, 2, np.nan, np.nan], [1, 2, 2, 2]),
        ([np.nan, np.nan, 3, np.nan], [3, 3, 3, 3]),
    ],
)
def test_gap_in_the_latest_window_is_bridged(latest, bridged):
    f = WindowForecaster(Spy(), screen=False).fit(pd.Series([*range(10, 20), *latest]))
    f.predict(1)
    assert f.regressors_[1].asked_ == [bridged]


def test_empty_window_is_an_error_that_names_the_gap(driven):
    y, _ = driven(48)
    y.iloc[-4:] = np.nan
    assert DBELForecaster(context=[Trend()]).fit(y).predict(1).between(5, 15).all()
    with pytest.raises(GapError, match=r"2020-01-02 20:00.* to 2020-01-02 23:00.*gap"):
        DBELForecaster(context=None).fit(y).predict(1)


def test_a_nested_regressor_is_told_the_lags(driven):
    f = WindowForecaster(make_pipeline(StandardScaler(), regressors.DBELRegressor()), 3)
    assert f.fit(*driven()).regressors_[1][-1].n_lags_ == 3


INDEXES = {
    "integers": pd.Index(np.arange(1700, 1762)),
    "periods": pd.period_range("2020", periods=62, freq="3h"),
    "hours through a change of clocks": pd.date_range(
        "2021-03-26", periods=62, freq="h", tz="Europe/Oslo"
    ),
    "days through a change of clocks": pd.date_range("2021-03-01", periods=62, tz="America/Denver"),
    "seconds": pd.date_range("2021", periods=62, freq="3h", unit="s"),
    "business days": pd.bdate_range("2021", periods=62),
    "weeks": pd.date_range("2021", periods=62, freq="W"),
    "month starts": pd.date_range("2021", periods=62, freq="MS", tz="UTC"),
    "month ends": pd.date_range("2021", periods=62, freq="ME"),
    "quarters": pd.date_range("2021", periods=62, freq="QS"),
    "years": pd.date_range("1700", periods=62, freq="YS"),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_every_kind_of_index_gives_the_same_forecast(driven, index):
    values = driven(60)[0].reset_index(drop=True).drop([20, 21, 40])
    expected = DBELForecaster(sp=None).fit(values[:-1]).update(values[-1:]).predict([1, 2])
    y = values.set_axis(pd.Index(index[values.index].tolist(), dtype=index.dtype))  # Without freq.
    f = DBELForecaster(sp=None).fit(y.iloc[:-1]).update(y.iloc[-1:])
    np.testing.assert_array_equal(f.predict([1, 2]), expected)
    assert f.predict([1, 2]).index.tolist() == index[-2:].tolist()


@pytest.mark.parametrize(
    "kind", ["integers", "periods", "hours through a change of clocks", "seconds"]
)
def test_absolute_horizon(driven, kind):
    y = driven(60)[0].set_axis(INDEXES[kind][:60])
    f = DBELForecaster().fit(y.drop(y.index[30]))
    absolute = ForecastingHorizon(INDEXES[kind][-1:], is_relative=False)
    pd.testing.assert_series_equal(f.predict(absolute), f.predict([2]), check_freq=False)


@pytest.mark.parametrize("backend", [None, "threading", "loky"])
def test_panel_is_each_series_alone(driven, backend):
    series = {name: driven(80, seed)[0].to_frame() for seed, name in enumerate("ab")}
    f = DBELForecaster().set_config(**{"backend:parallel": backend})
    f.fit(pd.concat(series, names=["site", "time"]), fh=[1, 2])
    alone = DBELForecaster().fit(series["b"], fh=[1, 2])
    np.testing.assert_allclose(f.predict().loc["b"], alone.predict())
    np.testing.assert_allclose(f.predict_exceedance(10).loc["b"], alone.predict_exceedance(10))
    np.testing.assert_allclose(f.predict_components().loc["b"], alone.predict_components())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: y[:5], "too short: it has 5 rows.*need 6"),
        (lambda y: y.mask(np.arange(len(y)) % 4 == 0), "too short between its gaps"),
        (lambda y: y * np.nan, "too short between its gaps"),
        (lambda y: y.mask(y.index == y.index[7], np.inf), "infinite value at 2020-01-01 07:00"),
        (lambda y: y.iloc[[0, 1, 1, *range(2, 50)]], "duplicate times, first at 2020-01-01 01:00"),
        (lambda y: y[::-1], "not in increasing order"),
        (lambda y: y.rename({y.index[9]: y.index[9] + pd.Timedelta("1min")}), "09:01.*not on the"),
        (lambda y: y.set_axis([*range(len(y) - 1), 10**12]), "past the limit"),
        (lambda y: y * 1e200, "overflow"),
    ],
)
def test_bad_series_are_named(driven, spoil, message):
    with pytest.raises(ValueError, match=message):
        DBELForecaster().fit(spoil(driven()[0]))


@pytest.mark.parametrize(
    "params",
    [
        {"window_length": 0},
        {"window_length": 2.5},
        {"strategy": "multioutput"},
        {"context": "all"},
        {"sp": 0},
        {"sp": "monthly"},
        {"pooling": "panel"},
        {"context": ["memory"]},
        {"bounds": (9, 0)},
        {"bounds": 9},
        {"max_lead": 0},
        {"max_lead": 10**9},
        {"calibrate": "no"},
        {"known_ahead": ["calendar"]},
        {"alpha": -1},
    ],
)
def test_bad_parameters_are_named(driven, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        DBELForecaster(**params).fit(*driven())


def test_a_class_is_not_a_regressor(driven):
    with pytest.raises(TypeError, match="scikit-learn regressor"):
        WindowForecaster(LinearRegression).fit(driven()[0])


def test_flat_parameters_are_the_regressor_s(forecaster_class):
    ours = forecaster_class().get_params()
    if hasattr(forecaster_class, "_regressor_class"):
        theirs = forecaster_class._regressor_class().get_params()
        assert theirs.keys() - ours.keys() <= {"n_lags", "lead"}
        assert all(ours[name] == theirs[name] for name in theirs.keys() & ours.keys())
    bare = forecaster_class is WindowForecaster
    assert (ours["strategy"], ours["context"]) == (
        ("recursive", None) if bare else ("auto", "auto")
    )


def test_published_forecaster_has_the_published_regressor(driven):
    f = DBELForecaster.published().fit(driven()[0], fh=3)
    assert (f.context_, list(f.regressors_)) == (None, [1])
    regressor = f.regressors_[1]
    assert regressor.get_params() == regressors.DBELRegressor.published(n_lags=4).get_params()


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2021", periods=61, freq="BME"),
        pd.date_range("2021", periods=61, freq="bh"),
        pd.date_range("2021-03", periods=61, tz="UTC").tz_convert("Europe/Berlin"),
    ],
    ids=["business months", "business hours", "UTC days on a local clock"],
)
def test_rarer_calendars_without_freq(driven, index):
    y = driven(60)[0].set_axis(pd.DatetimeIndex(index[:60].tolist()))
    assert DBELForecaster().fit(y).predict(1).index[0] == index[-1]
