"""One issue of the storm outlook, and its files."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.forecasters import BELFISForecaster
from sktime_bel.outlook.live._feeds import Reply
from sktime_bel.outlook.live._guidance import Guidance
from sktime_bel.outlook.live._log import ISO, to_csv
from sktime_bel.outlook.live._models import TARGETS
from sktime_bel.outlook.live._state import State, assess
from sktime_bel.outlook.live._wind import DAY, HOUR, WIND, Shock
from sktime_bel.outlook.live._wording import arrivals, drivers, failed_feeds, headline, shortcomings
from sktime_bel.quantities import quantity

#: Raised when a key of ``outlook.json`` is removed or changes its meaning.
SCHEMA_VERSION = 1
COVERAGE = 0.9
WINDOWS = (6, 24, 72)
# Estimates of intervals that ended longer ago are not listed.
_LISTED_BACK = 12 * HOUR
_EXPLAINED_AHEAD = 3 * HOUR
# A later forecast is explained too if it is stormier by this much.
_WELL_BEYOND = {"kp": 1.0, "dst": -15.0}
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
    #: The same for the stormiest forecast within a day, if that is later and well beyond it.
    peak: pd.Timestamp | None = None
    peak_parts: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        forecaster: BELFISForecaster,
        southward: BELFISForecaster | None,
        observed: pd.Series,
        time: pd.Timestamp,
    ) -> Self:
        """How far the ``southward`` forecaster differs is added to the spread."""
        name = str(forecaster.target_)
        target, known, observed = TARGETS[name], quantity(name), observed.dropna()
        times, found = forecaster.distribution_since_observed(max(target.leads))
        if southward is not None:
            other = [
                southward.nowcast()["y_pred"],
                southward.predict(range(1, max(target.leads) + 1)),
            ]
            moves = pd.concat(other).reindex(times).to_numpy() - found.forecast
            found = replace(found, spread=np.hypot(found.spread, np.nan_to_num(moves)))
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
        day = rows[rows["time"].between(time + _EXPLAINED_AHEAD - target.step, time + DAY, "right")]
        listed = (ends > time - _LISTED_BACK) & (rows["time"] <= time + target.horizon)
        rows = rows[listed & (ends.max() > time)].reset_index(drop=True)
        outlook = cls(name, float(observed.iloc[-1]), observed.index[-1], rows, within, {})
        explained = [max(time + _EXPLAINED_AHEAD, forecaster.cutoff[0] + target.step)]
        if len(day):
            beyond = (day["forecast"] - day["forecast"].iloc[0]) / _WELL_BEYOND[name]
            explained += [day["time"][beyond.idxmax()]] * bool(beyond.max() >= 1)
        leads = sorted({(own - forecaster.cutoff[0]) // target.step for own in explained})
        if leads[-1] <= max(target.leads):
            table = forecaster.explain(leads)
            groups = table.columns.where(~table.columns.isin([*WIND, "coupling"]), "solar wind")
            outlook.parts, *later = table.T.groupby(groups, sort=False).sum().T.to_dict("records")
            if later:
                outlook.peak, outlook.peak_parts = table.index[-1], later[0]
        return outlook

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
    guidance: Guidance
    #: Whether the models have learned from SWPC's past forecasts, and so weigh its present one.
    guided: bool = False
    shocks: list[Shock] = field(default_factory=list)
    #: The RMSE of earlier issues, beside that of persistence.
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: How far the observations show the computer's clock to be behind. ``issued`` is their time.
    clock_behind: pd.Timedelta = 0 * HOUR
    #: How many changes the ``on_change`` command has not taken yet.
    undelivered: int = 0
    #: A sentence for each file that could not be written, and for a command that failed.
    failures: list[str] = field(default_factory=list)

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
    def arrivals(self) -> list[str]:
        """A sentence for each recent shock, and for each CME that is expected."""
        return arrivals(self)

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
            "level": assess(self).level,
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
            "guided": self.guided,
            "swpc": {
                name: _records(self.guidance.latest(name).reset_index()) for name in ("kp", "ap")
            },
            "cmes": _records(self.guidance.cmes.rename(columns={"cme_kp": "kp"})),
            "shocks": _records(pd.DataFrame(self.shocks)),
            "scores": self.scores.round(4).to_dict("records"),
        }

    def write(self, folder: str | Path) -> None:
        """Write ``outlook.csv``, ``outlook.json`` and ``outlook.html``.

        If one fails, its error is raised once the others have been written.
        """
        from sktime_bel.outlook.live._page import to_html

        renderers: dict[str, Callable[[], str]] = {
            "outlook.csv": self.to_csv,
            "outlook.json": lambda: json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n",
            "outlook.html": lambda: to_html(self),
        }
        Path(folder).mkdir(parents=True, exist_ok=True)
        errors = []
        # One by one: each says when it was issued, and a web server must always find it.
        for name, render in renderers.items():
            try:
                with replacing(Path(folder, name)) as draft:
                    draft.write_bytes(render().encode())
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]


def _iso(time: pd.Timestamp | None) -> str | None:
    return None if time is None else time.strftime(ISO)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    def plain(value: Any) -> Any:
        if pd.isna(value):
            return None
        return _iso(value) if isinstance(value, pd.Timestamp) else round(value, 2)

    return [{key: plain(value) for key, value in row.items()} for row in table.to_dict("records")]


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
