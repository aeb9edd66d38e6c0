"""The outlook as one web page that needs no other file."""

from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from sktime_bel.outlook.live import _charts
from sktime_bel.outlook.live._figures import header_figures, next_hours
from sktime_bel.outlook.live._index_outlook import COVERAGE, WINDOWS
from sktime_bel.outlook.live._log import ISO, SCORED_FOR
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import assess
from sktime_bel.outlook.live._wind import HOUR
from sktime_bel.outlook.live._wording import (
    arrivals,
    drivers,
    duration,
    headline,
    kp_with_level,
    level_name,
    loss,
    percent,
    shortcomings,
    swpc_view,
)
from sktime_bel.quantities import quantity


class _Colours(NamedTuple):
    """A header's. At night its ink is always white."""

    background: str
    ink: str
    at_night: str


# A storm has the colour of its level on NOAA's scale, so a watch has one from outside that scale.
_OF_STATE = {
    "quiet": _Colours(_charts.G_COLOURS[0], "#000", "#24420f"),
    "watch": _Colours("#ffdcb0", "#000", "#5a3d24"),
    "unknown": _Colours("#d5d9de", "#000", "#39414b"),
}
_OF_LEVEL = {
    1: _Colours(_charts.G_COLOURS[1], "#000", "#5c5800"),
    2: _Colours(_charts.G_COLOURS[2], "#000", "#735400"),
    3: _Colours(_charts.G_COLOURS[3], "#000", "#8a4500"),
    4: _Colours(_charts.G_COLOURS[4], "#000", "#a80000"),
    5: _Colours(_charts.G_COLOURS[5], "#fff", "#7a0020"),
}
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
        """The page's script keeps it up to date."""
        if until is None:
            return "none"
        span = situation.issued - until
        text = f"{duration(abs(span))} {'ahead' if span.total_seconds() < 0 else 'old'}"
        return Markup('<time datetime="{}">{}</time>').format(until.strftime(ISO), text)

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "percent": percent,
        "age": age,
        "kp": kp_with_level,
        "level": level_name,
    }
    template = files("sktime_bel.outlook.live").joinpath("outlook.html.j2").read_text("utf-8")
    kp, dst = situation.outlooks
    found = assess(situation)
    return environment.from_string(template).render(
        situation=situation,
        headline=headline(found),
        arrivals=arrivals(situation),
        figures=header_figures(situation, found),
        swpc_view=swpc_view(situation),
        losses={reply.feed.title: loss(reply, situation) for reply in situation.sources},
        next_hours={own.name: next_hours(own, situation.issued) for own in situation.outlooks},
        shortcomings=shortcomings(situation),
        drivers=drivers(situation),
        kp=kp,
        dst=dst,
        quantity=quantity,
        state=found.state,
        colours=_OF_STATE.get(found.state) or _OF_LEVEL[max(found.level, 1)],
        unknown=_OF_STATE["unknown"],
        windows=WINDOWS,
        coverage=COVERAGE,
        scored_days=SCORED_FOR.days,
        kp_chart=_charts.kp_chart(situation, kp),
        risk_chart=_charts.risk_chart(situation, kp),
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
