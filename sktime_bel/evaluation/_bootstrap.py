"""Confidence intervals on scores, from resampling blocks of origins."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from sktime_bel import metrics
from sktime_bel.metrics import heidke_terms

_N_SAMPLES = 2000
# A block is at least so many leads long, since errors a lead apart overlap.
_LEADS_A_BLOCK = 4

Terms = Callable[[pd.DataFrame], list]


def _outcomes(rows: pd.DataFrame) -> list:
    level, side = _threshold(rows)
    event, alert = (metrics.is_event(rows[name], level, side) for name in ("y_true", "y_pred"))
    return [event * alert, event * (1 - alert), (1 - event) * alert, (1 - event) * (1 - alert)]


def _threshold(rows: pd.DataFrame) -> tuple[float, str]:
    if rows.attrs.get("threshold") is None:
        raise ValueError("This score needs a table that backtest has made for a threshold.")
    return rows.attrs["threshold"], rows.attrs["side"]


def _brier(rows: pd.DataFrame) -> list:
    return [(metrics.is_event(rows["y_true"], *_threshold(rows)) - rows["probability"]) ** 2]


# Each score's terms for every row, and how it follows from their means.
_SCORES: dict[str, tuple[Terms, Callable[..., np.ndarray]]] = {
    "rmse": (lambda t: [(t["y_pred"] - t["y_true"]) ** 2], np.sqrt),
    "mae": (lambda t: [(t["y_pred"] - t["y_true"]).abs()], np.asarray),
    "bias": (lambda t: [t["y_pred"] - t["y_true"]], np.asarray),
    "crps": (lambda t: [t["crps"]], np.asarray),
    "coverage": (lambda t: [t["y_true"].between(t["lower"], t["upper"])], np.asarray),
    "brier": (_brier, np.asarray),
    "pod": (_outcomes, lambda hits, misses, *_: hits / (hits + misses)),
    "far": (_outcomes, lambda hits, _, false, __: false / (hits + false)),
    "heidke": (_outcomes, lambda *counts: np.divide(*heidke_terms(*counts))),
}


def bootstrap(
    table: pd.DataFrame,
    score: str = "rmse",
    other: pd.DataFrame | None = None,
    confidence: float = 0.95,
    block: int | None = None,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Return, by lead, a score's ``value`` with the ``lower`` and ``upper`` end of its interval.

    Parameters
    ----------
    table : DataFrame
        From `backtest`.
    score : {"rmse", "mae", "bias", "crps", "coverage", "brier", "pod", "far", "heidke"}
    other : DataFrame or None
        Another model's table. The result is then the first's score less this one's, on the rows
        that both have.
    confidence : float
    block : int or None
        Consecutive origins that are drawn together, so that a storm stays whole. None takes the
        root of their number, and at least four leads. With under two blocks the ends are NaN.
    """
    if score not in _SCORES:
        raise ValueError(f"score must be one of {', '.join(_SCORES)}, got {score!r}.")
    if not 0 < confidence < 1 or (block is not None and block < 1):
        raise ValueError("confidence must lie between 0 and 1, and block must be at least 1.")
    (terms, combine), rng = _SCORES[score], np.random.default_rng(random_state)
    tables = [
        t.dropna(subset=["y_true", "y_pred"]).set_index(["lead", "cutoff"])
        for t in ([table] if other is None else [table, other])
    ]
    shared, found = tables[0].index.intersection(tables[-1].index).sort_values(), []
    try:
        columns = [np.array(terms(t.reindex(shared)), dtype=np.float64) for t in tables]
    except KeyError as error:
        raise ValueError(f"{score} needs the column {error}: ask backtest for it.") from None
    leads = shared.get_level_values("lead")
    for lead in leads.unique():
        n = int((leads == lead).sum())
        length = block or max(round(n**0.5), _LEADS_A_BLOCK * lead)
        starts = np.arange(max(n // length, 1)) * length
        # The first sample is the data themselves.
        draws = rng.multinomial(len(starts), np.full(len(starts), 1 / len(starts)), _N_SAMPLES)
        draws = np.vstack([np.ones(len(starts)), draws]).T
        sizes = np.diff(starts, append=n) @ draws
        with np.errstate(invalid="ignore", divide="ignore"):
            sums = [np.add.reduceat(own[:, leads == lead], starts, axis=1) for own in columns]
            first, *second = (combine(*own @ draws / sizes) for own in sums)
        value, *samples = first - sum(second)
        ends = pd.Series(samples).quantile([0.5 - confidence / 2, 0.5 + confidence / 2])
        found.append([lead, value, *(ends if len(starts) > 1 else [np.nan] * 2)])
    return pd.DataFrame(found, columns=["lead", "value", "lower", "upper"])
