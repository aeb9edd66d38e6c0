"""A table of forecasts as CSV, as JSON and on a terminal."""

import json
from typing import TYPE_CHECKING, Any

from sktime_bel._text import as_text
from sktime_bel.cli._console import print_table
from sktime_bel.quantities import quantity

if TYPE_CHECKING:
    import pandas as pd

#: Each threshold with its side, under the name of its column.
Events = dict[str, dict[str, Any]]


def _with_iso_times(table: "pd.DataFrame") -> "pd.DataFrame":
    if table["time"].dtype.kind != "M":
        return table
    times = table["time"].dt.tz_convert("UTC") if table["time"].dt.tz else table["time"]
    return table.assign(time=times.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))


def to_csv(table: "pd.DataFrame") -> str:
    if "series" in table:
        table = table.assign(series=table["series"].map(as_text))
    return _with_iso_times(table).to_csv(index=False, lineterminator="\n", float_format="%.10g")


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return _with_iso_times(table).to_dict("records")


def to_json(table: "pd.DataFrame", facts: dict[str, Any]) -> str:
    return json.dumps({**facts, "forecasts": records(table)}, indent=2, allow_nan=False) + "\n"


def show(
    table: "pd.DataFrame", name: Any, times: "pd.Index", coverage: float, events: Events
) -> None:
    import numpy as np

    from sktime_bel.timegrid import format_time

    # Enough decimals to show the interval's width, or else the forecast, to three digits.
    size = (table["upper"] - table["lower"]).min() if "lower" in table else 0
    size = size or table["forecast"].abs().max() or 1
    number = f"{{:.{int(np.clip(2 - np.floor(np.log10(size)), 0, 15))}f}}".format
    shown = {
        **({"series": table["series"]} if "series" in table else {}),
        "time": [format_time(time, times) for time in table["time"]],
        "lead": table["lead"].map(str),
        quantity(name).title: table["forecast"].map(number),
    }
    if "lower" in table:
        limits = table["lower"].map(number) + " to " + table["upper"].map(number)
        shown[f"{100 * coverage:g}% interval"] = limits
    for column, event in events.items():
        header = f"P({'≥' if event['side'] == 'above' else '≤'} {event['threshold']:.4g})"
        shown[header] = table[column].map(lambda p: f"{p:.1%}" if p >= 0.001 else "<0.1%")
    print_table([list(shown), *zip(*shown.values(), strict=True)])
    if parts := [column for column in table if column.startswith("part: ")]:
        print()
        rows = [[column.removeprefix("part: "), *table[column].map(number)] for column in parts]
        leads = (
            table["series"] + " " + table["lead"].map(str) if "series" in table else shown["lead"]
        )
        print_table([["parts, by lead", *leads], *rows])
