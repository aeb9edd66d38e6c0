"""The outlook's state, which its headline, its colour and its JSON all follow."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from sktime_bel.outlook._feeds import FEEDS
from sktime_bel.outlook._quality import step_of
from sktime_bel.outlook._wind import DAY, HOUR, MINUTE
from sktime_bel.quantities import DST_CLASSES, G_SCALE

if TYPE_CHECKING:
    from sktime_bel.outlook._bulletin import Bulletin, IndexOutlook

State = Literal["quiet", "watch", "storm", "unknown"]
#: A value tells of the present until so long after its interval has ended.
PRESENT = {"kp": 3 * HOUR, "dst": 2 * HOUR}
_LIKELY, POSSIBLE = 0.5, 0.2
# A state nearly holds if it would with these added to the chance, to Kp and to Dst.
_NEARLY = 0.05, 1 / 3, -5.0
# SWPC forecasts a storm if it expects G1, or a day with this Ap.
_STORMY_AP = 30
# The wind is current if so much of it is known since its feed would have gone stale.
_ENOUGH_WIND = 15 * MINUTE


class Risk(NamedTuple):
    """A storm that is likely within so many hours: at a level of NOAA's scale, or 0 by Dst."""

    level: int
    hours: int


@dataclass
class Assessment:
    """What the data support."""

    #: The present level on NOAA's scale, and whether it was observed rather than nowcast.
    level: int
    observed: bool
    #: The present Dst, if it is at storm level.
    storm_dst: float | None
    likely: Risk | None
    #: The chance of a storm within 24 hours, or None if no forecast reaches that far.
    chance: float | None
    has_index: bool
    has_wind: bool
    clock_behind: bool
    reaches_ahead: bool
    #: Whether SWPC expects a storm within 24 hours, where the models cannot weigh its forecast.
    by_swpc: bool

    @property
    def state(self) -> State:
        """A warning needs only the data that show it. The all-clear needs them all."""
        if self.level or self.storm_dst is not None:
            return "storm"
        if self.likely or self.by_swpc:
            return "watch"
        if self.chance is None:
            return "unknown"
        # Without any current data the chance is little more than that of an average day.
        if self.chance >= POSSIBLE and (self.has_index or self.has_wind):
            return "watch"
        return "quiet" if self.has_index and self.has_wind and not self.clock_behind else "unknown"


def assess(bulletin: "Bulletin", nearly: bool = False) -> Assessment:
    """With ``nearly``, what is just short of a limit counts as reaching it."""
    more_chance, more_kp, more_dst = (nearly * margin for margin in _NEARLY)
    kp, dst = bulletin.outlooks
    kp_now, dst_now = _present(kp, bulletin), _present(dst, bulletin)
    kp_now |= {"nowcast": kp_now.get("nowcast", 0) + more_kp}
    level, deepest = g_level(max(kp_now.values())), min(dst_now.values(), default=0) + more_dst
    # As the page rounds them, so that it never shows a quiet state beside 20%.
    chances = [
        round(max(o.within[24].values()), 2) + more_chance
        for o in bulletin.outlooks
        if 24 in o.within
    ]
    return Assessment(
        level=level,
        observed=level == g_level(kp_now.get("observed", 0)),
        storm_dst=deepest if deepest <= DST_CLASSES["moderate"] else None,
        likely=_likely(kp, dst),
        chance=max(chances, default=None),
        has_index="observed" in kp_now or "observed" in dst_now,
        has_wind=has_current_wind(bulletin),
        clock_behind=bool(bulletin.clock_behind),
        reaches_ahead=bulletin.reaches_ahead,
        by_swpc=not bulletin.guided and _swpc_expects_storm(bulletin),
    )


def _swpc_expects_storm(bulletin: "Bulletin") -> bool:
    soon = slice(bulletin.issued + DAY - MINUTE)
    kp, ap = (bulletin.guidance.latest(name).loc[soon, "value"] for name in ("kp", "ap"))
    return bool(g_level(kp.max()) or ap.max() >= _STORMY_AP)


def g_level(kp: float) -> int:
    """Return the storm level of a value, taken to its nearest third; 0 below G1."""
    return int(sum(kp + 1 / 6 >= level for level in G_SCALE.values()))


def has_current_wind(bulletin: "Bulletin") -> bool:
    """Tell whether both Bz and the speed are known up to the present."""
    time, feed = bulletin.issued, FEEDS["wind"]
    if bulletin.minutes.empty:  # A replay from OMNI knows an hour once it has ended.
        lasts = [bulletin.hours[name].last_valid_index() for name in feed.needs]
        return all(last is not None and time - last <= 2 * HOUR for last in lasts)
    times = bulletin.minutes.index
    recent = bulletin.minutes[times >= time - feed.patience - _ENOUGH_WIND]
    measured = recent[list(feed.needs)].count().min() * step_of(times)
    return measured >= _ENOUGH_WIND


def _present(outlook: "IndexOutlook", bulletin: "Bulletin") -> dict[str, float]:
    """Return the last observation and the latest nowcast, as far as they are fresh."""
    time, rows = bulletin.issued, outlook.rows
    oldest = time - outlook.step - PRESENT[outlook.name]
    for shock in (shock for shock in bulletin.shocks if shock.at_earth > time):
        rows = rows[
            rows["time"] + outlook.step <= shock.at_earth
        ]  # What it will bring is not here.
    nowcasts = rows.loc[rows["nowcast"] & rows["time"].between(oldest, time), "forecast"]
    found = {"observed": outlook.last} if outlook.last_time >= oldest else {}
    return found | ({"nowcast": nowcasts.iloc[-1]} if len(nowcasts) else {})


def _likely(kp: "IndexOutlook", dst: "IndexOutlook") -> Risk | None:
    for hours in (6, 24):
        if level := sum(round(p, 2) >= _LIKELY for p in kp.within.get(hours, {}).values()):
            return Risk(level, hours)
        if round(dst.within.get(hours, {}).get("moderate", 0), 2) >= _LIKELY:
            return Risk(0, hours)
    return None
