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
