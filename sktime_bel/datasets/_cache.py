"""A folder of downloads, in which a file is only ever replaced by a good one.

Hidden notes in it tell later processes about pauses and validators. A lost one costs a request.
"""

import hashlib
import json
import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import platformdirs
from filelock import FileLock

from sktime_bel._files import replacing
from sktime_bel.datasets._base import DataError, Options
from sktime_bel.datasets._read import Content, File, read_file
from sktime_bel.datasets._steps import ends, trimmed
from sktime_bel.datasets.errors import (
    DamagedError,
    DownloadError,
    NotFoundError,
    PausedError,
    RefusedError,
)

#: Seconds for which a copy of a growing file is used without asking again.
_MAX_AGE = 3600
_LONGEST_PATIENCE = 30 * 86_400
# Their usage policy asks a client to stop at any reply but 200, and blocks one that does not.
_STRICT_HOSTS = ("celestrak.org",)
T = TypeVar("T")


class Cache:
    """The folder, the mirror if there is one, and when to download a file again."""

    def __init__(
        self,
        base_url: str | None = None,
        folder: File | None = None,
        refresh: bool | None = None,
        timeout: float = 30,
    ) -> None:
        folder = folder or os.environ.get("SKTIME_BEL_CACHE_DIR")
        self.folder = Path(folder or platformdirs.user_cache_dir("sktime_bel")).expanduser()
        self.base_url = base_url or os.environ.get("SKTIME_BEL_BASE_URL")
        self.refresh = refresh
        self.timeout = timeout

    def url(self, publisher: str, name: str) -> str:
        return f"{(self.base_url or publisher).rstrip('/')}/{name}"

    def get(
        self, publisher: str, name: str, format: str, year: int | None = None, rolling: bool = False
    ) -> Content:
        """Return a file's content, from the cache or from the server.

        ``year`` is the one that it must hold. A ``rolling`` file drops its oldest rows.
        """
        path = self.folder / name
        url = self.url(publisher, name)

        def accept(fresh: Path, whole: bool) -> Content:
            content = _read_checked(fresh, format, year)
            if copy and _is_shorter(content, copy, rolling):
                raise DataError("it is shorter than the copy, so it looks truncated")
            if not whole:
                _check_end(fresh, content, year)
            return content._replace(name=str(path))

        with _turn(path, self.timeout):
            copy = None
            with suppress(DataError):
                copy = _read_checked(path, format, year)
            if copy and not self._is_stale(path, year):
                return copy
            try:
                strict = urlsplit(publisher).hostname in _STRICT_HOSTS
                renewed = self.renew(url, path, accept, strict=strict)
                return renewed or copy or _read_checked(path, format, year)
            except DownloadError as error:
                if copy is None:
                    cure = f"Fetch it another way and place it at {path}."
                    error.args = (f"Cannot download {url}: {error}.\n{cure}",)
                    raise
                used = f"Using the copy of {_show(path.stat().st_mtime)}."
                warnings.warn(f"Cannot refresh {url}: {error}. {used}", stacklevel=3)
                return copy

    def keep(self, publisher: str, name: str, read: Callable[[Path], T], final: bool = True) -> T:
        """Return what ``read`` makes of a file. One that is ``final`` is downloaded only once.

        A file that the server lacks is asked for again after an hour, and then ever more seldom.
        """
        path = self.folder / name
        url = self.url(publisher, name)
        absent = self._note_of_absence(publisher, name)
        with _turn(path, self.timeout):
            with suppress(DataError):
                if path.is_file() and (final or not self._is_stale(path, None)):
                    return read(path)
            if self.server_lacks(publisher, name):
                raise NotFoundError("the server lacked it when it was last asked")
            try:
                found = self.renew(url, path, lambda fresh, _: read(fresh), feed=True)
            except NotFoundError:
                first_asked = _read_note(absent).get("first", time.time())
                _write_note(absent, {"first": first_asked, "last": time.time()})
                raise
            absent.unlink(missing_ok=True)
            return read(path) if found is None else found

    def server_lacks(self, publisher: str, name: str) -> bool:
        """Tell whether `keep` found a file absent so lately that it would not ask for it again."""
        note = {"first": 0.0, "last": 0.0} | _read_note(self._note_of_absence(publisher, name))
        patience = min(max(note["last"] - note["first"], _MAX_AGE), _LONGEST_PATIENCE)
        return not self.refresh and 0 <= time.time() - note["last"] < patience

    def renew(
        self,
        url: str,
        path: Path,
        accept: Callable[[Path, bool], T],
        feed: bool = False,
        strict: bool = False,
    ) -> T | None:
        """Ask for a file, unless its server has asked for a pause. Return None if it is unchanged.

        ``accept`` gets the reply, and whether the server showed where it ends. It reads it, or
        raises `DataError` to keep it from replacing ``path``. A ``feed`` shows no progress bar.
        A ``strict`` publisher takes any reply but the file as a refusal.
        """
        from sktime_bel.datasets import _download  # Slow to import, and most runs download nothing.

        server = "/".join(url.split("/")[:3])
        busy = self.folder / f".busy-{_digest(server)}"
        # Some servers refuse a file that they lack. One such feed must not silence the others.
        refused = self.folder / f".refused-{_digest(url if feed or strict else server)}"
        _check_pause(busy, PausedError)
        if not self.refresh:
            _check_pause(refused, RefusedError)
        validators = path.with_name(f".{path.name}.json")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            noted = _read_note(validators)
            # The server is asked whether the file has changed only if the copy is as it came.
            intact = noted and path.is_file() and noted.pop("file", None) == _digest(url, path)
            conditions = {name: str(value) for name, value in noted.items() if intact}
            with replacing(path) as fresh:
                request = _download.Request(
                    url, self.timeout, conditions, quiet=feed, strict=strict
                )
                receipt = _download.download(request, fresh)
                content = accept(fresh, receipt.is_whole)
                if receipt.is_whole and receipt.conditions:
                    _write_note(validators, {"file": _digest(url, fresh), **receipt.conditions})
        except _download.Unchanged:
            content = None
            with suppress(OSError):  # The copy may be another user's.
                os.utime(path)
        except PausedError as error:
            _start_pause(refused if isinstance(error, RefusedError) else busy, error)
            raise
        except DownloadError:
            raise
        except (OSError, ValueError) as error:
            kind = DamagedError if isinstance(error, DataError) else DownloadError
            raise kind(str(error).rpartition(f"{path.name}: ")[2].rstrip(".")) from error
        with suppress(OSError):
            refused.unlink()
        return content

    def _note_of_absence(self, publisher: str, name: str) -> Path:
        return self.folder / f".{name}.absent-{_digest(self.url(publisher, name))}"

    def _is_stale(self, path: Path, year: int | None) -> bool:
        if self.refresh is not None:
            return self.refresh
        saved = path.stat().st_mtime
        # Provisional values are replaced for a year or two.
        is_final = year is not None and datetime.fromtimestamp(saved, UTC).year > year + 2
        return not is_final and abs(time.time() - saved) >= _MAX_AGE


