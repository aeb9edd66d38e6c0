import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from statsmodels.tsa.arima.model import ARIMA

from sktime_bel import BELFISForecaster, DBELForecaster, backtest, benchmark
from sktime_bel.benchmark import ARIMABaseline, Task, make_tasks, run
from sktime_bel.cli import main
from sktime_bel.context import Memory, Scale
from sktime_bel.datasets import load_sunspots
from sktime_bel.metrics import rmse

TIMES = ["fit_time", "forecast_time"]
MODELS = ["BELFIS", "DBEL", "AR", "Persistence"]


@pytest.fixture
def task(driven):
    y, X = driven(500, gaps=0.01)
    return Task("y", y, 350, X, (1, 2), threshold=11.0)


@pytest.mark.filterwarnings("ignore:Taken for wild")
def test_the_report_counts_the_values_that_were_set_aside(task, tmp_path):
    task.y.iloc[[100, 400]], task.X.iloc[420, 1] = 9999, 500
    run([task], ["Persistence"], output=tmp_path)
    said = f"set aside 2 of the {task.y.count()} values, and 1 of the inputs"
    assert said in (tmp_path / "report.html").read_text()


def test_bundled_tasks():
    spans = {t.name: (t.describe()["test_start"], len(t.y) - t.n_fit) for t in make_tasks()}
    assert spans == {
        "kp": ("2015-05-20 06:00", 29_718),
        "sunspots": ("1921-01-01", 35),
        "lorenz": ("1500", 1000),
    }
    (kp,) = make_tasks(["kp"], test_start="2020", test_end="2020")
    assert (len(kp.y) - kp.n_fit, kp.threshold) == (366 * 8, 14 / 3)


@pytest.mark.parametrize(
    ("start", "message"),
    [("2100", "0 rows from"), ("1690", "only 0 rows before"), ("01/02/1900", "Cannot read")],
)
def test_bad_test_start(start, message):
    with pytest.raises(ValueError, match=message):
        make_tasks(["sunspots"], test_start=start)


def test_scores_are_pooled_on_shared_origins(task):
    scores = run([task], MODELS).scores.set_index(["lead", "model"])
    table = backtest(DBELForecaster(strategy="direct"), task.splitter, task.y, task.X)
    whole = pd.concat([task.y, task.X], axis=1).notna().all(axis=1).rolling(4).min() == 1
    rows = table[whole[table.cutoff].to_numpy() & (table.lead == 2)].dropna()
    assert set(scores.loc[2, "n"]) == {len(rows)}
    assert scores.loc[(2, "DBEL"), "rmse"] == pytest.approx(rmse(rows.y_true, rows.y_pred))
    assert scores.loc[(1, "Persistence"), ["skill", "verdict"]].tolist() == [0, "worse"]
    assert scores[["brier_skill", "heidke", "coverage", *TIMES]].notna().all(axis=None)


def test_a_tie_is_a_tie_and_a_failure_is_a_row(task):
    results = run([task], {"one": "AR", "twin": "AR", "broken": "DBEL(alpha=-1)", "typo": "DBLE"})
    scores = results.scores.drop_duplicates("model").set_index("model")
    assert scores["verdict"].tolist() == ["best", "tie", "failed", "failed"]
    assert "'alpha' parameter" in scores.loc["broken", "error"]
    assert results.ranks().to_dict() == {"one": 1.5, "twin": 1.5}
    assert "one has the lowest RMSE" in results.report(figures=False).sections[0].text[0]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_output_is_whole_and_names_stay_text(task, tmp_path):
    task.name, task.X = "=1+1<i>", task.X.rename(columns={"a": "<u>$\\a$"})
    results = run([task], {"@a<script>$\\b$": "DBEL", "AR": "AR"}, output=tmp_path)
    assert {p.name for p in tmp_path.iterdir() if p.suffix != ".pdf"} == {
        "scores.csv",
        "forecasts.csv",
        "settings.json",
        "report.html",
    }
    for name in ("scores.csv", "forecasts.csv"):
        table = pd.read_csv(tmp_path / name)
        assert (set(table.task), set(table.model)) == ({"'=1+1<i>"}, {"'@a<script>$\\b$", "AR"})
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scores.csv").bias, results.scores.bias)
    scored = pd.read_csv(tmp_path / "forecasts.csv").query("scored")
    errors = ((scored.y_true - scored.y_pred) ** 2).groupby([scored.model, scored.lead]).mean()
    np.testing.assert_allclose(sorted(errors**0.5), sorted(results.scores.rmse))
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert not page.tags & {"script", "i", "u"}
    assert all(name in page.text for name in ("=1+1<i>", "<u>", "@a<script>"))
    assert sum(link.startswith("data:image/png") for link in page.links) >= 4
    assert all(link.startswith(("data:", "#")) for link in page.links)


