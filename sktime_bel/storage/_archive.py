"""The saved file: a zip of JSON and arrays, which opens without running any code of its own.

``state.json`` holds the format's version and a tree of parts. An array is a slice of the ``.npy``
member for its type. A part that occurs again is given by its number, in the order in which the
parts end. Only an object that is not ours is pickled, into ``foreign.pickle``.
"""

import io
import json
import math
import pickle
import zlib
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from sktime_bel._files import replacing
from sktime_bel.state import FORMAT_VERSION, Part, check_version, part_named, rebuild

#: Largest file that is opened, before and after unpacking, and the largest tree in it.
MAX_BYTES = 2**32
_MAX_TREE_BYTES = 2**29
TREE = "state.json"
_FOREIGN = "foreign.pickle"
# sktime's `load` unpickles this member to a class, and asks that class to open the file.
_FOR_SKTIME = {"_metadata": b"csktime_bel.forecasters\nStreamForecaster\n."}
_CONTAINERS = {"tuple": tuple, "set": set}
_DAMAGE = (
    *(BadZipFile, EOFError, zlib.error, NotImplementedError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError, OSError),
)


class NeedsPickleError(ValueError):
    """Opening a file would run code that it names, and the user has not said yes."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"It holds {what}, which only pickle can load, and a pickle can run any code. If you "
            "trust the file, pass allow_pickle=True (--allow-pickle)."
        )


def write(part: Part, path: Path, dumps: Callable[[Any], bytes] = pickle.dumps) -> None:
    """Save a part, so that the file is either whole or as it was."""
    writer = _Writer()
    tree = {"format_version": FORMAT_VERSION, "release": _release()}
    tree |= {"state": writer.encode(part)}
    tree["foreign"] = sorted({type(value).__name__ for value in writer.foreign})
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        members = _FOR_SKTIME | {TREE: json.dumps(tree, allow_nan=False).encode()}
        for name, content in members.items():
            archive.writestr(name, content)
        for name, arrays in writer.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.concatenate(arrays), allow_pickle=False)
        if writer.foreign:
            archive.writestr(_FOREIGN, dumps(writer.foreign))


@cache
def _release() -> str:
    return version("sktime-bel")


def check_size(archive: ZipFile) -> None:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if sum(sizes.values()) > MAX_BYTES or sizes.get(TREE, 0) > _MAX_TREE_BYTES:
        raise ValueError(
            f"It is past the limit of {MAX_BYTES:,} bytes, or of {_MAX_TREE_BYTES:,} for its JSON."
        )


def read(archive: ZipFile, allow_pickle: bool) -> Any:
    """Return the part that a file holds, or raise a ValueError that says why not."""
    check_size(archive)
    tree = _or_damaged(lambda: json.loads(archive.read(TREE)))
    check_version(written := _or_damaged(lambda: int(tree["format_version"])))
    if tree.get("foreign") and not allow_pickle:
        raise NeedsPickleError(f"another package's {', '.join(map(str, tree['foreign']))}")
    return _or_damaged(lambda: _Reader(archive, allow_pickle, written).decode(tree["state"]))


def _or_damaged(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except NeedsPickleError:
        raise
    except (*_DAMAGE, pickle.UnpicklingError) as error:
        raise ValueError(f"It is damaged ({type(error).__name__}: {error}).") from error


class _Writer:
    """Turns values into JSON, in which every object is ``{kind: content}``."""

    def __init__(self) -> None:
        self.arrays: dict[str, list[np.ndarray]] = {}
        self.foreign: list[Any] = []
        self._lengths: dict[str, int] = {}
        # Each value is kept too, or a new one could take the place, and so the id, of an old one.
        self._seen: dict[int, tuple[np.ndarray, list[Any]]] = {}
        self._parts: dict[int, tuple[Part, int]] = {}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind is list:
            return [self.encode(item) for item in value]
        if kind in _CONTAINERS.values():
            return {kind.__name__: self.encode(list(value))}
        if kind is range:
            return {"range": [value.start, value.stop, value.step]}
        if kind is dict:
            return {"dict": [self.encode(list(pair)) for pair in value.items()]}
        if isinstance(value, Part):
            return self._part(value)
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return {"scalar": [value.dtype.str, self.encode(value.item())]}
        if kind is np.ndarray and value.dtype.kind in "biuf":
            return {"array": self._place(value)}
        if kind is np.ndarray and value.dtype.kind in "OU" and value.ndim == 1:
            return {"objects": self.encode(value.tolist())}
        if kind is np.random.RandomState:
            return {"random": self.encode(value.get_state())}
        self.foreign.append(value)
        return {"foreign": len(self.foreign) - 1}

    def _part(self, part: Part) -> dict[str, Any]:
        if id(part) in self._parts:
            return {"again": self._parts[id(part)][1]}
        state = {name: self.encode(item) for name, item in part.to_state().items()}
        self._parts[id(part)] = part, len(self._parts)
        return {"part": [part.saved_as, state]}

    def _place(self, array: np.ndarray) -> list[Any]:
        """Return an array's member, its start there, its shape and its order."""
        if id(array) not in self._seen:
            name = array.dtype.name
            order = "F" if np.isfortran(array) else "C"
            start = self._lengths.get(name, 0)
            self.arrays.setdefault(name, []).append(array.ravel(order))  # type: ignore[arg-type]
            self._lengths[name] = start + array.size
            self._seen[id(array)] = array, [name, start, list(array.shape), order]
        return self._seen[id(array)][1]


class _Reader:
    def __init__(self, archive: ZipFile, allow_pickle: bool, version: int) -> None:
        self.allow_pickle = allow_pickle
        self.version = version
        self.n_bytes = 0
        self.arrays = {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        has_foreign = allow_pickle and _FOREIGN in archive.namelist()
        self.foreign = pickle.loads(archive.read(_FOREIGN)) if has_foreign else []
        self._made: dict[str, np.ndarray] = {}
        self._parts: list[Any] = []

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, content),) = node.items()
        if kind == "part":
            name, state = content
            self._import(name)
            part = rebuild(self.version, name, {k: self.decode(v) for k, v in state.items()})
            self._parts.append(part)
            return part
        if kind == "again":
            return self._parts[content]
        if kind == "array":
            return self._array(*content)
        return self._value(kind, self.decode(content))

    def _value(self, kind: str, content: Any) -> Any:
        if kind == "random":
            generator = np.random.RandomState()
            generator.set_state(content)
            return generator
        makers: dict[str, Callable[[Any], Any]] = {
            **_CONTAINERS,
            "float": float,
            "dict": dict,
            "range": lambda limits: range(*limits),
            "scalar": lambda pair: np.dtype(pair[0]).type(pair[1]),
            "objects": lambda items: np.fromiter(items, object),
            "foreign": self.foreign.__getitem__,
        }
        return makers[kind](content)

    def _array(self, name: str, start: int, shape: list[int], order: Any) -> np.ndarray:
        if (key := f"{name} {start} {shape}") not in self._made:
            flat = self.arrays[name][start : start + math.prod(shape)]
            self.n_bytes += flat.nbytes
            if self.n_bytes > MAX_BYTES:
                raise ValueError("its arrays overlap")
            self._made[key] = flat.copy().reshape(shape, order=order)
        return self._made[key]

    def _import(self, name: str) -> None:
        """Import another package's part, if that has not been done and the user has said yes."""
        if ":" in name and part_named(name) is None:
            if not self.allow_pickle:
                raise NeedsPickleError(f"{name}, whose package has not been imported")
            import_module(name.partition(":")[0])
