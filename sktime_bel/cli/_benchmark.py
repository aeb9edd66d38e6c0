"""``sktime-bel benchmark``"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sktime_bel import registry
from sktime_bel.cli import _options
from sktime_bel.cli._console import print_document, progress, say

_BETWEEN_LINES = 10  # Seconds, where progress goes to a file.


def benchmark(
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help=_options.SOURCES_HELP)
    ] = None,
    target: Annotated[
        str | None, Option(metavar="NAMES", help="What to forecast. Each name is a task.")
    ] = None,
    inputs: _options.Inputs = None,
    guidance: _options.Guidance = None,
    horizon: Annotated[int, Option(min=1, help="Score the leads from 1 to this.")] = 1,
    models: Annotated[
        list[str] | None,
        Option(
            metavar="SPECS",
            help="As in 'belfis,mlp,DBEL(window_length=8)'. Default: all ours and the baselines.",
        ),
    ] = None,
    test_start: Annotated[
        str | None, Option(metavar="TIME", help="The first time scored. Default: the last 15%.")
    ] = None,
    test_end: Annotated[str | None, Option(metavar="TIME", help="The last time scored.")] = None,
    against: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Forecasts (issue time or cutoff, time, value) to score too. May be repeated.",
        ),
    ] = None,
    against_column: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Their column, if the target's name does not tell."),
    ] = None,
    window: Annotated[int, Option(min=1, help="Lags that every model is given.")] = 4,
    threshold: _options.Threshold = None,
    side: _options.Side = None,
    strategy: Annotated[
        Literal["no-update_params", "update", "refit"],
        Option(help="In the test, models only see new rows, also learn them, or are fitted anew."),
    ] = "no-update_params",
    output: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for report.html, scores and forecasts.")
    ] = None,
    backend: Annotated[
        str | None,
        Option(
            help="serial, loky, threading, dask, or a dask scheduler's address. "
            "Default: loky, or with --models serial."
        ),
    ] = None,
    full: Annotated[bool, Option("--full", help="Print all the report's tables.")] = False,
    format: _options.Format = None,
    columns: _options.Columns = None,
    dayfirst: _options.DayFirst = None,
    duplicates: _options.Duplicates = None,
    step: _options.Step = None,
    time_column: _options.TimeColumn = None,
    decimal: _options.Decimal = None,
    sheet: _options.Sheet = None,
) -> None:
    """Compare models on the same origins.

    Without a source it uses the bundled Kp, sunspots and Lorenz series, and needs no network.
    """
    reading = _options.read_options(locals())
    from sktime_bel import benchmark as library

    specs = [spec for text in models or [] for spec in registry.split_specs(text)]
    # Starting processes takes seconds, which a few models do not repay.
    backend = backend or ("serial" if specs else "loky")
    with progress(quiet_for=0 if specs else _BETWEEN_LINES) as show:
        results = library.benchmark(
            sources or [],
            models=specs or library.DEFAULT_MODELS,
            strategy=strategy,
            output=output,
            backend=None if backend == "serial" else backend,
            progress=lambda done, total, text: show(text, done, total),
            target=_options.names(target),
            inputs=_options.names(inputs),
            horizon=horizon,
            test_start=test_start,
            test_end=test_end,
            window_length=window,
            threshold=threshold,
            side=side,
            **({"against": against, "against_column": against_column} if against else {}),
            **({"guidance": guidance} if guidance else {}),
            **reading,
        )
    if results.scores["rmse"].isna().all():
        raise ValueError(f"No model could be scored. {results.scores['error'].iloc[0]}")
    print_document(results.report(figures=False) if full else results.summary(), verdict_last=True)
    if output is not None:
        say(f"\nWrote {output / 'report.html'}, with the scores and forecasts beside it.")
    elif not full:
        say("\nFor every score and the plots, add --output DIR. --full prints the tables.")
