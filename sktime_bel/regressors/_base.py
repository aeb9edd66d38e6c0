"""What all our regressors share: validation, and learning online."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any, ClassVar, Self, TypeGuard, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sktime_bel.regressors._settings import Allowed, check_settings
from sktime_bel.state import Part

#: A user's function of the rows and their targets, with one number for each row.
Signal = Callable[[np.ndarray, np.ndarray], ArrayLike]

_Fit = TypeVar("_Fit", bound=Callable[..., Any])

# Squares of larger values overflow.
_LARGEST = 1e150


def all_or_nothing(fit: _Fit) -> _Fit:
    """Make a ``fit`` that fails leave the regressor unfitted."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            raise

    return cast(_Fit, guarded)


class OnlineRegressor(Part, RegressorMixin, BaseEstimator):
    """A regressor on lag windows that can go on learning row by row."""

    n_lags: int | None
    _allowed: ClassVar[dict[str, Allowed]]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model to rows in time order."""
        raise NotImplementedError

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn further rows in order, with the scaling as it is. An unfitted model fits."""
        if not hasattr(self, "n_lags_"):
            return self.fit(X, y)
        self.partial_fit_path(X, y)
        return self

    def partial_fit_path(self, X: ArrayLike, y: ArrayLike, stops: ArrayLike = ()) -> Self:
        """Learn like ``partial_fit``, and return the model as it was along the way.

        The result predicts exactly ``len(stops)`` rows: row k with the weights as they were
        after ``stops[k]`` rows. That is how ``backtest`` learns online without a Python loop.
        """
        raise NotImplementedError

    def check_settings(self) -> None:
        """Raise a ValueError that names the first parameter whose value is not allowed."""
        check_settings(self, self._allowed)

    def _check_rows(
        self, X: ArrayLike, y: ArrayLike, *, reset: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        if reset:
            self.check_settings()
        else:
            check_is_fitted(self)
        rows: Any = X
        target: Any = y
        if not (self._is_ready(X, reset) and _is_clean(y, 1) and len(rows) == len(target)):
            rows, target = validate_data(
                self, X, y, reset=reset, dtype=np.float64, order="C", y_numeric=True
            )
        self.n_features_in_ = rows.shape[1]
        target = np.array(target, dtype=np.float64)
        check_size(rows, target)
        if reset:
            if self.n_lags is not None and self.n_lags > rows.shape[1]:
                raise ValueError(f"n_lags is {self.n_lags}, but X has {rows.shape[1]} columns.")
            self.n_lags_ = self.n_lags or rows.shape[1]
        return rows, target

    def _check_windows(self, X: ArrayLike) -> np.ndarray:
        if self._is_ready(X, reset=False):
            return X
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64, order="C")

    def _is_ready(self, X: ArrayLike, reset: bool) -> TypeGuard[np.ndarray]:
        """Tell whether scikit-learn's validation would pass the rows on as they are.

        A forecaster's rows always are ready, and validating a few takes longer than predicting.
        """
        if not _is_clean(X, 2) or hasattr(self, "feature_names_in_"):
            return False
        return reset or X.shape[1] == getattr(self, "n_features_in_", None)

    def _with(self, **attributes: Any) -> Self:
        """Return a shallow copy with some fitted attributes replaced."""
        twin = copy(self)
        twin.__dict__.update(attributes)
        return twin


def _is_clean(values: ArrayLike, n_axes: int) -> TypeGuard[np.ndarray]:
    """Tell whether these are finite floats in a plain array, laid out as the kernels need it."""
    if type(values) is not np.ndarray or values.dtype != np.float64 or values.ndim != n_axes:
        return False
    return values.flags.c_contiguous and values.size > 0 and bool(np.isfinite(values).all())


def check_size(*arrays: np.ndarray) -> None:
    """Raise if the values are too large to be squared."""
    if any(max(values.max(), -values.min()) > _LARGEST for values in arrays):
        raise ValueError(f"Values beyond {_LARGEST:g} overflow: rescale the data.")


def check_stops(stops: ArrayLike, n_rows: int) -> np.ndarray:
    """Return the stops with a last one at ``n_rows``; the kernels check no bounds themselves."""
    ends = np.append(np.asarray(stops, dtype=np.int64), n_rows)
    if ends[0] < 0 or (ends[1:] < ends[:-1]).any():
        raise ValueError(f"stops must not decrease, and must lie between 0 and {n_rows}.")
    return ends


def check_signal(signal: ArrayLike, n_rows: int, name: str) -> np.ndarray:
    """Return what a user's function gave, if that is one finite number for each row."""
    values = np.asarray(signal, dtype=np.float64)
    if values.shape != (n_rows,) or not np.isfinite(values).all():
        raise ValueError(f"{name}(X, y) must return one finite number for each row.")
    return values


def extreme(pick: np.ufunc, lags: np.ndarray) -> np.ndarray:
    """Return each row's maximum or minimum, by columns: ``max(axis=1)`` is slow on narrow rows."""
    result = lags[:, 0].copy()
    for column in lags.T[1:]:
        pick(result, column, out=result)
    return result
