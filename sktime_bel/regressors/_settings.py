"""What each parameter of a regressor may be."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Allowed(NamedTuple):
    """A test of a value, and the words for the values that pass it."""

    passes: Callable[[Any], bool]
    words: str

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            lambda v: self.passes(v) or other.passes(v), f"{self.words}, or {other.words}"
        )


def whole(least: int, most: float = math.inf) -> Allowed:
    words = f"a whole number from {least} {'on' if most == math.inf else f'to {most}'}"
    return Allowed(lambda v: isinstance(v, Integral) and least <= int(v) <= most, words)


def number(interval: str) -> Allowed:
    """Allow the numbers in an interval that is written like ``"[0, 1)"``."""
    low, high = map(float, interval[1:-1].split(","))
    ends = [end for end, mark in ((low, interval[0]), (high, interval[-1])) if mark in "[]"]
    return Allowed(
        lambda v: isinstance(v, Real) and (low < float(v) < high or v in ends),
        f"a number in {interval}",
    )


def one_of(*options: str) -> Allowed:
    return Allowed(lambda v: isinstance(v, str) and v in options, " or ".join(map(repr, options)))


NONE = Allowed(lambda value: value is None, "None")
FLAG = Allowed(lambda value: isinstance(value, bool | np.bool_), "True or False")
FUNCTION = Allowed(callable, "a function")
SEED = (
    whole(0, 2**32 - 1)
    | Allowed(lambda value: isinstance(value, np.random.RandomState), "a RandomState")
    | NONE
)


def check_settings(regressor: Any, allowed: Mapping[str, Allowed]) -> None:
    for name, value in vars(regressor).items():
        if name in allowed and not allowed[name].passes(value):
            raise ValueError(
                f"The {name!r} parameter of {type(regressor).__name__} must be "
                f"{allowed[name].words}, got {value!r}."
            )
