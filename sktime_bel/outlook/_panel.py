"""From many series' observations to one table of forecasts: ``forecast --series-column``."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import storage, timegrid
from sktime_bel.datasets.toolkit import find
from sktime_bel.forecasters import known_as
from sktime_bel.outlook._outlook import (
    ahead_for,
    choose_target,
    explained,
    forecast_columns,
    model_for,
)

Tables = Mapping[str, pd.DataFrame]


@dataclass
class PanelOutlook:
    """A forecaster that is fitted to a panel, with the rows that it last saw."""

    forecaster: Any
    y: pd.Series
    #: The inputs with their later rows, if the forecaster takes any as known ahead.
    ahead: pd.DataFrame | None = None

    @classmethod
    def fit(
        cls, tables: Tables, target: str | None, inputs: Sequence[str], horizon: int, model: str
    ) -> Self:
        """Fit a model, given by name or spec, to the result of ``read_long``."""
        y, X = _stacked(tables, target, inputs)
        forecaster = model_for(model, X, window_length=4)
        forecaster.fit(y, _beside(y, X), fh=range(1, horizon + 1))
        forecaster.columns_ = [y.columns[0], *([] if X is None else X)]
        return cls(forecaster, y.iloc[:, 0], ahead_for(forecaster, X))

    @classmethod
    def continued(cls, forecaster: Any, tables: Tables) -> Self:
        """Update a forecaster that `fit` made with newer rows, of any series."""
        if not hasattr(forecaster, "columns_"):
            raise ValueError("The saved model was not fitted with --series-column.")
        target, *inputs = forecaster.columns_
        y, X = _stacked(tables, target, inputs)
        return cls(forecaster.update(y, _beside(y, X)), y.iloc[:, 0], ahead_for(forecaster, X))

    @property
    def known_as(self) -> Hashable:
        longest = self.y.index.get_level_values(0).value_counts().index[0]
        return known_as(self.y.loc[longest])

    def save(self, path: Path) -> None:
        """Save the forecaster under exactly this name, without the series."""
        storage.write(self.forecaster, Path(path))

    def explanation(self, horizon: int | None = None) -> pd.DataFrame:
        """Return the forecaster's ``explain`` for the rows of `table`."""
        return explained(self.forecaster, horizon, self.ahead)

    def table(
        self,
        horizon: int | None = None,
        coverage: float | None = 0.9,
        threshold: float | str | None = None,
        side: str | None = None,
    ) -> pd.DataFrame:
        """Return the rows of `Outlook.table` for each series, under its name in ``series``."""
        f, leads = self.forecaster, self.forecaster.fh.to_numpy()
        columns = forecast_columns(f, self.known_as, horizon, coverage, threshold, side, self.ahead)
        table = f.predict(X=self.ahead).index.to_frame(index=False, name=["series", "time"])
        table = table.assign(lead=np.resize(leads, len(table)), **columns)
        return table.rename(columns={"y_pred": "forecast"})[table["lead"] <= (horizon or leads[-1])]


def _beside(y: pd.DataFrame, X: pd.DataFrame | None) -> pd.DataFrame | None:
    return None if X is None else X.reindex(y.index)


def _stacked(
    tables: Tables, target: str | None, inputs: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Put every series on the step of the longest, from its first observation to its last.

    The inputs go on for as long as they have values.
    """
    longest = max(tables.values(), key=len)
    names = [find(name, longest.columns) for name in (choose_target(longest, target), *inputs)]
    step = timegrid.step_of(longest.index)
    targets = {}
    with_inputs = {}
    for key, table in tables.items():
        rows = table.reindex(columns=names)
        if len(times := rows[names[0]].dropna().index) == 0:
            warnings.warn(f"The series {key!r} has no observation, and is left out.", stacklevel=2)
            continue
        index = timegrid.span(times[0], rows.last_valid_index(), step)
        timegrid.locate(times, index, f"The series {key!r}")
        with_inputs[key] = rows.reindex(index)
        targets[key] = with_inputs[key].loc[: times[-1], names[:1]]
    if not targets:
        raise ValueError(f"No series has an observation of {names[0]}.")
    levels = ["series", "time"]
    X = pd.concat(with_inputs, names=levels)[names[1:]] if inputs else None
    return pd.concat(targets, names=levels), X
