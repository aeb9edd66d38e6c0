"""The outlook in words: its headline, its warnings, and figures as people read them."""

import pandas as pd

from sktime_bel.outlook.live._feeds import Reply
from sktime_bel.outlook.live._index_outlook import IndexOutlook
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import (
    PRESENT,
    Assessment,
    Risk,
    assess,
    g_level,
    has_current_wind,
    present_values,
)
from sktime_bel.outlook.live._wind import DAY, HOUR, MINUTE, Shock
from sktime_bel.quantities import DST_CLASSES, quantity

_G_NAMES = ("Minor", "Moderate", "Strong", "Severe", "Extreme")
# What a part of an explanation is, at the end of a sentence.
_CAUSES = {
    "solar wind": "mainly because of the solar wind",
    "guidance": "mainly because of SWPC's forecast",
    "return to normal": "as it returns to normal",
    "recent change": "as its latest change carries on",
    "memory": "in line with the last few days",
    "recurrence": "much as it did a solar rotation or a day ago",
    "calendar": "as is usual at this time of day and year",
}
# A smaller move is none to speak of.
_STEADY = {"kp": 1 / 3, "dst": 5.0}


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
        if found.cme and found.cme_is_due and not found.by_swpc:
            calm = "No storm now, but a" if found.has_index else "A"
            return f"{calm} strong CME is due around {when(found.cme.time)}"
        if found.by_swpc:
            return "SWPC expects a storm within 24 hours"
        if found.has_index:
            return "No storm now, but one is possible within 24 hours"
        return "A storm is possible within 24 hours"
    if found.state == "quiet" and found.cme:
        return f"No storm now. A strong CME is expected on {when(found.cme.time)}"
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
    """Say where each index is going, and why: in three hours, or at a later peak."""
    if assess(situation).state == "unknown":
        return ""
    return " ".join(_driver(outlook, situation) for outlook in situation.outlooks if outlook.parts)


def _driver(outlook: IndexOutlook, situation: Situation) -> str:
    label = quantity(outlook.name).label
    (_, start), *moves = (outlook.peak_parts or outlook.parts).items()
    # The explanation starts where the measured wind ends, which can lie an interval ahead.
    present = present_values(outlook, situation).get("nowcast", start)
    moves.append(("solar wind", start - present))
    move = sum(size for _, size in moves)
    end = figure(outlook.name, present + move)
    if abs(move) < _STEADY[outlook.name]:
        return f"{label} should stay near {end} for the next three hours."
    by = f"by {when(outlook.peak)}" if outlook.peak else "within three hours"
    cause, _ = max(moves, key=lambda part: part[1] * move)
    reason = f", {_CAUSES[cause]}" if cause in _CAUSES else ""
    return f"{label} should {'rise' if move > 0 else 'fall'} to about {end} {by}{reason}."


def figure(name: str, value: float, with_unit: bool = True) -> str:
    """Write a value of an index.

    >>> figure("kp", 14 / 3), figure("dst", -0.2)
    ('4.7', '0 nT')
    """
    if name == "kp":
        return f"{value:z.1f}"
    return f"{value:z.0f}{' nT' * with_unit}".replace("-", "\N{MINUS SIGN}")


def level_name(level: str) -> str:
    """Name a level of Kp or a class of Dst, as something that is reached."""
    if level in DST_CLASSES:
        return f"Dst \N{LESS-THAN OR EQUAL TO} {figure('dst', DST_CLASSES[level])}"
    return level if level == "G5" else f"{level} or more"


def when(time: pd.Timestamp) -> str:
    return f"{time.day} {time:%b} at {time:%H:%M}"


def swpc_view(situation: Situation) -> str:
    """Say the most that SWPC expects, for when, and when it said so."""
    kp = situation.guidance.latest("kp")
    rows = kp if len(kp) else situation.guidance.latest("ap")
    if rows.empty:
        return ""
    time = rows["value"].idxmax()
    value, issued = rows.loc[time, ["value", "issued"]]
    last = rows.index[-1]
    if kp.empty:
        view = f"a daily Ap of up to {value:.0f}, on {time.day} {time:%b}"
    elif level := g_level(value):
        view = f"G{level} on {when(time)}, with Kp {value:.1f}"
    else:
        view = f"no storm up to {last.day} {last:%b}, with Kp {value:.1f} at most"
    return f"SWPC expects {view}. It said so on {when(issued)}."


def shock_sentence(shock: Shock) -> str:
    return f"Shock at L1 at {shock.at_l1:%H:%M}, at Earth about {shock.at_earth:%H:%M}."


def arrivals(situation: Situation) -> list[str]:
    """Name the shocks that have just passed the spacecraft, and the CMEs that are expected."""
    found = [shock_sentence(shock) for shock in reversed(situation.shocks)]
    for _, time, kp in situation.guidance.cmes.itertuples(index=False):
        strength = "" if pd.isna(kp) else f", with Kp about {kp:.0f}"
        verb = "is expected" if time > situation.issued else "was due"
        found.append(f"A CME {verb} on {when(time)}{strength}.")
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


def loss(reply: Reply, situation: Situation) -> str:
    """Say what stands in for a source that has failed, or else what is lost with it."""
    if reply.state == "ok":
        return ""
    needs = set(reply.feed.needs)
    others = [other.feed for other in situation.sources if other.state == "ok"]
    others = [feed for feed in others if feed.needs and needs >= set(feed.needs)]
    others = [feed for feed in others if feed.is_forecast == reply.feed.is_forecast]
    if needs and needs <= {need for feed in others for need in feed.needs}:
        return f"It is made up for by {' and '.join(feed.title for feed in others)}."
    return reply.feed.loss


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
