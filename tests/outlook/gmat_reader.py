"""The rules by which GMAT's SolarFluxReader takes rows from a space-weather file.

They follow a reading of its source, since GMAT itself cannot be installed with the tests.
"""

import pandas as pd

from sktime_bel.outlook._drag.layout import AP, KP

# GMAT splits at blanks, from the line's start and again from this character on. So an empty field
# moves all those after it.
_FLUX_STARTS = 92
_FIRST_WORDS = ["year", "month", "day", "BSRN", "ND", *KP, "KP_SUM", *AP, "AP_AVG"]
_FLUX_WORDS = [
    "F10.7_ADJ",
    "Q",
    "F10.7_ADJ_CENTER81",
    "F10.7_ADJ_LAST81",
    "F10.7_OBS",
    "F10.7_OBS_CENTER81",
]


def observed(text):
    return _rows(text, after="BEGIN OBSERVED", until="END OBSERVED", longer_than=8)


def predicted(text):
    """Return the predicted days. Past the last of them, GMAT holds that one."""
    return _rows(text, after="BEGIN DAILY_PREDICTED", until="END MONTHLY_FIT", longer_than=60)


def _rows(text, after, until, longer_than):
    section = text.partition(after)[2].partition(until)[0]
    rows = pd.DataFrame([_row(line) for line in section.splitlines() if len(line) > longer_than])
    rows.index = pd.DatetimeIndex(pd.to_datetime(rows[["year", "month", "day"]]))
    # A row counts only if it is later than all before it.
    is_later = (rows.index == rows.index.to_series().cummax()) & ~rows.index.duplicated()
    return rows[is_later].drop(columns=["year", "month", "day"])


def _row(line):
    first = line.split()[: len(_FIRST_WORDS)]
    flux = line[_FLUX_STARTS:].split()[: len(_FLUX_WORDS)]
    return dict(zip(_FIRST_WORDS + _FLUX_WORDS, map(float, first + flux), strict=True))
