"""Each column's role, parent and quantity."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from sktime_bel.panels._labels import guidance_names, guidance_of, parts_of
from sktime_bel.quantities import Quantity, quantity
from sktime_bel.state import Part


class Guidance(NamedTuple):
    """Where others' forecasts of one quantity stand."""

    #: The column of the newest issue's age, and then one for each offset.
    columns: list[int]
    #: For how many steps after a row each of those values was forecast.
    offsets: list[int]


@dataclass(frozen=True)
class Schema(Part):
    """The columns that all series of a panel have.

    Column 0 is the target. Each other one is an input, a finer part of an input, or guidance.
    """

    names: list[Hashable]
    #: Whether the step and the values agree with the quantity that the target is named as.
    as_named: bool = True
    #: The columns whose future values are known.
    known: list[int] = field(default_factory=list)
    #: Those of them that are 0 wherever X lacks them, as a transformer's dummies are.
    dummies: list[int] = field(default_factory=list)

    @property
    def known_as(self) -> Hashable:
        """The name under which to look up the target's quantity; None for an ordinary series."""
        return self.names[0] if self.as_named else None

    @cached_property
    def quantity(self) -> Quantity:
        """What is known of the target's physics."""
        return quantity(self.known_as)

    @cached_property
    def parts(self) -> dict[int, list[int]]:
        """For each input that is measured more often than the target, its parts' columns."""
        return {
            self._column(name): [self._column(part) for part in parts]
            for name, parts in parts_of(self.names[1:]).items()
        }

    @cached_property
    def parents(self) -> dict[int, int]:
        """For each part, the column of its input."""
        return {part: parent for parent, parts in self.parts.items() for part in parts}

    @cached_property
    def guidance(self) -> dict[str, Guidance]:
        """The guidance, by the name of the quantity that it forecasts."""
        found = {}
        for name, offsets in guidance_of(self.names[1:]).items():
            columns = [self._column(label) for label in guidance_names(name, offsets)]
            found[name] = Guidance(columns, offsets)
        return found

    @cached_property
    def guidance_columns(self) -> set[int]:
        return {column for guidance in self.guidance.values() for column in guidance.columns}

    @cached_property
    def inputs(self) -> list[int]:
        """The columns of the inputs themselves: neither parts nor guidance."""
        others = self.guidance_columns | self.parents.keys()
        return [column for column in range(1, len(self.names)) if column not in others]

    def find(self, name: str) -> int | None:
        """Return the column of the input that has this name, in any letter case."""
        lowered = [str(other).lower() for other in self.names[1:]]
        return 1 + lowered.index(name.lower()) if name.lower() in lowered else None

    def select(self, columns: Sequence[int]) -> Self:
        """Return the schema of these columns, of which the first is the target."""
        names = [self.names[column] for column in columns]
        return type(self)(["y" if name is None else name for name in names], self.as_named)

    def _column(self, name: Hashable) -> int:
        return self.names.index(name, 1)  # An input may have the target's name.
