"""What a forecaster that runs for years needs from sktime's interface, and sktime leaves open."""

import os
import pickle
from copy import copy
from pathlib import Path
from threading import RLock
from typing import Any, Self
from zipfile import ZipFile

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster
from sktime.split import ExpandingWindowSplitter
from sktime.split.base import BaseSplitter

from sktime_bel import timegrid
from sktime_bel._files import replacing
from sktime_bel.forecasters import _panels
from sktime_bel.forecasters._history import GapError
from sktime_bel.forecasters._migration import from_format_1

#: Stored in every pickle. Raise it, with a migration in ``__setstate__``, when the state changes.
FORMAT_VERSION = 2

_HORIZON_LOCK = RLock()


class StreamForecaster(BaseForecaster):
    """A forecaster whose updates are atomic and only move forward, and whose files are versioned.

    A subclass's ``_update`` must replace its attributes, never write into them.
    """

    def fit(self, y: Any, X: Any = None, fh: Any = None) -> Self:
        """Fit as any sktime forecaster does. A fit that fails leaves nothing behind."""
        try:
            return super().fit(y, X, fh)
        except BaseException:
            self.reset()
            raise

    def _check_fh(self, fh: Any, pred_int: bool = False) -> Any:
        # Without `pred_int`, sktime does not look for times in sample, which it can do for few
        # calendars. The forecasters look themselves.
        with _HORIZON_LOCK:  # It stores the horizon, then returns whatever any thread has stored.
            return super()._check_fh(fh)

    def update(self, y: Any, X: Any = None, update_params: bool = True) -> Self:
        """Take in new, revised or late rows, and with ``update_params`` learn from each once.

        The cutoff never moves back, and an update that fails changes nothing.
        """
        before = vars(self).copy()
        try:
            self._detach()
            return super().update(y, X, update_params)
        except BaseException:
            self.__dict__ = before
            raise

    def _detach(self) -> None:
        """Stop sharing the containers that sktime's own ``update`` writes into."""
        self._converter_store_y: dict[str, Any] = dict(self._converter_store_y)
        if hasattr(self, "forecasters_"):
            self.forecasters_: pd.DataFrame = self.forecasters_.map(copy)

    def _check_X_y(self, X: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        for name, data in (("y", y), ("X", X)):
            if isinstance(data, pd.Series | pd.DataFrame) and data.index.nlevels == 1:
                timegrid.check_order(data.index, name)
        if self.is_fitted and self._is_vectorized:
            y, X = (
                _panels.in_order(y, "y", self.forecasters_),
                _panels.in_order(X, "X", self.forecasters_),
            )
        return super()._check_X_y(X, y, *args, **kwargs)

    def fit_predict(self, y: Any, X: Any = None, fh: Any = None, X_pred: Any = None) -> Any:
        """Fit anew, then predict. sktime's own would keep the state of an earlier fit."""
        return self.fit(y, X, fh).predict(X=X if X_pred is None else X_pred)

    def update_predict(
        self,
        y: Any,
        cv: BaseSplitter | None = None,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> pd.Series | pd.DataFrame:
        """Update and forecast at each origin of ``cv``: by default each row, with the known fh."""
        self.check_is_fitted()
        relative = self._fh is not None and self._fh.is_relative
        cv = cv or ExpandingWindowSplitter(self._fh if relative else 1, initial_window=1)
        return super().update_predict(y, cv, X, update_params, reset_forecaster)

    def _with_times(self, y: pd.Series, X: pd.DataFrame | None) -> tuple[pd.Series, Any]:
        """Rows that came as an array, without times, can only be the next ones."""
        if self._y_metadata["mtype"] != "np.ndarray":
            return y, X
        times = timegrid.steps_after(self.cutoff, len(y))
        return y.set_axis(times), None if X is None else X.set_axis(times)

    def _set_cutoff_from_y(self, y: Any) -> None:
        if not isinstance(y, pd.Series):
            old = self.cutoff
            super()._set_cutoff_from_y(y)
            if self.is_fitted and old[0] >= self.cutoff[0]:
                self._set_cutoff(old)
        elif not self.is_fitted:
            # With its step, which sktime cannot infer where rows are absent. Once the forecaster
            # is fitted, `_update` moves the cutoff.
            self._set_cutoff(timegrid.regular_index(y.index)[-1:].copy(deep=True))

    def _predict_moving_cutoff(
        self,
        y: Any,
        cv: BaseSplitter,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> pd.Series | pd.DataFrame:
        """Run ``update_predict`` in linear time, without sktime's rewinding of the cutoff."""
        if isinstance(y, pd.Series):
            y, X = self._with_times(y, X)
            grid = timegrid.extend(self.cutoff, y.index[-1])
            y = y.reindex(y.index.union(grid[grid > y.index[0]]))
        fh, runner, forecasts = cv.get_fh(), copy(self), {}
        for train, _ in cv.split(y):
            if len(train):
                window = y.iloc[train]
                last = window.index.get_level_values(-1).max()
                if last < self.cutoff[0]:
                    raise ValueError(
                        f"update_predict would forecast from {last}, before the cutoff "
                        f"{self.cutoff[0]}, with a model that has seen what follows. "
                        "Pass only later rows, or use backtest."
                    )
                runner.update(window, X, update_params)
            try:
                forecasts[runner.cutoff[0]] = runner.predict(fh, X)
            except GapError:
                if self._is_vectorized:
                    raise
                times = fh.to_absolute_index(runner.cutoff)
                forecasts[runner.cutoff[0]] = pd.Series(np.nan, index=times, name=y.name)
        if not reset_forecaster:
            self.__dict__ = runner.__dict__
        if len(fh) == 1:
            return pd.concat(forecasts.values()).sort_index()
        return pd.concat(forecasts, axis=1, sort=True)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("format_version")) > FORMAT_VERSION:
            raise ValueError(
                f"This forecaster was saved in format {version}, and this release reads up to "
                f"format {FORMAT_VERSION}. Upgrade sktime-bel."
            )
        self.__dict__.update(from_format_1(state) if version == 1 else state)

    def save(self, path: str | Path | None = None, serialization_format: str = "pickle") -> Any:
        """Save as sktime does, to ``path`` plus ``.zip``, but atomically and under any name."""
        saved_class, payload = super().save(None, serialization_format)
        if path is None:
            return saved_class, payload
        target = Path(f"{os.fspath(path)}.zip")
        with replacing(target) as draft, ZipFile(draft, "w") as archive:
            archive.writestr("_metadata", pickle.dumps(saved_class))
            archive.writestr("_obj", payload)
        with ZipFile(target) as archive:
            return archive
