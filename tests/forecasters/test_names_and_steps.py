"""A name, a period or a time that a user gives is used where it fits, and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from sktime.datasets import load_airline
from sktime.forecasting.naive import NaiveForecaster
from sktime.split import ExpandingWindowSplitter

from sktime_bel import AmygdalaForecaster, DBELForecaster, WindowForecaster, backtest, load
from sktime_bel.baselines import ARIMABaseline, RecurrenceBaseline
from sktime_bel.context import Scale, Season
from sktime_bel.forecasters import ForeignForecaster, known_as
from sktime_bel.quantities import QUANTITIES

AIRLINE = load_airline()
KINDS = [DBELForecaster(), ARIMABaseline((1, 1, 0)), RecurrenceBaseline()]
# Only the Sun's own output may really look like this series.
NAMES = [name for name, known in QUANTITIES.items() if not known.cyclic and name != "speed"]


@pytest.mark.parametrize("f", KINDS)
@pytest.mark.parametrize("name", ["AU", "AP", "dst", "kp", "pressure"])
def test_a_name_alone_changes_nothing(f, name):
    for y in (AIRLINE, AIRLINE[:60].reset_index(drop=True)):
        named, plain = (f.clone().fit(y.rename(own), fh=[1, 30]) for own in (name, "y"))
        np.testing.assert_array_equal(named.predict(), plain.predict())
        if f.get_tag("capability:pred_int"):
            np.testing.assert_array_equal(named.predict_interval(), plain.predict_interval())
            np.testing.assert_array_equal(*(g.predict_exceedance(450) for g in (named, plain)))


@pytest.mark.parametrize("name", NAMES)
def test_no_index_is_taken_for_the_airline(name):
    assert known_as(AIRLINE.rename(name)) is None


def test_both_the_step_and_the_values_must_agree():
    def series(values, step):
        return pd.Series(values, pd.date_range("2020", periods=200, freq=step), name="AP")

    low = 5.0 + np.arange(200) % 30
    assert known_as(series(low, "3h")) == known_as(series(low, "D")) == "AP"
    assert known_as(series(np.where(np.arange(200) % 50, low, 999), "3h")) == "AP"
    assert known_as(series(low, "W")) is None
    assert known_as(series(low + 100, "3h")) is None
    assert known_as(series(low - 100, "3h")) is None
    cv = ExpandingWindowSplitter(1, 140)
    table = backtest(DBELForecaster(), cv, AIRLINE.rename("dst"), threshold=450)
    assert table.attrs["side"] == "above"


@pytest.mark.parametrize("n_months", [12, 13, 18, 24, 25])
def test_a_period_that_is_given_is_used(n_months):
    season = np.array([-9, -7, 2, 0, 1, 8, 20, 19, 5, -6, -18, -15.0])
    months = pd.period_range("2020", periods=n_months + 12, freq="M")
    y = pd.Series(100 + np.resize(season, len(months)), months)
    y += np.random.default_rng(0).normal(0, 0.3, len(y))
    found = DBELForecaster(sp=12).fit(y[:n_months]).predict(range(1, 13))
    # One cycle alone cannot tell the season's course from the level's.
    np.testing.assert_allclose(found, y[n_months:], atol=6 if n_months == 12 else 2)


def test_two_turns_tell_the_season_from_the_trend():
    y = pd.Series(100 + 2.0 * np.arange(36) + np.resize([5, -5, 0, 9, -9, 0] * 2, 36))
    found = DBELForecaster(sp=12).fit(y[:24]).predict(range(1, 13))
    np.testing.assert_allclose(found, y[24:], rtol=0.02)


@pytest.mark.parametrize(
    "f",
    [WindowForecaster(sp=12), AmygdalaForecaster(sp=12), DBELForecaster(sp=12, context=[Scale()])],
)
def test_a_period_is_used_with_any_context(f):
    assert [p.periods for p in f.fit(AIRLINE).context_ if isinstance(p, Season)] == [(12,)]


def test_a_period_longer_than_the_series_is_named():
    with pytest.warns(UserWarning, match="shorter than its period of 12"):
        DBELForecaster(sp=12).fit(AIRLINE[:10])


@pytest.mark.parametrize("f", [*KINDS, DBELForecaster(pooling="global")])
def test_integers_may_count_in_any_step(f, tmp_path):
    ones = AIRLINE.reset_index(drop=True).drop(50)
    fives = ones.set_axis(1900 + 5 * ones.index)
    expected = f.clone().fit(ones[:100]).update(ones[100:101]).update(ones[101:]).predict([1, 3])
    f.clone().fit(fives[:100]).update(fives[100:101]).save(tmp_path / "model")
    f = load(tmp_path / "model").update(fives[101:])
    assert f.predict([1, 3]).to_dict() == dict(zip([2620, 2630], expected, strict=True))
    tables = [backtest(f, ExpandingWindowSplitter(2, 140), y) for y in (ones, fives)]
    assert tables[1]["y_pred"].equals(tables[0]["y_pred"])
    with pytest.raises(ValueError, match=r"2621.*steps of 5"):
        f.update(pd.Series([1.0, 2.0], [2621, 2630], name=ones.name))


@pytest.mark.parametrize("f", [*KINDS, ForeignForecaster(NaiveForecaster())])
@pytest.mark.parametrize(
    "times",
    [
        pd.date_range(end="2021-06-01", periods=101),
        pd.date_range(end="2021-06-01", periods=101, freq="h", tz="Asia/Tokyo"),
        pd.period_range(end="2021", periods=101, freq="Y"),
        pd.RangeIndex(1991, 2022),
    ],
    ids=["days", "hours", "years", "integers"],
)
def test_a_mistyped_year_is_refused_and_changes_nothing(f, times):
    y = pd.Series(np.random.default_rng(0).normal(size=len(times)), times)
    wrong = times[-1].replace(year=2201) if times.dtype.kind == "M" else times[-1] + 180
    typed = y.rename({times[-1]: wrong})
    f = f.clone().fit(y[:-2], fh=1)
    expected = f.predict()
    for action in (
        lambda: f.update(typed[-1:]),
        lambda: f.update(typed),
        lambda: f.clone().fit(typed),
    ):
        with pytest.raises(ValueError, match=r"to 2201.*mistyped"):
            action()
    pd.testing.assert_series_equal(f.predict(), expected)
    assert f.update(y).cutoff[0] == times[-1]


@pytest.mark.parametrize(("years", "spelled_out"), [(3, False), (30, True)])
def test_a_real_long_outage_is_possible(years, spelled_out):
    y = pd.Series(np.sin(np.arange(200.0)), pd.date_range("1980", periods=200))
    later = y.set_axis(y.index + pd.Timedelta(days=365 * years))
    if spelled_out:
        later = later.reindex(pd.date_range("1981", later.index[-1]))
    assert DBELForecaster().fit(y).update(later).predict(1).item() == pytest.approx(
        np.sin(200), 0.1
    )


@pytest.mark.parametrize("step", ["BME", "BMS"])
def test_months_on_business_days_may_lack_a_row(step):
    months = pd.date_range("2015", periods=41, freq=step)
    y = pd.Series(np.arange(40.0), months[:40]).drop(months[30])
    assert DBELForecaster().fit(y, fh=1).predict().index[0] == months[40]
