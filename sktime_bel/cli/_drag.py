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


def drag(
    output: Annotated[
        Path,
        Option(metavar="FILE", help="A .csv or .txt file, in CelesTrak's layout of that kind."),
    ],
    source: Annotated[
        Path | None,
        Argument(metavar="[SOURCE]", help="CelesTrak's SW-All, CSV or text. Default: download it."),
    ] = None,
    paths: Annotated[
        int, Option(min=0, max=1000, metavar="N", help="Also write N equally likely files.")
    ] = 0,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the forecast.")] = None,
    model: Annotated[str, Option(metavar="SPEC", help="As in dbel.")] = "BELFIS",
    guidance: _options.Guidance = None,
) -> None:
    """Write 45 days of F10.7, Kp and ap, for an orbit propagator to take in place of SW-All."""
    members = [output.with_stem(f"{output.stem}_{k + 1:03d}") for k in range(paths)]
    targets = [("--output", path, (".csv", ".txt")) for path in (output, *members)]
    check_targets(
        [*targets, ("--plot", plot, PICTURES)],
        [*([str(source)] if source else []), *(guidance or [])],
    )
    from sktime_bel.datasets.toolkit import load_guidance
    from sktime_bel.outlook import DragFile, draw_drag

    with progress(quiet_for=QUICK_FIT) as show, listening(show):
        file = DragFile.fit(source, model, load_guidance(guidance) if guidance else None)
        file.write(output)
        for done, rows in enumerate(file.paths(paths) if paths else []):
            show("Writing the paths", done, paths)
            file.write(members[done], rows)
    if plot is not None:
        with replacing(plot) as draft:
            draw_drag(file, with_paths=paths > 0).savefig(draft, dpi=130)
    last = file.observed.index[-1].date()
    if (age := (datetime.now(UTC).date() - last).days) > _STALE_DAYS:
        say(f"Warning: The data are stale: the last observed day was {age:,} days ago.")
    also = f", and {members[0].name} to {members[-1].name} beside it" if members else ""
    kp = f" (Kp to {file.kp_until:%H:%M} UTC on the next day)" if file.running_day.observed else ""
    held = f"observed to {last}{kp}, 45 days, and {len(file.monthly)} monthly rows"
    say(f"Wrote {output}{also}: {held}.")
