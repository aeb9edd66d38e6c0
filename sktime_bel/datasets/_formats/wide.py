"""Wide tables, which have a row for each series and a column for each time."""

import re
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from sktime_bel.datasets._formats.dates import DATE
from sktime_bel.datasets._formats.periods import PERIOD
from sktime_bel.datasets._formats.stamps import NUMBERED

_DATED = re.compile(rf"{DATE}.*|{PERIOD}")
# A year or 202401. R puts an X before it.
_IN_DIGITS = re.compile(r"X?((?:1[7-9]|2[01])\d\d(?:\d\d){0,2})")
_FEWEST_TIMES = 4


def time_labels(labels: Sequence[object]) -> pd.Series:
    """Return those of a header's labels that are times, by position, if it has enough of them."""
    texts = pd.Series(list(map(str, labels)), dtype=object)
    dated = texts[[bool(_DATED.fullmatch(text)) for text in texts]]
    digits = pd.Series({k: m[1] for k, t in texts.items() if (m := _IN_DIGITS.fullmatch(t))})
    # Numbers may as well be values, so they must rise or fall throughout.
    if len({a < b for a, b in pairwise(digits)}) > 1 or not digits.is_unique:
        digits = digits[:0]
    numbered = texts[[bool(re.fullmatch(NUMBERED, text)) for text in texts]]
    stems = numbered.str.rstrip("0123456789")
    numbered = numbered[stems == stems.mode().min()]
    found = max(dated, digits, numbered, key=len)
    is_enough = len(found) >= max(_FEWEST_TIMES, len(texts) / 3)
    return found.astype("string[pyarrow]")[: len(found) * is_enough]
