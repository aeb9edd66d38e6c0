"""The columns of X that hold guidance: what others had forecast by each row's time."""

import re
from collections.abc import Hashable, Iterable

_COLUMN = re.compile(r"(.+)@([+-]\d+|age)", re.DOTALL)


def guidance_names(name: Hashable, offsets: Iterable[int]) -> list[str]:
    """Name the columns of one quantity: the newest issue's age, and its value so many steps on.

    >>> guidance_names("ap", [-1, 0, 1])
    ['ap@age', 'ap@-1', 'ap@+0', 'ap@+1']
    """
    return [f"{name}@age", *(f"{name}@{offset:+d}" for offset in offsets)]


def guidance_of(names: Iterable[Hashable]) -> dict[str, list[int]]:
    """Return the offsets of each quantity that has guidance among these names."""
    found = [
        m.groups() for name in names if isinstance(name, str) and (m := _COLUMN.fullmatch(name))
    ]
    quantities: dict[str, list[int]] = {name: [] for name, word in found if word == "age"}
    for name, word in found:
        if name in quantities and word != "age" and f"{int(word):+d}" == word:
            quantities[name].append(int(word))
    return {name: sorted(offsets) for name, offsets in quantities.items() if offsets}


def guidance_columns(names: Iterable[Hashable]) -> set[str]:
    return {column for pair in guidance_of(names).items() for column in guidance_names(*pair)}
