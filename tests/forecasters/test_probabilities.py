"""Sides, bounds, changing noise, joint paths and densities."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import multivariate_normal, norm
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sktime.forecasting.naive import NaiveForecaster
from sktime.performance_metrics.forecasting.probabilistic import CRPS, LogLoss
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELRFSForecaster, DBELForecaster, WindowForecaster, backtest, metrics
from sktime_bel import plotting as plots
from sktime_bel.benchmark import ARIMABaseline, Task
from sktime_bel.datasets import load_kp
from sktime_bel.forecasters import BaseWindowForecaster, ForeignForecaster
from sktime_bel.outlook import Outlook
from sktime_bel.regressors import DBELRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")
KINDS = [DBELForecaster(), ARIMABaseline((1, 0, 0)), ForeignForecaster(NaiveForecaster("mean"))]


@pytest.fixture(scope="module")
def ar():
    return pd.Series(lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=12_000)))


@pytest.fixture(scope="module")
def dst(driven):
    return (20 * driven(600)[0] - 230).rename("dst")


@pytest.mark.parametrize("f", KINDS, ids=repr)
def test_the_side_is_the_storms_unless_it_is_given(dst, f):
    f = f.clone().fit(dst, fh=1)
    below = f.predict_exceedance(-50, "below").item()
    assert f.predict_exceedance(-50).item() == below
    assert f.predict_exceedance(-50, "above").item() == pytest.approx(1 - below)
    assert Outlook(f, dst, None).table(threshold=-50)["probability"].item() == below


def test_backtest_metrics_and_plots_know_the_side(dst):
    table = backtest(DBELForecaster(), ExpandingWindowSplitter(1, 300), dst, threshold=-50)
    plain = table.y_true.to_numpy(), table.probability.to_numpy()
    skill = metrics.brier_skill(*plain, -50, "below")
    assert metrics.brier_skill(table.y_true, table.probability, -50) == skill > 0
    assert metrics.is_event(dst, -50).sum() == (dst <= -50).sum()
    assert metrics.POD(-50)(dst, dst - 5) == 1 > metrics.POD(-50, "above")(dst, dst - 5)
    assert Task("a", dst, 300).side == "below"
    assert "≤ -50" in plots.plot_reliability(table).get_xlabel()
    for other in ((-100,), (-50, "above")):
        with pytest.raises(ValueError, match="are for the threshold -50 and the side 'below'"):
            plots.plot_reliability(table, *other)


def test_a_misspelt_side_is_an_error_everywhere(dst):
    ours, arima = (f.clone().fit(dst[:500], fh=1) for f in KINDS[:2])
    for call in (
        lambda: ours.predict_exceedance("intense", "Above"),
        lambda: ours.forecast_origins(dst, None, dst.index[-1:], [1], threshold=0, side="Above"),
        lambda: arima.forecast_origins(dst, None, dst.index[-1:], [1], threshold=0, side="Above"),
        lambda: Outlook(ours, dst, None).table(side="Above"),
        lambda: metrics.contingency(dst, dst, -50, "Above"),
        lambda: Task("a", dst, 300, side="Above"),
    ):
        with pytest.raises(ValueError, match="side must be 'above' or 'below'"):
            call()


@pytest.mark.parametrize("f", KINDS, ids=repr)
def test_a_known_quantity_gets_its_bounds_if_its_values_keep_them(f):
    kp = load_kp()["2009"]
    lowest = [
        f.clone().fit(y, fh=9).predict_quantiles(alpha=1e-4).min(axis=None) for y in (kp, kp - 1)
    ]
    assert lowest[0] == 0
    assert lowest[1] < -1


def test_assumed_bounds_give_way_to_later_values_and_given_ones_do_not():
    y = pd.Series(np.linspace(30, -5, 350) + np.random.default_rng(0).normal(0, 0.1, 350), name="b")
    assumed, given = (WindowForecaster(bounds=b).fit(y[:250], fh=99) for b in (None, (0, None)))
    assert assumed.predict().min() == 0
    assert assumed.update(y).predict().max() < -4
    assert given.update(y).predict().eq(0).all()


def test_nothing_overrides_bounds(driven, forecaster_class):
    f = forecaster_class(strategy="recursive", context=None, bounds=(0, 1)).fit(driven()[0], fh=5)
    assert f.predict().between(0, 1).all()
    assert f.sample_paths(50).stack().between(0, 1).all()


def test_arima_s_probability_counts_in_thirds():
    f = ARIMABaseline((1, 0, 0)).fit(load_kp()["2003"], fh=1)
    mean, upper = f.predict().item(), f.predict_quantiles(alpha=norm.cdf(1)).squeeze()
    assert f.predict_exceedance("G1").item() == pytest.approx(
        norm.sf(4.5, mean, upper - mean), 0.01
    )
    assert f.predict_exceedance(0).item() == 1


@pytest.mark.parametrize("f", KINDS[1:], ids=repr)
def test_arrays_continue_the_series(ar, f):
    by_array = f.clone().fit(ar[:50].to_numpy(), fh=1).update(ar[50:53].to_numpy() + 2)
    by_series = f.clone().fit(ar[:50], fh=1).update(ar[50:53] + 2)
    assert by_array.cutoff[0] == 52
    np.testing.assert_allclose(by_array.predict().ravel(), by_series.predict())


@pytest.mark.parametrize("f", [WindowForecaster(), DBELForecaster(context=None)], ids=repr)
@pytest.mark.parametrize("factor", [3, 1 / 3])
def test_the_interval_follows_a_lasting_change_of_the_noise(ar, f, factor):
    y = ar * np.interp(ar.index, [3000, 8000], [1, factor])
    table = backtest(f, ExpandingWindowSplitter([1, 3], 3000), y, coverage=0.9)[-6000:]
    covered = table.y_true.between(table.lower, table.upper).groupby(table.lead).mean()
    assert covered.between(0.87, 0.93).all()


@pytest.mark.parametrize("f", [DBELForecaster(), ARIMABaseline((1, 0, 0))], ids=repr)
def test_paths_have_the_margins_and_the_dependence_of_the_process(ar, f):
    f = f.clone().fit(ar, fh=[1, 2, 6])
    paths = f.sample_paths(20_000, random_state=0)
    assert paths.index.equals(f.predict().index)
    pd.testing.assert_frame_equal(f.sample_paths(20_000, random_state=0), paths)
    alpha = [0.02, 0.5, 0.9]
    np.testing.assert_allclose(
        paths.T.quantile(alpha).T, f.predict_quantiles(alpha=alpha), atol=0.02
    )
    effects = np.tril(0.8 ** np.abs(np.subtract.outer(range(6), range(6))))
    covariance = effects @ effects.T
    np.testing.assert_allclose(np.cov(paths), covariance[[0, 1, 5]][:, [0, 1, 5]], atol=0.25)

    within, mean = f.predict_exceedance(2, within=True), f.predict(range(1, 7)).to_numpy()
    assert within.iloc[0] == pytest.approx(f.predict_exceedance(2, fh=[1]).item())
    exact = 1 - multivariate_normal(mean, covariance, seed=0).cdf(np.full(6, 2.0))
    assert within.iloc[-1] == pytest.approx(exact, abs=0.03)
    every = f.sample_paths(20_000, range(1, 7), random_state=1)
    assert within.iloc[-1] == pytest.approx((every.max() >= 2).mean(), abs=0.005)


def test_within_is_reliable_and_the_same_from_one_origin_or_many(ar):
    cv, asked = ExpandingWindowSplitter([1, 2, 3, 4], 6000), {"threshold": -2, "side": "below"}
    table = backtest(DBELForecaster(), cv, ar, within=True, **asked)
    events = table.groupby("cutoff").y_true.min()
    bins = metrics.reliability(events, table.probability[table.lead == 4], **asked, bins=4)
    np.testing.assert_allclose(bins.frequency, bins.probability, atol=0.06)
    f = DBELForecaster().fit(ar[:6000], fh=4)
    np.testing.assert_allclose(f.predict_exceedance(**asked, within=True), table.probability[:4])
    assert plots.plot_reliability(table, lead=4).lines[1].get_ydata()[-1] > 0.9
    with pytest.raises(ValueError, match=r"needs \[1, 2, 3\]"):
        DBELForecaster(strategy="direct").fit(ar, fh=[3]).predict_exceedance(2, within=True)


def test_kp_s_paths_are_in_thirds_and_a_panel_s_are_stacked(driven):
    paths = DBELForecaster().fit(load_kp()["2003"], fh=3).sample_paths(99, random_state=0)
    np.testing.assert_allclose(3 * paths, (3 * paths).round(), atol=1e-9)
    f = DBELForecaster().fit(pd.concat({k: driven(99, k)[0].to_frame() for k in (1, 2)}), fh=2)
    assert f.sample_paths(5).index.tolist() == f.predict().index.tolist()


def test_the_density_is_the_noise_s_and_is_nowhere_zero(ar):
    f = WindowForecaster().fit(ar, fh=[1])
    proba, mean = f.predict_proba(), f.predict()
    grid = mean.item() + np.linspace(-6, 6, 121)
    density = np.array([proba.iat[0, 0].pdf(x) for x in grid])
    np.testing.assert_allclose(density, norm.pdf(grid, mean.item()), atol=0.04)
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=0.01)
    assert LogLoss()(mean, proba) < LogLoss()(mean + 500, proba) < np.inf
    assert CRPS()(mean, proba) == pytest.approx(0.2337, abs=0.02)
    kp = DBELForecaster().fit(load_kp()["2003"], fh=[1]).predict_proba().iat[0, 0]
    assert sum(kp.pdf(k / 3) for k in range(28)) / 3 == pytest.approx(1)


def test_threads_get_their_own_leads(driven):
    f, interval = DBELForecaster().fit(driven()[0], fh=4), sys.getswitchinterval()
    expected, leads = f.predict(), [1, 2, 3, 4] * 100
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda lead: f.predict([lead]).item(), leads))
    finally:
        sys.setswitchinterval(interval)
    assert found == expected.tolist() * 100


@pytest.mark.parametrize("f", [BELRFSForecaster(ridge=-1), ARIMABaseline(bounds=(9, 0))], ids=repr)
def test_a_failed_fit_leaves_nothing_behind(ar, f):
    before = set(vars(f))
    with pytest.raises(ValueError, match=r"ridge|bounds"):
        f.fit(ar[:99], fh=1)
    assert (set(vars(f)), f.cutoff, f.is_fitted) == (before, None, False)


def test_a_regressor_s_failed_fit_leaves_it_unfitted():
    model, X = (
        DBELRegressor(alpha=1e3, max_step=None),
        np.random.default_rng(0).normal(size=(99, 2)),
    )
    with pytest.raises(ValueError, match="diverged"):
        model.fit(X, X[:, 0])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_plugin_s_misspelt_parameter_is_named(ar):
    class Misspelt(BaseWindowForecaster):
        _regressor_class = Ridge

        def __init__(self, alpah=1.0):
            self.alpah = alpah
            super().__init__()

    with pytest.raises(ValueError, match="has the parameter 'alpah', but Ridge takes only alpha"):
        Misspelt().fit(ar)
