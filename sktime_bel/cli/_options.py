"""The options that several commands share."""

from typing import Annotated, Any, Literal

from typer import Option

SOURCES_HELP = (
    "Files, omni:1998-2017, omni_5min:2015, omni_min:2015, or the bundled kp, sunspots and lorenz."
    " Later ones win, unless they are estimates."
)

Inputs = Annotated[
    str | None, Option(metavar="NAMES", help="Further quantities to forecast from, as in bz,speed.")
]
Guidance = Annotated[
    list[str] | None,
    Option(
        metavar="FILE",
        help="Others' forecasts to learn from, or swpc to download SWPC's. May be repeated.",
    ),
]
_THRESHOLD = "Storm threshold: a number, 5-, G2 or intense. Default: G1 for Kp, -50 for Dst."
Threshold = Annotated[str | None, Option(help=_THRESHOLD)]
Thresholds = Annotated[list[str] | None, Option(help=f"{_THRESHOLD} May be repeated.")]
Side = Annotated[
    Literal["above", "below"] | None,
    Option(help="The storms' side of the threshold. Default: below for Dst, else above."),
]
AsOf = Annotated[
    str | None,
    Option(
        metavar="TIME", help="Use only what was known at this UTC time, as in 2003-10-29T18:00."
    ),
]
Format = Annotated[
    str | None, Option("--format", help="The files' format, if it is not recognised.")
]
Columns = Annotated[
    str | None, Option(metavar="NAMES", help="Names for the columns of a file that has none.")
]
DayFirst = Annotated[
    bool | None, Option("--dayfirst/--monthfirst", help="How to read dates such as 01/02/2024.")
]
Duplicates = Annotated[
    Literal["first", "last", "mean"] | None, Option(help="What to keep of rows with the same time.")
]
Step = Annotated[str | None, Option(help="Average the rows onto this step, such as 1h.")]
TimeColumn = Annotated[
    str | None, Option(help="The column of your own table that holds the times.")
]
Decimal = Annotated[
    str | None, Option(help="The decimal sign of your own table, if it is unclear.")
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook, if several hold numbers.")]

_READ_OPTIONS = (
    *("format", "columns", "dayfirst", "duplicates", "step"),
    *("time_column", "decimal", "sheet"),
)


def read_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Pick the reader's options that were given from a command's arguments."""
    return {name: arguments[name] for name in _READ_OPTIONS if arguments[name] is not None}


def names(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]
