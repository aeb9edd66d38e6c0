"""What we know of each index: its step, unit, range, storm thresholds and physics."""

import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

Side = Literal["above", "below"]

# NOAA's scale begins at 5-, 6-, 7-, 8- and 9. Exact thirds: 4.67 would miss every 5-.
G_SCALE = {"G1": 14 / 3, "G2": 17 / 3, "G3": 20 / 3, "G4": 23 / 3, "G5": 9.0}
DST_CLASSES = {"moderate": -50.0, "intense": -100.0, "severe": -200.0}
#: As seen from the Earth: Bartels's rotation.
SOLAR_ROTATION_DAYS = 27


@dataclass(frozen=True)
class Quantity:
    """One physical quantity, under the lower-case name that the readers give it."""

    label: str
    unit: str = ""
    #: The interval that one value covers, where every publisher uses the same one.
    step: str | None = None
    bounds: tuple[float | None, float | None] | None = None
    #: The side of a threshold on which the storms lie.
    side: Side = "above"
    #: Named storm thresholds, the mildest first.
    levels: Mapping[str, float] = field(default_factory=dict)
    #: Whether the Earth's field is what it measures: the solar wind then drives it, and it varies
    #: with the time of day and of year.
    geomagnetic: bool = False
    #: Whether it follows the Sun, and so recurs as that turns.
    solar: bool = False
    #: The scale on which its large and small values are equally uncertain, if not its own.
    scale: Literal["log", "sqrt"] | None = None
    #: No real value lies outside this range, and none this far from the one before it, unless
    #: those before that were moving fast too. Both are generous: a record must pass.
    possible: tuple[float, float] = (-math.inf, math.inf)
    jump: float | None = None
    #: Whether a radio burst can lift a single reading far above the Sun's steady output.
    bursts: bool = False

    def bounds_for(self, low: float, high: float) -> tuple[float, float]:
        """Return the bounds, with infinity for an open end, if values in this range keep them."""
        least, most = self.bounds or (None, None)
        least, most = -math.inf if least is None else least, math.inf if most is None else most
        return (least, most) if least <= low and high <= most else (-math.inf, math.inf)

    @property
    def threshold(self) -> float | None:
        """The mildest storm level, if the quantity has any."""
        return next(iter(self.levels.values()), None)

    @property
    def title(self) -> str:
        """The label with its unit, as on an axis."""
        return f"{self.label} ({self.unit})" if self.unit else self.label


_index = partial(Quantity, geomagnetic=True, solar=True)
_flux = partial(
    Quantity, bounds=(0, None), solar=True, scale="log", possible=(30, 3000), jump=200, bursts=True
)
_field = partial(Quantity, unit="nT", possible=(-200, 200), jump=70)

QUANTITIES = {
    "kp": _index("Kp", step="3h", bounds=(0, 9), levels=G_SCALE, possible=(0, 9), jump=9),
    "ap": _index("ap", "2 nT", step="3h", bounds=(0, 400), possible=(0, 400), jump=400),
    "dst": _index("Dst", "nT", side="below", levels=DST_CLASSES, possible=(-2500, 300), jump=250),
    "ae": _index("AE", "nT", bounds=(0, None), possible=(0, 8000), jump=3500),
    "al": _index("AL", "nT", side="below", possible=(-8000, 1000), jump=3500),
    "au": _index("AU", "nT", possible=(-2000, 4000), jump=1800),
    "ao": _index("AO", "nT", side="below", possible=(-4000, 2000), jump=1800),
    "sunspots": Quantity(
        "Sunspot number", bounds=(0, None), solar=True, scale="sqrt", possible=(0, 900), jump=250
    ),
    "f107": _flux("F10.7", "sfu"),
    "f107_observed": _flux("Observed F10.7", "sfu"),
    # Other people's series have these names too, so nothing is assumed of them but their range.
    "b": _field("Field strength", bounds=(0, None), possible=(0, 200)),
    "by": _field("By GSM"),
    "bz": _field("Bz GSM", side="below"),
    "density": Quantity("Proton density", "1/cm³", bounds=(0, None), possible=(0, 400), jump=80),
    "speed": Quantity("Solar-wind speed", "km/s", bounds=(0, None), possible=(150, 3000), jump=700),
    "pressure": Quantity("Flow pressure", "nPa", bounds=(0, None), possible=(0, 400), jump=80),
}


def quantity(name: Hashable) -> Quantity:
    """Look up a quantity in any letter case; an unknown name has no unit, range or storms."""
    return QUANTITIES.get(str(name).lower(), Quantity("" if name is None else str(name)))


def is_known(name: Hashable) -> bool:
    """Tell whether a name is that of a quantity in the table."""
    return str(name).lower() in QUANTITIES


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
    is_kp = known is QUANTITIES["kp"]
    word = str(text).strip().lower().replace("\N{MINUS SIGN}", "-")
    for level, value in known.levels.items():
        if word == level.lower():
            return value
    if is_kp and re.fullmatch(r"\d[-o+]", word):
        value = (3 * int(word[0]) + "-o+".index(word[1]) - 1) / 3
    else:
        try:
            value = float(word)
        except ValueError:
            value = math.nan
    if not math.isfinite(value):
        named = f" or one of {', '.join(known.levels)}" if known.levels else ""
        raise ValueError(f"The threshold must be a number{named}, got {text!r}.")
    if is_kp and not 0 <= value <= 9:
        raise ValueError(f"Kp runs from 0 to 9, so {text!r} cannot be its threshold.")
    if is_kp and abs(value - round(3 * value) / 3) < 0.04:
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
    side, known = check_side(side, name), quantity(name)
    named = str(threshold).strip().lower() in map(str.lower, known.levels)
    return parse_threshold(threshold, name), known.side if named else side
