"""``sktime-bel drag``"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sktime_bel._files import replacing
from sktime_bel._progress import listening
from sktime_bel.cli import _options
from sktime_bel.cli._console import QUICK_FIT, progress, say
from sktime_bel.cli._targets import PICTURES, check_targets

# CelesTrak's last observed day is yesterday, or the day before.
_STALE_DAYS = 3
_ENSEMBLE = 100


def drag(
    output: Annotated[
        Path,
        Option(metavar="FILE", help="A .csv or .txt file, in CelesTrak's layout of that kind."),
    ],
    sources: Annotated[
        list[Path] | None,
        Argument(
            metavar="[SOURCE]...",
            help="CelesTrak's SW-All, CSV or text, and SILSO's sunspots. Default: download them.",
        ),
    ] = None,
    percentile: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="Also write low and high files, as in 5,50,95."),
    ] = None,
    paths: Annotated[
        int, Option(min=0, max=1000, metavar="N", help="Also write N equally likely files.")
    ] = 0,
    ensemble: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help=f"Write the paths, by default {_ENSEMBLE}, as one .csv or .parquet table instead.",
        ),
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="Leave out the observed days before this.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="The last day to predict. Default: 22 years on.")
    ] = None,
    as_of: _options.AsOf = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the forecast.")] = None,
    model: Annotated[
        str, Option(metavar="SPEC", help="The forecaster, such as belfis, dbel or ar.")
    ] = "BELFIS",
    guidance: _options.Guidance = None,
) -> None:
    """Write F10.7, Kp and ap for each day of 22 years, for a propagator to take as its SW-All."""
    levels = {output.with_stem(f"{output.stem}_p{p:02g}"): p for p in _percents(percentile)}
    n_files = 0 if ensemble else paths
    members = [output.with_stem(f"{output.stem}_{k + 1:03d}") for k in range(n_files)]
    targets = [("--output", path, (".csv", ".txt")) for path in (output, *levels, *members)]
    check_targets(
        [*targets, ("--ensemble", ensemble, (".csv", ".parquet")), ("--plot", plot, PICTURES)],
        [*map(str, sources or []), *(guidance or [])],
    )
    from sktime_bel.datasets.toolkit import load_guidance, to_utc
    from sktime_bel.outlook import DragFile, draw_drag

    time, first = to_utc(as_of or datetime.now(UTC)), since and to_utc(since)
    with progress(quiet_for=QUICK_FIT) as show, listening(show):
        issued = load_guidance(guidance) if guidance else None
        file = DragFile.fit(sources, model, issued, as_of, until)
        file.write(output, since=first)
        for path, percent in levels.items():
            file.write(path, file.percentile(percent), first)
        for done, rows in enumerate(file.each_path(n_files) if n_files else []):
            show("Writing the paths", done, n_files)
            file.write(members[done], rows, first)
    if ensemble is not None:
        file.write_ensemble(ensemble, paths or _ENSEMBLE)
    if plot is not None:
        with replacing(plot) as draft:
            draw_drag(file, with_paths=bool(paths or ensemble)).savefig(draft, dpi=130)

    last = file.observed.index[-1].date()
    if (age := (time.date() - last).days) > _STALE_DAYS:
        say(f"Warning: The data are stale: the last observed day was {age:,} days ago.")
    kp = f" (Kp to {file.kp_until:%H:%M} UTC on the next day)" * bool(file.kp_until.hour)
    say(f"Wrote {output}: observed to {last}{kp}, and predicted to {file.dates[-1].date()}.")
    others = [path.name for path in levels] + [str(ensemble)] * bool(ensemble)
    others += [f"{members[0].name} to {members[-1].name}"] if members else []
    if others:
        say(f"Also wrote {', '.join(others)}.")


def _percents(texts: list[str] | None) -> list[float]:
    try:
        percents = [float(part.strip(" %")) for text in texts or [] for part in text.split(",")]
    except ValueError:
        percents = [0.0]
    if not all(1 <= percent <= 99 for percent in percents):
        raise ValueError("--percentile takes numbers from 1 to 99, as in 5,50,95.")
    return percents
