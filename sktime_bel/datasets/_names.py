"""One lower-case name for each quantity, however a file or a user spells it."""

import re
from collections.abc import Hashable, Iterable
from functools import lru_cache

from sktime_bel.datasets._base import DataError, option
from sktime_bel.quantities import QUANTITIES

#: Kp coded as 27 for 2.667. Only a file's column has this name: it is read as ``kp``.
KP_CODES = "kp_x10"
_SPELLINGS = {
    KP_CODES: r"kp_?x?_?10|10_?x?_?kp",
    **{name: known.spelled or name for name, known in QUANTITIES.items()},
}
# Units, publishers and the prefixes of OMNI's labels.
_NOISE = re.compile(
    r"^(1au_ip_|sw_|daily_|\d_?[hm]_)+"
    r"|(?<=[a-z])index(?=_|$)|_(values?|gfz|kyoto|omni2?|noaa|swpc|silso)(?=_|$)"
    r"|_(index|2?_?n_?t|npa|sfu|km_?s|per_cc|n_cc|n_cm_?3|cm_?3)(?=_|$)"
)


def words(label: object) -> str:
    """Reduce a label to its lower-case words, joined by underscores."""
    return re.sub(r"[\W_]+", "_", str(label).lower()).strip("_")


@lru_cache(maxsize=4096, typed=True)  # It is asked again for each column of each file.
def standard_name(label: object) -> str:
    """Return our name for a known quantity, and any other label in lower case.

    >>> [standard_name(label) for label in ("Dst (nT)", "3-H_KP*10_", "BZ, nT (GSM)", "Load MW")]
    ['dst', 'kp_x10', 'bz', 'load mw']
    """
    key = _NOISE.sub("", words(label))
    known = (name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, key))
    return next(known, " ".join(str(label).lower().split()))


def names_quantity(label: object) -> bool:
    """Tell whether a label names one of the quantities."""
    return standard_name(label) in _SPELLINGS


def standard_names(labels: Iterable[object]) -> list[str]:
    """Name a file's columns; a second spelling of one quantity keeps its own label."""
    own = [" ".join(str(label).lower().split()) for label in labels]
    names: list[str] = []
    for label in own:
        name = standard_name(label)
        name = label if name in own or name in names else name
        if name in names:
            raise DataError(f"Two columns are named {name!r}. Rename one.")
        names.append(name)
    return names


def find(name: Hashable, columns: Iterable[Hashable]) -> Hashable:
    """Return the column that ``name`` means, in any letter case."""
    columns = list(columns)
    if name in columns:
        return name
    for wanted in (str(name).strip().lower(), standard_name(name).removesuffix("_x10")):
        for column in columns:
            if str(column).strip().lower() == wanted:
                return column
    message = f"There is no {name!r}; the data has {', '.join(map(str, columns))}."
    if unnamed := [str(c) for c in columns if re.fullmatch(r"value\d*", str(c))]:
        names = ",".join([str(name), *unnamed[1:]])
        message += f" If the file has no header, name them in order: {option('columns', names)}."
    raise DataError(message)
