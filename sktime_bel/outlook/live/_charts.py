"""The page's charts as SVG. Places are in percent, so that text keeps its size on a phone."""

from itertools import pairwise

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from sktime_bel.outlook.live._index_outlook import IndexOutlook
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import g_level
from sktime_bel.outlook.live._wind import HOUR, MINUTE
from sktime_bel.quantities import DST_CLASSES, G_SCALE

#: NOAA's colours: below G1, then G1 to G5.
G_COLOURS = ("#92d050", "#f6eb14", "#ffc800", "#ff9600", "#ff0000", "#c80000")
_PAST = 24 * HOUR
# In percent of a chart's height: the labels of two levels need so much room.
_LABEL = 8
Span = tuple[float, float]


class _Chart:
    def __init__(self, now: pd.Timestamp, ahead: pd.Timedelta, low: float, high: float) -> None:
        self.now = now
        self.first = now - _PAST
        self.last = now + ahead
        self.low = low
        self.high = high
        self.parts: list[str] = []

    def x(self, time: pd.Timestamp) -> float:
        return round(float(np.clip((time - self.first) / (self.last - self.first), 0, 1)) * 100, 2)

    def y(self, value: float) -> float:
        return round((self.high - value) / (self.high - self.low) * 100, 2)

    def add(self, tag: str, text: str = "", kind: str = "", **places: float | str) -> None:
        spelled = {k: v if isinstance(v, str) else f"{v:g}%" for k, v in places.items()}
        attributes = "".join(f' {key}="{value}"' for key, value in spelled.items())
        self.parts.append(f'<{tag} class="{kind}"{attributes}>{escape(text)}</{tag}>')

    def grid(self, values: list[float]) -> None:
        for value in values:
            self.add("line", "", "grid", x1=0, x2=100, y1=self.y(value), y2=self.y(value))
            self.add("text", f"{value:g}", "value", x=0, y=self.y(value), dx="-5", dy="4")

    def level(self, value: float, label: str) -> None:
        self.add("line", "", "level", x1=0, x2=100, y1=self.y(value), y2=self.y(value))
        self.add("text", label, "level", x=100, y=self.y(value), dy="-3")

    def bar(
        self, start: pd.Timestamp, step: pd.Timedelta, ends: Span, kind: str, level: int
    ) -> None:
        left = self.x(start)
        width = round(self.x(start + step) - left - 0.35, 2)
        bottom, top = map(self.y, ends)
        if width > 0 and bottom > top:
            height = round(bottom - top, 2)
            self.add(
                "rect", "", kind, x=left, width=width, y=top, height=height, fill=G_COLOURS[level]
            )

    def clock(self, hours: int) -> None:
        every = hours * HOUR
        for time in pd.date_range(self.first.ceil(every), self.last, freq=every):
            label = f"{time:%H:%M}" if time.hour else f"{time.day} {time:%b}"
            self.add("line", "", "grid", x1=self.x(time), x2=self.x(time), y1=0, y2=100)
            if 2 < self.x(time) < 97:
                kind = "time minor" if time.hour % 12 else "time"  # A phone has no room for all.
                self.add("text", label, kind, x=self.x(time), y=100, dy="15")

    def path(self, series: pd.Series, kind: str) -> None:
        """Draw a line that breaks at gaps."""
        moves = []
        pen = "M"
        for time, value in series.items():
            moves.append("" if np.isnan(value) else f"{pen}{self.x(time)},{self.y(value)}h0")
            pen = "M" if np.isnan(value) else "L"
        self.parts.append(
            '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
            f'<path class="{kind}" d="{"".join(moves)}"/></svg>'
        )

    def svg(self, height: int, description: str, empty: bool) -> Markup:
        self.add("line", "", "now", x1=self.x(self.now), x2=self.x(self.now), y1=0, y2=100)
        self.add("text", "now", "now", x=self.x(self.now), y=0, dy="-4")
        if empty:
            self.add("text", "no data", "time", x=self.x(self.now) / 2, y=50, dy="-4")
        label = f'role="img" aria-label="{escape(description)}"'
        return Markup(f'<svg class="chart" height="{height}" {label}>{"".join(self.parts)}</svg>')


def _recent(series: pd.Series, time: pd.Timestamp) -> pd.Series:
    return series[series.index >= time - _PAST - 3 * HOUR].dropna()


def _ticks(low: float, high: float, most: int) -> list[float]:
    step = next(s for s in (5, 10, 25, 50, 100, 200, 500, 1e4) if (high - low) / s <= most)
    return (step * np.arange(np.floor(low / step), np.ceil(high / step) + 1) + 0.0).tolist()


