"""What is remembered of servers between processes. A lost or damaged note only costs a request."""

import hashlib
import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sktime_bel._files import replacing
from sktime_bel.datasets.errors import PausedError, RefusedError

#: Seconds. A server may ask for more, but a wrong header or clock must not silence it for good.
LONGEST_PAUSE = 24 * 3600


def pause_note(folder: Path, address: str, kind: type[PausedError]) -> Path:
    key = hashlib.sha256(f"{address} {kind.__name__}".encode()).hexdigest()
    return folder / f".pause-{key[:12]}"


def start_pause(note: Path, error: PausedError) -> None:
    """Note the pause, and add it to the error's message."""
    reason = f"{error}, so requests are paused until {show_time(error.until)}"
    if isinstance(error, RefusedError):
        reason += f", for {(error.until - time.time()) / 3600:.0f} hours"
        reason += f"; refresh=True or deleting the cache's {note.name} ends that"
    error.args = (reason,)
    _write(note, {"until": error.until, "reason": reason})


def check_pause(note: Path, kind: type[PausedError]) -> None:
    """Raise if a pause still lasts."""
    pause = _read(note)
    if isinstance(until := pause.get("until"), float) and 0 < until - time.time() <= LONGEST_PAUSE:
        raise kind(str(pause.get("reason")), until)


def conditions(url: str, copy: Path) -> dict[str, str]:
    """Return the headers that ask whether a file has changed, if the copy is as it came."""
    noted = _read(copy.with_name(f".{copy.name}.json"))
    if not noted or not copy.is_file() or noted.pop("file", None) != _identity(url, copy):
        return {}
    return {name: str(value) for name, value in noted.items()}


def keep_conditions(url: str, copy: Path, fresh: Path, headers: dict[str, str]) -> None:
    _write(copy.with_name(f".{copy.name}.json"), {"file": _identity(url, fresh), **headers})


def show_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _identity(url: str, path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(url.encode())).hexdigest()


def _read(note: Path) -> dict:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(note.read_bytes()))
    return {}


def _write(note: Path, content: dict) -> None:
    with suppress(OSError), replacing(note) as draft:
        draft.write_text(json.dumps(content))
