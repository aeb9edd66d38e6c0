"""The outlook as one web page that needs no other file."""

from importlib.resources import files
from typing import Any

import pandas as pd

from sktime_bel.outlook.live import _charts
from sktime_bel.outlook.live._index_outlook import COVERAGE, WINDOWS
from sktime_bel.outlook.live._log import SCORED_FOR
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import assess
from sktime_bel.outlook.live._wind import HOUR
from sktime_bel.outlook.live._wording import (
    arrivals,
    drivers,
    duration,
    headline,
    kp_with_level,
    percent,
    shortcomings,
    warnings,
)
from sktime_bel.quantities import quantity

# A storm has the colour of its level on NOAA's scale, so a watch has one from outside that scale.
_COLOURS = {"quiet": _charts.G_COLOURS[0], "watch": "#ffdcb0", "unknown": "#d5d9de"}
# Each chart's title, and the least range that it shows.
_WIND_CHARTS = {
    "bz": ("Bz, nT", (-5, 5)),
    "b": ("Field strength, nT", (0, 10)),
    "speed": ("Speed, km/s", (300, 500)),
    "density": ("Density, per cm³", (0, 10)),
    "pressure": ("Pressure, nPa", (0, 5)),
}


def to_html(situation: Situation) -> str:
    import jinja2  # Most runs write no page.

    def age(until: pd.Timestamp | None) -> str:
        if until is None:
            return "none"
        span = situation.issued - until
        return f"{duration(abs(span))} {'ahead' if span.total_seconds() < 0 else 'old'}"

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": percent, "age": age, "kp": kp_with_level}
    template = files("sktime_bel.outlook.live").joinpath("outlook.html.j2").read_text("utf-8")
    kp, dst = situation.outlooks
    found = assess(situation)
    return environment.from_string(template).render(
        situation=situation,
        headline=headline(found),
        arrivals=arrivals(situation),
        warnings=warnings(situation),
        shortcomings=shortcomings(situation),
        drivers=drivers(situation),
        kp=kp,
        dst=dst,
        quantity=quantity,
        state=found.state,
        colour=_COLOURS.get(found.state) or _charts.G_COLOURS[max(found.level, 1)],
        unknown_colour=_COLOURS["unknown"],
        ink="#fff" if found.level >= 4 else "#14181d",
        windows=WINDOWS,
        coverage=COVERAGE,
        scored_days=SCORED_FOR.days,
        kp_chart=_charts.kp_chart(situation, kp),
        dst_chart=_charts.dst_chart(situation, dst),
        wind_charts={
            title: _charts.wind_chart(situation, name, usual)
            for name, (title, usual) in _WIND_CHARTS.items()
        },
        days=_days(situation),
    )


def _days(situation: Situation) -> list[dict[str, Any]]:
    """Set SWPC's forecast beside ours, for the intervals of each day that have not ended."""
    ours = situation.outlooks[0]
    guidance = situation.guidance
    rows = ours.rows[ours.rows["time"] + ours.step > situation.issued].set_index("time")
    kp = guidance.latest("kp")["value"]
    ap = guidance.latest("ap")["value"]
    if kp.empty and ap.empty:
        return []
    columns = {"ours": rows["forecast"], "upper": rows["upper"], "kp": kp, "ap": ap}
    days = pd.date_range(situation.issued.floor("D"), periods=3)
    return [
        {"day": day}
        | {name: column[day : day + 23 * HOUR].max() for name, column in columns.items()}
        for day in days
    ]
