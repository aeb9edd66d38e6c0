"""A folder of downloads, in which a file is only ever replaced by a good one."""

import os
import time
import warnings
from datetime import UTC, datetime
from pathlib import Path

import platformdirs

from sktime_bel._files import replacing
from sktime_bel.datasets._base import DataError, Options
from sktime_bel.datasets._download import download
from sktime_bel.datasets._read import Content, File, read_file

#: Seconds for which a copy of a growing file is used without asking again.
_MAX_AGE = 3600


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
        path, url = self.folder / name, self.url(publisher, name)
        try:
            copy = _read_checked(path, format, year)
        except DataError:
            copy = None
        if copy and not self._is_stale(path, year):
            return copy
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as fresh:
                whole = download(url, fresh, self.timeout)
                content = _read_checked(fresh, format, year)
                if copy and _is_shorter(content, copy, rolling):
                    raise DataError("it is shorter than the copy, so it looks truncated")
                if not whole:
                    _check_end(fresh, content, year)
            return content._replace(name=str(path))
        except (OSError, ValueError) as error:
            reason = str(error).rpartition(f"{name}: ")[2].rstrip(".")
        if copy is None:
            raise DataError(
                f"Cannot download {url}: {reason}.\nFetch it another way and place it at {path}."
            )
        saved = f"{datetime.fromtimestamp(path.stat().st_mtime, UTC):%Y-%m-%d %H:%M} UTC"
        warnings.warn(f"Cannot refresh {url}: {reason}. Using the copy of {saved}.", stacklevel=3)
        return copy

    def _is_stale(self, path: Path, year: int | None) -> bool:
        if self.refresh is not None:
            return self.refresh
        saved = path.stat().st_mtime
        # Provisional values are replaced for a year or two.
        settled = year is not None and datetime.fromtimestamp(saved, UTC).year > year + 2
        return not settled and time.time() - saved >= _MAX_AGE


def _read_checked(path: Path, format: str, year: int | None) -> Content:
    content = read_file(path, Options(format=format))
    if year is not None and content.pieces[0].series.index[0].year != year:
        raise DataError(f"it does not hold the year {year}")
    return content


def _check_end(path: Path, content: Content, year: int | None) -> None:
    """Judge a reply that had no stated length, and so may have broken off anywhere."""
    if year is not None and year < datetime.now(UTC).year:
        last = max(piece.series.index[-1] for piece in content.pieces)
        if (last.month, last.day, last.hour) != (12, 31, 23):
            raise DataError("it ends before its year does, so it looks truncated")
    elif not path.read_bytes().endswith(b"\n"):
        raise DataError("it ends within a line, so it looks truncated")
    else:  # Nothing shows whether it is whole, so it is fetched again the next time.
        os.utime(path, (time.time() - _MAX_AGE,) * 2)


def _is_shorter(new: Content, old: Content, rolling: bool) -> bool:
    def extent(content: Content) -> tuple[float, float]:
        series = [piece.series for piece in content.pieces]
        times = [t.timestamp() for s in series for t in s.dropna().index[-1:]]
        return series[0].index[0].timestamp(), max(times, default=float("-inf"))

    (new_first, new_last), (old_first, old_last) = extent(new), extent(old)
    return (new_first > old_first and not rolling) or new_last < old_last