def test_the_settings_run_it_again(tmp_path):
    first = benchmark.benchmark(
        ["sunspots"], models=["dbel(9)"], horizon=2, test_start="1900", output=tmp_path
    )
    saved = json.loads((tmp_path / "settings.json").read_text())
    again = benchmark.benchmark(**saved["call"], models=saved["models"], strategy=saved["strategy"])
    pd.testing.assert_frame_equal(
        again.scores.drop(columns=TIMES), first.scores.drop(columns=TIMES)
    )
    assert "sktime" in saved["versions"]


def test_forecasters_stand_beside_specs_and_are_recorded(tmp_path):
    mine = DBELForecaster()
    models = [mine, "dbel", DBELForecaster(window_length=6), DBELForecaster()]
    first = benchmark.benchmark(["sunspots"], models=models, window_length=6, output=tmp_path)
    rmse = first.scores.set_index("model")["rmse"]
    assert sorted(rmse.index) == ["DBEL", "DBEL #2", "DBEL(window_length=6)"]
    # Only the spec takes the task's window.
    assert rmse["DBEL"] != rmse["DBEL #2"] == rmse["DBEL(window_length=6)"]
    assert not mine.is_fitted
    saved = json.loads((tmp_path / "settings.json").read_text())
    again = benchmark.benchmark(**saved["call"], models=saved["models"])
    pd.testing.assert_series_equal(again.scores.set_index("model")["rmse"], rmse)
    assert benchmark.benchmark(["sunspots"], models=mine).scores["model"].tolist() == ["DBEL"]


@pytest.mark.parametrize(("model", "message"), [(DBELForecaster, "an instance"), (3, "got 3")])
def test_what_is_no_model_is_refused(model, message, task):
    for models in (model, [model], {"mine": model}):
        with pytest.raises(TypeError, match=message):
            run([task], models)


def test_an_alert_as_the_storm_begins_is_no_warning():
    y = pd.Series(np.tile([0.0] * 19 + [9], 20), pd.date_range("2020", periods=400, freq="h"))
    foreseeing = benchmark.RecurrenceBaseline(20)
    for leads, share in (((1,), "0%"), ((1, 2), "100%")):
        task = benchmark.Task("y", y, 300, leads=leads, threshold=5)
        page = run([task], [foreseeing]).report().to_html()
        assert f"and {share} get an alert before they begin" in page


def test_interrupted_run_keeps_the_old_report_and_its_finished_work(task, tmp_path):
    (tmp_path / "report.html").write_text("earlier")

    def interrupt(done, total, text):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run([task], MODELS, output=tmp_path, progress=interrupt)
    assert (tmp_path / "report.html").read_text() == "earlier"

    # The first result is marked, to show that it is taken up. The second is damaged.
    first, second = sorted((tmp_path / ".unfinished").iterdir(), key=lambda p: p.stat().st_mtime_ns)
    table = pd.read_parquet(first)
    table.attrs["fit_time"] = 1234.0
    table.to_parquet(first)
    second.write_text("")
    resumed = run([task], MODELS, output=tmp_path).scores
    assert set(resumed.loc[resumed["fit_time"] == 1234, "model"]) == {MODELS[0]}
    assert resumed[TIMES].notna().all(axis=None)
    pd.testing.assert_frame_equal(
        resumed.drop(columns=TIMES), run([task], MODELS).scores.drop(columns=TIMES)
    )


def test_dask_cluster_gives_the_serial_scores_and_fits_panels(task, driven):
    tasks = [task, *make_tasks(["sunspots"])]
    panel = pd.concat({k: driven(80, k)[0].to_frame() for k in range(4)})
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        spread = run(tasks, MODELS, backend=cluster.scheduler_address).scores
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        forecast = _forecasts(panel, **{"backend:parallel": "dask"})
        later = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(later.values()) - 4 >= sum(executed.values()) >= 8
    pd.testing.assert_frame_equal(
        spread.drop(columns=TIMES), run(tasks, MODELS).scores.drop(columns=TIMES)
    )
    pd.testing.assert_frame_equal(forecast, _forecasts(panel))


