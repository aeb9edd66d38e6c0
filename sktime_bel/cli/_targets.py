"""Refusing, before any work, a file that cannot be written or that would destroy another."""

from collections.abc import Iterable
from glob import glob
from pathlib import Path

PICTURES = (".png", ".svg", ".pdf", ".jpg")


def check_targets(
    targets: Iterable[tuple[str, Path | None, tuple[str, ...]]], sources: list[str]
) -> None:
    """Check each option's path, with the endings that it may have."""
    taken = {
        Path(match).resolve(): "a source" for source in sources for match in [source, *glob(source)]
    }
    for option, path, endings in targets:
        if path is None:
            continue
        if endings and path.suffix.lower() not in endings:
            raise ValueError(f"{option} must end in {' or '.join(endings)}, not {path.name}.")
        if not path.resolve().parent.is_dir() or path.is_dir():
            raise ValueError(f"{option} {path} must be a file in a folder that exists.")
        if path.resolve() in taken:
            raise ValueError(f"{option} {path} would overwrite {taken[path.resolve()]}.")
        taken[path.resolve()] = f"the file of {option}"
