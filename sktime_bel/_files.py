"""Writing files so that each is either whole or as it was."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_PREVIOUS = ".previous"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write to, and move that file over ``target`` if nothing goes wrong."""
    real = target.resolve()
    if not real.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {real.parent}.")
    with _drafts(real.parent, target) as folder:
        yield folder / real.name
        _keep_mode(real, folder / real.name)
        os.replace(folder / real.name, real)


def check_folder(folder: Path) -> None:
    """Raise, before any work is done, if a file stands where the folder should."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise ValueError(f"The output needs a folder, but {folder} is a file or lies in one.")


def write_together(folder: Path, files: Mapping[str, str | bytes], outdated: str = "") -> None:
    """Write files that belong together, so that a new one never stands beside an old one.

    The old ones step aside first. After a kill, those that are missing are in ``.previous``.
    Files that match the pattern ``outdated`` are old ones too.
    """
    folder.mkdir(parents=True, exist_ok=True)
    previous, moves = folder / _PREVIOUS, []
    with _drafts(folder, folder) as drafts:
        for name, content in files.items():
            if (folder / name).is_dir():
                raise ValueError(f"Cannot write {folder / name}: it is a folder.")
            (drafts / name).write_bytes(content.encode() if isinstance(content, str) else content)
            _keep_mode(folder / name, drafts / name)
        previous.mkdir(exist_ok=True)
        names = {*files, *(path.name for path in (folder.glob(outdated) if outdated else []))}
        old = [(folder / own, previous / own) for own in sorted(names) if (folder / own).exists()]
        try:
            for move in [*old, *((drafts / name, folder / name) for name in files)]:
                os.replace(*move)
                moves.append(move)
        except BaseException:
            for source, target in reversed(moves):
                os.replace(target, source)
            with suppress(OSError):
                previous.rmdir()
            raise
    for name in names:
        (previous / name).unlink(missing_ok=True)
    with suppress(OSError):
        previous.rmdir()


def _keep_mode(old: Path, new: Path) -> None:
    if old.is_file():
        shutil.copymode(old, new)


@contextmanager
def _drafts(parent: Path, shown: Path) -> Iterator[Path]:
    """Yield a scratch folder beside the target. An error names the user's path, not that folder."""
    for left in parent.glob(".draft-*-*"):
        if (writer := re.match(r"\.draft-(\d+)-", left.name)) and _has_ended(int(writer[1])):
            shutil.rmtree(left, ignore_errors=True)
    try:
        with TemporaryDirectory(dir=parent, prefix=f".draft-{os.getpid()}-") as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno is None or (error.filename and ".draft-" not in str(error.filename)):
            raise
        raise OSError(error.errno, error.strerror, str(shown)) from None


def _has_ended(process: int) -> bool:
    if os.name != "posix":  # There, asking after a process in this way would end it.
        return False
    try:
        os.kill(process, 0)
    except (OSError, OverflowError) as error:
        return not isinstance(error, PermissionError)
    return False
