"""How good storm probabilities are, and when to raise an alert on them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sktime_bel.metrics._events import heidke_terms, is_event
from sktime_bel.metrics._fit import paired, ratio, skill
from sktime_bel.quantities import check_side


def exceedance(distribution: Any, threshold: float, side: str | None = None) -> np.ndarray:
    """Return an skpro distribution's probabilities of the threshold or anything beyond it."""
    side = check_side(side, distribution.columns[0])
    # Just short of the threshold, so that mass exactly on it counts.
    edge = threshold + max(1e-9 * abs(threshold), 1e-300) * (-1 if side == "above" else 1)
    at = pd.DataFrame(edge, index=distribution.index, columns=distribution.columns)
    below = distribution.cdf(at).to_numpy(dtype=np.float64)
    return 1 - below if side == "above" else below


def brier_skill(
    y_true: ArrayLike,
    probability: ArrayLike,
    threshold: float,
    side: str | None = None,
    climatology: float | None = None,
) -> float:
    """Return the Brier skill against a constant probability.

    By default that is the events' frequency in these very rows, the hardest constant to beat.
    """
    events, p = paired(is_event(y_true, threshold, side), probability)
    rate = ratio(events.sum(), len(events)) if climatology is None else climatology
    return skill(events, p, np.full(len(events), rate))


def reliability(
    y_true: ArrayLike,
    probability: ArrayLike,
    threshold: float,
    side: str | None = None,
    bins: int = 10,
) -> pd.DataFrame:
    """Return, for each bin of probability that is used, its mean, the events' share and a count."""
    events, p = paired(is_event(y_true, threshold, side), probability)
    groups = pd.DataFrame({"probability": p, "frequency": events}).groupby(
        np.minimum(p * bins, bins - 1).astype(int)
    )
    return groups.mean().assign(count=groups.size()).reset_index(drop=True)


def best_alert_probability(
    y_true: ArrayLike, probability: ArrayLike, threshold: float, side: str | None = None
) -> float:
    """Return the cut at which alerts (probability >= cut) have the best Heidke skill.

    Choose it on a backtest within the fitting years, never on the scored ones. It is NaN unless
    there are both events and quiet times.

    >>> best_alert_probability([0, 0, 7, 0, 7, 7], [0.0, 0.1, 0.3, 0.2, 0.6, 0.9], 5)
    0.3
    """
    events, p = paired(is_event(y_true, threshold, side), probability)
    if not 0 < events.sum() < len(events):
        return np.nan
    cuts, group = np.unique(-p, return_inverse=True)
    hits, false_alarms = (
        np.bincount(group, events).cumsum(),
        np.bincount(group, 1 - events).cumsum(),
    )
    top, bottom = heidke_terms(hits, hits[-1] - hits, false_alarms, false_alarms[-1] - false_alarms)
    return float(-cuts[np.argmax(top / bottom)])


def roc_curve(
    y_true: ArrayLike, warning: ArrayLike, threshold: float, side: str | None = None
) -> pd.DataFrame:
    """Return ``pofd`` and ``pod`` for alerts at each ``cut``, from none to all.

    ``warning`` is a probability, or anything else that is larger when the event is likelier.
    """
    events, p = paired(is_event(y_true, threshold, side), warning)
    cuts, group = np.unique(-p, return_inverse=True)
    rates = {}
    for name, counted in (("pofd", 1 - events), ("pod", events)):
        rates[name] = np.append(0, np.bincount(group, counted).cumsum()) / (counted.sum() or np.nan)
    return pd.DataFrame({"cut": np.append(np.inf, -cuts), **rates})


def roc_area(
    y_true: ArrayLike, warning: ArrayLike, threshold: float, side: str | None = None
) -> float:
    """Return the chance that an event gets a larger warning than a quiet time; 0.5 is no skill.

    >>> roc_area([0, 0, 7, 7], [0.1, 0.4, 0.3, 0.9], 5)
    0.75
    """
    curve = roc_curve(y_true, warning, threshold, side)
    return float(np.trapezoid(curve["pod"], curve["pofd"])) if len(curve) > 1 else np.nan


def crps(y_true: ArrayLike, quantiles: ArrayLike, alpha: ArrayLike) -> np.ndarray:
    """Return each row's continuous ranked probability score, in the unit of the series.

    ``quantiles`` has a column for each of the evenly spread probabilities ``alpha``. For a
    forecast without spread the score is the absolute error.

    >>> crps([3.0], [[1.0, 1.0]], [0.25, 0.75]).tolist()
    [2.0]
    """
    errors = np.asarray(y_true, dtype=np.float64)[:, None] - np.asarray(quantiles)
    return 2 * (errors * (np.asarray(alpha) - (errors < 0))).mean(axis=1)
