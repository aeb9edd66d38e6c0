"""Which outlooks are worth waking someone for, given what they have been told.

A rise of the state, a new high and a new shock are told at once. A fall is told once it has lasted.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import pandas as pd

from sktime_bel.outlook.live._state import Assessment, Risk, State
from sktime_bel.outlook.live._wind import HOUR, MINUTE, SHOCK_LASTS, Shock

_STATES: tuple[State, ...] = ("quiet", "unknown", "watch", "storm")
# A state is over once it has not nearly held for so long. A storm takes a whole interval of Kp,
# since the nowcast of a running interval comes and goes.
_CLEARLY_OVER = {"quiet": 0 * HOUR, "unknown": 30 * MINUTE, "watch": 30 * MINUTE, "storm": 3 * HOUR}
# It is also over once it has not held for so long, however narrowly.
_OVER = 6 * HOUR
# A storm's level counts as its high for so long. In May 2024, Kp was 9 again after six hours.
_HIGH_LASTS = 12 * HOUR


class Status(NamedTuple):
    """A state, and the present level on NOAA's scale."""

    state: State
    level: int

    @property
    def severity(self) -> tuple[int, int]:
        return _STATES.index(self.state), self.level


class Change(NamedTuple):
    """What is new since the last alert."""

    before: Status
    after: Status
    #: Storms, present or likely, that are stronger or nearer than any that was known.
    highs: list[Risk]
    shocks: list[Shock]

    @property
    def reasons(self) -> list[str]:
        holds = {
            "state": self.after.state != self.before.state,
            "level": self.after.level != self.before.level or any(r.is_present for r in self.highs),
            "forecast": any(not risk.is_present for risk in self.highs),
            "shock": bool(self.shocks),
        }
        return [reason for reason in holds if holds[reason]]


@dataclass
class Memory:
    """What one command has been told."""

    told: Status
    #: When the told state last held, and when it last came close to holding.
    held: pd.Timestamp
    nearly_held: pd.Timestamp
    #: The storms that have been present or likely, with the time at which each last was.
    known: dict[Risk, pd.Timestamp] = field(default_factory=dict)
    #: When the newest shock that was told passed the spacecraft.
    last_shock: pd.Timestamp | None = None

    @classmethod
    def blank(cls, time: pd.Timestamp) -> Self:
        return cls(told=Status("quiet", 0), held=time, nearly_held=time)

    def observe(
        self, time: pd.Timestamp, found: Assessment, nearly: Assessment, shocks: list[Shock]
    ) -> Change | None:
        """Take in an outlook, and return the change if it is one to tell.

        ``nearly`` is its assessment with what is just short of a limit counted as reaching it.
        """
        self._forget(time)
        if _is_at_least(found.state, self.told.state):
            self.held = time
        if _is_at_least(nearly.state, self.told.state):
            self.nearly_held = time
        change = Change(
            before=self.told,
            after=Status(found.state, found.level),
            highs=[risk for risk in found.risks if self._is_new_high(risk)],
            shocks=[shock for shock in shocks if self._is_new_shock(shock)],
        )
        has_risen = change.after.severity > self.told.severity
        is_due = has_risen or change.highs or change.shocks or self._has_fallen(change.after, time)
        if is_due:
            self._mark_as_told(change, time)
        self.known |= dict.fromkeys(found.risks, time)
        return change if is_due else None

    def _forget(self, time: pd.Timestamp) -> None:
        """Drop the highs that have lapsed, and what a clock that stepped back has left ahead."""
        self.held = min(self.held, time)
        self.nearly_held = min(self.nearly_held, time)
        self.known = {
            risk: min(seen, time) for risk, seen in self.known.items() if time < _lapse(risk, seen)
        }
        if self.last_shock is not None and self.last_shock > time + SHOCK_LASTS:
            self.last_shock = None

    def _is_new_high(self, risk: Risk) -> bool:
        return not any(old.level >= risk.level and old.hours <= risk.hours for old in self.known)

    def _is_new_shock(self, shock: Shock) -> bool:
        # Another feed, or a revised one, may put the same shock some minutes later.
        return self.last_shock is None or shock.at_l1 > self.last_shock + SHOCK_LASTS

    def _has_fallen(self, present: Status, time: pd.Timestamp) -> bool:
        if present.state != self.told.state:
            is_clearly_over = time - self.nearly_held >= _CLEARLY_OVER[self.told.state]
            return is_clearly_over or time - self.held >= _OVER
        recent_high = max((risk.level for risk in self.known if risk.is_present), default=0)
        return recent_high <= present.level < self.told.level

    def _mark_as_told(self, change: Change, time: pd.Timestamp) -> None:
        if not _is_at_least(change.after.state, self.told.state):
            self.known = {}  # Whoever has been stood down must hear of any storm again.
        self.told = change.after
        self.held = time
        self.nearly_held = time
        if change.shocks:
            self.last_shock = max(shock.at_l1 for shock in change.shocks)

    def to_dict(self) -> dict[str, Any]:
        return {
            "told": list(self.told),
            "held": self.held.isoformat(),
            "nearly_held": self.nearly_held.isoformat(),
            "known": [[*risk, seen.isoformat()] for risk, seen in self.known.items()],
            "last_shock": self.last_shock and self.last_shock.isoformat(),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """Raise `ValueError`, `TypeError` or `LookupError` if it is damaged."""
        state, level = saved["told"]
        if state not in _STATES:
            raise ValueError(f"{state!r} is not a state.")
        # A note of release 0.3 knows only the storm that it told.
        known = saved.get("known", [[level, 0, saved["held"]]] if state == "storm" else [])
        return cls(
            told=Status(state, int(level)),
            held=_time(saved["held"]),
            nearly_held=_time(saved["nearly_held"]),
            known={Risk(int(g), int(hours)): _time(seen) for g, hours, seen in known},
            last_shock=_time(saved["last_shock"]) if saved.get("last_shock") else None,
        )


def _is_at_least(state: State, other: State) -> bool:
    return _STATES.index(state) >= _STATES.index(other)


def _lapse(risk: Risk, seen: pd.Timestamp) -> pd.Timestamp:
    """Return when a storm is news again. A warning lasts for the hours that it was given for."""
    return seen + (_HIGH_LASTS if risk.is_present else risk.hours * HOUR)


def _time(text: str) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert("UTC")
