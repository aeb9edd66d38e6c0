"""All that overrides sktime's private methods, or saves its private attributes.

``tests/forecasters/test_sktime_insides.py`` fails if sktime changes any of them.
"""

from threading import RLock
from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.datatypes._dtypekind import DtypeKind
from sktime.datatypes._vectorize import VectorizedDF
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

from sktime_bel import storage, timegrid
from sktime_bel.forecasters import _panels
from sktime_bel.forecasters._labels import Labels
from sktime_bel.state import Part

#: What sktime itself keeps on a forecaster. The rest is the parameters, and what `fit` has learned.
SKTIME_ATTRIBUTES = {
    *("_fh", "_cutoff", "_state", "_tags_dynamic", "_config_dynamic", "_converter_store_y"),
    *("_y_metadata", "_y_mtype_last_seen", "_is_vectorized", "_y_schema", "forecasters_"),
    *("_y", "_X", "_is_fitted"),
}
#: The setting by which a forecaster of one series of a panel knows that, and the panel's step.
IN_PANEL = "sktime_bel:in_panel"
_HORIZON_LOCK = RLock()


class SktimeAdapter(Part, BaseForecaster):
    """sktime's forecaster, safe in threads, on series with absent rows, and as plain data."""

    @property
    def _by_series(self) -> bool:
        """Whether each series has its own forecaster, and not just each column of ``y``."""
        return self._is_vectorized and _splits_series(self._y_schema)

    def _check_fh(self, fh: Any, pred_int: bool = False) -> Any:
        # The horizon takes the cutoff's step: sktime would refuse it under another name, as "7D".
        fh = self._fh if fh is None and self.is_fitted and self._is_vectorized else fh
        if isinstance(fh, ForecastingHorizon):
            fh = ForecastingHorizon(fh.to_pandas(), fh.is_relative, self._cutoff)
        elif fh is not None:
            fh = ForecastingHorizon(fh, freq=self._cutoff)
        # Without `pred_int`, sktime does not look for times in sample, which it can do for few
        # calendars. The forecasters look themselves.
        with _HORIZON_LOCK:  # It stores the horizon, then returns whatever any thread has stored.
            return super()._check_fh(fh)

    def _check_X_y(self, X: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        _panels.check_is_not_long(y)
        for name, data in (("y", y), ("X", X)):
            if isinstance(data, pd.Series | pd.DataFrame) and data.index.nlevels == 1:
                timegrid.check_order(data.index, name)
        if self.is_fitted and self._is_vectorized:
            if y is None:
                X = self._with_inputs_of_all(X)
            y = _panels.in_order(y, "y", self.forecasters_, self._by_series)
            X = _panels.in_order(X, "X", self.forecasters_, self._by_series)
        return super()._check_X_y(X, y, *args, **kwargs)

    def _with_inputs_of_all(self, X: Any) -> Any:
        """sktime needs some row of every series, also of one that has no future."""
        is_panel = isinstance(X, pd.DataFrame) and X.index.nlevels > 1 and self._by_series
        return _panels.with_all_series(self.forecasters_, X) if is_panel else X

    def _check_forecasts(self, forecasts: Any, X: Any) -> None:
        """Look over what the forecasters of a panel's series have given for this X."""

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

    def _join_panel(self, step: Any) -> Self:
        return self.set_config(**{IN_PANEL: storage.step_state(step)})

    def _vectorize(self, methodname: str, **kwargs: Any) -> Any:
        in_panel = methodname == "fit" and _splits_series(kwargs["y"][1])
        if in_panel:
            # Its clones inherit the setting. sktime has turned any panel into a table by now.
            self._join_panel(Labels.of(kwargs["y"][0].index).common_step())
        X = kwargs.get("X")
        try:
            result = super()._vectorize(methodname, **kwargs)
        finally:
            if in_panel:
                del self._config_dynamic[IN_PANEL]
        if methodname in ("fit", "update"):  # A panel's own cutoff would lack the step.
            self._set_cutoff(
                max((f.cutoff for f in self.forecasters_.iloc[:, 0]), key=lambda c: c[0])
            )
        elif self._by_series and X is not None:
            self._check_forecasts(result, X[0] if isinstance(X, tuple) else X)
        return result

    def _predict_moving_cutoff(self, *args: Any, **kwargs: Any) -> Any:
        return self._predict_in_turn(*args, **kwargs)

    def _predict_in_turn(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def to_state(self) -> dict[str, Any]:
        """Return the parameters, what has been learned, and what sktime knows of the series."""
        params = self.get_params(deep=False)
        own = vars(self)
        learned = {k: v for k, v in own.items() if k not in params and k not in SKTIME_ATTRIBUTES}
        state = {"params": params, "learned": learned, "config": own.get("_config_dynamic", {})}
        state["tags"] = {
            k: v for k, v in own.get("_tags_dynamic", {}).items() if k != "sktime_version"
        }
        return state | {"series": self._series_state() if self.is_fitted else None}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Return the forecaster that ``to_state`` described."""
        forecaster = cls(**state["params"])
        forecaster.set_config(**state["config"])
        forecaster.set_tags(**state["tags"])
        forecaster.__dict__.update(state["learned"])
        if state["series"] is not None:
            forecaster._restore_series(state["series"])
        return forecaster

    def _series_state(self) -> dict[str, Any]:
        fh = self._fh
        kinds = self._y_metadata["feature_kind"]
        return {
            "cutoff": storage.index_state(self.cutoff),
            "horizon": None if fh is None else storage.index_state(fh.to_pandas()),
            "relative": fh is not None and fh.is_relative,
            "form": self._y_metadata | {"feature_kind": [kind.name for kind in kinds]},
            "labels": {k: _label_state(v) for k, v in self._converter_store_y.items()},
            "data": {
                k[1:]: storage.table_state(v) for k, v in vars(self).items() if k in ("_y", "_X")
            },
            "panel": self._panel_state() if self._is_vectorized else None,
        }

    def _restore_series(self, state: dict[str, Any]) -> None:
        self._set_cutoff(storage.index_from(state["cutoff"]))
        self._fh: Any = None
        if state["horizon"] is not None:
            times = storage.index_from(state["horizon"])
            self._fh = ForecastingHorizon(times, state["relative"], self.cutoff)
        kinds = [DtypeKind[name] for name in state["form"]["feature_kind"]]
        self._y_metadata: dict[str, Any] = state["form"] | {"feature_kind": kinds}
        self._y_mtype_last_seen = state["form"]["mtype"]
        self._converter_store_y: dict[str, Any] = {
            k: _label_from(v) for k, v in state["labels"].items()
        }
        self.__dict__.update({f"_{k}": storage.table_from(v) for k, v in state["data"].items()})
        self._is_vectorized: bool = state["panel"] is not None
        self._state = "fitted"
        if state["panel"] is not None:
            self._restore_panel(state["panel"])

    def _panel_state(self) -> dict[str, Any]:
        schema = self._y_schema
        return {
            "forecasters": storage.table_state(self.forecasters_),
            "columns": storage.index_state(schema.X_mi_columns),
            "levels": schema.X_mi_index_names,
            "step": storage.step_state(schema.freq),
            "labels": {k: _label_state(v) for k, v in schema.converter_store.items()},
            **{k: getattr(schema, k) for k in ("iterate_as", "is_scitype", "iterate_cols")},
            "mtype": schema.X_orig_mtype,
        }

    def _restore_panel(self, state: dict[str, Any]) -> None:
        """sktime works out how to split a panel from one row of each series."""
        self.forecasters_: pd.DataFrame = storage.table_from(state["forecasters"])
        keys = self.forecasters_.index
        levels = state["levels"]
        outer = [keys.get_level_values(min(k, keys.nlevels - 1)) for k in range(len(levels) - 1)]
        index = pd.MultiIndex.from_arrays([*outer, np.zeros(len(keys))], names=levels)
        rows = pd.DataFrame(0.0, index, storage.index_from(state["columns"]))
        self._y_schema: Any = VectorizedDF(
            rows if outer else rows.reset_index(drop=True).rename_axis(levels),
            **{k: state[k] for k in ("iterate_as", "is_scitype", "iterate_cols")},
            X_orig_mtype=state["mtype"],
            converter_store={k: _label_from(v) for k, v in state["labels"].items()},
            freq=storage.step_from(state["step"]),
        )


def _splits_series(schema: VectorizedDF) -> bool:
    return bool(schema.iterate_as == "Series" and schema.is_scitype != "Series")


def _label_state(labels: Any) -> Any:
    return storage.index_state(labels) if isinstance(labels, pd.Index) else labels


def _label_from(state: Any) -> Any:
    return storage.index_from(state) if isinstance(state, dict) else state
