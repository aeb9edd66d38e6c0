"""``sktime-bel forecast``"""

import pickle
import sys
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sktime_bel._files import replacing
from sktime_bel._progress import listening
from sktime_bel.cli import _options, _tables
from sktime_bel.cli._console import QUICK_FIT, progress, say
from sktime_bel.cli._tables import Events
from sktime_bel.cli._targets import PICTURES, check_targets
from sktime_bel.quantities import quantity

if TYPE_CHECKING:
    import pandas as pd

    from sktime_bel.outlook import Outlook, PanelOutlook

_HORIZON = 6
# Six steps of a 13-month mean would only reach the present. These reach both next extremes.
_CYCLE_HORIZON = 186
_COVERAGE = 0.9
# Data are stale once so many steps after their last have ended.
_STALE_STEPS = 3


def forecast(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help=_options.SOURCES_HELP)],
    target: Annotated[str | None, Option(metavar="NAME", help="What to forecast.")] = None,
    inputs: _options.Inputs = None,
    guidance: _options.Guidance = None,
    series_column: Annotated[
        str | None,
        Option(metavar="NAMES", help="In a long table, the columns that name each row's series."),
    ] = None,
    horizon: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            help=f"Steps ahead. Default: {_HORIZON}, or {_CYCLE_HORIZON} if smoothed.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="SPEC", help="As in dbel or 'ANFIS(window_length=8)'. Default: BELFIS."),
    ] = None,
    coverage: Annotated[
        float | None,
        Option(min=0.01, max=0.999, help=f"The interval's probability. Default: {_COVERAGE}."),
    ] = None,
    threshold: _options.Thresholds = None,
    side: _options.Side = None,
    as_of: _options.AsOf = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .csv or .json file.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the fan chart.")] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the parts that each forecast is the sum of.")
    ] = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the fitted model.")] = None,
    load: Annotated[
        Path | None,
        Option(metavar="FILE", help="Update a saved model instead of fitting."),
    ] = None,
    allow_pickle: Annotated[
        bool,
        Option(
            "--allow-pickle",
            help="Let --load open another package's estimator. That is a pickle, and can run code.",
        ),
    ] = False,
    format: _options.Format = None,
    columns: _options.Columns = None,
    dayfirst: _options.DayFirst = None,
    duplicates: _options.Duplicates = None,
    step: _options.Step = None,
    time_column: _options.TimeColumn = None,
    decimal: _options.Decimal = None,
    sheet: _options.Sheet = None,
) -> None:
    """Forecast from the last observation, with an interval and the storm probability.

    Prints a table on a terminal, and CSV when piped.
    """
    reading = _options.read_options(locals())
    if load is not None and model is not None:
        raise ValueError("--load brings its own model: leave out --model.")
    files = [("--output", output, (".csv", ".json")), ("--plot", plot, PICTURES)]
    check_targets([*files, ("--save", save, ())], [*sources, *(guidance or [])])
    _check_saved_model(save, load, [output, plot])
    from sktime_bel.datasets.toolkit import load_guidance, to_utc
    from sktime_bel.outlook import Outlook, open_forecaster

    saved = None if load is None else open_forecaster(load, allow_pickle)
    asked = getattr(saved, "asked_", {})
    coverage = coverage or asked.get("coverage", _COVERAGE)
    if not threshold:
        threshold, side = asked.get("threshold"), side or asked.get("side")
    series_column = series_column or asked.get("series_column")
    issued = to_utc(as_of or datetime.now(UTC))
    if saved is not None and as_of and Outlook(saved, None, None).steps_behind(issued) < 0:
        raise ValueError(f"{load} has seen up to {saved.cutoff[0]}, which is past --as-of.")
    reading |= {"as_of": as_of, "usual_step": saved and getattr(saved.cutoff, "freq", None)}
    job = _Job(sources, reading, saved, target, _options.names(inputs), horizon, model or "BELFIS")
    outlook: Outlook | PanelOutlook
    with progress(quiet_for=QUICK_FIT) as show, listening(show):
        if guidance and series_column:
            raise ValueError("--guidance is for one series: leave out --series-column.")
        job.guidance = load_guidance(guidance, as_of, dayfirst) if guidance else None
        if series_column:
            outlook = job.panel(series_column)
        else:
            data, outlook = job.series(lambda name: _events(name, threshold, side))
    events = _events(outlook.known_as, threshold, side)
    table = _with_events(partial(outlook.table, horizon, coverage), events)
    parts = outlook.explanation(horizon) if explain else None
    if parts is not None:
        table = table.join(parts.set_axis(table.index).add_prefix("part: "))
    events = {column: event for column, event in events.items() if column in table}
    facts = {"target": outlook.y.name, "coverage": coverage, **events.get("probability", {})}
    facts |= {"thresholds": events} if len(events) > 1 else {}
    if isinstance(outlook, Outlook):
        facts |= _tell(data, outlook, coverage, _events(outlook.known_as, threshold, side), issued)
        for extreme in outlook.next_extremes(horizon, coverage) if "lower" in table else []:
            say(f"{extreme}. The ranges hold {coverage:.0%}.")
            facts[f"next_{extreme.kind}"] = extreme.to_dict()
            facts.setdefault("next_extreme", extreme.to_dict())

    if save is not None:
        asked = {"coverage": coverage, "threshold": threshold, "side": side}
        outlook.forecaster.asked_ = asked | {"series_column": series_column}
        outlook.save(save)
    if plot is not None:
        _draw(outlook, table, parts, coverage, plot, issued if as_of else None)
    if output is not None:
        with replacing(output) as draft:
            as_json = output.suffix.lower() == ".json"
            text = _tables.to_json(table, facts) if as_json else _tables.to_csv(table)
            draft.write_text(text, encoding="utf-8")
    if sys.stdout.isatty():
        _tables.show(table, outlook.y.name, outlook.forecaster.cutoff, coverage, events)
    else:
        sys.stdout.write(_tables.to_csv(table))


