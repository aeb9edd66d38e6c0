"""One issue of the storm outlook, and its files."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.outlook.live._index_outlook import COVERAGE, WINDOWS, IndexOutlook
from sktime_bel.outlook.live._log import ISO, to_csv
from sktime_bel.outlook.live._page import to_html
from sktime_bel.outlook.live._rules import AlertRule
from sktime_bel.outlook.live._situation import Situation
from sktime_bel.outlook.live._state import State, assess
from sktime_bel.outlook.live._wind import HOUR, WIND
from sktime_bel.outlook.live._wording import arrivals, drivers, headline, loss, warnings
from sktime_bel.quantities import quantity

#: Raised when a key of ``outlook.json`` is removed or changes its meaning.
SCHEMA_VERSION = 1
_COLUMNS = ["quantity", "time", "lead", "forecast", "lower", "upper", "probability"]


@dataclass
class Bulletin(Situation):
    """What `now` returns."""

    #: How many changes the ``on_change`` command has not taken yet.
    undelivered: int = 0
    #: A sentence for each file that could not be written, and for a command that failed.
    failures: list[str] = field(default_factory=list)
    #: The user's own rules for an alert.
    rules: list[AlertRule] = field(default_factory=list)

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
        return warnings(self)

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
                    "loss": loss(reply, self) or None,
                    "last_observation": _iso(reply.last),
                }
                for reply in self.sources
            },
            "quantities": {outlook.name: _described(outlook) for outlook in self.outlooks},
            "alerts": [
                {"rule": str(rule), "chance": rule.chance_in(self), "holds": rule.holds(self)}
                for rule in self.rules
            ],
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
