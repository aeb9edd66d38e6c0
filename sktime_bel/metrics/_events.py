"""How well storms are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sktime_bel.metrics._fit import paired, ratio
from sktime_bel.quantities import check_side

# In single precision Kp 5- is a little less than 14 / 3, and must still count as that.
_ROUNDING = 2e-7


def side_of(values: ArrayLike, side: str | None) -> str:
    """Return the side that is meant: by default a backtest's own, or that of the series' storms."""
    own = getattr(values, "attrs", {}).get("side") if side is None else side
    return check_side(own, getattr(values, "name", None))


def is_event(values: ArrayLike, threshold: float, side: str | None = None) -> np.ndarray:
    """Return 1 where a value reaches the threshold or lies beyond it, 0 where not, NaN for NaN."""
    side = side_of(values, side)
    beyond = (np.asarray(values, dtype=np.float64) - threshold) * (1 if side == "above" else -1)
    return np.where(np.isnan(beyond), np.nan, beyond >= -_ROUNDING * abs(threshold))


@dataclass(frozen=True)
class Contingency:
    """The four outcomes of yes-or-no forecasts, and their scores."""

    hits: int
    misses: int
    false_alarms: int
    correct_negatives: int

    @classmethod
    def of(cls, events: ArrayLike, alerts: ArrayLike) -> Self:
        """Count from what happened and what was called, each 0 or 1."""
        event, alert = paired(events, alerts).astype(bool)
        outcomes = (event & alert, event & ~alert, ~event & alert, ~event & ~alert)
        return cls(*(int(outcome.sum()) for outcome in outcomes))

    @property
    def pod(self) -> float:
        """Probability of detection: the share of events that were called."""
        return ratio(self.hits, self.hits + self.misses)

    @property
    def far(self) -> float:
        """False alarm ratio: the share of alerts that were wrong."""
        return ratio(self.false_alarms, self.hits + self.false_alarms)

    @property
    def pofd(self) -> float:
        """Probability of false detection: the share of quiet times with an alert."""
        return ratio(self.false_alarms, self.false_alarms + self.correct_negatives)

    @property
    def frequency_bias(self) -> float:
        """Alerts for each event."""
        return ratio(self.hits + self.false_alarms, self.hits + self.misses)

    @property
    def heidke(self) -> float:
        """Heidke skill: 1 for perfect alerts, 0 for chance."""
        return ratio(
            *heidke_terms(self.hits, self.misses, self.false_alarms, self.correct_negatives)
        )


def heidke_terms(hits: Any, misses: Any, false_alarms: Any, negatives: Any) -> tuple[Any, Any]:
    """Return the numerator and the denominator of Heidke skill, for counts or arrays of them."""
    return (
        2 * (hits * negatives - misses * false_alarms),
        (hits + misses) * (misses + negatives) + (hits + false_alarms) * (false_alarms + negatives),
    )


def contingency(
    y_true: ArrayLike, y_pred: ArrayLike, threshold: float, side: str | None = None
) -> Contingency:
    """Count events and alerts, where both mean reaching the threshold.

    >>> contingency([-60, -50, -10, 0], [-70, -40, -55, 0], -50, "below").pod
    0.5
    """
    side = side_of(y_true, side)
    return Contingency.of(is_event(y_true, threshold, side), is_event(y_pred, threshold, side))


def detection_table(
    y_true: ArrayLike, y_pred: ArrayLike, thresholds: Sequence[float], side: str | None = None
) -> pd.DataFrame:
    """Return the DBEL paper's recall, false and missed percentages (its Eq. 9 to 11).

    The three add up to 100% in the paper, and "false" is a detection as a higher class. So we
    read the thresholds as the edges of classes: of the observations in a class, ``recall`` were
    forecast in it, ``false`` in a stronger one and ``missed`` in a weaker one. As in the paper, a
    value must lie strictly beyond an edge. The paper also has some "false" in its strongest
    class, so it had one more edge that it does not state; here that class is open.
    """
    side = side_of(y_true, side)
    sign = 1 if side == "above" else -1
    edges = np.sort(sign * np.asarray(thresholds, dtype=np.float64))
    observed, forecast = np.searchsorted(
        edges + _ROUNDING * abs(edges), sign * paired(y_true, y_pred)
    )
    rows = {}
    for level, edge in enumerate(edges, start=1):
        called = forecast[observed == level]
        counts = {"recall": called == level, "false": called > level, "missed": called < level}
        rows[sign * edge] = {k: 100 * ratio(v.sum(), len(called)) for k, v in counts.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("threshold")