@contextmanager
def _turn(path: Path, timeout: float) -> Iterator[None]:
    """Let another process finish with a file first, so that one request serves both."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    with suppress(OSError, NotImplementedError):  # Files are replaced whole, so it is safe without.
        lock.acquire(timeout)
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


def _read_checked(path: Path, format: str, year: int | None) -> Content:
    content = read_file(path, Options(format=format))
    if year is not None and content.pieces[0].series.index[0].year != year:
        raise DataError(f"it does not hold the year {year}")
    return content


def _check_end(path: Path, content: Content, year: int | None) -> None:
    """Judge a reply that had no stated length, and so may have broken off anywhere."""
    if year is not None and year < datetime.now(UTC).year:
        if max(ends(piece.series.index)[-1] for piece in content.pieces).year == year:
            raise DataError("it ends before its year does, so it looks truncated")
    elif not path.read_bytes().endswith(b"\n"):
        raise DataError("it ends within a line, so it looks truncated")
    else:  # Nothing shows whether it is whole, so it is fetched again the next time.
        os.utime(path, (time.time() - _MAX_AGE,) * 2)


class _Extent(NamedTuple):
    """The Unix times of a file's first row and of its last observation."""

    first: float
    last: float


def _extent(content: Content) -> _Extent:
    series = [piece.series for piece in content.pieces]
    lasts = [end.timestamp() for column in series for end in trimmed(column).index[-1:]]
    return _Extent(first=series[0].index[0].timestamp(), last=max(lasts, default=float("-inf")))


def _is_shorter(new: Content, old: Content, rolling: bool) -> bool:
    new_extent = _extent(new)
    old_extent = _extent(old)
    starts_later = new_extent.first > old_extent.first
    return (starts_later and not rolling) or new_extent.last < old_extent.last


def _start_pause(note: Path, error: PausedError) -> None:
    """Note the pause, and add it to the error's message."""
    reason = f"{error}, so requests are paused until {_show(error.until)}"
    if isinstance(error, RefusedError):
        reason += f", for {(error.until - time.time()) / 3600:.0f} hours"
        reason += f"; refresh=True or deleting the cache's {note.name} ends that"
    error.args = (reason,)
    _write_note(note, {"until": error.until, "reason": reason})


def _check_pause(note: Path, kind: type[PausedError]) -> None:
    """Raise if a pause still lasts."""
    pause = _read_note(note)
    if isinstance(until := pause.get("until"), float) and 0 < until - time.time() <= kind.LONGEST:
        raise kind(str(pause.get("reason")), until)


def _read_note(note: Path) -> dict:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(note.read_bytes()))
    return {}


def _write_note(note: Path, content: dict) -> None:
    with suppress(OSError), replacing(note) as draft:
        draft.write_text(json.dumps(content))


def _digest(address: str, copy: Path | None = None) -> str:
    return hashlib.sha256(address.encode() + (copy.read_bytes() if copy else b"")).hexdigest()[:16]


def _show(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
