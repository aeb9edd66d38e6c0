"""Inputs that are measured more often than the target."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from sktime_bel.context._guidance import guidance_columns
from sktime_bel.context._piece import Piece, Stretch, Tap

_PART = re.compile(r"(.*)\[\d+/(\d+)\]", re.DOTALL)


def part_names(name: Hashable, n_parts: int) -> list[str]:
    """Name the columns that hold an input's means over equal parts of each step.

    >>> part_names("bz", 3)
    ['bz[1/3]', 'bz[2/3]', 'bz[3/3]']
    """
    return [f"{name}[{k}/{n_parts}]" for k in range(1, n_parts + 1)]


def parts_of(names: Iterable[Hashable]) -> dict[Hashable, list[str]]:
    """Return the parts of each input that stands among these names with all its parts."""
    by_text = {str(name): name for name in names}
    found = {(m[1], int(m[2])) for text in by_text if (m := _PART.fullmatch(text))}
    return {
        by_text[whole]: part_names(whole, n)
        for whole, n in sorted(found)
        if whole in by_text and n < len(by_text) and set(part_names(whole, n)) <= by_text.keys()
    }


def without_parts(names: Iterable[Hashable]) -> list[Hashable]:
    """Return the inputs themselves, without their parts and without guidance."""
    names = list(names)
    parts = {part for own in parts_of(names).values() for part in own}
    parts |= guidance_columns(names)
    return [name for name in names if name not in parts]


@dataclass(frozen=True, repr=False)
class Detail(Piece):
    """The separate parts of each finer input within the latest step, such as Kp's three hours.

    ``align(..., detail=True)`` makes their columns. The first part is left out, since the others
    and the mean tell it.
    """

    @property
    def reads_target(self) -> bool:
        return False

    def _parts(self, series: Stretch) -> list[tuple[Hashable, str]]:
        return [(name, p) for name, parts in parts_of(series.names[1:]).items() for p in parts[1:]]

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        return [series.values[:, series.names.index(part)] for _, part in self._parts(series)]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        return [
            Tap(k, 0, part, "detail", source=series.names.index(name, 1), part_of=0)
            for k, (name, part) in enumerate(self._parts(series))
        ]
