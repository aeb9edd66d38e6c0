"""Decide which mark is the decimal one, and let pandas read the numbers."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sktime_bel.datasets._base import DataError, option, quote
from sktime_bel.datasets._names import standard_name
from sktime_bel.quantities import quantity

SPACE = "[ '\xa0\u202f\u2019]"
NUMERIC = f"[-+\u2212]?[.,]?[0-9]([0-9.,]|{SPACE}[0-9]{{3}})*([eE][-+]?[0-9]+)?"
# The thousands mark that goes with each decimal mark.
_OTHER = {".": ",", ",": "."}


def share(cells: pd.Series, pattern: str) -> float:
    """Return the share of a text column's first filled cells that match."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return 0.0
    first = pa.array(cells.array).drop_null()[:1000]
    return pc.mean(pc.match_substring_regex(first, f"^(?:{pattern})$")).as_py() or 0.0


def is_numeric(cells: pd.Series) -> bool:
    """Tell a column of numbers, typing errors and all, from one of words."""
    return cells.dtype.kind in "biuf" or share(cells, NUMERIC) >= 0.5 or cells.isna().all()


def _grouped(decimal: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}([{_OTHER[decimal]}]\d{{3}})+([{decimal}]\d*)?"


def find_decimal(columns: list[pd.Series]) -> str | None:
    """Return the mark that some of these numbers need as their decimal one, if they agree."""
    shown = {
        mark
        for cells in columns
        for mark, other in _OTHER.items()
        if share(cells, rf".*[{mark}](\d\d?|\d{{4,}})?([eE].*)?|-?(0?|\d{{4,}})[{mark}]\d+")
        or share(cells, rf".*[{other}]\d{{3}}([{other}]\d{{3}}|[{mark}]\d+)")
    }
    return shown.pop() if len(shown) == 1 else None


def to_floats(cells: pd.Series, name: str, decimal: str | None) -> np.ndarray:
    """Parse a column; ``decimal`` is None if neither the user nor the table has settled it."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    if decimal == ".":
        with suppress(ValueError):  # Most columns need none of the rewriting below.
            return cells.astype("Float64").to_numpy(float, na_value=np.nan, copy=True)
    text = cells.str.replace("\u2212", "-").str.replace(rf"{SPACE}(\d{{3}})", r"\1", regex=True)
    decimal = decimal or find_decimal([text]) or _settle(text, name)
    plain = text.str.replace(_OTHER[decimal], "").str.replace(",", ".")
    misplaced = text.str.contains(_OTHER[decimal], regex=False)
    plain = plain.mask((misplaced & ~text.str.fullmatch(_grouped(decimal))).fillna(False), "?")
    if quantity(standard_name(name)).thirds:
        plain = plain.map(_NOTATION).astype(plain.dtype).fillna(plain)
    try:
        return plain.astype("Float64").to_numpy(float, na_value=np.nan, copy=True)
    except ValueError:
        row = (pd.to_numeric(plain, errors="coerce").isna() & plain.notna()).idxmax()
    mark = f" with {decimal!r} as decimal mark" if plain[row] == "?" else ""
    raise DataError(
        f"Row {row}: {quote(cells[row])} in column {name} is not a number{mark}. Correct it, or "
        "leave the cell empty."
    )


# Kp as 3-, 3o and 3+. Slightly off the third, so that 3o is never taken for the code of 0.333.
_NOTATION = {
    f"{whole}{sign}": f"{abs(whole + third / 3 - 1e-4):.4f}"
    for third, signs in ((-1, "-mM"), (0, "oOzZ"), (1, "+pP"))
    for sign in signs
    for whole in range(13)
}


def _settle(text: pd.Series, name: str) -> str:
    """Decide a column whose marks, if any, stand before three digits, as in 1,234."""
    marked = text[text.str.contains("[.,]").fillna(False)]
    mark = "," if len(marked) and "," in marked.iloc[0] else "."
    known = quantity(standard_name(name))
    small = known.readable is not None and known.readable[1] < 1000
    if marked.empty or small or not marked.str.fullmatch(_grouped(_OTHER[mark])).all():
        return mark
    raise DataError(
        f"Row {marked.index[0]}: {quote(marked.iloc[0])} in column {name} is ambiguous, for "
        f"{mark!r} may mark decimals or thousands. Give the decimal mark: "
        f"{option('decimal', ',')} or '.'."
    )
