"""Turn cells into numbers, whichever decimal mark they use."""

import numpy as np
import pandas as pd
import pyarrow as pa

from sktime_bel.datasets._base import DataError, option, quote
from sktime_bel.datasets._names import standard_name

_SPACES = "[ '\xa0\u202f\u2019]"
NUMERIC = f"[-+\u2212]?[.,]?[0-9]([0-9.,]|{_SPACES}[0-9]{{3}})*([eE][-+]?[0-9]+)?"
_KP_NOTATION = r"\d[-+oOpPmMzZ]"


def share(cells: pd.Series, pattern: str) -> float:
    """Return the share of a text column's first filled cells that match."""
    first = cells.iloc[:1000].dropna()
    first = first if len(first) > 100 else cells.dropna().iloc[:1000]
    matches = first.str.fullmatch(f"(?:{pattern})")
    return float(matches.astype(bool).mean()) if len(matches) else 0.0


def is_numeric(cells: pd.Series) -> bool:
    """Tell a column of numbers, typing errors and all, from one of words."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells.dtype.kind in "biuf"
    return bool(cells.isna().all()) or share(cells, NUMERIC) >= 0.5


def _pattern(decimal: str) -> str:
    group = "," if decimal == "." else "[.]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+"
    return rf"(?:[-+]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?)"


def find_decimal(columns: list[pd.Series]) -> str | None:
    """Return the decimal mark of a table, if any of its numbers settles it."""
    marks = set()
    for cells in columns:
        if isinstance(cells.dtype, pd.StringDtype):
            point, comma = (cells.iloc[:5000].dropna().str.fullmatch(_pattern(m)) for m in ".,")
            marks |= {m for m, own in ((".", point & ~comma), (",", comma & ~point)) if own.any()}
    return marks.pop() if len(marks) == 1 else None


def to_floats(cells: pd.Series, name: str, decimal: str | None) -> np.ndarray:
    """Parse a column; ``decimal`` is None if neither the user nor the table has settled it."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    if decimal == ".":
        try:
            return _cast(cells)
        except pa.ArrowInvalid:
            pass
    text = cells.str.replace("\u2212", "-").str.replace(rf"{_SPACES}(\d{{3}})", r"\1", regex=True)
    if standard_name(name) == "kp":
        text = text.replace(_kp_notation(text, decimal or "."))
    fits = {m: text.str.fullmatch(_pattern(m)).fillna(True).to_numpy(bool) for m in ".,"}
    if decimal is None:
        decimal = "," if fits[","].sum() > fits["."].sum() else "."
        marked = text.str.contains("[.,]").fillna(False)
        if fits[","].all() and fits["."].all() and marked.any():
            decimal = _settle(cells[marked], name)
    if not fits[decimal].all():
        at = int(np.argmin(fits[decimal]))
        mark = f" with {decimal!r} as decimal mark" if any(f[at] for f in fits.values()) else ""
        raise DataError(
            f"Row {cells.index[at]}: {quote(cells.iloc[at])} in column {name} is not a number"
            f"{mark}. Correct it, or leave the cell empty."
        )
    return _cast(text.str.replace("," if decimal == "." else ".", "").str.replace(",", "."))


def _cast(cells: pd.Series) -> np.ndarray:
    return np.array(pa.array(cells).cast(pa.float64()), float)


def _kp_notation(text: pd.Series, decimal: str) -> dict[str, str]:
    """Spell 3-, 3o and 3+ as decimals."""
    found = text[text.str.fullmatch(_KP_NOTATION).fillna(False)].unique()
    thirds = {"-": -1, "m": -1, "+": 1, "p": 1}
    # Slightly off the whole number, so that 3o is never taken for the code of 0.333.
    values = {cell: int(cell[0]) + thirds.get(cell[1].lower(), 0) / 3 for cell in found}
    return {cell: f"{abs(v - 1e-4):.4f}".replace(".", decimal) for cell, v in values.items()}


def _settle(marked: pd.Series, name: str) -> str:
    """Decide a column whose only marks stand before three digits, as in 1,234."""
    mark = "," if "," in marked.iloc[0] else "."
    if standard_name(name) in ("kp", "ap", "dst", "sunspots"):
        return mark  # These never reach a thousand.
    raise DataError(
        f"Row {marked.index[0]}: {quote(marked.iloc[0])} in column {name} is ambiguous, for "
        f"{mark!r} may mark decimals or thousands. Give the decimal mark: "
        f"{option('decimal', ',')} or '.'."
    )
