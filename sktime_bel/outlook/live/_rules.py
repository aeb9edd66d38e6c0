"""A user's own rules for an alert, such as "G3 30% 24h", and which of them have been raised."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import pandas as pd

from sktime_bel.outlook.live._index_outlook import WINDOWS
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import assess, g_level, present_values
from sktime_bel.outlook.live._wind import HOUR, MINUTE
from sktime_bel.outlook.live._wording import level_name, percent
from sktime_bel.quantities import DST_CLASSES, G_SCALE

_LEVELS = {name.lower(): name for name in (*G_SCALE, *DST_CLASSES)}
_RULE = re.compile(
    rf"(?:(?:kp|dst)\W*)?({'|'.join(_LEVELS)})[\s,]+(\d+(?:\.\d+)?)\s*%[\s,]*(\d+)\s*(?:h|hours?)"
)
# A raised rule is over once its chance has been under this share of the cut for the first span,
# or under the cut itself for the second.
_NEARLY = 0.75
_CLEARLY_OVER = 30 * MINUTE
_OVER = 6 * HOUR


class AlertRule(NamedTuple):
    """It holds if the level is present, or has at least the chance within so many hours."""

    level: str
    cut: float
    hours: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a rule in any letter case.

        >>> AlertRule.parse("Dst Intense 20 % 6 h")
        AlertRule(level='intense', cut=0.2, hours=6)
        """
        found = _RULE.fullmatch(text.strip().lower())
        if not (found and 0 < float(found[2]) <= 100 and 1 <= int(found[3]) <= WINDOWS[-1]):
            raise ValueError(
                f"{text!r} is not a rule such as 'G3 30% 24h'. Give one of "
                f"{', '.join(_LEVELS.values())}, then a chance in percent, then 1 to "
                f"{WINDOWS[-1]} hours."
            )
        return cls(_LEVELS[found[1]], float(found[2]) / 100, int(found[3]))

    def __str__(self) -> str:
        return f"{self.level} {100 * self.cut:g}% {self.hours}h"

    def is_present(self, situation: Situation) -> bool:
        if self.level in G_SCALE:
            return assess(situation).level >= g_level(G_SCALE[self.level])
        _, dst = situation.outlooks
        return min(present_values(dst, situation).values(), default=0) <= DST_CLASSES[self.level]

    def chance_in(self, situation: Situation) -> float | None:
        """Return None if the forecast does not reach that far."""
        kp, dst = situation.outlooks
        chances = (kp if self.level in G_SCALE else dst).until(situation.issued + self.hours * HOUR)
        return round(float(chances[self.level].iloc[-1]), 3) if len(chances) else None

    def holds(self, situation: Situation, share_of_cut: float = 1.0) -> bool:
        chance = self.chance_in(situation) or 0.0
        return self.is_present(situation) or round(chance, 2) >= share_of_cut * self.cut - 1e-9

    def sentence(self, situation: Situation) -> str:
        chance = self.chance_in(situation)
        if self.is_present(situation):
            fact = "is here"
        elif chance is None or (assess(situation).state == "unknown" and chance < self.cut):
            fact = "cannot be ruled out, for want of data"
        else:
            fact = f"has a chance of {percent(chance)} within {self.hours} h"
        return f"{level_name(self.level)} {fact} (rule {self})."


class _Held(NamedTuple):
    """When a raised rule last held, and when it last nearly did."""

    fully: pd.Timestamp
    nearly: pd.Timestamp


@dataclass
class RaisedRules:
    by_rule: dict[str, _Held] = field(default_factory=dict)

    def observe(
        self, rules: list[AlertRule], situation: Situation
    ) -> tuple[list[AlertRule], list[AlertRule]]:
        """Take in an outlook. Return the rules that it raises, and those that it clears."""
        time = situation.issued
        found = assess(situation)
        raised = []
        cleared = []
        for rule in rules:
            held = self.by_rule.pop(str(rule), None)
            if rule.holds(situation):
                self.by_rule[str(rule)] = _Held(time, time)
                raised += [rule] if held is None else []
            elif held is not None:
                held = _Held(min(held.fully, time), min(held.nearly, time))
                if not (found.has_index or found.has_wind):  # Only data can stand anyone down.
                    held = _Held(time, time)
                elif rule.holds(situation, _NEARLY):
                    held = held._replace(nearly=time)
                if time - held.nearly >= _CLEARLY_OVER or time - held.fully >= _OVER:
                    cleared.append(rule)
                else:
                    self.by_rule[str(rule)] = held
        return raised, cleared

    def to_dict(self) -> dict[str, list[str]]:
        return {rule: [time.isoformat() for time in held] for rule, held in self.by_rule.items()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls({rule: _Held(*pd.to_datetime(times, utc=True)) for rule, times in saved.items()})
