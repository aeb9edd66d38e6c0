"""``sktime-bel now``"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sktime_bel._progress import listening
from sktime_bel.cli import _options
from sktime_bel.cli._console import QUICK_FIT, print_table, progress, say
from sktime_bel.quantities import quantity

if TYPE_CHECKING:
    from sktime_bel.outlook import Bulletin


def now(
    output: Annotated[
        Path | None,
        Option(metavar="DIR", help="Folder for outlook.html, .csv and .json, and for log.csv."),
    ] = None,
    as_of: _options.AsOf = None,
    on_change: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="Run this, with the JSON on its stdin, when the state or the storm level changes.",
        ),
    ] = None,
) -> None:
    """Issue the present storm outlook for Kp and Dst, from the live feeds.

    The first run downloads OMNI2 and fits the models. Later runs take seconds. Prints tables on a
    terminal, and CSV when piped.
    """
    from sktime_bel import outlook

    with progress(quiet_for=QUICK_FIT) as show, listening(show):
        bulletin = outlook.now(as_of, output, on_change=on_change)
    for warning in bulletin.warnings:
        say(f"Warning: {warning}")
    for sentence in bulletin.arrivals:
        say(sentence)
    issued = f"{'As of' if bulletin.replay else 'Issued'} {bulletin.issued:%Y-%m-%d %H:%M} UTC"
    summary = f"{issued}: {bulletin.headline}. State: {bulletin.state}."
    if not bulletin.reaches_ahead:
        say(summary)
        raise ValueError("No forecast reaches past the present.")
    if sys.stdout.isatty():
        _print(bulletin)
        print(f"\n{summary}")
    else:
        sys.stdout.write(bulletin.to_csv())
        say(summary)
    if bulletin.undelivered:
        raise ValueError("--on-change has not taken a change, which is kept for the next run.")


def _print(bulletin: "Bulletin") -> None:
    from sktime_bel.outlook import COVERAGE, WINDOWS, percent

    risks = [["within", *(f"{hours} h" for hours in WINDOWS)]]
    for outlook in bulletin.outlooks:
        known, number = quantity(outlook.name), "{:.1f}" if outlook.name == "kp" else "{:.0f}"
        storm = next(iter(known.levels))
        cells = [["UTC", "", known.title, f"{COVERAGE:.0%} interval", f"P({storm})"]]
        cells += [
            [f"{outlook.last_time:%b %d %H:%M}", "observed", number.format(outlook.last), "", ""]
        ]
        cells += [
            [
                f"{row['time']:%b %d %H:%M}",
                "nowcast" if row["nowcast"] else "",
                number.format(row["forecast"]),
                f"{number.format(row['lower'])} to {number.format(row['upper'])}",
                percent(row[storm]),
            ]
            for row in outlook.rows.to_dict("records")
        ]
        print_table(cells, text_columns=2)
        print()
        for level in known.levels:
            chances = [outlook.within.get(hours, {}).get(level) for hours in WINDOWS]
            risks.append(
                [f"{known.label} {level}", *("" if p is None else percent(p) for p in chances)]
            )
    print_table(risks)
