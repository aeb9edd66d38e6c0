"""One issue of the storm outlook, and its files."""

import json
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.forecasters import BELFISForecaster
from sktime_bel.outlook._feeds import HOUR, WIND, Reply
from sktime_bel.outlook._log import ISO, to_csv
from sktime_bel.outlook._models import TARGETS
from sktime_bel.outlook._state import State, assess
from sktime_bel.outlook._wording import drivers, failed_feeds, headline, shortcomings
from sktime_bel.quantities import quantity

#: Raised when a key of ``outlook.json`` is removed or changes its meaning.
SCHEMA_VERSION = 1
COVERAGE = 0.9
WINDOWS = (6, 24, 72)
# Estimates of intervals that ended longer ago are not listed.
_LISTED_BACK = 12 * HOUR
_EXPLAINED_AHEAD = 3 * HOUR
_COLUMNS = ["quantity", "time", "lead", "forecast", "lower", "upper", "probability"]


@dataclass
class IndexOutlook:
    """The outlook for Kp or for Dst."""

    name: str
    #: The last observed value, and the start of its interval.
    last: float
    last_time: pd.Timestamp
    #: A row for each interval since then, with a column of probabilities for each storm level.
    #: There are none if the forecast does not reach past the present.
    rows: pd.DataFrame
    #: For each of `WINDOWS` that the forecast spans, each level's probability at any time in it.
    within: dict[int, dict[str, float]]
    #: The parts of the forecast for three hours on, with all the wind's as one.
    parts: dict[str, float]

    @classmethod
    def of(cls, forecaster: BELFISForecaster, observed: pd.Series, time: pd.Timestamp) -> Self:
        name = str(forecaster.target_)
        target, known, observed = TARGETS[name], quantity(name), observed.dropna()
        times, found = forecaster.distribution_since_observed(max(target.leads))
        limits = found.columns(COVERAGE, None, known.side, within=False)
        rows = pd.DataFrame(
            {
                "time": times,
                "lead": (times - observed.index[-1]) // target.step,
                "nowcast": times <= forecaster.cutoff[0],
                "forecast": found.forecast[0],
                **{end: values[0] for end, values in limits.items()},
                **{k: found.exceedance(level, known.side)[0] for k, level in known.levels.items()},
            }
        ).dropna()
        ends, within = rows["time"] + target.step, {}
        for hours in (hours for hours in WINDOWS if ends.max() >= time + hours * HOUR):
            span = found.part(rows.index[(ends > time) & (rows["time"] < time + hours * HOUR)])
            within[hours] = {
                key: float(span.exceedance(level, known.side, within=True)[0, -1])
                for key, level in known.levels.items()
            }
        listed = (ends > time - _LISTED_BACK) & (rows["time"] <= time + target.horizon)
        rows = rows[listed & (ends.max() > time)].reset_index(drop=True)
        parts, lead = {}, max((time + _EXPLAINED_AHEAD - forecaster.cutoff[0]) // target.step, 1)
        if lead <= max(target.leads):
            own = forecaster.explain([lead]).iloc[0]
            wind = own.index.isin([*WIND, "coupling"])
            parts = own.groupby(own.index.where(~wind, "solar wind"), sort=False).sum().to_dict()
        return cls(name, float(observed.iloc[-1]), observed.index[-1], rows, within, parts)

    @property
    def step(self) -> pd.Timedelta:
        return TARGETS[self.name].step


@dataclass
class Bulletin:
    """What `now` returns."""

    issued: pd.Timestamp
    replay: bool
    outlooks: list[IndexOutlook]
    sources: list[Reply]
    #: The observations behind it: all by the hour, and the wind of the last days by the minute.
    hours: pd.DataFrame
    minutes: pd.DataFrame
    #: The RMSE of earlier issues, beside that of persistence.
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: How far the observations show the computer's clock to be behind. ``issued`` is their time.
    clock_behind: pd.Timedelta = 0 * HOUR

    @property
    def reaches_ahead(self) -> bool:
        """Whether any forecast reaches past the time of issue."""
        return any(len(outlook.rows) for outlook in self.outlooks)

    @property
    def state(self) -> State:
        """One of ``"quiet"``, ``"watch"``, ``"storm"`` and ``"unknown"``."""
        return assess(self).state

    @property
    def headline(self) -> str:
        """The state and its main reason, in a few words."""
        return headline(assess(self))

    @property
    def warnings(self) -> list[str]:
        """A sentence for each way in which the outlook is degraded."""
        return shortcomings(self) + failed_feeds(self)

    def table(self) -> pd.DataFrame:
        """Return the rows of ``outlook.csv``."""
        return self.log_entries()[_COLUMNS]

    def log_entries(self) -> pd.DataFrame:
        tables = [
            outlook.rows.assign(
                issued=self.issued,
                replay=self.replay,
                quantity=outlook.name,
                probability=outlook.rows[next(iter(quantity(outlook.name).levels))],
                persistence=outlook.last,
            )
            for outlook in self.outlooks
        ]
        return pd.concat(tables, ignore_index=True)

    def to_csv(self) -> str:
        """Return the content of ``outlook.csv``."""
        return to_csv(self.table())

    def to_dict(self) -> dict[str, Any]:
        """Return the content of ``outlook.json``."""
        return {
            "schema_version": SCHEMA_VERSION,
            "issued": _iso(self.issued),
            "replay": self.replay,
            "model": {"name": "BELFIS", "version": version("sktime-bel"), "inputs": WIND},
            "state": self.state,
            "headline": self.headline,
            "drivers": drivers(self),
            "degraded": bool(self.warnings),
            "warnings": self.warnings,
            "coverage": COVERAGE,
            "sources": {
                reply.feed.file: {
                    "title": reply.feed.title,
                    "state": reply.state,
                    "reason": reply.reason or None,
                    "last_observation": _iso(reply.last),
                }
                for reply in self.sources
            },
            "quantities": {outlook.name: _described(outlook) for outlook in self.outlooks},
            "scores": self.scores.round(4).to_dict("records"),
        }

    def write(self, folder: str | Path) -> None:
        """Write ``outlook.csv``, ``outlook.json`` and ``outlook.html``."""
        from sktime_bel.outlook._page import to_html

        as_json = json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"
        files = {"csv": self.to_csv(), "json": as_json, "html": to_html(self)}
        Path(folder).mkdir(parents=True, exist_ok=True)
        # Each says when it was issued, and a web server must always find it.
        for kind, text in files.items():
            with replacing(Path(folder, f"outlook.{kind}")) as draft:
                draft.write_bytes(text.encode())


def _iso(time: pd.Timestamp | None) -> str | None:
    return None if time is None else time.strftime(ISO)


def _rounded(values: Any) -> dict[str, float]:
    return {key: float(np.round(value, 5)) for key, value in values.items()}


def _described(outlook: IndexOutlook) -> dict[str, Any]:
    known = quantity(outlook.name)
    return {
        "unit": known.unit,
        "step_hours": outlook.step // HOUR,
        "side": known.side,
        "levels": dict(known.levels),
        "last_observation": {"time": _iso(outlook.last_time), "value": outlook.last},
        "parts_in_3_hours": _rounded(outlook.parts),
        "within_hours": {
            str(hours): _rounded(outlook.within[hours]) if hours in outlook.within else None
            for hours in WINDOWS
        },
        "rows": [
            {
                "time": _iso(row["time"]),
                "lead": row["lead"],
                "nowcast": row["nowcast"],
                **_rounded({key: row[key] for key in ("forecast", "lower", "upper")}),
                "probabilities": _rounded({key: row[key] for key in known.levels}),
            }
            for row in outlook.rows.to_dict("records")
        ],
    }