def _forecasts(panel, **config):
    f = BELFISForecaster().set_config(**config).fit(panel.groupby(level=0).head(70), fh=2)
    return pd.concat([f.update(panel).predict(), f.predict_interval()], axis=1)


def test_processes_give_the_serial_scores_in_their_order(task):
    tasks, shown = [*make_tasks(["sunspots"]), task], []
    spread = run(tasks, MODELS, backend="loky", progress=lambda *said: shown.append(said)).scores
    serial = run(tasks, MODELS).scores
    pd.testing.assert_frame_equal(spread.drop(columns=TIMES), serial.drop(columns=TIMES))
    counts = [n_done for n_done, _, _ in shown]
    assert counts == sorted(counts)
    assert 0 < counts[-1] < 2 * len(MODELS)


def test_the_command_prints_a_verdict_that_fits_a_screen(capsys):
    command = ["benchmark", "sunspots", "--models", "elfis,anfis,lolimot,dbel,ar,rbf,persistence"]
    assert main(command) == 0
    short = capsys.readouterr().out
    assert len(short.splitlines()) < 15
    assert "ELFIS has the lowest RMSE" in short
    assert re.search(r"Persistence +25.26", short)
    assert main([*command, "--full"]) == 0
    assert "Diebold-Mariano" in capsys.readouterr().out


def test_arima_is_statsmodels_with_every_observation(driven):
    y, _ = driven(600)
    f = ARIMABaseline((1, 0, 1)).fit(y[:500]).update(y)
    reference = ARIMA(y - f.mean_, order=(1, 0, 1), trend="n")
    expected = reference.filter([*f.coefficients_, f.sigma_**2]).get_forecast(3)
    np.testing.assert_allclose(f.predict([1, 2, 3]), expected.predicted_mean + f.mean_)
    np.testing.assert_allclose(
        f.predict_interval([1, 2, 3]), expected.conf_int(alpha=0.1) + f.mean_
    )
    np.testing.assert_allclose(f.coefficients_, reference.fit().params[:2], atol=0.05)


@pytest.mark.parametrize("name", ["MLP", "RBF", "Boosting"])
def test_nonlinear_baselines_are_trained_well_and_see_no_future(name):
    y, cls = load_sunspots()[:"1955"], getattr(benchmark, f"{name}Baseline")
    cv = Task("sunspots", y, 221).splitter
    context = [Scale("sqrt"), Memory((2,))]
    linear, table = (backtest(f(context=context), cv, y) for f in (benchmark.ARBaseline, cls))
    assert rmse(table.y_true, table.y_pred) < 0.9 * rmse(linear.y_true, linear.y_pred)
    changed = backtest(cls(context=context), cv, y.where(y.index.year <= 1930, 1e4))
    np.testing.assert_array_equal(changed.y_pred[:11], table.y_pred[:11])


def test_foreign_models_get_no_future_inputs():
    x = pd.DataFrame({"x": np.random.default_rng(0).normal(size=130)})
    scores = run([Task("y", x["x"].rename("y"), 100, x)], ["YfromX(LinearRegression())"]).scores
    assert scores["skill"].item() == pytest.approx(0, abs=1e-9)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("spec", ["AutoREG(lags=4)", "ExponentialSmoothing()", "NaiveForecaster()"])
def test_foreign_models_see_each_observation(spec):
    scores = benchmark.benchmark(["sunspots"], models=[spec, "AR"]).scores
    assert scores["n"].tolist() == [35, 35]
    assert scores["skill"].min() > -0.01


def test_a_model_that_skips_origins_fails_alone():
    class Quitter(DBELForecaster):
        def forecast_origins(self, y, X, origins, leads, **asked):
            return {"y_pred": np.where(origins == origins[0], 1.0, np.nan)[:, None]}

    scores = run(make_tasks(["sunspots"]), {"AR": "AR", "Quitter": Quitter()}).scores
    assert scores["verdict"].tolist() == ["best", "failed"]
    assert scores["n"][0] == 35


def test_ctrl_c_in_the_mlp_stops_the_run(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sklearn.neural_network.MLPRegressor._backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        benchmark.benchmark(["kp"], models=["MLP"])
