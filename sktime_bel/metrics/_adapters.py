"""The scores as sktime metrics."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sktime.performance_metrics.forecasting._base import BaseForecastingErrorMetric
from sktime.performance_metrics.forecasting.probabilistic._classes import (
    _BaseDistrForecastingMetric,
)

from sktime_bel.metrics import _events, _fit, _probability
from sktime_bel.quantities import parse_event

_HIGHER = {"lower_is_better": False}


class _Metric(BaseForecastingErrorMetric):
    """A score of whole columns."""

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        raise NotImplementedError

    def _evaluate(self, y_true: pd.DataFrame, y_pred: pd.DataFrame, **kwargs: Any) -> Any:
        if kwargs.get("sample_weight") is not None:
            raise NotImplementedError(f"{self.name} takes no sample weights.")
        train = None if kwargs.get("y_train") is None else pd.DataFrame(kwargs["y_train"])
        scores = [
            self._score(
                y_true.iloc[:, j], y_pred.iloc[:, j], None if train is None else train.iloc[:, j]
            )
            for j in range(y_true.shape[1])
        ]
        return _combine(pd.Series(scores, y_true.columns), self.multioutput)


def _name(metric: object, *settings: object) -> str:
    """``evaluate`` names a column by its metric, so two of one class need their settings in it."""
    spelled = [f"{s:.4g}" if isinstance(s, float) else str(s) for s in settings if s is not None]
    return "_".join([type(metric).__name__, *spelled])


def _combine(scores: pd.Series, multioutput: Any) -> Any:
    if not isinstance(multioutput, str):
        return float(np.average(scores, weights=multioutput))
    return scores if multioutput == "raw_values" else float(scores.mean(skipna=False))


class NMSE(_Metric):
    """Mean squared error over the variance of the observations."""

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        return _fit.nmse(y_true, y_pred)


class PredictionEfficiency(_Metric):
    """1 minus NMSE."""

    _tags: ClassVar[dict[str, Any]] = _HIGHER

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        return 1 - _fit.nmse(y_true, y_pred)


class Correlation(_Metric):
    """Pearson's correlation of forecasts and observations."""

    _tags: ClassVar[dict[str, Any]] = _HIGHER

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        return _fit.correlation(y_true, y_pred)


class Bias(_Metric):
    """Mean of forecast minus observation. It is best at 0, so do not tune on it."""

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        return _fit.bias(y_true, y_pred)


class PersistenceSkill(_Metric):
    """1 minus the mean squared error over that of the last observation in ``y_train``."""

    _tags: ClassVar[dict[str, Any]] = {**_HIGHER, "requires-y-train": True}

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        if y_train is None:
            raise ValueError("PersistenceSkill needs y_train, to know the last observation.")
        return _fit.skill(y_true, y_pred, np.full(len(y_true), y_train.ffill().iloc[-1]))


class _EventMetric(_Metric):
    _property: ClassVar[str]

    def __init__(
        self,
        threshold: float | str,
        side: str | None = None,
        multioutput: Any = "uniform_average",
        multilevel: str = "uniform_average",
        by_index: bool = False,
    ) -> None:
        self.threshold = threshold
        self.side = side
        super().__init__(multioutput, multilevel, by_index)
        self.name = _name(self, threshold, side)

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        level, side = parse_event(self.threshold, self.side, y_true.name)
        return getattr(_events.contingency(y_true, y_pred, level, side), self._property)


class POD(_EventMetric):
    """Probability of detection: the share of events at or beyond ``threshold`` that are called."""

    _tags: ClassVar[dict[str, Any]] = _HIGHER
    _property = "pod"


class FAR(_EventMetric):
    """False alarm ratio: the share of forecasts at or beyond ``threshold`` that are wrong."""

    _property = "far"


class POFD(_EventMetric):
    """Probability of false detection: the share of quiet times that are called events."""

    _property = "pofd"


class FrequencyBias(_EventMetric):
    """Forecast events for each observed one. It is best at 1, so do not tune on it."""

    _property = "frequency_bias"


class HeidkeSkill(_EventMetric):
    """Heidke skill at ``threshold``: 1 for perfect calls, 0 for chance."""

    _tags: ClassVar[dict[str, Any]] = _HIGHER
    _property = "heidke"


class DetectionRate(_Metric):
    """One cell of `detection_table`: ``outcome`` for the class that begins at ``thresholds[0]``."""

    def __init__(
        self,
        thresholds: Sequence[float | str],
        outcome: str = "recall",
        side: str | None = None,
        multioutput: Any = "uniform_average",
        multilevel: str = "uniform_average",
        by_index: bool = False,
    ) -> None:
        self.thresholds = thresholds
        self.outcome = outcome
        self.side = side
        super().__init__(multioutput, multilevel, by_index)
        self.name = _name(self, outcome, *np.atleast_1d(thresholds), side)
        self.set_tags(lower_is_better=outcome != "recall")

    def _score(self, y_true: pd.Series, y_pred: pd.Series, y_train: pd.Series | None) -> float:
        if self.outcome not in ("recall", "false", "missed"):
            raise ValueError(
                f"outcome must be 'recall', 'false' or 'missed', got {self.outcome!r}."
            )
        events = [parse_event(level, self.side, y_true.name) for level in self.thresholds]
        levels, sides = zip(*events, strict=True)
        return _events.detection_table(y_true, y_pred, levels, sides[0]).loc[
            levels[0], self.outcome
        ]


class BrierSkill(_BaseDistrForecastingMetric):
    """Brier skill of ``predict_proba`` for reaching ``threshold``.

    The reference is ``climatology`` if given, else the events' frequency in ``y_train``, else
    that in the scored rows.
    """

    _tags: ClassVar[dict[str, Any]] = _HIGHER

    def __init__(
        self,
        threshold: float | str,
        side: str | None = None,
        climatology: float | None = None,
        multioutput: Any = "uniform_average",
    ) -> None:
        self.threshold = threshold
        self.side = side
        self.climatology = climatology
        super().__init__(multioutput=multioutput)
        self.name = _name(self, threshold, side, climatology)

    def evaluate(self, y_true: Any, y_pred: Any, multioutput: Any = None, **kwargs: Any) -> Any:
        """Return the skill of a predicted distribution."""
        y_true, scores = pd.DataFrame(y_true), {}
        for j, name in enumerate(y_true.columns):
            (level, side), rate = parse_event(self.threshold, self.side, name), self.climatology
            if rate is None and kwargs.get("y_train") is not None:
                past = pd.DataFrame(kwargs["y_train"]).iloc[:, j]
                rate = pd.Series(_events.is_event(past, level, side)).mean()
            p = _probability.exceedance(y_pred, level, side)[:, j]
            scores[name] = _probability.brier_skill(y_true[name], p, level, side, rate)
        return _combine(pd.Series(scores), self.multioutput if multioutput is None else multioutput)