@dataclass
class _Job:
    """What to read, and the model to fit to it or the saved one to update."""

    sources: list[str]
    reading: dict[str, Any]
    saved: Any
    target: str | None
    inputs: list[str]
    horizon: int | None
    model: str
    guidance: "pd.DataFrame | None" = None

    def series(self, check: Callable[[str], Any]) -> tuple["pd.DataFrame", "Outlook"]:
        """``check`` is called with the target, so that a mistake need not wait for the fit."""
        from sktime_bel.datasets import load
        from sktime_bel.outlook import Outlook, choose_target

        data = load(self.sources, **self.reading)
        if self.saved is not None:
            return data, Outlook.continued(
                self.saved, data, self.target, self.inputs, self.guidance
            )
        check(target := choose_target(data, self.target))
        horizon = self.horizon or (_CYCLE_HORIZON if quantity(target).known_after else _HORIZON)
        return data, Outlook.fit(
            data, target, self.inputs, horizon, self.model, guidance=self.guidance
        )

    def panel(self, series_column: str) -> "PanelOutlook":
        from sktime_bel.datasets import read_long
        from sktime_bel.outlook import PanelOutlook

        tables = read_long(self.sources, series_column, **self.reading)
        say(f"Read {len(tables):,} series, of up to {max(map(len, tables.values())):,} steps.")
        if self.saved is not None:
            return PanelOutlook.continued(self.saved, tables)
        return PanelOutlook.fit(
            tables, self.target, self.inputs, self.horizon or _HORIZON, self.model
        )


def _tell(
    data: "pd.DataFrame",
    outlook: "Outlook",
    coverage: float,
    events: Events,
    issued: "pd.Timestamp",
) -> dict[str, Any]:
    """Say what was read of one series, and return its nowcasts for the JSON."""
    nowcasts = _with_events(partial(outlook.nowcasts, coverage), events)
    _say_what_was_read(data, outlook, nowcasts)
    if (behind := outlook.steps_behind(issued)) >= _STALE_STEPS:
        when = f"{issued:%Y-%m-%d %H:%M} UTC"
        say(f"Warning: The data are stale: they end {behind:,} steps before {when}.")
    return {"nowcasts": _tables.records(nowcasts)} if len(nowcasts) else {}


def _events(name: Any, thresholds: list[str] | None, side: str | None) -> Events:
    """Return each threshold with its side, under the name of its column."""
    from sktime_bel.outlook import storm_event

    events: Events = {}
    given: Sequence[str | None] = thresholds or []
    for text in given or [None]:
        level, own_side = storm_event(name, text, side)
        event = {"threshold": level, "side": own_side}
        if event not in events.values():
            events[f"probability_{str(text).strip()}" if events else "probability"] = event
    return events


