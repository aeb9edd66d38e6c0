"""The protocol of Lotfi and Akbarzadeh-T (2012), "Supervised Brain Emotional Learning"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from sktime_bel import metrics, plotting
from sktime_bel.baselines import BaselineRegressor
from sktime_bel.benchmark import _quoted
from sktime_bel.benchmark._document import Document, Section, canvas, cell
from sktime_bel.datasets import align, load
from sktime_bel.engine import whole_origins
from sktime_bel.quantities import quantity
from sktime_bel.regressors import ANFISRegressor, BELFISRegressor, DBELRegressor

_N_LAGS = 4
_AE_FILL = 9999.0
_PUBLISHED = "DBEL, as published"
_MODELS = {
    _PUBLISHED: DBELRegressor.published(),
    "DBEL, our default": DBELRegressor(),
    "ANFIS, ours": ANFISRegressor(partition="grid"),
    "MLP, ours": BaselineRegressor("mlp"),
    "BELFIS, our default": BELFISRegressor(),
    "Persistence": BaselineRegressor("persistence"),
}


@dataclass
class _Pairs:
    """A series' pattern-target pairs, split 70/15/15 in time order."""

    times: pd.Index
    X: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, series: pd.Series) -> Self:
        values = series.to_numpy(np.float64)
        targets = np.flatnonzero(whole_origins(np.isnan(values), _N_LAGS + 1))
        if len(targets) < 100:
            raise ValueError(f"The protocol needs hourly {series.name} from 1976 to 1996.")
        lags = values[targets[:, None] + np.arange(-_N_LAGS, 0)]
        return cls(series.index[targets], lags, values[targets])

    @property
    def sets(self) -> dict[str, slice]:
        train, test = round(0.70 * len(self.y)), round(0.85 * len(self.y))
        return {
            "Training": slice(train),
            "Validation": slice(train, test),
            "Test": slice(test, None),
        }

    def fit(self, model: Any) -> Any:
        """Fit to all but the test set. The published DBEL keeps the validation set apart itself."""
        seen = slice(self.sets["Test"].start)
        return clone(model).fit(self.X[seen], self.y[seen])

    def table(self, model: Any, rows: slice | np.ndarray | None = None) -> pd.DataFrame:
        """Return a fitted model's forecasts, by default of the test set, as a backtest would."""
        rows = self.sets["Test"] if rows is None else rows
        forecasts = {"y_true": self.y[rows], "y_pred": model.predict(self.X[rows])}
        times = {"cutoff": self.times[rows] - pd.Timedelta(hours=1), "time": self.times[rows]}
        return pd.DataFrame({**times, "lead": 1, **forecasts})

    def scores(self, model: Any) -> dict[str, float]:
        y, f = self.table(model)[["y_true", "y_pred"]].to_numpy().T
        return {"RMSE": metrics.rmse(y, f), "COR": metrics.correlation(y, f)}


def reproduce_dbel(
    sources: Sequence[str | Path] = (), progress: Callable[[str], None] = lambda _: None
) -> Document:
    """Run the DBEL paper's protocol on hourly Kp, AE and Dst of 1976-1996, by default OMNI2's."""
    data = load(list(sources) or ["omni:1976-1996"])
    series = _paper_series(data)
    pairs = {name: _Pairs.of(y) for name, y in series.items()}
    fitted: dict[str, dict[str, Any]] = {name: {} for name in pairs}
    for name in pairs:
        for label, model in _MODELS.items():
            progress(f"{label} on {quantity(name).label}")
            fitted[name][label] = pairs[name].fit(model)

    progress("the differences from the paper")
    sections = [
        _protocol(pairs),
        _detection(2, "kp", pairs, fitted),
        _accuracy(3, ["kp", "ae"], pairs, fitted),
        _detection(4, "ae", pairs, fitted),
        _detection(5, "dst", pairs, fitted),
        _accuracy(6, ["dst"], pairs, fitted),
        _readings(pairs),
        _end_of_training(pairs["dst"]),
        _fill_value(series["ae"], pairs["ae"]),
        _kp_steps(align(data, "kp")[0].loc["1976":"1996"], pairs["kp"]),
        _figures(pairs, fitted),
    ]
    return Document("Supervised Brain Emotional Learning (2012), reproduced", sections)


