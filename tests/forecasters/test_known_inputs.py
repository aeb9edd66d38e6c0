"""Inputs that are known ahead have one effect, and may be names or booleans."""

import numpy as np
import pandas as pd
import pytest
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster, backtest, load

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")

HOLIDAYS = {"Christmas": -40, "Easter": -20, "Fair": -30}


def shop(n=500, seed=0):
    rng, days = np.random.default_rng(seed), pd.date_range("2020", periods=n)
    holiday = pd.Series(rng.choice([None, *HOLIDAYS], n, p=[0.91, 0.03, 0.03, 0.03]), days)
    X = pd.DataFrame({"holiday": holiday, "promotion": rng.random(n) < 0.15})
    y = 100 + 0.3 * rng.normal(size=n).cumsum() + 10 * (days.day_of_week > 4) + rng.normal(size=n)
    return y + holiday.map(HOLIDAYS).fillna(0) + 15 * X["promotion"], X


def ahead(y, holidays, promotions=False):
    days = pd.date_range(y.index[-1], periods=len(holidays) + 1)[1:]
    return pd.DataFrame({"holiday": holidays, "promotion": promotions}, days)


@pytest.mark.parametrize("n", [100, 500])
def test_an_effect_is_the_same_at_every_lead_and_explain_shows_it(n):
    y, X = shop(n)
    f = BELFISForecaster(known_ahead=list(X)).fit(y, X, fh=12)
    on, off = ahead(y, [None] * 12, True), ahead(y, [None] * 12)
    effect = f.predict(X=on) - f.predict(X=off)
    np.testing.assert_allclose(effect, 15, atol=1.5)
    assert np.ptp(effect) < 100 / n  # Few rows leave open whether it adds or multiplies.
    np.testing.assert_allclose(f.explain(X=on)["promotion"], effect, atol=0.5)
    np.testing.assert_allclose(f.explain(X=off)["promotion"], 0, atol=0.5)
    np.testing.assert_allclose(f.explain(X=on).sum(axis=1), f.predict(X=on))


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_each_name_has_its_effect_and_a_new_one_has_that_of_the_others(dtype, tmp_path):
    y, X = shop()
    f = DBELForecaster(known_ahead=list(X)).fit(y, X.astype({"holiday": dtype}), fh=5)
    f.save(tmp_path / "f.zip")
    future = ahead(y, ["Christmas", " easter", "Coronation", None, ""])
    parts = load(tmp_path / "f.zip").explain(X=future)
    assert f.inputs_ == ["holiday", "promotion"]
    np.testing.assert_allclose(parts["holiday"].iloc[[0, 1, 3, 4]], [-40, -20, 0, 0], atol=2)
    assert -35 < parts["holiday"].iloc[2] < -15


def test_an_effect_that_fit_never_saw_is_learned_in_update():
    y, X = shop()
    y[:300] -= 15 * X["promotion"][:300]
    X.iloc[:300, 1] = False
    f = DBELForecaster(known_ahead=list(X)).fit(y[:300], X[:300], 3).update(y[:360], X[:360])
    effect = f.explain(X=ahead(y[:360], [None] * 3, True))["promotion"]
    np.testing.assert_allclose(effect, 15, atol=3)


def test_a_series_of_a_pool_borrows_an_effect_that_it_has_not_seen():
    shops = {k: shop(120, k) for k in range(8)}
    shops[0] = shops[0][0] - 15 * shops[0][1]["promotion"], shops[0][1].assign(promotion=False)
    y, X = (pd.concat({k: pair[at] for k, pair in shops.items()}) for at in (0, 1))
    f = DBELForecaster(known_ahead=list(X), pooling="global").fit(y.to_frame("y"), X, 3)
    future = pd.concat({k: ahead(own, [None] * 3, True) for k, (own, _) in shops.items()})
    np.testing.assert_allclose(f.explain(X=future)["promotion"], 15, atol=3)


def test_the_backtest_with_names_is_update():
    y, X = shop(330)
    f, cv = DBELForecaster(known_ahead=list(X)), ExpandingWindowSplitter([1, 3], 300, 7)
    table = backtest(f, cv, y, X, "update")
    f.fit(y[:300], X[:300], [1, 3])
    for cutoff, rows in table.groupby("cutoff"):
        np.testing.assert_allclose(f.update(y[:cutoff], X).predict(X=X), rows["y_pred"])


def test_a_name_that_is_not_known_ahead_counts_a_step_later():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sky": rng.choice(["clear", "rain", "snow"], 300)})
    y = X["sky"].map({"clear": 0, "rain": 5, "snow": -3}).shift(fill_value=0) + 0.1 * rng.random(
        300
    )
    f = WindowForecaster().fit(y[:299], X[:299], 1)
    assert f.predict().item() == pytest.approx(y.iloc[-1], abs=0.2)
    with pytest.raises(ValueError, match=r"lacks \['sky'\]"):
        f.update(y, X.rename(columns={"sky": "other"}))


def test_a_stray_word_among_numbers_is_named():
    X = pd.DataFrame({"price": [*range(40), "unknown"]})
    with pytest.raises(ValueError, match="'price' holds numbers, but 'unknown' at 40"):
        DBELForecaster().fit(pd.Series(np.arange(41.0)), X)


@pytest.mark.filterwarnings("ignore:A series is too short")
def test_a_series_too_short_to_learn_from_keeps_its_names():
    y, X = shop(200)
    X.iloc[1, 0] = "Fair"
    first = pd.concat({"old": y, "new": y[:3]}).to_frame("y"), pd.concat({"old": X, "new": X[:3]})
    f = DBELForecaster(known_ahead=list(X)).fit(*first, fh=2)
    f.update(pd.concat({"new": y[3:]}).to_frame("y"), pd.concat({"new": X[3:]}))
    future = ahead(y, ["Christmas", "Easter"])
    parts = f.explain(X=pd.concat({"old": future, "new": future}))
    np.testing.assert_allclose(parts.loc["new", "holiday"], [-40, -20], atol=3)


@pytest.mark.parametrize("kind", [BELFISForecaster, DBELForecaster])
def test_an_effect_may_bend_and_its_input_may_have_gaps(kind):
    y, X = shop(700)
    warmth = pd.Series(np.random.default_rng(1).uniform(0, 40, 700), y.index)
    y, X = y + (warmth - 20).abs(), X.assign(warmth=warmth.mask(warmth.round() == 20))
    f = kind(known_ahead=list(X)).fit(y, X, fh=4)
    future = ahead(y, [None] * 4).assign(warmth=[2, 10, 30, 38])
    np.testing.assert_allclose(f.explain(X=future)["warmth"], [18, 10, 10, 18], atol=2)
    assert (f.predict_interval(X=future).diff(axis=1).iloc[:, 1] < 8).all()
