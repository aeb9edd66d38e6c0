"""Labels of whole weeks, quarters and months, such as 2021-W50, Q1_86 and 18-Jan."""

import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, quote
from sktime_bel.datasets._formats.dates import filled, to_times
from sktime_bel.datasets._formats.decimals import share

#: A month's name, in full or short.
MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_JOIN = r"[-_/.,:' ]*"
_W = r"(?:W|WK|WEEK|KW|CW)[-_. ]?"
# The spellings of each kind. Where both may have two digits, a letter marks the part.
_SPELLINGS = {
    "week": [
        rf"(?P<year>\d{{4}}|\d\d){_JOIN}{_W}(?P<part>\d\d?)(?:-(?P<day>[1-7]))?",
        rf"{_W}(?P<part>\d\d?)[-_/.,' ]+(?P<year>\d{{4}}|\d\d)",
    ],
    "quarter": [
        rf"(?P<year>\d{{4}}|\d\d){_JOIN}Q(?:TR|UARTER)? ?(?P<part>\d)",
        rf"Q(?:TR|UARTER)? ?(?P<part>\d){_JOIN}(?P<year>\d{{4}}|\d\d)",
        rf"(?P<part>\d)Q{_JOIN}(?P<year>\d{{4}}|\d\d)",
    ],
    "month": [rf"(?P<year>\d\d?)[-_/. ](?P<part>{MONTH})"],
}
# Only under a name such as "week" is 2021-05 no month.
_BARE_WEEKS = [
    r"(?P<year>(?:19|20)\d\d)[-_/. ]?(?P<part>\d\d?)",
    r"(?P<part>\d\d?)[-_/. ](?P<year>\d{4})",
]
#: Any such label, for Python's ``re`` and for Arrow.
PERIOD = "(?i:{})".format(
    "|".join(re.sub(r"\?P<\w+>", "?:", one) for some in _SPELLINGS.values() for one in some)
)
# The names of weeks that begin on Sunday, as those of US health data do.
_FROM_SUNDAY = "mmwr|epi|cdc"


def parse_periods(cells: pd.Series, are_weeks: bool) -> pd.DatetimeIndex | None:
    """Return the start of each label's period, or None if the column holds something else."""
    kinds = {"week": _SPELLINGS["week"] + _BARE_WEEKS} if are_weeks else _SPELLINGS
    for kind, spellings in kinds.items():
        if sum(share(cells, f"(?i:{one})") for one in spellings) > 0.5:
            return _starts(kind, filled(cells), spellings)
    return None


def _starts(kind: str, cells: pd.Series, spellings: list[str]) -> pd.DatetimeIndex:
    parts = pd.DataFrame(index=cells.index, columns=["year", "part", "day"], dtype=object)
    for one in spellings:
        found = cells.astype(object).str.extract(f"^{one}$", flags=re.IGNORECASE)
        parts = parts.mask(parts["year"].isna(), found.reindex(columns=parts.columns), axis=0)
    if (wrong := parts["year"].isna()).any():
        row = wrong.idxmax()
        raise DataError(f"Row {row}: {quote(cells[row])} is not a {kind}, as the others are.")
    numbers = cells.index.to_numpy()
    year = parts["year"].to_numpy(np.int64)
    # Two digits mean the latest such year that is not far in the future.
    latest = datetime.now(UTC).year + 1
    year = np.where(year < 100, latest - (latest - year) % 100, year)
    if kind == "week":
        weeks = week_starts(numbers, year, parts["part"].to_numpy(float), str(cells.name))
        return weeks + pd.to_timedelta(np.nan_to_num(parts["day"].to_numpy(float) - 1), "D")
    if kind == "quarter":
        return to_times(numbers, year, 3 * parts["part"].to_numpy(np.int64) - 2)
    month = pd.to_datetime(parts["part"].str[:3], format="%b").dt.month.to_numpy()
    # In a series of days the number changes more often than the name.
    if np.count_nonzero(np.diff(year)) > np.count_nonzero(np.diff(month)):
        raise DataError(
            f"Row {numbers[0]}: {quote(cells.iloc[0])} in column {cells.name} is a day without "
            "its year. Write it like 2024-05-10."
        )
    return to_times(numbers, year, month)


def week_starts(
    numbers: np.ndarray, year: np.ndarray, week: np.ndarray, name: str
) -> pd.DatetimeIndex:
    """Return each week's first day: ISO's Monday, or the Sunday of US health data.

    In both, week 1 holds 4 January, but different years have a week 53. That tells them apart.
    """

    def first_day(years: np.ndarray, weekday: str) -> np.ndarray:
        fourth = to_times(numbers, years, None, 4).to_numpy("M8[D]")
        return np.busday_offset(fourth, 0, roll="backward", weekmask=weekday)

    fitting = []
    for weekday in ["Sun"] if re.search(_FROM_SUNDAY, name.lower()) else ["Mon", "Sun"]:
        starts = first_day(year, weekday) + (7 * np.nan_to_num(week - 1)).astype("m8[D]")
        exists = (week >= 1) & (week % 1 == 0) & (starts < first_day(year + 1, weekday))
        if exists.all():
            fitting.append(starts)
    if not fitting:
        at = np.argmin(exists)
        raise DataError(
            f"Row {numbers[at]}: {year[at]:.0f} has no week {week[at]:g}, in a calendar that fits "
            "the other rows. Weeks are ISO's or the CDC's; for others, give their first days."
        )
    # A calendar that is not the file's has a week 53 which the file seems to lack.
    return pd.DatetimeIndex(min(fitting, key=np.ptp).astype("M8[us]"))
