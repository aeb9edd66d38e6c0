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
            help="Run this, with the JSON on its stdin, at a new state, a new high or a shock.",
        ),
    ] = None,
    alert: Annotated[
        list[str] | None,
        Option(
            metavar="RULE",
            help='As in "G3 30% 24h" or "intense 20% 6h". --on-change then runs only when such '
            "a rule begins or ceases to hold. May be repeated.",
        ),
    ] = None,
) -> None:
    """Issue the present storm outlook for Kp and Dst, from the live feeds.

    The first run downloads OMNI2 and fits the models. Later runs take seconds. Prints tables on a
    terminal, and CSV when piped.
    """
    from sktime_bel.outlook import LiveRun

    run = LiveRun(as_of, alert=alert or ())
    with progress(quiet_for=QUICK_FIT) as show, listening(show):
        bulletin = run.issue(output, on_change)
    _show(bulletin)
    with progress(quiet_for=QUICK_FIT) as show, listening(show):
        run.catch_up(bulletin)
    if not bulletin.reaches_ahead:
        raise ValueError("No forecast reaches past the present.")
    if bulletin.undelivered:
        raise ValueError("--on-change has not taken a change, which is kept for the next run.")
    if bulletin.failures:
        raise ValueError(bulletin.failures[0])


def _show(bulletin: "Bulletin") -> None:
    for warning in bulletin.warnings:
        say(f"Warning: {warning}")
    for sentence in bulletin.arrivals:
        say(sentence)
    for rule in bulletin.rules:
        say(f"{'Alert' if rule.holds(bulletin) else 'No alert'}: {rule.sentence(bulletin)}")
    issued = f"{'As of' if bulletin.replay else 'Issued'} {bulletin.issued:%Y-%m-%d %H:%M} UTC"
    summary = f"{issued}: {bulletin.headline}. State: {bulletin.state}."
    if not bulletin.reaches_ahead:
        say(summary)
    elif sys.stdout.isatty():
        _print_tables(bulletin)
        print(f"\n{summary}")
    else:
        print(bulletin.to_csv(), end="", flush=True)
        say(summary)


def _print_tables(bulletin: "Bulletin") -> None:
    from sktime_bel.outlook import COVERAGE, WINDOWS, percent

    is_known = bulletin.state != "unknown"  # Or else a small chance would be an all-clear.
    risks = [["within", *(f"{hours} h" for hours in WINDOWS)]]
    for outlook in bulletin.outlooks:
        known = quantity(outlook.name)
        number = "{:.1f}" if outlook.name == "kp" else "{:.0f}"
        storm = next(iter(known.levels))
        header = ["UTC", "", known.title, f"{COVERAGE:.0%} interval", f"P({storm})"]
        last = [f"{outlook.last_time:%b %d %H:%M}", "observed", number.format(outlook.last), "", ""]
        forecasts = [
            [
                f"{row['time']:%b %d %H:%M}",
                "nowcast" if row["nowcast"] else "",
                number.format(row["forecast"]),
                f"{number.format(row['lower'])} to {number.format(row['upper'])}",
                percent(row[storm]) if is_known else "",
            ]
            for row in outlook.rows.to_dict("records")
        ]
        print_table([header, last, *forecasts], text_columns=2)
        print()
        for level in known.levels:
            chances = [outlook.within.get(hours, {}).get(level) for hours in WINDOWS]
            cells = ["" if chance is None else percent(chance) for chance in chances]
            risks.append([f"{known.label} {level}", *cells])
    if is_known:
        print_table(risks)
