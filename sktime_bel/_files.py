"""Writing a file so that it is either whole or as it was."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write to, and move that file over ``target`` if nothing goes wrong."""
    target = target.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target.name}: there is no folder {target.parent}.")
    with TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
        draft = Path(folder, target.name)
        yield draft
        if target.is_file():
            shutil.copymode(target, draft)
        os.replace(draft, target)


def check_folder(folder: Path) -> None:
    """Raise, before any work is done, if a file stands where the folder should."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise ValueError(f"The output needs a folder, but {folder} is a file or lies in one.")


def write_all(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write all the files first, and only then move them over their older versions."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for name, content in files.items():
            draft = stack.enter_context(replacing(folder / name))
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
