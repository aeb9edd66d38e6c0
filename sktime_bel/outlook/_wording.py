"""The outlook in words: its headline, its warnings, and figures as people read them."""

from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from sktime_bel.outlook._feeds import DAY, HOUR, MINUTE, WIND
from sktime_bel.quantities import DST_CLASSES, G_SCALE, quantity

if TYPE_CHECKING:
    from sktime_bel.outlook._bulletin import Bulletin, IndexOutlook

_G_NAMES = ("Minor", "Moderate", "Strong", "Severe", "Extreme")
_CAUSES = {
    "solar wind": "the solar wind",
    "return to normal": "its return to normal",
    "recent change": "its recent change",
    "memory": "the last days' activity",
    "recurrence": "what came at this phase of earlier days and solar rotations",
    "calendar": "the time of day and year",
}
_LIKELY, _POSSIBLE = 0.5, 0.2
# A value tells of the present until so long after its interval has ended.
_PRESENT = {"kp": 3 * HOUR, "dst": 2 * HOUR}


class Headline(NamedTuple):
    text: str
    #: The level of NOAA's scale that colours it: 0 is quiet, and None is not known.
    level: int | None


def g_level(kp: float) -> int:
    """Return the storm level of a value, taken to its nearest third; 0 below G1."""
    return sum(kp + 1 / 6 >= level for level in G_SCALE.values())


def percent(probability: float) -> str:
    """Write a probability without claiming that anything is certain.

    >>> [percent(p) for p in (0.001, 0.314, 0.999)]
    ['<1%', '31%', '>99%']
    """
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def duration(span: pd.Timedelta) -> str:
    if span < 2 * HOUR:
        return f"{span // MINUTE} min"
    return f"{span // HOUR} h" if span < 2 * DAY else f"{span // DAY} days"


def _present(outlook: "IndexOutlook", time: pd.Timestamp) -> dict[str, float]:
    """Return the last observation and the latest nowcast, as far as they are fresh."""
    oldest, rows = time - outlook.step - _PRESENT[outlook.name], outlook.rows
    nowcasts = rows.loc[rows["nowcast"] & rows["time"].between(oldest, time), "forecast"]
    found = {"observed": outlook.last} if outlook.last_time >= oldest else {}
    return found | ({"nowcast": nowcasts.iloc[-1]} if len(nowcasts) else {})


def headline(bulletin: "Bulletin") -> Headline:
    kp = bulletin.outlooks[0]
    if not bulletin.reaches_ahead:
        return Headline("No outlook: the data are too old", None)
    kp_now, dst_now = (_present(outlook, bulletin.issued) for outlook in bulletin.outlooks)
    if not kp_now and not dst_now:
        stormy = kp.within.get(6, {}).get("G1", 0) >= _LIKELY
        state = "a storm is likely" if stormy else "the present state is not known"
        return Headline(f"No current data: {state}", 1 if stormy else None)
    if level := g_level(max(kp_now.values(), default=0)):
        state = "in progress" if level == g_level(kp_now.get("observed", 0)) else "likely now"
        return Headline(f"{_G_NAMES[level - 1]} storm (G{level}) {state}", level)
    for hours in (6, 24):
        if level := sum(p >= _LIKELY for p in kp.within.get(hours, {}).values()):
            name = _G_NAMES[level - 1]
            return Headline(f"{name} storm (G{level}) likely within {hours} hours", level)
    if (deepest := min(dst_now.values(), default=0)) <= DST_CLASSES["moderate"]:
        return Headline(f"Dst is at storm level, {deepest:.0f} nT", 1)
    risks = [next(iter(o.within[24].values())) for o in bulletin.outlooks if 24 in o.within]
    if max(risks, default=0) >= _POSSIBLE:
        return Headline("No storm now, but one is possible within 24 hours", 0)
    return Headline("No storm now, and none is expected within 24 hours", 0)


def drivers(bulletin: "Bulletin") -> str:
    """Say what moves each forecast for three hours on away from the present value."""
    sentences = []
    for outlook in (outlook for outlook in bulletin.outlooks if outlook.parts):
        known, (start, *_) = quantity(outlook.name), outlook.parts.values()
        digits, unit = (1, "") if known.thirds else (0, f" {known.unit}")
        moves = sorted(list(outlook.parts.items())[1:], key=lambda part: -abs(part[1]))[:2]
        causes = [f"{_CAUSES.get(k, k)} ({v:+.{digits}f})" for k, v in moves if round(v, digits)]
        end = sum(outlook.parts.values())
        text = (
            f"{known.label} goes from {start:.{digits}f} to {end:.{digits}f}{unit} in three hours"
        )
        sentences.append(f"{text}{', through ' * bool(causes)}{' and '.join(causes)}.")
    return " ".join(sentences)


def shortcomings(bulletin: "Bulletin") -> list[str]:
    """Say what the outlook lacks."""
    found, time = [], bulletin.issued
    wind_until = bulletin.hours[WIND].last_valid_index()
    if wind_until is None or time - wind_until > 2 * HOUR:
        found.append("There is no current solar wind, so a storm's onset cannot be seen coming.")
    for outlook in bulletin.outlooks:
        label, age = quantity(outlook.name).label, time - outlook.last_time - outlook.step
        if outlook.rows.empty:
            found.append(f"There is no outlook for {label}: its last value is {duration(age)} old.")
        elif age > _PRESENT[outlook.name] + HOUR:
            since = "estimated from the wind" if outlook.rows["nowcast"].any() else "a forecast"
            found.append(f"{label} was last observed {duration(age)} ago, and is {since} since.")
    return found


def failed_feeds(bulletin: "Bulletin") -> list[str]:
    found, time = [], bulletin.issued
    for reply in bulletin.sources:
        if reply.state != "ok":
            reason = reply.reason or f"it ended {duration(time - reply.until)} ago"
            found.append(f"{reply.feed.file} is {reply.state}: {reason}.")
    return found
