import matplotlib.pyplot as plt
import numpy as np
import pytest
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELRFSForecaster, DBELForecaster, backtest, metrics, plotting
from sktime_bel.datasets import load_kp, load_sunspots


@pytest.fixture(autouse=True)
def _draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.fixture(scope="module")
def kp():
    return load_kp()[:3000]


@pytest.fixture(scope="module")
def table(kp):
    cv = ExpandingWindowSplitter([1, 2], 2000)
    return backtest(DBELForecaster(), cv, kp, coverage=0.9, threshold="G1")


def drawn(ax, label):
    return next(line.get_ydata() for line in ax.lines if line.get_label() == label)


def test_fan_shows_the_forecast_and_storm_levels(kp):
    f = DBELForecaster().fit(kp[:-50], fh=[1, 2, 3])
    ax = plotting.plot_fan(f, kp)
    np.testing.assert_array_equal(drawn(ax, "forecast"), [kp.iloc[-51], *f.predict()])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == max(f.predict_interval().max(axis=None), kp.iloc[-51])
    assert ax.get_title("left") == "Kp forecast as of 1958-10-04 18:00 UTC"
    assert "G1" in [text.get_text() for text in ax.texts]


def test_storm_is_centred_on_the_peak(table):
    ax = plotting.plot_storm(table, "kp", lead=2, steps=3)
    bars = [bar.get_height() for bar in ax.patches]
    assert bars[3] == table.y_true.max()
    np.testing.assert_array_equal(drawn(ax, "Persistence")[2:], bars[:-2])
    assert drawn(plotting.plot_storm(table, "dst", steps=0), "observed") == table.y_true.min()
    with pytest.raises(ValueError, match=r"leads \[1, 2\], not 9"):
        plotting.plot_storm(table, lead=9)


def test_scatter_skill_and_reliability_show_the_scores(table, kp):
    rows = table[table.lead == 2]
    points = plotting.plot_scatter(table, lead=2).collections[0].get_offsets()
    np.testing.assert_array_equal(points, rows[["y_true", "y_pred"]])
    skill = metrics.skill(rows.y_true, rows.y_pred, kp[rows.cutoff])
    assert drawn(plotting.plot_skill(table, kp), "forecast")[1] == skill
    bins = metrics.reliability(rows.y_true, rows.probability, 14 / 3)
    ax = plotting.plot_reliability(table, "G1", name="kp", lead=2)
    np.testing.assert_array_equal(drawn(ax, "forecast"), bins.frequency)


@pytest.mark.parametrize(
    ("cls", "total"), [(DBELForecaster, "forecast"), (BELRFSForecaster, "r_f")]
)
def test_components_end_in_the_forecast(cls, total):
    f = cls().fit(load_sunspots(), fh=[1, 2, 3])
    np.testing.assert_allclose(
        drawn(plotting.plot_components(f.predict_components()), total), f.predict()
    )


def test_names_are_not_typeset(table):
    ax = plotting.plot_storm({"_a $\\frac$": table}, "$\\frac$")
    assert len(ax.get_legend().texts) == 4


def test_a_model_keeps_its_colour_whoever_else_is_drawn(table, kp):
    models = ["a", "b", "c"]
    axes = [
        plotting.plot_skill({"c": table}, kp, models=models),
        plotting.plot_storm({"b": table, "c": table}, models=models),
        plotting.plot_roc({"c": table, "a": table}, models=models),
    ]
    colours = [line.get_color() for ax in axes for line in ax.lines if line.get_label()[0] == "c"]
    assert colours == [plotting.COLOURS[2]] * 3


def test_explanation_leads_to_the_forecast(kp):
    f = DBELForecaster().fit(kp, fh=[1, 2, 3])
    ax = plotting.plot_explanation(f.explain(), "kp")
    np.testing.assert_allclose(drawn(ax, "forecast"), f.predict())
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(
        (f.predict() - kp.iloc[-1]).sum()
    )
