"""Opening forecasters that were saved in format 1."""

from typing import Any

import numpy as np

from sktime_bel.context import Filler, Layout
from sktime_bel.forecasters._calibration import Calibrator, LeadErrors
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._reduction import Reduction


class Windows:
    """Receives format 1's row layout: ``length``, ``columns`` and ``known``."""


class OutageFiller:
    """Receives format 1's regression for the inputs that are out."""


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Return a forecaster's attributes as this release has them. It gets no context."""
    if "calibrate" not in state:  # Not a window forecaster.
        return state
    state = state | {"context": None}
    for sibling, new in (("n_rules", "n_directions"), ("validation_fraction", "shuffle")):
        state |= {new: None} if sibling in state else {}
    if "_reduction" in state:
        state["_reduction"] = _reduction(state["_reduction"])
    return state


def _reduction(old: Any) -> Reduction:
    tiers, calibrators = [], []
    for number, tier in enumerate(old.tiers):
        windows = tier.windows
        layout = Layout.of(old.history.stretch(), windows.length, windows.columns, windows.known)
        calibrator = old.calibrators[number] if old.calibrators else None
        if len(windows.columns) > 1:
            filler, sensitivity = _with_inputs(old.filler, layout)
        else:
            filler, sensitivity = _alone(calibrator, layout)
        strategy = "recursive" if tier.recursive else "direct"
        tiers.append(LeadModels(layout, filler, tier.models, strategy, tier.bounds, tier.envelope))
        if calibrator is not None:
            leads = {
                lead: LeadErrors(e.summary, e.slopes, e.shape, e.mean_square, sensitivity[lead])
                for lead, e in calibrator.leads.items()
            }
            calibrators.append(Calibrator(calibrator.scales, leads, _unrelated(calibrator)))
    return Reduction(old.history, tiers, calibrators, old.lattice)


def _with_inputs(old: Any, layout: Layout) -> tuple[Filler, dict[int, np.ndarray]]:
    deviation = np.nan_to_num(old.deviation, posinf=0.0)
    filler = Filler(old.mean, deviation, np.linalg.inv(old.correlation), old.low, old.high, 0)
    # Its slopes are those of the change from the newest lag.
    newest = deviation * (np.arange(len(deviation)) == layout.newest)
    return filler, {lead: slopes + newest for lead, slopes in old.slopes.items()}


def _alone(calibrator: Any, layout: Layout) -> tuple[Filler, dict[int, np.ndarray]]:
    """Format 1 kept no correlations of the target's lags, so take it to be an AR(1) process."""
    mean, deviation, step = calibrator.scales[:, 0] if calibrator else (0.0, 1.0, 0.0)
    rho = np.clip(1 - np.pi / 4 * (step / deviation) ** 2, 0.0, 1 - 1e-6)
    lags, ones = np.arange(layout.length), np.ones(layout.length)
    precision = np.linalg.inv(rho ** np.abs(lags - lags[:, None]))
    filler = Filler(mean * ones, deviation * ones, precision, -np.inf * ones, np.inf * ones, 0)
    return filler, {
        lead: np.sqrt(max(deviation**2 - errors.mean_square, 0.0)) * (lags == layout.newest)
        for lead, errors in (calibrator.leads if calibrator else {}).items()
    }


def _unrelated(calibrator: Any) -> Filler:
    """Nor did it keep those of the spread's features, so one that is lost counts as average."""
    n_features = 3 * calibrator.scales.shape[1] + 1
    summaries = [errors.summary[:, :n_features] for errors in calibrator.leads.values()]
    mean, deviation, low, high = summaries[0] if summaries else np.ones((4, n_features))
    return Filler(mean, deviation, np.eye(n_features), low, high, 0)
