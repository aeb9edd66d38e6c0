"""How each part of a forecaster becomes plain data, and comes back.

Saved files and pickles both go through ``to_state`` and ``from_state``, and name a part by its
class's name alone. Pickles also name `rebuild`, so it must stay here.
"""

from copy import deepcopy
from dataclasses import fields, is_dataclass
from importlib import import_module
from types import SimpleNamespace
from typing import Any, ClassVar, Self

#: Raise it when a released part's state changes, and convert in `sktime_bel.storage`.
FORMAT_VERSION = 4

#: Importing these defines all of our parts. The package's ``__init__`` names them.
PACKAGES: list[str] = []

_PARTS: dict[str, type["Part"]] = {}
# In the formats up to 3, these parts come back as plain data, which their forecaster converts.
_CONVERTED = {
    *("Anchor", "Blend", "Calibrator", "Column", "Context", "Dynamics", "Envelope", "ErrorModel"),
    *("Features", "Filler", "Fitted", "Gaussian", "Guide", "Head", "History", "Lattice", "Layout"),
    *("LeadErrors", "LeadModels", "LinearRecursion", "Member", "News", "Nowcaster", "Pool"),
    *("Predictor", "Reduction", "RowModel", "Screen", "SeriesState", "Standardiser", "Stretch"),
    *("Support", "Tiers", "Widening"),
}


class Part:
    """Something that is saved. By default its state is its fields, or else its attributes."""

    #: Ours go by their class's name, and another package's by ``module:name``.
    saved_as: ClassVar[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        ours = cls.__module__.startswith("sktime_bel.")
        cls.saved_as = cls.__name__ if ours else f"{cls.__module__}:{cls.__qualname__}"
        _PARTS[cls.saved_as] = cls

    def to_state(self) -> dict[str, Any]:
        """Return numbers, text, arrays and other parts, in lists and dictionaries."""
        if is_dataclass(self):
            return {field.name: getattr(self, field.name) for field in fields(self)}
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Return the part that ``to_state`` described."""
        if is_dataclass(cls):
            return cls(**state)
        part = object.__new__(cls)
        vars(part).update(state)
        return part

    @classmethod
    def from_older_format(cls, version: int, state: dict[str, Any]) -> Self:
        """Return the part that a file of an older format describes."""
        return cls.from_state(state)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle finds another package's class by itself, or with cloudpickle even carries it.
        kind = type(self) if ":" in self.saved_as else self.saved_as
        return rebuild, (FORMAT_VERSION, kind, self.to_state())

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def but(self, **changes: Any) -> Self:
        """Return a copy with other values in some fields, far sooner than ``replace`` does."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, **changes)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(deepcopy(vars(self), memo))
        return twin


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This forecaster was saved in format {version}, and this release reads up to "
            f"format {FORMAT_VERSION}. Upgrade sktime-bel."
        )


def part_named(name: str) -> type[Part] | None:
    """Return one of our parts, or one of another package that has been imported."""
    if name not in _PARTS:
        for package in PACKAGES:
            import_module(package)
    return _PARTS.get(name)


def rebuild(version: int, kind: str | type[Part], state: dict[str, Any]) -> Any:
    """Return a saved part."""
    check_version(version)
    if version <= 3 and kind in _CONVERTED:
        return SimpleNamespace(**state)
    if (cls := part_named(kind) if isinstance(kind, str) else kind) is None:
        raise ValueError(f"This release has no part named {kind!r}. Upgrade sktime-bel.")
    if version < FORMAT_VERSION:
        return cls.from_older_format(version, state)
    return cls.from_state(state)
