"""The outlook's state, which its headline, its colour and its JSON all follow."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from sktime_bel.outlook.live._cmes import Arrival, next_strong
from sktime_bel.outlook.live._feeds import FEEDS
from sktime_bel.outlook.live._index_outlook import IndexOutlook
from sktime_bel.outlook.live._quality import step_of
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._wind import DAY, HOUR, MINUTE
from sktime_bel.quantities import DST_CLASSES, G_SCALE

State = Literal["quiet", "watch", "storm", "unknown"]
#: A value tells of the present until so long after its interval has ended.
PRESENT = {"kp": 3 * HOUR, "dst": 2 * HOUR}
#: The chances of a storm from which it is possible, and likely.
POSSIBLE = 0.2
_LIKELY = 0.5
# A state nearly holds if it would with these added to the chance, to Kp and to Dst.
_MARGINS = {"chance": 0.05, "kp": 1 / 3, "dst": -5.0}
# SWPC forecasts a storm if it expects G1, or a day with this Ap.
_STORMY_AP = 30
# The wind is current if so much of it is known since its feed would have gone stale.
_ENOUGH_WIND = 15 * MINUTE


class Risk(NamedTuple):
    """A storm that is present, or likely within some hours."""

    #: On NOAA's scale, or 0 for a storm by Dst alone.
    level: int
    hours: int

    @property
    def is_present(self) -> bool:
        return self.hours == 0


@dataclass
class Assessment:
    """What the data support."""

    #: The present level on NOAA's scale, and whether it was observed rather than nowcast.
    level: int
    observed: bool
    #: The present Dst, if it is at storm level.
    storm_dst: float | None
    #: The nearest storm that is likely, and any stronger one that is likely later.
    likely: list[Risk]
    #: The chance of a storm within 24 hours, or None if no forecast reaches that far.
    chance: float | None
    has_index: bool
    has_wind: bool
    clock_behind: bool
    reaches_ahead: bool
    #: The storm that SWPC expects within 24 hours, where the models cannot weigh its forecast.
    by_swpc: Risk | None
    #: The next strong CME, and whether it is due within 24 hours.
    cme: Arrival | None = None
    cme_is_due: bool = False

    @property
    def risks(self) -> list[Risk]:
        """Every storm that is present or expected."""
        present = [Risk(self.level, hours=0)] if self.state == "storm" else []
        by_swpc = [self.by_swpc] if self.by_swpc else []
        return [*present, *self.likely, *by_swpc]

    @property
    def state(self) -> State:
        """A warning needs only the data that show it. The all-clear needs them all."""
        if self.level or self.storm_dst is not None:
            return "storm"
        if self.likely or self.by_swpc or self.cme_is_due:
            return "watch"
        if self.chance is None:
            return "unknown"
        # Without any current data the chance is little more than that of an average day.
        if self.chance >= POSSIBLE and (self.has_index or self.has_wind):
            return "watch"
        return "quiet" if self.has_index and self.has_wind and not self.clock_behind else "unknown"


def assess(situation: Situation, nearly: bool = False) -> Assessment:
    """With ``nearly``, what is just short of a limit counts as reaching it."""
    margins = _MARGINS if nearly else dict.fromkeys(_MARGINS, 0.0)
    kp, dst = situation.outlooks
    kp_now = present_values(kp, situation)
    dst_now = present_values(dst, situation)
    observed_level = g_level(kp_now.get("observed", 0))
    nowcast_level = g_level(kp_now.get("nowcast", 0) + margins["kp"])
    deepest_dst = min(dst_now.values(), default=0) + margins["dst"]
    # As the page rounds them, so that it never shows a quiet state beside 20%.
    chances = [
        round(max(outlook.within[24].values()), 2) + margins["chance"]
        for outlook in situation.outlooks
        if 24 in outlook.within
    ]
    cme = next_strong(situation.guidance.cmes)
    return Assessment(
        level=max(observed_level, nowcast_level),
        observed=observed_level >= nowcast_level,
        storm_dst=deepest_dst if deepest_dst <= DST_CLASSES["moderate"] else None,
        likely=_likely(kp, dst),
        chance=max(chances, default=None),
        has_index="observed" in kp_now or "observed" in dst_now,
        has_wind=has_current_wind(situation),
        clock_behind=bool(situation.clock_behind),
        reaches_ahead=situation.reaches_ahead,
        by_swpc=None if situation.guided else _expected_by_swpc(situation),
        cme=cme,
        cme_is_due=cme is not None and cme.time <= situation.issued + DAY,
    )


def _expected_by_swpc(situation: Situation) -> Risk | None:
    next_day = slice(situation.issued + DAY - MINUTE)
    level = g_level(situation.guidance.latest("kp").loc[next_day, "value"].max())
    ap = situation.guidance.latest("ap").loc[next_day, "value"].max()
    return Risk(level, hours=24) if level or ap >= _STORMY_AP else None


def g_level(kp: float) -> int:
    """Return the storm level of a value, taken to its nearest third; 0 below G1."""
    return int(sum(kp + 1 / 6 >= level for level in G_SCALE.values()))


def has_current_wind(situation: Situation) -> bool:
    """Tell whether both Bz and the speed are known up to the present."""
    time = situation.issued
    feed = FEEDS["wind"]
    if situation.minutes.empty:  # A replay from OMNI knows an hour once it has ended.
        lasts = [situation.hours[name].last_valid_index() for name in feed.needs]
        return all(last is not None and time - last <= 2 * HOUR for last in lasts)
    times = situation.minutes.index
    recent = situation.minutes[times >= time - feed.patience - _ENOUGH_WIND]
    measured = recent[list(feed.needs)].count().min() * step_of(times)
    return measured >= _ENOUGH_WIND


def present_values(outlook: IndexOutlook, situation: Situation) -> dict[str, float]:
    """Return the last observation and the latest nowcast, as far as they are fresh."""
    time = situation.issued
    rows = outlook.rows
    oldest = time - outlook.step - PRESENT[outlook.name]
    for shock in situation.shocks:
        if shock.at_earth > time:  # What it will bring is not here yet.
            rows = rows[rows["time"] + outlook.step <= shock.at_earth]
    nowcasts = rows.loc[rows["nowcast"] & rows["time"].between(oldest, time), "forecast"]
    found = {"observed": outlook.last} if outlook.last_time >= oldest else {}
    return found | ({"nowcast": nowcasts.iloc[-1]} if len(nowcasts) else {})


def _likely(kp: IndexOutlook, dst: IndexOutlook) -> list[Risk]:
    risks: list[Risk] = []
    for hours in (6, 24):
        level = sum(round(chance, 2) >= _LIKELY for chance in kp.within.get(hours, {}).values())
        by_dst = round(dst.within.get(hours, {}).get("moderate", 0), 2) >= _LIKELY
        if (level or by_dst) and all(level > nearer.level for nearer in risks):
            risks.append(Risk(level, hours))
    return risks
