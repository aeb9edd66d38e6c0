"""Waking someone: each change waits in a note until the user's command has taken it."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.outlook.live._bulletin import Bulletin
from sktime_bel.outlook.live._changes import Change, Memory, Status
from sktime_bel.outlook.live._command import CommandError, run_command
from sktime_bel.outlook.live._failures import Failures
from sktime_bel.outlook.live._folder import locked
from sktime_bel.outlook.live._rules import RaisedRules
from sktime_bel.outlook.live._state import Assessment, assess
from sktime_bel.outlook.live._wording import headline, shock_sentence

_MOST_WAITING = 50


def announce(bulletin: Bulletin, command: str, folder: Path, failures: Failures) -> int:
    """Note any change, and run the command for each that it has not taken yet, the oldest first.

    Return how many still wait. Each command, with its rules, has a note and a lock of its own in
    the folder, so one that hangs holds up no other.
    """
    key = "\n".join([command, *map(str, bulletin.rules)])
    path = folder / f"told-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    with locked(path.with_suffix(".lock")):
        note = _Note.read(path, bulletin.issued)
        note.add(bulletin)
        note.write(path, failures)  # Before the command runs, so that a kill loses nothing.
        while note.waiting:
            try:
                run_command(command, json.dumps(note.waiting[0], indent=2) + "\n")
            except CommandError as error:
                failures.sentences.append(f"The command for a change failed: {error}.")
                break
            del note.waiting[0]
            note.write(path, failures)
    return len(note.waiting)


@dataclass
class _Note:
    memory: Memory
    #: The outlooks that the command has yet to take, each with its ``change``.
    waiting: list[dict[str, Any]]
    raised: RaisedRules = field(default_factory=RaisedRules)

    @classmethod
    def read(cls, path: Path, time: pd.Timestamp) -> Self:
        """A note that is lost or damaged costs one alert too many."""
        try:
            saved = json.loads(path.read_bytes())
            raised = RaisedRules.from_dict(saved.get("raised", {}))
            return cls(Memory.from_dict(saved), list(saved["waiting"]), raised)
        except (OSError, ValueError, TypeError, LookupError, AttributeError):
            return cls(Memory.blank(time), [])

    def add(self, bulletin: Bulletin) -> None:
        change = self._by_rules(bulletin) if bulletin.rules else self._by_default(bulletin)
        if change:
            alert = bulletin.to_dict() | {"change": change}
            self.waiting = [*self.waiting, alert][-_MOST_WAITING:]

    def _by_default(self, bulletin: Bulletin) -> dict[str, Any] | None:
        found = assess(bulletin)
        nearly = assess(bulletin, nearly=True)
        change = self.memory.observe(bulletin.issued, found, nearly, bulletin.shocks)
        return _described(change, found, bulletin.issued) if change else None

    def _by_rules(self, bulletin: Bulletin) -> dict[str, Any] | None:
        raised, cleared = self.raised.observe(bulletin.rules, bulletin)
        if not (raised or cleared):
            return None
        found = assess(bulletin)
        change = Change(self.memory.told, Status(found.state, found.level), highs=[], shocks=[])
        self.memory.told = change.after
        described = _described(change, found, bulletin.issued)
        sentences = [f"Alert: {rule.sentence(bulletin)}" for rule in raised]
        sentences += [f"Alert over: {rule.sentence(bulletin)}" for rule in cleared]
        return described | {
            "reasons": ["alert"],
            "raised": list(map(str, raised)),
            "cleared": list(map(str, cleared)),
            "text": " ".join([*sentences, described["text"]]),
        }

    def write(self, path: Path, failures: Failures) -> None:
        others = {"waiting": self.waiting, "raised": self.raised.to_dict()}
        with failures.noting("keep what has been told"), replacing(path) as draft:
            draft.write_text(json.dumps(self.memory.to_dict() | others))


def _described(change: Change, found: Assessment, time: pd.Timestamp) -> dict[str, Any]:
    sentences = [f"{headline(found)}."]
    if found.by_swpc and found.by_swpc.level and found.by_swpc in change.highs:
        sentences.append(f"SWPC's forecast reaches G{found.by_swpc.level}.")
    sentences += map(shock_sentence, change.shocks)
    return {
        "id": f"{time:%Y%m%dT%H%M%SZ}-{change.after.state}-{change.after.level}",
        "from_state": change.before.state,
        "from_level": change.before.level,
        "reasons": change.reasons,
        "text": " ".join(sentences),
    }
