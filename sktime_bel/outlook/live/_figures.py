"""The figures that the page picks out: those of its header, and those of the next hours."""

from typing import NamedTuple

import pandas as pd

from sktime_bel.outlook.live._index_outlook import IndexOutlook
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import POSSIBLE, Assessment, present_values
from sktime_bel.outlook.live._wind import HOUR
from sktime_bel.outlook.live._wording import figure, level_name, percent, when
from sktime_bel.quantities import DST_CLASSES, G_SCALE

_NEXT = 6 * HOUR


class Figure(NamedTuple):
    value: str
    meaning: str


class Interval(NamedTuple):
    """A row of the table of the next hours."""

    start: pd.Timestamp
    #: "observed", "estimated" for one that has begun, or "forecast".
    kind: str
    value: str
    range: str


def header_figures(situation: Situation, found: Assessment) -> list[Figure]:
    """Return what is now in a storm, and the chance of what the headline says may come."""
    if found.state == "unknown":
        return []
    kp, dst = situation.outlooks
    figures = []
    if found.state == "storm":
        figures += [*_now(kp, situation), *_now(dst, situation)]
    stronger = [risk for risk in found.likely if risk.level > found.level or not figures]
    for risk in stronger:
        outlook, level = (kp, f"G{risk.level}") if risk.level else (dst, "moderate")
        figures += _chance(outlook, level, risk.hours, situation)
    if found.state == "storm":
        highest = max([found.level, *(risk.level for risk in stronger)])
        deepest = min(present_values(dst, situation).values(), default=0)
        deeper = [name for name, value in DST_CLASSES.items() if value < deepest]
        for outlook, levels in (kp, list(G_SCALE)[highest:]), (dst, deeper):
            figures += _chance(outlook, levels[0], 6, situation) if levels else []
    elif not stronger:
        figures += _chance(kp, "G1", 24, situation) + _chance(dst, "moderate", 24, situation)
    return figures


def _now(outlook: IndexOutlook, situation: Situation) -> list[Figure]:
    """Return the stormier of the observed and the estimated value, as the state goes by."""
    values = present_values(outlook, situation)
    if not values:
        return []
    is_kp = outlook.name == "kp"
    kind = (max if is_kp else min)(values, key=values.__getitem__)
    span = f"{outlook.last_time:%H:%M}\N{EN DASH}{outlook.last_time + outlook.step:%H:%M}"
    source = f"observed {span}" if kind == "observed" else "estimated from the wind"
    return [Figure(f"{outlook.name.title()} {figure(outlook.name, values[kind])}", source)]


def _chance(outlook: IndexOutlook, level: str, hours: int, situation: Situation) -> list[Figure]:
    if hours not in outlook.within:
        return []
    chance = outlook.within[hours][level]
    meaning = f"{level_name(level)} within {hours} h"
    if round(chance, 2) >= POSSIBLE:
        onset = outlook.onset(level, situation.issued + hours * HOUR)
        if onset > situation.issued:
            meaning += f", most likely from about {when(onset)}"
        else:
            meaning += f", most likely before {onset + outlook.step:%H:%M}"
    return [Figure(percent(chance), meaning)]


def next_hours(outlook: IndexOutlook, time: pd.Timestamp) -> list[Interval]:
    """Return the last observation, and each interval from the present one on for six hours."""
    name = outlook.name
    found = []
    if time - outlook.last_time < 2 * _NEXT:  # The table has no dates.
        found.append(Interval(outlook.last_time, "observed", figure(name, outlook.last, False), ""))
    is_shown = outlook.rows["time"].between(time - outlook.step, time + _NEXT, "neither")
    for row in outlook.rows[is_shown].itertuples():
        ends = " to ".join(figure(name, end, False) for end in (row.lower, row.upper))
        kind = "estimated" if row.time <= time else "forecast"
        found.append(Interval(row.time, kind, figure(name, row.forecast, False), ends))
    return found