def _with_events(rows: Callable[..., "pd.DataFrame"], events: Events) -> "pd.DataFrame":
    first, *others = (rows(**event) for event in events.values())
    for column, other in zip(list(events)[1:], others, strict=True):
        if "probability" in other:
            first[column] = other["probability"]
    return first


def _check_saved_model(save: Path | None, load: Path | None, others: list[Path | None]) -> None:
    if load is not None and load.resolve() in [path.resolve() for path in others if path]:
        raise ValueError(f"The output would overwrite the saved model, {load}.")
    if save is not None and save.exists() and not _is_model(save):
        raise ValueError(f"--save {save} would overwrite a file that is not a saved model.")


def _is_model(path: Path) -> bool:
    """Tell a saved model of any format, or an empty file, from a file that must be kept."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return "_metadata" in archive.namelist()
    with path.open("rb") as file:
        start = file.read(4096)
    return not start or (start.startswith(pickle.PROTO) and b"sktime_bel" in start)


def _say_what_was_read(data: "pd.DataFrame", outlook: "Outlook", nowcasts: "pd.DataFrame") -> None:
    from sktime_bel.outlook import target_and_inputs
    from sktime_bel.panels import guidance_names, guidance_of, without_parts
    from sktime_bel.timegrid import as_published, format_time

    def shown(time: Any, series: "pd.Series") -> str:
        return format_time(as_published(time, series.name), series.index)

    y, X = outlook.y, outlook.X
    step = (getattr(y.index, "freqstr", None) or "1").partition("-")[0]
    step = "1" * step[0].isalpha() + step.replace("YS", " yr").replace("MS", " mo")
    zone = f" {y.index.tz}" if hasattr(y.index, "tz") else ""
    say(
        f"Read {', '.join(data.attrs['formats'])}: {shown(y.index[0], y)} to "
        f"{shown(y.index[-1], y)}{zone}, "
        f"{len(y):,} steps of {step}."
    )
    for name, aligned in [(y.name, y), *([] if X is None else X[without_parts(X)].items())]:
        last = "no observation"
        if aligned.notna().any():
            own = target_and_inputs(data, name, [])[0]
            last = f"last {own.iloc[-1]:.4g} at {shown(own.index[-1], own)}"
        say(f"  {name}: {aligned.isna().mean():.1%} gaps, {last}")
    for name in () if X is None else guidance_of(X):
        assert X is not None
        _, *values = X.iloc[-1][guidance_names(name, guidance_of(X)[name])].isna()
        ahead = [
            k for k, lost in zip(guidance_of(X)[name], values, strict=True) if k > 0 and not lost
        ]
        reach = (
            f"to lead {ahead[-1]}" if ahead else "none that had been issued reaches past the origin"
        )
        say(f"  guidance of {name}: {reach}")
    if quantity(y.name).known_after:
        say("  Each 13-month mean is dated at its centre, as SILSO does.")
        if y.index[0] < (first := target_and_inputs(data, str(y.name), [])[0].index[0]):
            say(f"  Before {shown(first, y)} it is estimated from the sunspot number.")
    if len(nowcasts):
        value, time = nowcasts["forecast"].iloc[-1], format_time(nowcasts["time"].iloc[-1], y.index)
        say(f"  {y.name} is nowcast from the newer inputs: {value:.4g} at {time}")


def _draw(
    outlook: "Outlook | PanelOutlook",
    table: "pd.DataFrame",
    parts: "pd.DataFrame | None",
    coverage: float,
    path: Path,
    issued: "pd.Timestamp | None",
) -> None:
    from matplotlib.figure import Figure

    from sktime_bel.plotting import plot_explanation, plot_fan, plot_panel

    if "series" in table:
        with replacing(path) as draft:
            return plot_panel(table, outlook.y).savefig(draft, dpi=130)
    figure = Figure((9, 4.5 if parts is None else 8), layout="constrained")
    fan, *below = figure.subplots(1 if parts is None else 2, squeeze=False)[:, 0]
    if parts is not None:
        plot_explanation(parts, outlook.y.name, below[0])
    coverages = sorted({min(0.5, coverage), coverage}) if "lower" in table else []
    plot_fan(outlook.forecaster, outlook.y, None, outlook.ahead, coverages, fan, issued)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)
