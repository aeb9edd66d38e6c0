"""The outlook in words: its headline, its warnings, and figures as people read them."""

import pandas as pd

from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import PRESENT, Assessment, Risk, g_level, has_current_wind
from sktime_bel.outlook.live._wind import DAY, HOUR, MINUTE, Shock
from sktime_bel.quantities import quantity

_G_NAMES = ("Minor", "Moderate", "Strong", "Severe", "Extreme")
_CAUSES = {
    "solar wind": "the solar wind",
    "guidance": "SWPC's forecast",
    "return to normal": "its return to normal",
    "recent change": "its recent change",
    "memory": "the last days' activity",
    "recurrence": "what came at this phase of earlier days and solar rotations",
    "calendar": "the time of day and year",
}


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


def headline(found: Assessment) -> str:
    """Put the state into words. Only a current index can tell that there is no storm now."""
    if found.state == "storm":
        if found.level:
            present = f"{_storm(found.level)} {'in progress' if found.observed else 'likely now'}"
        else:
            present = f"Dst is at storm level, {found.storm_dst:.0f} nT"
        stronger = [_likely(risk) for risk in found.likely if risk.level > found.level]
        return ". ".join([present, *stronger])
    if found.state == "watch":
        if found.likely:
            likely = ". ".join(map(_likely, found.likely))
            return likely if found.has_index or found.has_wind else f"No current data. {likely}"
        if found.by_swpc:
            return "SWPC expects a storm within 24 hours"
        if found.has_index:
            return "No storm now, but one is possible within 24 hours"
        return "A storm is possible within 24 hours"
    if found.state == "quiet":
        return "No storm now, and none is expected within 24 hours"
    if not found.reaches_ahead:
        return "No outlook: the data are too old"
    if found.clock_behind:
        return "The clock is wrong: the present state is not known"
    if found.has_index and not found.has_wind:
        return "No current solar wind: a storm cannot be ruled out"
    return f"No current {'Kp or Dst' if found.has_wind else 'data'}: the present state is not known"


def _storm(level: int) -> str:
    return f"{_G_NAMES[level - 1]} storm (G{level})"


def _likely(risk: Risk) -> str:
    storm = _storm(risk.level) if risk.level else "Storm-level Dst"
    return f"{storm} likely within {risk.hours} hours"


def drivers(situation: Situation) -> str:
    """Say what moves each forecast from the present value: in three hours, and at a later peak."""
    sentences = []
    for outlook in situation.outlooks:
        if not outlook.parts:
            continue
        known = quantity(outlook.name)
        digits = 1 if known.thirds else 0
        unit = "" if known.thirds else f" {known.unit}"
        start = next(iter(outlook.parts.values()))
        end = sum(outlook.parts.values())
        sentences.append(
            f"{known.label} goes from {start:z.{digits}f} to {end:z.{digits}f}{unit} "
            f"in three hours{_causes(outlook.parts, digits)}."
        )
        if outlook.peak is not None:
            peak = sum(outlook.peak_parts.values())
            sentences.append(
                f"It reaches {peak:z.{digits}f}{unit} on {_when(outlook.peak)}"
                f"{_causes(outlook.peak_parts, digits)}."
            )
    return " ".join(sentences)


def _causes(parts: dict[str, float], digits: int) -> str:
    """Name the two largest moves of a forecast. Its first part is where it starts."""
    largest = sorted(list(parts)[1:], key=lambda name: -abs(parts[name]))[:2]
    causes = [
        f"{_CAUSES.get(name, name)} ({parts[name]:+.{digits}f})"
        for name in largest
        if round(parts[name], digits)
    ]
    return f", through {' and '.join(causes)}" if causes else ""


def _when(time: pd.Timestamp) -> str:
    return f"{time.day} {time:%b} at {time:%H:%M}"


def shock_sentence(shock: Shock) -> str:
    return f"Shock at L1 at {shock.at_l1:%H:%M}, at Earth about {shock.at_earth:%H:%M}."


def arrivals(situation: Situation) -> list[str]:
    """Name the shocks that have just passed the spacecraft, and the CMEs that are expected."""
    found = [shock_sentence(shock) for shock in reversed(situation.shocks)]
    for _, time, kp in situation.guidance.cmes.itertuples(index=False):
        strength = "" if pd.isna(kp) else f", with Kp about {kp:.0f}"
        verb = "is expected" if time > situation.issued else "was due"
        found.append(f"A CME {verb} on {_when(time)}{strength}.")
    return found


def kp_with_level(kp: float) -> str:
    """Write a value of Kp.

    >>> kp_with_level(14 / 3), kp_with_level(3)
    ('4.7 (G1)', '3.0')
    """
    if pd.isna(kp):
        return "\N{EN DASH}"
    level = g_level(kp)
    return f"{kp:.1f} (G{level})" if level else f"{kp:.1f}"


def warnings(situation: Situation) -> list[str]:
    """Return a sentence for each way in which the outlook is degraded."""
    return shortcomings(situation) + _failed_feeds(situation)


def shortcomings(situation: Situation) -> list[str]:
    """Say what the outlook lacks."""
    found = []
    time = situation.issued
    if situation.clock_behind:
        found.append(
            f"This computer's clock is about {duration(situation.clock_behind)} behind the "
            "observations, so the time of issue is taken from them."
        )
    if not situation.guided:
        found.append(
            "The models lack the archive of SWPC's forecasts, so the chances cannot foresee an "
            "eruption. A storm that SWPC expects still raises a watch."
        )
    elif situation.guidance.of_ap["time"].le(time - DAY).all():
        found.append("There is no current forecast from SWPC, so no eruption can be foreseen.")
    has_wind = has_current_wind(situation)
    if not has_wind:
        found.append("There is no current solar wind, so a storm's onset cannot be seen coming.")
    for outlook in situation.outlooks:
        label = quantity(outlook.name).label
        age = time - outlook.last_time - outlook.step
        if outlook.rows.empty:
            found.append(f"There is no outlook for {label}: its last value is {duration(age)} old.")
        elif age > PRESENT[outlook.name] + HOUR:
            nowcast = has_wind and outlook.rows["nowcast"].any()
            since = "estimated from the wind" if nowcast else "a forecast"
            found.append(f"{label} was last observed {duration(age)} ago, and is {since} since.")
    return found


def _failed_feeds(situation: Situation) -> list[str]:
    found = []
    time = situation.issued
    for reply in situation.sources:
        if reply.state != "ok":
            reason = reply.reason or f"it is {duration(time - reply.until)} old"
            found.append(f"{reply.feed.file} is {reply.state}: {reason}.")
        elif reply.reason:
            found.append(f"{reply.feed.file} is the last copy: {reply.reason}.")
    return found
