"""Storm days: a forecast is judged on whether it called the day, and not the hour."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from sktime_bel import metrics
from sktime_bel.metrics import heidke_terms
from sktime_bel.quantities import check_side

_SCORES = ("pod", "far", "heidke", "roc_area", "brier_skill")
_EXPONENTS = np.linspace(0.1, 1, 19)
# As log-odds.
_CUTS, _BLUR = np.linspace(-6, 3, 181), 0.2
_N_SAMPLES = 1000


@dataclass(frozen=True)
class DayAlert:
    """How a backtest's probabilities for single steps become an alert for their day.

    The day's probability is 1 - (the product of the steps' chances of staying calm) ^ ``exponent``,
    and at least that of its likeliest step. The exponent is below 1, since storms last.
    """

    exponent: float = 0.0
    #: The probability from which there is an alert. With NaN, the forecast itself must be a storm.
    cut: float = np.nan

    @classmethod
    def fit(cls, table: pd.DataFrame, threshold: float, side: str | None = None) -> Self:
        """Choose both on a backtest within the fitting years: by Brier score, then Heidke skill."""
        side = _side(table, side)
        each = {float(k): cls(k).days(table, side) for k in _EXPONENTS}
        events = metrics.is_event(each[1.0]["y_true"], threshold, side)
        best = min(each, key=lambda k: ((each[k]["probability"] - events) ** 2).sum())
        return cls(best, _cut(events, each[best]["probability"].to_numpy()))

    def days(self, table: pd.DataFrame, side: str | None = None) -> pd.DataFrame:
        """Return a row for each cutoff and UTC day, with the stormiest of its values."""
        side, table = _side(table, side), table.dropna(subset=["y_true", "y_pred"])
        times = table["time"].dt.tz_convert("UTC") if table["time"].dt.tz else table["time"]
        keys = [table["cutoff"], times.dt.floor("D")]
        days = table[["y_true", "y_pred"]].groupby(keys).agg("max" if side == "above" else "min")
        if "probability" in table:
            calm = (1 - table["probability"]).groupby(keys)
            days["probability"] = 1 - np.minimum(calm.prod() ** self.exponent, calm.min())
        return days.reset_index().assign(lead=1)

    def scores(
        self,
        table: pd.DataFrame,
        threshold: float,
        side: str | None = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return each score's ``value``, ``lower`` and ``upper``, from resampling runs of cutoffs.

        A forecast without probabilities is ranked by its value, and has no Brier skill.
        """
        days = self.days(table, side := _side(table, side))
        event, alert = (metrics.is_event(days[k], threshold, side) for k in ("y_true", "y_pred"))
        p = days["probability"].to_numpy() if "probability" in days else np.full(len(days), np.nan)
        alert = alert if np.isnan(self.cut) else 1.0 * (p >= self.cut)
        warning = p if "probability" in days else days["y_pred"] * (1 if side == "above" else -1)
        # A run holds the root of the number of cutoffs, so that a storm's forecasts stay together.
        cutoffs = pd.factorize(days["cutoff"], sort=True)[0]
        n_runs = int(np.sqrt(cutoffs.max() + 1))
        runs = cutoffs * n_runs // (cutoffs.max() + 1)
        draws = np.random.default_rng(0).multinomial(n_runs, [1 / n_runs] * n_runs, _N_SAMPLES)
        draws = np.vstack([np.ones(n_runs), draws])  # The first sample is the data themselves.

        def total(values: np.ndarray) -> np.ndarray:
            return draws @ np.bincount(runs, values, n_runs)

        hits, misses = total(event * alert), total(event * (1 - alert))
        false, quiet = total((1 - event) * alert), total((1 - event) * (1 - alert))
        storms, calms = hits + misses, false + quiet
        with np.errstate(invalid="ignore", divide="ignore"):
            found = [
                hits / storms,
                false / (hits + false),
                np.divide(*heidke_terms(hits, misses, false, quiet)),
                ((draws @ _wins(np.asarray(warning), event > 0, runs)) * draws).sum(axis=1)
                / (storms * calms),
                1 - total((p - event) ** 2) * (storms + calms) / (storms * calms),
            ]
        samples = pd.DataFrame(dict(zip(_SCORES, found, strict=True))).replace(-np.inf, np.nan)
        ends = samples[1 : None if n_runs > 1 else 1].quantile(
            [0.5 - confidence / 2, 0.5 + confidence / 2]
        )
        return pd.DataFrame(
            {"value": samples.iloc[0], "lower": ends.iloc[0], "upper": ends.iloc[1]}
        )


def _cut(events: np.ndarray, chances: np.ndarray) -> float:
    """Return the cut with the best Heidke skill, or NaN unless there are storms and calm days.

    That skill is flat near its top, where luck would decide. So each alert is blurred a little.
    """
    if not 0 < events.sum() < len(events):
        return np.nan
    alerts = expit((logit(chances.clip(1e-9, 1 - 1e-9)) - _CUTS[:, None]) / _BLUR)
    hits, false = alerts @ events, alerts @ (1 - events)
    top, bottom = heidke_terms(hits, events.sum() - hits, false, (1 - events).sum() - false)
    return float(expit(_CUTS[np.argmax(top / bottom)]))


def _wins(warning: np.ndarray, event: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Count, by the run of each, the pairs of a storm day and a calm one that are ranked right."""
    n_runs = runs.max() + 1
    wins = np.empty((n_runs, n_runs))
    for run in range(n_runs):
        calm = np.sort(warning[~event & (runs == run)])
        below = calm.searchsorted(warning[event]) + calm.searchsorted(warning[event], "right")
        wins[:, run] = np.bincount(runs[event], below / 2, n_runs)
    return wins


def _side(table: pd.DataFrame, side: str | None) -> str:
    return check_side(side or table.attrs.get("side"), None)
