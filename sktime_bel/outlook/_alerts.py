"""Waking someone: a user's command is run once for each change of the state or the storm level."""

import hashlib
import json
import os
import signal
import subprocess
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.outlook._bulletin import Bulletin
from sktime_bel.outlook._state import assess
from sktime_bel.outlook._wind import HOUR, MINUTE

_RANKS = ("quiet", "unknown", "watch", "storm")
# A rise is told at once. A fall is told once the higher state has not nearly held for the first of
# these times, or has not held for the second.
_CLEARLY_OVER, _OVER = 30 * MINUTE, 6 * HOUR
_TIMEOUT_SECONDS = 60
_MOST_WAITING = 50


def announce(bulletin: Bulletin, command: str, folder: Path) -> int:
    """Note any change, and run the command for each that it has not taken yet, the oldest first.

    Return how many still wait. Each command has a note of its own in the folder.
    """
    path = folder / f"told-{hashlib.sha256(command.encode()).hexdigest()[:16]}.json"
    note = _noted(_read(path), bulletin)
    _write(path, note)  # Before the command runs, so that a kill loses nothing.
    while note["waiting"] and _run(command, note["waiting"][0]):
        del note["waiting"][0]
        _write(path, note)
    return len(note["waiting"])


def _noted(note: dict[str, Any], bulletin: Bulletin) -> dict[str, Any]:
    time = bulletin.issued
    present, nearly = ([a.state, a.level] for a in (assess(bulletin), assess(bulletin, True)))
    told = note.get("told", ["quiet", 0])
    # A clock that has stepped back must not hold a state for ever.
    held, nearly_held = (
        min(pd.Timestamp(note.get(k, time)), time) for k in ("held", "nearly_held")
    )
    nearly_held = time if _rank(nearly) >= _rank(told) else nearly_held
    over = time - nearly_held >= _CLEARLY_OVER or time - held >= _OVER
    waiting = note.get("waiting", [])
    if _rank(present) > _rank(told) or (present != told and over):
        change = {"id": f"{time:%Y%m%dT%H%M%SZ}-{present[0]}-{present[1]}"}
        change |= {"from_state": told[0], "from_level": told[1]}
        waiting, told = [*waiting, bulletin.to_dict() | {"change": change}], present
    if present == told:
        held = nearly_held = time
    times = {"held": held.isoformat(), "nearly_held": nearly_held.isoformat()}
    return {"told": told, **times, "waiting": waiting[-_MOST_WAITING:]}


def _rank(told: list[Any]) -> tuple[int, int]:
    return _RANKS.index(told[0]), told[1]


def _read(path: Path) -> dict[str, Any]:
    """A note that is lost or damaged costs one alert too many."""
    with suppress(OSError, ValueError, TypeError, LookupError):
        note = dict(json.loads(path.read_bytes()))
        _rank(note["told"])
        return note
    return {}


def _write(path: Path, note: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(note))


def _run(command: str, outlook: dict[str, Any]) -> bool:
    """The shell sees the user's own words alone. What the command prints goes to standard error."""
    given = (json.dumps(outlook, indent=2) + "\n").encode()
    with subprocess.Popen(
        command, shell=True, stdin=subprocess.PIPE, stdout=2, start_new_session=True
    ) as process:
        try:
            process.communicate(given, _TIMEOUT_SECONDS)
            failure = f"ended with status {process.returncode}" if process.returncode else ""
        except subprocess.TimeoutExpired:
            failure = f"was stopped after {_TIMEOUT_SECONDS} seconds"
        finally:
            if process.poll() is None and hasattr(os, "killpg"):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
    if failure:
        warnings.warn(
            f"The command for a change {failure}. The next run tries again.", stacklevel=4
        )
    return not failure