def _paper_series(data: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the hourly series as the authors' copy of OMNI2 had them."""
    kp, ae, dst = (align(data, name)[0] for name in ("kp", "ae", "dst"))
    if getattr(dst.index, "freq", None) != pd.offsets.Hour():
        raise ValueError("The protocol needs hourly dst, ae and kp from 1976 to 1996.")
    hours = dst.loc["1976":"1996"].index
    ae = ae.reindex(hours)
    ae[((hours.year == 1989) & (hours.month == 3)) | (hours.year >= 1995)] = np.nan
    # Each Kp value stands three times, so two of three targets repeat the last lag.
    return {"kp": kp.reindex(hours.floor("3h")).set_axis(hours), "ae": ae, "dst": dst.loc[hours]}


def _protocol(pairs: dict[str, _Pairs]) -> Section:
    rows = [
        {"index": quantity(name).label, "paper's windows": _quoted.WINDOWS[name], "found": len(p.y)}
        for name, p in pairs.items()
    ]
    text = [
        "Hourly values of 1976-1996, four lags, one hour ahead, split 70/15/15 in time order. The "
        "published DBEL has the paper's rates, min-max scaling (here without the test set), a "
        "random start and the validation stop. The other models are fitted to the first 85%.",
        "AE of March 1989 and of 1995-96 is left out, since the authors' copy of OMNI2 lacked it.",
    ]
    if any(row["found"] != row["paper's windows"] for row in rows):
        text.append("The counts differ from the paper's: these files are not all of its data.")
    return Section("Protocol", text, pd.DataFrame(rows))


def _detection(number: int, name: str, pairs: dict[str, _Pairs], fitted: dict[str, Any]) -> Section:
    known, (thresholds, quoted) = quantity(name), _quoted.DETECTION[name]
    rows = {f"{model}, paper": np.reshape(values, (3, 3)) for model, values in quoted.items()}
    for label, model in fitted[name].items():
        table = pairs[name].table(model)
        found = metrics.detection_table(table["y_true"], table["y_pred"], thresholds, known.side)
        rows[label] = found.to_numpy()
    sign = ">" if known.side == "above" else "<"
    columns = [f"{sign}{t} {o}" for t in thresholds for o in ("recall", "false", "missed")]
    shown = {label: [f"{v:.1f}".replace("nan", "") for v in r.ravel()] for label, r in rows.items()}
    table = pd.DataFrame.from_dict(shown, "index", columns=columns).reset_index(names="model")
    text = (
        "Percent of the test hours between a threshold and the next that were forecast in that "
        "class (recall), in a stronger one (false) or in a weaker one (missed). The strongest "
        "class is open here, so it has no false; the paper's had an edge that it does not state."
    )
    return Section(f"Table {number}: {known.label} at its extremes", [text], table)


def _accuracy(
    number: int, names: list[str], pairs: dict[str, _Pairs], fitted: dict[str, Any]
) -> Section:
    rows: dict[str, dict[str, Any]] = {}
    for name in names:
        columns = [f"{quantity(name).label} {score}" for score in ("RMSE", "COR", "epochs")]
        for model, values in _quoted.ACCURACY[name].items():
            rows.setdefault(f"{model}, paper", {}).update(
                zip(columns, map(str, values), strict=True)
            )
        for label, model in fitted[name].items():
            epochs = getattr(getattr(model, "learner_", model), "n_iter_", None)
            values = (*pairs[name].scores(model).values(), epochs)
            rows.setdefault(label, {}).update(zip(columns, map(cell, values), strict=True))
    title = (
        f"Table {number}: {' and '.join(quantity(name).label for name in names)} on the test set"
    )
    return Section(title, table=pd.DataFrame.from_dict(rows, "index").reset_index(names="model"))


def _compare(title: str, text: str, runs: dict[str, dict[str, tuple[_Pairs, Any]]]) -> Section:
    """Fit and score each row's model on each column's pairs."""
    rows = [
        {"run": label}
        | {
            f"{column} {score}": value
            for column, (pairs, model) in cases.items()
            for score, value in pairs.scores(pairs.fit(model)).items()
        }
        for label, cases in runs.items()
    ]
    return Section(title, [text], pd.DataFrame(rows))


def _readings(pairs: dict[str, _Pairs]) -> Section:
    readings = {
        "As printed: in neither sum": "output",
        "As the text has it: in E_a only": "amygdala",
    }
    return _compare(
        "Two readings of Eq. 4 and 6",
        "The equations are printed alike, both without the thalamic term, but the text names two "
        "sums. The tables above use the second reading.",
        {
            label: {
                quantity(name).label: (p, DBELRegressor.published(thalamus=thalamus))
                for name, p in pairs.items()
            }
            for label, thalamus in readings.items()
        },
    )


def _end_of_training(pairs: _Pairs) -> Section:
    rows, n_train = [], pairs.sets["Training"].stop
    models = {_PUBLISHED: DBELRegressor.published(max_iter=3, validation_fraction=None)}
    for label, model in (models | {"DBEL, our default": DBELRegressor()}).items():
        ends = np.linspace(max(n_train - 2000, n_train // 2), n_train, 21).astype(int)
        errors = [pairs.scores(model.fit(pairs.X[:end], pairs.y[:end]))["RMSE"] for end in ends]
        rows.append(
            {"model": label, "least Dst RMSE": min(errors), "largest Dst RMSE": max(errors)}
        )
    text = (
        "With a decay of 0.01 the published weights remember about a hundred rows. So more epochs "
        "do not help, and the score depends on the last days of the training set. Here its end "
        "moves back by up to 2,000 rows. Scaled Dst is near 1, where a rate of 0.8 overshoots, so "
        "even rounding moves that score by a few percent."
    )
    return Section("Where training ends", [text], pd.DataFrame(rows))


def _fill_value(ae: pd.Series, pairs: _Pairs) -> Section:
    cases = {"real values": pairs, "with fill": _Pairs.of(ae.fillna(_AE_FILL))}
    return _compare(
        "AE with the fill value scored",
        f"The paper's correlation for DBEL is {_quoted.ACCURACY['ae']['DBEL'][1]}. Below, AE is "
        "scored on real values, and with the 9999 of missing hours taken for data.",
        {m: {c: (p, _MODELS[m]) for c, p in cases.items()} for m in (_PUBLISHED, "Persistence")},
    )


def _kp_steps(kp: pd.Series, hourly: _Pairs) -> Section:
    cases = {"hourly": hourly, "3-hourly": _Pairs.of(kp)}
    models = (_PUBLISHED, "DBEL, our default", "Persistence")
    return _compare(
        "Hourly against 3-hourly Kp",
        "Kp is defined for three hours. In the paper's hourly series two of three targets repeat "
        "the last value, which makes every forecast look better than on Kp's own steps.",
        {m: {c: (p, _MODELS[m]) for c, p in cases.items()} for m in models},
    )


def _figures(pairs: dict[str, _Pairs], fitted: dict[str, Any]) -> Section:
    figures = {}
    for number, (name, p) in zip((3, 5, 7), pairs.items(), strict=True):
        label, models = quantity(name).label, fitted[name]
        figure, axes = canvas(10, 3.7, columns=3)
        for ax, (title, rows) in zip(axes, p.sets.items(), strict=True):
            plotting.plot_scatter(p.table(models[_PUBLISHED], rows), name, ax=ax).set_title(title)
        figures[f"Figure {number}: the published DBEL's forecasts against observed {label}"] = (
            figure
        )

        hour = (p.times - pd.Timestamp("1992", tz="UTC")) / pd.Timedelta(hours=1)
        if len(may := np.flatnonzero((hour >= 3000) & (hour <= 3500))):
            figure, ax = canvas(10, 3.6)
            tables = {m: p.table(models[m], may) for m in (_PUBLISHED, "DBEL, our default")}
            plotting.plot_storm(tables, name, steps=500, ax=ax)
            figures[f"Figure {number + 1}: {label} in hours 3000-3500 of 1992"] = figure
    return Section("Figures", figures=figures)
