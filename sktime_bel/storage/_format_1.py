"""Turning forecasters of format 1, pickles of their attributes, into those of format 2."""

from collections.abc import Hashable, Sequence
from types import SimpleNamespace as Old
from typing import Any

import numpy as np

from sktime_bel.distributions import MOST_PATHS, ranks_of
from sktime_bel.quantities import quantity
from sktime_bel.state import check_version, rebuild
from sktime_bel.storage import _old_screen

#: What such pickles look for in `sktime_bel.forecasters`.
PICKLED_PARTS = (
    *("Calibrator", "Envelope", "Lattice", "LeadErrors", "LeadModels", "OutageFiller"),
    *("Reduction", "Windows"),
)
# A series' range is taken to be so many of its deviations, where nothing better was kept.
_DEVIATIONS = 10


class Pickled:
    """Receives the attributes of one of those parts."""


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Return a forecaster's attributes as format 2 has them. It gets no context."""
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
            # `WindowForecaster`'s default gets the class that is saved without a pickle.
            for tier in state["_reduction"].tiers:
                models = tier.models.items()
                tier.models = {k: rebuild(2, "LeastSquares", vars(m)) for k, m in models}
        state |= {"_reduction": _reduction(state["_reduction"]), "_said_unused": set()}
    return state


def _arima(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only the series' mean and deviation to judge values by."""
    name = state["_name"]
    half = _DEVIATIONS * state["scale_"] / 2
    limits = _limits(name, state["mean_"] - half, state["mean_"] + half)
    low, high = state["bounds"] or (None, None)
    return state | {
        "screen": True,
        "_screen": _screen([limits], np.array([[state["mean_"]]]), name),
        "_lattice": Old(origin=0.0, step=1 / 3) if quantity(name).thirds else None,
        "_bounds": (-np.inf if low is None else low, np.inf if high is None else high),
    }


def _reduction(old: Any) -> Old:
    history = Old(**vars(old.history))
    tiers = []
    calibrators = []
    names = ["y" if history.name is None else history.name, *history.inputs]
    for number, tier in enumerate(old.tiers):
        layout = Old(**vars(tier.windows), pieces=None, states=[])
        layout.sources = layout.columns
        layout.series_names = [names[column] for column in layout.columns]
        calibrator = old.calibrators[number] if old.calibrators else None
        if len(layout.columns) > 1:
            filler, sensitivity = _with_inputs(old.filler, layout.length)
        else:
            filler, sensitivity = _alone(calibrator, layout.length)
        new = Old(layout=layout, filler=filler, models=tier.models, bounds=tier.bounds)
        new.strategy = "recursive" if tier.recursive else "direct"
        new.envelope = Old(**vars(tier.envelope))
        new.bounds_assumed = False
        new.recursion = new.weights = new.sample = None
        tiers.append(new)
        if calibrator is not None:
            calibrators.append(_calibrator(calibrator, sensitivity, layout.length))
    # It kept the fitted ranges, and not the largest jumps.
    first = tiers[0]
    ranges = np.tile([-np.inf, np.inf], (len(names), 1))
    ranges[first.layout.columns] = np.c_[first.filler.low, first.filler.high][
        :: first.layout.length
    ]
    ranges[0] = first.envelope.low, first.envelope.high
    limits = [_limits(name, *own) for name, own in zip(names, ranges, strict=True)]
    own = _screen(limits, history.values, names[0], first.layout.known)
    member = Old(history=history, screen=own, layouts=[tier.layout for tier in tiers], older=None)
    fitted = Old(tiers=tiers, calibrators=calibrators, lattice=old.lattice, nowcasters=[])
    return Old(member=member, fitted=fitted)


def _screen(
    limits: list[np.ndarray], values: np.ndarray, name: Hashable, known: Sequence[int] = ()
) -> Old:
    table = np.array(limits)
    table[0, _old_screen.SHIFTS] = not quantity(name).solar
    state = _old_screen.first_state(values, table[:, _old_screen.LOW], table[:, _old_screen.HIGH])
    return Old(limits=table[:, : _old_screen.N_LIMITS_IN_FORMAT_2], state=state, known=list(known))


def _limits(name: Hashable, low: float, high: float) -> np.ndarray:
    known = quantity(name)
    extent = (high - low) or np.inf
    limits = np.zeros(_old_screen.N_LIMITS)
    limits[_old_screen.JUMP] = 2 * extent
    limits[[_old_screen.USUAL, _old_screen.RANGE]] = extent
    limits[[_old_screen.LEAST, _old_screen.MOST]] = -np.inf, np.inf
    limits[[_old_screen.CENTRE, _old_screen.BAND]] = np.nan, np.inf
    limits[[_old_screen.LOW, _old_screen.HIGH]] = low, high
    if known.jump is not None and known.possible[0] <= (low + high) / 2 <= known.possible[1]:
        limits[_old_screen.JUMP] = known.jump
        limits[_old_screen.USUAL] = extent / 10
        limits[_old_screen.BURSTS] = known.bursts
        limits[[_old_screen.LEAST, _old_screen.MOST]] = known.possible
    return limits


def _calibrator(old: Any, sensitivity: dict[int, np.ndarray], length: int) -> Old:
    leads = {k: Old(**vars(e) | {"sensitivity": sensitivity[k]}) for k, e in old.leads.items()}
    new = Old(scales=old.scales, activity=np.empty(0), leads=leads, ranks=_ranks(old), factors={})
    new.reach = max(leads, default=1)
    new.growth = np.sqrt(np.arange(1.0, new.reach + length + 1))
    # It kept no correlations of the spread's features, so one that is lost counts as average.
    n_features = 3 * old.scales.shape[1] + 1
    summaries = [errors.summary[:, :n_features] for errors in leads.values()]
    mean, deviation, low, high = summaries[0] if summaries else np.ones((4, n_features))
    new.filler = _gaussian(mean, deviation, np.eye(n_features), low, high)
    return new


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


def _gaussian(mean: Any, deviation: Any, correlation: Any, low: Any, high: Any) -> Old:
    precision = np.linalg.inv(correlation)
    return Old(mean=mean, deviation=deviation, precision=precision, low=low, high=high, n_rows=0)


def _with_inputs(old: Any, length: int) -> tuple[Old, dict[int, np.ndarray]]:
    deviation = np.nan_to_num(old.deviation, posinf=0.0)
    # Its slopes are those of the change from the newest lag.
    newest = deviation * (np.arange(len(deviation)) == length - 1)
    filler = _gaussian(old.mean, deviation, old.correlation, old.low, old.high)
    return filler, {lead: slopes + newest for lead, slopes in old.slopes.items()}


def _alone(calibrator: Any, length: int) -> tuple[Old, dict[int, np.ndarray]]:
    """Format 1 kept no correlations of the target's lags, so take it to be an AR(1) process."""
    mean, deviation, _ = calibrator.scales[:, 0] if calibrator else (0.0, 1.0, 0.0)
    rho = _persistence(calibrator) if calibrator else 0.0
    lags = np.arange(length)
    ones = np.ones(length)
    correlation = rho ** np.abs(lags - lags[:, None])
    filler = _gaussian(mean * ones, deviation * ones, correlation, -np.inf * ones, np.inf * ones)
    return filler, {
        lead: np.sqrt(max(deviation**2 - errors.mean_square, 0.0)) * (lags == length - 1)
        for lead, errors in (calibrator.leads if calibrator else {}).items()
    }
