"""DONKI's replies: when WSA-Enlil expects coronal mass ejections to reach the Earth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError

#: The Kp that a run expects of the arrival: the mean over the field's angles of 90° to 180°.
CME_KP = "cme_kp"
_ANGLES = ("kp_90", "kp_135", "kp_180")


def arrivals(document: Any) -> pd.DataFrame:
    """Return each run that reaches the Earth, as known from its completion, with its CMEs' names.

    What the catalogue has learned since, such as which run was the most accurate, is not read.
    """
    rows = []
    try:
        for run in map(_lower_keys, _runs(document)):
            times = run.get("modelcompletiontime"), run.get("estimatedshockarrivaltime")
            if all(times):
                kp = [run[angle] for angle in _ANGLES if run.get(angle) is not None]
                inputs = map(_lower_keys, run.get("cmeinputs") or [])
                names = run.get("cmeids") or [one["cmeid"] for one in inputs]
                rows.append((*times, np.mean(kp) if kp else np.nan, " ".join(sorted(set(names)))))
    except (AttributeError, LookupError, TypeError):
        raise DataError("It is not DONKI's list of CMEs or of WSA-Enlil's runs.") from None
    table = pd.DataFrame(rows, columns=["issued", "time", CME_KP, "cmes"]).astype({CME_KP: float})
    for name in ("issued", "time"):
        table[name] = pd.to_datetime(table[name], utc=True, format="ISO8601")
    return table.drop_duplicates(ignore_index=True)


def recognise(document: Any) -> bool:
    if not isinstance(document, list):
        return False
    return all(
        isinstance(one, dict) and {"activityid", "simulationid"} & {*_lower_keys(one)}
        for one in document
    )


def _runs(document: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for entry in map(_lower_keys, document):
        if "simulationid" in entry:
            yield entry
        for analysis in map(_lower_keys, entry.get("cmeanalyses") or []):
            yield from analysis.get("enlillist") or []


def _lower_keys(record: dict[str, Any]) -> dict[str, Any]:
    """DONKI has changed the case of its keys, as from ``cmeid`` to ``CMEID``."""
    return {key.lower(): value for key, value in record.items()}
