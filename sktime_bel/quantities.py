"""All that we know of each quantity: names, step, unit, range, fills, storms and physics."""

import math
import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

Side = Literal["above", "below"]

# NOAA's scale begins at 5-, 6-, 7-, 8- and 9. Exact thirds: 4.67 would miss every 5-.
G_SCALE = {"G1": 14 / 3, "G2": 17 / 3, "G3": 20 / 3, "G4": 23 / 3, "G5": 9.0}
#: The ap that stands for each Kp, from 0 to 9 in thirds.
AP_OF_THIRDS = (
    *(0, 2, 3, 4, 5, 6, 7, 9, 12, 15, 18, 22, 27, 32),
    *(39, 48, 56, 67, 80, 94, 111, 132, 154, 179, 207, 236, 300, 400),
)
DST_CLASSES = {"moderate": -50.0, "intense": -100.0, "severe": -200.0}
#: As seen from the Earth: Bartels's rotation.
SOLAR_ROTATION_DAYS = 27
FIRST_ROTATION = "1832-02-08"
SOLAR_CYCLE_DAYS = 11 * 365.25
#: The flux of a Sun without any activity, at 1 AU.
QUIET_SUN = 64.0
_FARTHEST_SUN = 1.0167  # AU


@dataclass(frozen=True)
class Quantity:
    """One physical quantity, under the lower-case name that the readers give it."""

    label: str
    unit: str = ""
    #: The interval that one value covers, where every publisher uses the same one.
    step: str | None = None
    bounds: tuple[float | None, float | None] | None = None
    #: A higher lower bound, below which only a faulty reading lies.
    floor: float | None = None
    #: The side of a threshold on which the storms lie.
    side: Side = "above"
    #: Named storm thresholds, the mildest first.
    levels: Mapping[str, float] = field(default_factory=dict)
    #: Whether the Earth's field is what it measures: the solar wind then drives it, and it varies
    #: with the time of day and of year.
    geomagnetic: bool = False
    #: Whether it follows the Sun, and so recurs as that turns.
    solar: bool = False
    #: Whether it rises and falls with the solar cycle, and so shows that cycle's extremes.
    cyclic: bool = False
    #: Whether it falls with the square of the Earth's distance from the Sun: by 7% in half a year.
    varies_with_distance: bool = False
    #: The scale on which its large and small values are equally uncertain, if not its own.
    scale: Literal["log", "sqrt"] | None = None
    #: No real value lies outside this range, and none this far from the one before it, unless
    #: those before that were moving fast too. Both are generous: a record must pass.
    possible: tuple[float, float] = (-math.inf, math.inf)
    jump: float | None = None
    #: Within any few days it is at most this once, however stormy they are.
    lull: float = math.inf
    #: The longest step, in days, on which a series of this name is taken for the quantity.
    longest_step: float = math.inf
    #: Whether a radio burst can lift a single reading far above the Sun's steady output.
    bursts: bool = False
    #: How files spell it: a pattern for a label's lower-case words, joined by "_", without units.
    spelled: str = ""
    #: A file's value outside this range is a gap if it is -1 or all nines, and else an error.
    readable: tuple[float, float] | None = None
    #: Fills that lie inside that range.
    fills: tuple[float, ...] = ()
    #: For the solar wind, which has no such range: the smallest run of nines that is a fill.
    least_fill: float | None = None
    #: The steps on which it is published, the shortest last, where finer tables may repeat it.
    repeated_over: tuple[str, ...] = ()
    #: Whether it is counted in thirds, as 3-, 3o and 3+.
    thirds: bool = False
    #: By how many steps its publisher dates a value before it can be known.
    known_after: int = 0

    def has_values(self, values: Any) -> bool:
        """Tell whether an array of observations could be the quantity's, a few glitches aside."""
        n_spared = min(1 + len(values) // 100, len(values) // 4)
        n_impossible = ((values < self.possible[0]) | (values > self.possible[1])).sum()
        return bool(n_impossible <= n_spared and (values <= self.lull).sum() > len(values) // 200)

    def agrees(self, values: Any, step: float | None) -> bool:
        """Tell whether a series of this name is the quantity, given its step in days if it has one.

        Australia's sales may be named AU too.
        """
        return (step or 0) <= 1.01 * self.longest_step and self.has_values(values)

    @property
    def threshold(self) -> float | None:
        """The mildest storm level, if the quantity has any."""
        return next(iter(self.levels.values()), None)

    @property
    def title(self) -> str:
        """The label with its unit, as on an axis."""
        return f"{self.label} ({self.unit})" if self.unit else self.label


_CALENDAR = ("YS", "MS", "D")
_MEAN = r"((daily|monthly|yearly|annual|mean|average|total|international|relative)_)*"
_SUNSPOTS = (
    rf"{_MEAN}((r_)?sun_?spots?(_?(no|num|numbers?|count))?|(number|no|num)_(of_)?sun_?spots"
    r"|wolf_number|ssn|isn|sunactivity)(_v2(_0)?)?"
)
_F107 = rf"{_MEAN}(f_?10_?7(_?cm)?(_(solar_)?(radio_)?flux)?|(solar_)?radio_flux_10_7_?cm)"

_index = partial(Quantity, geomagnetic=True, solar=True, longest_step=1)
_kp = partial(_index, levels=G_SCALE, thirds=True)
_ring = partial(
    _index,
    unit="nT",
    side="below",
    levels=DST_CLASSES,
    possible=(-2500, 300),
    jump=250,
    lull=80,
    readable=(-2500, 900),
    fills=(-999, -999.9, -999.99),
)
_ap = partial(_index, unit="2 nT", bounds=(0, 400), possible=(0, 400), jump=400, lull=40)
_auroral = partial(_index, unit="nT", readable=(-9000, 9000), lull=100, longest_step=1 / 4)
_spots = partial(
    Quantity,
    bounds=(0, None),
    solar=True,
    cyclic=True,
    scale="sqrt",
    possible=(0, 900),
    readable=(0, 990),
)
_flux = partial(
    Quantity,
    unit="sfu",
    bounds=(0, None),
    floor=QUIET_SUN,
    solar=True,
    cyclic=True,
    scale="log",
    possible=(30, 3000),
    jump=200,
    bursts=True,
    readable=(0, 9000),
    fills=(0, 999, 999.9, 999.99),
    repeated_over=_CALENDAR,
)
_field = partial(Quantity, unit="nT", possible=(-200, 200), jump=70, least_fill=999, lull=20)
_plasma = partial(Quantity, bounds=(0, None), possible=(0, 400), jump=80, lull=20)

QUANTITIES = {
    "kp": _kp(
        "Kp",
        step="3h",
        bounds=(0, 9),
        possible=(0, 9),
        jump=9,
        readable=(0, 9),
        spelled="(planetary_)?kp|planetary_k",
    ),
    # Like Kp, but with no top: the record is under 12.
    "hp30": _kp(
        "Hp30", step="30min", bounds=(0, None), possible=(0, 20), jump=20, readable=(0, 20)
    ),
    "hp60": _kp("Hp60", step="1h", bounds=(0, None), possible=(0, 20), jump=20, readable=(0, 20)),
    "ap": _ap("ap", step="3h", readable=(0, 400)),
    "dst": _ring("Dst", repeated_over=("h",)),
    "sym-h": _ring("SYM-H", spelled="sym_?h"),
    "ae": _auroral("AE", bounds=(0, None), possible=(0, 8000), jump=3500, readable=(0, 9000)),
    "al": _auroral("AL", side="below", possible=(-8000, 1000), jump=3500),
    "au": _auroral("AU", possible=(-2000, 4000), jump=1800),
    "ao": _auroral("AO", side="below", possible=(-4000, 2000), jump=1800),
    "sunspots": _spots("Sunspot number", jump=250, repeated_over=_CALENDAR, spelled=_SUNSPOTS),
    # A mean over 13 months, dated at their centre.
    "sunspots_smoothed": _spots(
        "Smoothed sunspot number",
        jump=250,
        known_after=6,
        spelled=rf"(13_months?_)?{_MEAN}smoothed_{_SUNSPOTS}|{_SUNSPOTS}_smooth(ed)?",
    ),
    "sunspots_north": _spots("Northern sunspot number", jump=250, repeated_over=_CALENDAR),
    "sunspots_south": _spots("Southern sunspot number", jump=250, repeated_over=_CALENDAR),
    "sunspots_north_smoothed": _spots("Smoothed northern sunspot number", jump=250, known_after=6),
    "sunspots_south_smoothed": _spots("Smoothed southern sunspot number", jump=250, known_after=6),
    "f107": _flux("F10.7", spelled=rf"(adj(usted)?_)?{_F107}(_?adj(usted)?)?|fluxadjflux"),
    "f107_observed": _flux(
        "Observed F10.7",
        floor=round(QUIET_SUN / _FARTHEST_SUN**2, 1),
        varies_with_distance=True,
        spelled=rf"{_F107}_?obs(erved)?|obs(erved)?_{_F107}|fluxobsflux",
    ),
    "f107_smoothed": _flux(
        "Smoothed F10.7", known_after=6, bursts=False, repeated_over=(), spelled="f107_smoothed"
    ),
    "ap_daily": _ap("Ap"),
    # Other people's series have these names too, so nothing is assumed of them but their range.
    "b": _field(
        "Field strength",
        bounds=(0, None),
        possible=(0, 200),
        spelled="b|(mag_avg|scalar|abs)_b|field_magnitude_average",
    ),
    "by": _field("By GSM", spelled="by(_gsm)?"),
    "bz": _field("Bz GSM", side="below", spelled="bz(_gsm)?"),
    "density": _plasma(
        "Proton density", "1/cm³", least_fill=999, spelled="((proton|ion)_)?density|n_ion"
    ),
    "speed": _plasma(
        "Solar-wind speed",
        "km/s",
        possible=(150, 3000),
        jump=700,
        lull=800,
        least_fill=9999,
        spelled="((plasma|flow|bulk|proton|solar_wind)_)*speed(_gse)?",
    ),
    "pressure": _plasma("Flow pressure", "nPa", least_fill=99.99, spelled="(flow_)?pressure"),
}


def _key(name: Hashable) -> str:
    return re.sub(r"^sym_?h$", "sym-h", str(name).lower())


def quantity(name: Hashable) -> Quantity:
    """Look up a quantity in any letter case; an unknown name has no unit, range or storms."""
    return QUANTITIES.get(_key(name)) or Quantity("" if name is None else str(name))


def is_known(name: Hashable) -> bool:
    """Tell whether a name is that of a quantity in the table."""
    return _key(name) in QUANTITIES


def flow_pressure(density: Any, speed: Any) -> Any:
    """Return the solar wind's pressure in nPa, as OMNI works it out without alpha particles."""
    return 2e-6 * density * speed**2


def consistent_wind(wind: dict[Any, Any], given: Collection[Any]) -> dict[Any, Any]:
    """Let a strength or a pressure that was not given follow the columns that were."""
    wind = dict(wind)
    if "b" in wind and "b" not in given and {"by", "bz"} & set(given):
        across = (wind.get("by", 0.0) ** 2 + wind.get("bz", 0.0) ** 2) ** 0.5
        wind["b"] = across.clip(lower=wind["b"])
    plasma = {"density", "speed"}
    if {"pressure", *plasma} <= wind.keys() and "pressure" not in given and plasma & set(given):
        wind["pressure"] = flow_pressure(wind["density"], wind["speed"])
    return wind


def check_side(side: str | None, name: Hashable = None) -> str:
    """Return the side of a threshold that is meant: by default that of the quantity's storms."""
    if side not in ("above", "below", None):
        raise ValueError(f"side must be 'above' or 'below', got {side!r}.")
    return side or quantity(name).side


def parse_threshold(text: str | float, name: Hashable = None) -> float:
    """Turn a threshold as people write it into the exact value.

    >>> parse_threshold("5-", "kp") == parse_threshold("4.67", "kp") == parse_threshold("G1", "kp")
    True
    >>> parse_threshold("intense", "dst")
    -100.0
    """
    known = quantity(name)
    word = str(text).strip().lower().replace("\N{MINUS SIGN}", "-")
    for level, value in known.levels.items():
        if word == level.lower():
            return value
    if known.thirds and re.fullmatch(r"\d\d?[-o+]", word):
        value = (3 * int(word[:-1]) + "-o+".index(word[-1]) - 1) / 3
    else:
        try:
            value = float(word)
        except ValueError:
            value = math.nan
    if not math.isfinite(value):
        named = f" or one of {', '.join(known.levels)}" if known.levels else ""
        raise ValueError(f"The threshold must be a number{named}, got {text!r}.")
    low, high = known.possible
    if known.thirds and not low <= value <= high:
        raise ValueError(
            f"{known.label} runs from {low} to {high}, so {text!r} cannot be its threshold."
        )
    if known.thirds and abs(value - round(3 * value) / 3) < 0.04:
        return round(3 * value) / 3
    return value


def parse_event(
    threshold: str | float, side: str | None, name: Hashable = None
) -> tuple[float, str]:
    """Return a threshold's value and side. A named storm level lies on its quantity's own side.

    >>> parse_event("intense", "above", "dst")
    (-100.0, 'below')
    >>> parse_event(-50, None, "dst")
    (-50.0, 'below')
    """
    side = check_side(side, name)
    known = quantity(name)
    named = str(threshold).strip().lower() in map(str.lower, known.levels)
    return parse_threshold(threshold, name), known.side if named else side
