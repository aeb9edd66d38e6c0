"""Opening forecasters that were saved in format 1: pickles of their attributes."""

from collections.abc import Hashable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from sktime_bel.context import Filler, Layout, Screen
from sktime_bel.context._limits import open_limits
from sktime_bel.forecasters._calibration import Calibrator
from sktime_bel.forecasters._distribution import MOST_PATHS, Lattice, ranks_of
from sktime_bel.forecasters._errors import LeadErrors
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._member import Member
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._settings import check_bounds
from sktime_bel.forecasters._tiers import Tiers
from sktime_bel.kernels import screen
from sktime_bel.quantities import quantity
from sktime_bel.state import FORMAT_VERSION, check_version, rebuild

# A series' range is taken to be so many of its deviations, where nothing better was kept.
_DEVIATIONS = 10


class Windows:
    """Receives format 1's row layout: ``length``, ``columns`` and ``known``."""


class OutageFiller:
    """Receives format 1's regression for the inputs that are out."""


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Return a forecaster's attributes as this release has them. It gets no context."""
    state = dict(state)
    check_version(version := state.pop("format_version"))
    if version != 1:
        raise ValueError("This forecaster was saved between two releases. Fit it again.")
    if "_state_now" in state:
        return _arima(state)
    if "calibrate" not in state:  # Another package's forecaster, whose target_ is now worked out.
        return {name: value for name, value in state.items() if name != "target_"}
    state = state | {"context": None, "sp": "auto", "pooling": "local", "screen": True}
    for sibling, new in (("n_rules", "n_directions"), ("validation_fraction", "shuffle")):
        state |= {new: None} if sibling in state else {}
    if "_reduction" in state:
        if state.get("regressor", "own") is None:
            _adopt_least_squares(vars(state["_reduction"])["tiers"])
        state |= {"_reduction": _reduction(vars(state["_reduction"])), "_said_unused": set()}
    return state


def _adopt_least_squares(tiers: list[LeadModels]) -> None:
    """Give `WindowForecaster`'s default regressors the class that is saved without a pickle."""
    for tier in tiers:
        tier.models = {
            lead: rebuild(FORMAT_VERSION, "LeastSquares", vars(m))
            for lead, m in tier.models.items()
        }


def _arima(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only the series' mean and deviation to judge values by."""
    name, extent = state.pop("_name"), _DEVIATIONS * state["scale_"]
    limits = _limits(name, state["mean_"] - extent / 2, state["mean_"] + extent / 2)
    history = History(state["_cutoff"], np.full((1, 1), np.nan), name, [])
    return state | {
        "screen": True,
        "_member": Member.of(history, _started([limits], history), []),
        "_lattice": Lattice(0.0, 1 / 3) if quantity(name).thirds else None,
        "_bounds": check_bounds(state["bounds"]),
    }


def _screen(history: History, tiers: list[LeadModels]) -> Screen:
    """Format 1 kept the fitted ranges, and not the largest jumps."""
    series, layout, filler = history.stretch(), tiers[0].layout, tiers[0].filler
    ranges = np.tile([-np.inf, np.inf], (len(series.names), 1))
    ranges[layout.columns] = np.column_stack([filler.low, filler.high])[:: layout.length]
    ranges[0] = tiers[0].envelope.low, tiers[0].envelope.high
    limits = [_limits(name, *own) for name, own in zip(series.names, ranges, strict=True)]
    return _started(limits, history, layout.known)


def _started(limits: list[np.ndarray], history: History, known: Sequence[int] = ()) -> Screen:
    table, series = np.array(limits), history.stretch()
    table[0, screen.SHIFTS], table[1:, screen.STICKS] = not series.quantity.solar, True
    table[:, screen.BURSTS] *= (series.step or 1.0) <= 1
    physical = [at for at in range(1, len(table)) if np.isfinite(table[at, screen.MOST])]
    return Screen(table, np.empty(0), list(known), physical=physical).restarted(series)


def _limits(name: Hashable, low: float, high: float) -> np.ndarray:
    known, extent, limits = quantity(name), (high - low) or np.inf, open_limits()
    limits[[screen.JUMP, screen.USUAL, screen.RANGE]] = 2 * extent, extent, extent
    limits[[screen.LOW, screen.HIGH]] = low, high
    if known.jump is not None and known.possible[0] <= (low + high) / 2 <= known.possible[1]:
        limits[[screen.JUMP, screen.USUAL, screen.BURSTS]] = known.jump, extent / 10, known.bursts
        limits[[screen.LEAST, screen.MOST]] = known.possible
    return limits


def _ranks(calibrator: Any) -> np.ndarray:
    """Format 1 kept no joint errors: take each lead's to be the last one's, faded, plus news."""
    squares = np.array([errors.mean_square for errors in calibrator.leads.values()])
    fading = _persistence(calibrator) ** np.diff(list(calibrator.leads))
    paths = np.random.default_rng(0).normal(size=(MOST_PATHS, len(squares)))
    for at, kept in enumerate(fading, 1):
        rho = min(kept * np.sqrt(squares[at - 1] / (squares[at] or 1.0)), 1.0)
        paths[:, at] = rho * paths[:, at - 1] + np.sqrt(1 - rho**2) * paths[:, at]
    return ranks_of(paths)


def _persistence(calibrator: Any) -> float:
    """Return the correlation of an AR(1) process that has the target's deviation and mean step."""
    _, deviation, step = calibrator.scales[:, 0]
    return float(np.clip(1 - np.pi / 4 * (step / deviation) ** 2, 0.0, 1 - 1e-6))


def _reduction(attributes: dict[str, Any]) -> Reduction:
    old = SimpleNamespace(**attributes)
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
            parts = (np.empty(0), leads, _unrelated(calibrator), _ranks(calibrator))
            reach = max(leads, default=1)
            growth = np.sqrt(np.arange(1.0, reach + layout.length + 1))
            calibrators.append(Calibrator(calibrator.scales, *parts, growth, reach))
    member = Member.of(old.history, _screen(old.history, tiers), [tier.layout for tier in tiers])
    return Reduction(member, Tiers(tiers, calibrators, old.lattice))


def _with_inputs(old: Any, layout: Layout) -> tuple[Filler, dict[int, np.ndarray]]:
    deviation = np.nan_to_num(old.deviation, posinf=0.0)
    filler = Filler(old.mean, deviation, np.linalg.inv(old.correlation), old.low, old.high, 0)
    # Its slopes are those of the change from the newest lag.
    newest = deviation * (np.arange(len(deviation)) == layout.newest)
    return filler, {lead: slopes + newest for lead, slopes in old.slopes.items()}


def _alone(calibrator: Any, layout: Layout) -> tuple[Filler, dict[int, np.ndarray]]:
    """Format 1 kept no correlations of the target's lags, so take it to be an AR(1) process."""
    mean, deviation, _ = calibrator.scales[:, 0] if calibrator else (0.0, 1.0, 0.0)
    rho = _persistence(calibrator) if calibrator else 0.0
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