def kp_chart(situation: Situation, outlook: IndexOutlook) -> Markup:
    chart = _Chart(situation.issued, 72 * HOUR, 0, 9.3)
    chart.grid([0, 3, 6, 9])
    chart.clock(24)

    observed = _recent(situation.hours["kp"], situation.issued)
    for time, value in observed.items():
        chart.bar(time, outlook.step, (0, max(value, 0.1)), "observed", g_level(value))
    # A range is coloured as the levels that it reaches, whose edges lie between Kp's thirds.
    edges = [0, *(level - 1 / 6 for level in G_SCALE.values()), 9]
    for row in outlook.rows.itertuples():
        for level, (low, high) in enumerate(pairwise(np.clip(edges, row.lower, row.upper))):
            chart.bar(row.time, outlook.step, (low, high), "forecast", level)
        chart.bar(row.time, outlook.step, (row.forecast - 0.05, row.forecast + 0.05), "mean", 0)
    for time, value in situation.guidance.latest("kp")["value"].items():
        left = chart.x(time)
        right = chart.x(time + outlook.step)
        y = chart.y(value)
        chart.add("line", "", "swpc", x1=left, x2=right, y1=y, y2=y)
    for name in ("G1", "G3", "G5"):
        chart.level(G_SCALE[name], name)
    return chart.svg(170, "Kp for the last day and the next three", observed.empty)


def risk_chart(situation: Situation, outlook: IndexOutlook) -> Markup:
    """Draw each interval's chance of G1 or more, with those of the higher levels inside it."""
    rows = outlook.rows[outlook.rows["time"] + outlook.step > situation.issued]
    top = 100 if (rows["G1"] > 0.5).any() else 50
    chart = _Chart(situation.issued, 72 * HOUR, 0, top)
    chart.grid([0, top / 2, top])
    chart.clock(24)
    for level, name in enumerate(G_SCALE, 1):
        for time, chance in zip(rows["time"], rows[name], strict=True):
            chart.bar(time, outlook.step, (0, 100 * chance), "risk", level)
    return chart.svg(90, "The chance of each storm level, by three hours", rows.empty)


def dst_chart(situation: Situation, outlook: IndexOutlook) -> Markup:
    observed = _recent(situation.hours["dst"], situation.issued)
    rows = outlook.rows.set_index("time")
    observed = observed[observed.index + HOUR / 2 >= situation.issued - _PAST]
    values = [-60, 10, *observed, *rows["lower"], *rows["upper"]]
    ticks = _ticks(min(values), max(values), 5)
    chart = _Chart(situation.issued, 13 * HOUR, ticks[0], ticks[-1])
    chart.grid(ticks)
    chart.clock(6)
    if len(rows):
        if rows["lead"].iloc[0] == 1:  # The fan opens from the last observation.
            rows.loc[outlook.last_time, ["forecast", "lower", "upper"]] = outlook.last
        rows = rows.sort_index().shift(1, HOUR / 2)
        chart.path(pd.concat([rows["upper"], rows["lower"][::-1]]), "fan")
        chart.path(rows["forecast"], "forecast")
    if len(observed):
        chart.path(observed.asfreq("h").shift(1, HOUR / 2), "observed")
    lowest_label = np.inf
    for name, level in reversed(DST_CLASSES.items()):  # In a great storm the deepest count most.
        if level > chart.low and chart.y(level) < lowest_label - _LABEL:
            chart.level(level, name)
            lowest_label = chart.y(level)
    return chart.svg(170, "Dst for the last day and the next twelve hours", observed.empty)


def wind_chart(situation: Situation, name: str, usual: Span) -> Markup:
    series = _recent(situation.minutes[name], situation.issued)
    if len(series) > 1:
        series = series.resample(max(5 * MINUTE, series.index.diff().median())).mean()
    elif len(series := _recent(situation.hours[name], situation.issued)):
        series = series.asfreq("h").shift(1, HOUR / 2)
    series = series[series.index >= situation.issued - _PAST]
    values = [*usual, *series.dropna()]
    ticks = _ticks(min(values), max(values), 3)
    chart = _Chart(situation.issued, 3 * HOUR, ticks[0], ticks[-1])
    chart.grid(ticks)
    chart.clock(6)
    for shock in situation.shocks:
        chart.add(
            "line",
            "",
            "level",
            x1=chart.x(shock.at_earth),
            x2=chart.x(shock.at_earth),
            y1=0,
            y2=100,
        )
    chart.path(series, "observed")
    return chart.svg(64, f"The solar wind's {name} for the last day", series.empty)
