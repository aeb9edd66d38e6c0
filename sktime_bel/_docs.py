"""Whole docstrings for the estimators, in which each parameter's text is written once."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)
_ORDER = ("Parameters", "Attributes", "Examples", "References")


def documented(*sources: type) -> Callable[[_Class], _Class]:
    """Complete a class's numpydoc docstring from those of other classes.

    A parameter that it does not describe takes the first source's text that there is. The class
    also takes the attributes of the sources that it inherits from, and if need be the last one's
    references.
    """

    def complete(cls: _Class) -> _Class:
        if cls.__doc__ is None:  # Python runs without docstrings.
            return cls
        own = _sections(cls)
        others = [_sections(source) for source in sources]
        texts: dict[str, str] = {}
        for sections in reversed([own, *others]):
            texts |= _entries(sections.get("Parameters", ""))
        parameters = inspect.signature(cls).parameters.values()
        attributes: dict[str, str] = {}
        for source, sections in zip(sources, others, strict=True):
            if issubclass(cls, source):
                attributes |= _entries(sections.get("Attributes", ""))
        attributes |= _entries(own.get("Attributes", ""))
        whole = own | {
            "Parameters": "\n".join(_with_default(texts[p.name], p.default) for p in parameters),
            "Attributes": "\n".join(attributes.values()),
            "References": own.get("References") or [own, *others][-1].get("References", ""),
        }
        parts = [f"{name}\n{'-' * len(name)}\n{whole[name]}" for name in _ORDER if whole.get(name)]
        cls.__doc__ = "\n\n".join([own[""], *parts])
        return cls

    return complete


def _sections(cls: type) -> dict[str, str]:
    """Return a docstring's sections by title. The summary's title is empty."""
    parts = ["", *re.split(r"\n+(\w+)\n-{3,}\n", inspect.cleandoc(cls.__doc__ or ""))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _entries(section: str) -> dict[str, str]:
    """Return each ``name : type`` with its text, by name."""
    return {entry.split()[0]: entry for entry in re.split(r"\n(?=\S)", section) if entry}


def _with_default(entry: str, default: object) -> str:
    heading, _, text = entry.partition("\n")
    shown = f'"{default}"' if isinstance(default, str) else repr(default)
    return f"{heading.partition(', default=')[0]}, default={shown}\n{text}"
