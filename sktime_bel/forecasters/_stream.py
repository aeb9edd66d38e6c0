"""What a forecaster that runs for years needs from sktime's interface, and sktime leaves open."""

import os
from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self
from zipfile import ZipFile

import numpy as np
import pandas as pd
from sktime.split import ExpandingWindowSplitter
from sktime.split.base import BaseSplitter

from sktime_bel import storage, timegrid
from sktime_bel.engine import TooShortError
from sktime_bel.forecasters import _panels
from sktime_bel.forecasters._history import GapError
from sktime_bel.forecasters._sktime import IN_PANEL, SktimeAdapter
from sktime_bel.forecasters._upgrading import upgraded


class StreamForecaster(SktimeAdapter):
    """A forecaster whose updates are atomic and only move forward.

    A subclass's ``_update`` must replace its attributes, never write into them.
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "sktime_bel developers",
        "maintainers": "sktime_bel developers",
        "capability:update": True,
        "requires-fh-in-fit": False,
    }

    def fit(self, y: Any, X: Any = None, fh: Any = None) -> Self:
        """Fit as any sktime forecaster does. A fit that fails leaves nothing behind."""
        in_panel = IN_PANEL in self.get_config()
        if in_panel and isinstance(y, pd.Series | pd.DataFrame):
            timegrid.check_leaps(y.index)
            y = y.reindex(timegrid.on_step(y.index, storage.step_from(self.get_config()[IN_PANEL])))
        try:
            return super().fit(y, X, fh)
        except BaseException as error:
            self.reset()
            stand_in = self._stand_in() if in_panel and isinstance(error, TooShortError) else None
            if stand_in is None:
                raise
            return stand_in.fit(y, X, fh)

    def _stand_in(self) -> Any:
        """Return a forecaster for one series of a panel that is too short for this one, or None."""
        return None

    def update(self, y: Any, X: Any = None, update_params: bool = True) -> Self:
        """Take in new, revised or late rows, and with ``update_params`` learn from each once.

        The cutoff never moves back, and an update that fails changes nothing.
        """
        before = vars(self).copy()
        try:
            self._detach()
            if self.is_fitted and isinstance(y, pd.DataFrame) and y.index.nlevels > 1 and len(y):
                # A series that is new has no past of its own by which to notice a mistyped year.
                times = y.index.get_level_values(-1)
                timegrid.check_kind(times, self.cutoff)
                timegrid.check_leaps(
                    self.cutoff.append(times[times > self.cutoff[0]].unique().sort_values()),
                    timegrid.step_of(self.cutoff),
                )
                y, X = self._with_all_series(y, X) if self._by_series else (y, X)
            return super().update(y, X, update_params)
        except BaseException:
            self.__dict__ = before
            raise

    def _detach(self) -> None:
        """Stop sharing the containers that sktime's own ``update`` writes into."""
        self._converter_store_y = dict(self._converter_store_y)
        if self.is_fitted and self._is_vectorized:
            self.forecasters_ = self.forecasters_.map(copy)

    def _with_all_series(self, y: Any, X: Any) -> tuple[Any, Any]:
        """Fit a forecaster to each series that is new, and return rows for all, as sktime needs."""
        known = self.forecasters_
        inputs = _panels.split(X)
        step = timegrid.step_of(self.cutoff)
        fitted = {}
        for key, rows in _panels.split(y[~y.index.droplevel(-1).isin(known.index)]).items():
            fitted[key] = [
                self.clone()._join_panel(step).fit(rows[[column]], inputs.get(key), self._fh)
                for column in (known.columns if known.shape[1] > 1 else rows.columns)
            ]
        if fitted:
            keys = pd.Index(list(fitted)).set_names(known.index.names)
            self.forecasters_ = pd.concat(
                [known, pd.DataFrame(list(fitted.values()), keys, known.columns)]
            )
        padded = _panels.with_all_series(self.forecasters_, y)
        if X is not None and padded is not y:
            X = X.reindex(X.index.union(padded.index[len(y) :], sort=False))
        return padded, X

    @property
    def _named_forecasters(self) -> pd.DataFrame:
        """``forecasters_``, with the names of the panel's levels, which sktime leaves out."""
        if not self._by_series:
            return self.forecasters_
        return self.forecasters_.rename_axis(self._y_schema.X_mi_index_names[:-1])

    def _each(self, method: str, data: dict[str, Any], **kwargs: Any) -> Any:
        return _panels.each(self._named_forecasters, self._by_series, method, data, **kwargs)

    def _each_forecast(self, method: str, X: Any, **kwargs: Any) -> Any:
        """Do as `_each` does for a method that forecasts every series, whichever X has."""
        X = self._with_inputs_of_all(X)
        forecasts = self._each(method, {"X": X}, **kwargs)
        if self._by_series and X is not None:
            self._check_forecasts(forecasts, X)
        return forecasts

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

    def _predict_in_turn(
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
        fh = cv.get_fh()
        runner = copy(self)
        forecasts = {}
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only pickles of format 1 come this way."""
        self.__dict__.update(storage.from_format_1(state))
        self._upgrade(version=2)

    @classmethod
    def from_older_format(cls, version: int, state: dict[str, Any]) -> Self:
        forecaster = cls.from_state(state)
        forecaster._upgrade(version)
        return forecaster

    def _upgrade(self, version: int) -> None:
        """Replace the plain data that a file of an older format has left by today's parts."""
        if version == 2:
            self.__dict__ = storage.from_format_2(dict(vars(self)))
        self.__dict__ = upgraded(dict(vars(self)))

    def save(self, path: str | Path | None = None, serialization_format: str = "pickle") -> Any:
        """Save to ``path`` plus ``.zip``, for `sktime_bel.load` or sktime's ``load``.

        The file is JSON and arrays. ``serialization_format`` is for any object of another package
        inside. Without a path, this returns the class and a pickle, as sktime does.
        """
        if path is None or serialization_format not in ("pickle", "cloudpickle"):
            return super().save(None, serialization_format)
        target = Path(f"{os.fspath(path)}.zip")
        storage.write(self, target, import_module(serialization_format).dumps)
        with ZipFile(target) as archive:
            return archive

    @classmethod
    def load_from_path(cls, serial: str | Path) -> Any:
        """Open a file for sktime's ``load``, which has already trusted it with a pickle."""
        return storage.load(serial, allow_pickle=True)
