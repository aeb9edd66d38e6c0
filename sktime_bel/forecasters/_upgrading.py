"""The adapter's side of opening a forecaster of format 3: its series' keys and times."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import storage, timegrid
from sktime_bel.forecasters._fitted import Fitted
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._index import PanelIndex
from sktime_bel.forecasters._labels import Labels
from sktime_bel.panels import Panel


def upgraded(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return a forecaster's attributes, with today's parts for the plain data of format 3."""
    attributes = dict(attributes)
    if "_fitted" in attributes:
        attributes["_fitted"] = _fitted(attributes["_fitted"])
    if "_history" in attributes:
        old = attributes.pop("_history")
        index = _index({None: old}, None)
        if "_kept" in attributes:  # A baseline.
            attributes["_kept"] = storage.series_state_from([attributes["_kept"]])
            attributes |= {"_index": index, "_categories": old.categories}
        else:
            rows = Panel.of(storage.stretch_from(old.rows))
            attributes["_history"] = History(index, old.categories, rows)
    return attributes


def _fitted(old: Any) -> Fitted:
    first = next(iter(old.histories.values()))
    return Fitted(
        reduction=storage.reduction_from(old.reduction),
        index=_index(old.histories, old.levels),
        categories=first.categories,
        settled_on=np.array([old.newcomers.get(key, 0) for key in old.histories]),
    )


def _index(histories: dict[Any, Any], levels: list[Any] | None) -> PanelIndex:
    """Each series had a regular index of its own, for its recent rows."""
    times = {key: storage.index_from(history.index) for key, history in histories.items()}
    if levels is None:
        index = PanelIndex.of(Labels.of(times[None]), None)
    else:
        rows = pd.concat({key: pd.Series(0, own) for key, own in times.items()}, names=levels)
        step = timegrid.step_of(max(times.values(), key=len))
        index = PanelIndex.of(Labels.of(rows.index), levels, step)
    first_steps = np.array([history.rows.start for history in histories.values()])
    return replace(index, zeros=index.zeros - first_steps)
