"""How a column's label tells its role. This is the only place where labels are parsed.

``bz[2/3]`` is the second third of each step of the input ``bz``. ``ap@+1`` and ``ap@age`` are
guidance: what someone had forecast for the next step, and how old that forecast was.
"""

import re
from collections.abc import Hashable, Iterable

_PART = re.compile(r"(.*)\[\d+/(\d+)\]", re.DOTALL)
_GUIDANCE = re.compile(r"(.+)@([+-]\d+|age)", re.DOTALL)


def part_names(name: Hashable, n_parts: int) -> list[str]:
    """Name the columns that hold an input's means over equal parts of each step.

    >>> part_names("bz", 3)
    ['bz[1/3]', 'bz[2/3]', 'bz[3/3]']
    """
    return [f"{name}[{k}/{n_parts}]" for k in range(1, n_parts + 1)]


def parts_of(names: Iterable[Hashable]) -> dict[Hashable, list[str]]:
    """Return the parts of each input that stands among these names with all its parts."""
    by_text = {str(name): name for name in names}
    matches = filter(None, map(_PART.fullmatch, by_text))
    found: dict[Hashable, list[str]] = {}
    for parent, n_parts in sorted({(match[1], int(match[2])) for match in matches}):
        if parent in by_text and n_parts < len(by_text):
            parts = part_names(parent, n_parts)
            if set(parts) <= by_text.keys():
                found[by_text[parent]] = parts
    return found


def guidance_names(name: Hashable, offsets: Iterable[int]) -> list[str]:
    """Name the columns of one quantity: the newest issue's age, and its value so many steps on.

    >>> guidance_names("ap", [-1, 0, 1])
    ['ap@age', 'ap@-1', 'ap@+0', 'ap@+1']
    """
    return [f"{name}@age", *(f"{name}@{offset:+d}" for offset in offsets)]


def guidance_of(names: Iterable[Hashable]) -> dict[str, list[int]]:
    """Return the offsets of each quantity that has guidance among these names."""
    texts = [name for name in names if isinstance(name, str)]
    pairs = [match.groups() for match in map(_GUIDANCE.fullmatch, texts) if match]
    quantities: dict[str, list[int]] = {name: [] for name, suffix in pairs if suffix == "age"}
    for name, suffix in pairs:
        if name in quantities and suffix != "age" and f"{int(suffix):+d}" == suffix:
            quantities[name].append(int(suffix))
    return {name: sorted(offsets) for name, offsets in quantities.items() if offsets}


def guidance_columns(names: Iterable[Hashable]) -> set[str]:
    """Return those of the names that hold guidance."""
    return {column for pair in guidance_of(names).items() for column in guidance_names(*pair)}


def without_parts(names: Iterable[Hashable]) -> list[Hashable]:
    """Return the inputs themselves, without their parts and without guidance."""
    names = list(names)
    others = {part for parts in parts_of(names).values() for part in parts}
    others |= guidance_columns(names)
    return [name for name in names if name not in others]
