"""Fitting a reduction: its tiers, and their calibration on errors that they did not train on."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from joblib import cpu_count

from sktime_bel._threads import one_thread
from sktime_bel.forecasters._calibration import Calibrator, Lattice
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import Bounds, Envelope, LeadModels, Queries, fit_lead
from sktime_bel.forecasters._outages import OutageFiller
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._windows import Windows

_FEWEST_EXAMPLES = 2
# Over ten or more leads, so that a long horizon costs no more memory.
_MOST_CALIBRATION_ERRORS = 2_000_000
_MOST_CALIBRATION_EXAMPLES = 30_000
_RUNS_PER_FOLD = 6
# From here on a series is long: half of it fits nearly as well as all, and threads pay.
_LONG = 5000


@dataclass
class Plan:
    """What to fit."""

    regressor: Any
    window_length: int
    recursive: bool
    #: The leads that will be forecast, or for the recursive strategy calibrated.
    leads: np.ndarray
    known: list[int]
    bounds: Bounds
    calibrate: bool

    @property
    def model_leads(self) -> list[int]:
        return [1] if self.recursive else self.leads.tolist()


def fit_reduction(history: History, plan: Plan) -> Reduction:
    values = history.values
    alone = Windows(plan.window_length, [0], [])
    n_examples = _count(alone, values, plan)
    if n_examples < _FEWEST_EXAMPLES:
        raise ValueError(_too_short(history, plan))
    with_inputs = _usable_inputs(history, plan, n_examples)
    layouts = [with_inputs, alone] if len(with_inputs.columns) > 1 else [alone]

    tiers, calibrators = [], []
    with _mapper(plan, len(values)) as mapper:
        for windows in layouts:
            examples = _examples(windows, values, plan)
            tiers.append(_fit_tier(windows, values, examples, plan, mapper))
            if plan.calibrate:
                calibrators.append(_calibrate(tiers[-1], values, examples, plan, mapper))
    filler = OutageFiller.fit(with_inputs, values, plan.leads) if len(tiers) > 1 else None
    lattice = Lattice.find(values[:, 0]) if plan.calibrate else None
    reduction = Reduction(history, tiers, calibrators, filler, lattice).keeping(history)
    kept = reduction.history
    reduction.tiers = [_watching(tier, kept.values, kept.start)[0] for tier in tiers]
    return reduction


def _examples(windows: Windows, values: np.ndarray, plan: Plan) -> dict[int, np.ndarray]:
    """Return each lead's origins. As in ``make_reduction``, all leads stop at the same one."""
    last = len(values) - 1 - max(plan.model_leads)
    return {
        lead: windows.complete(values[: max(last + 1 + lead, 0)], lead) for lead in plan.model_leads
    }


def _count(windows: Windows, values: np.ndarray, plan: Plan) -> int:
    return min(map(len, _examples(windows, values, plan).values()))


def _too_short(history: History, plan: Plan) -> str:
    lead, n_rows = max(plan.model_leads), len(history.values)
    needed = plan.window_length + lead + _FEWEST_EXAMPLES - 1
    settings = f"window_length={plan.window_length} and a lead of {lead}"
    if n_rows < needed:
        return f"The series is too short: it has {n_rows} rows, and {settings} need {needed}."
    return (
        f"The series is too short between its gaps: {np.isnan(history.values[:, 0]).sum():,} of "
        f"its {n_rows:,} steps are NaN or absent, and {settings} leave fewer than "
        f"{_FEWEST_EXAMPLES} windows without a gap."
    )


def _usable_inputs(history: History, plan: Plan, n_examples: int) -> Windows:
    """Leave out the emptiest inputs for as long as they leave too few windows to learn from."""
    columns = list(range(history.values.shape[1]))
    n_missing = np.isnan(history.values).sum(axis=0)
    while True:
        windows = Windows(plan.window_length, columns, [c for c in plan.known if c in columns])
        enough = max(min(10 * len(columns) * plan.window_length, n_examples / 2), _FEWEST_EXAMPLES)
        if len(columns) == 1 or _count(windows, history.values, plan) >= enough:
            return windows
        emptiest = max(columns[1:], key=lambda column: n_missing[column])
        columns.remove(emptiest)
        warnings.warn(
            f"The input {history.inputs[emptiest - 1]!r} is not used: with its "
            f"{n_missing[emptiest]:,} missing values, too few windows are free of gaps.",
            stacklevel=2,
        )


def _fit_tier(
    windows: Windows, values: np.ndarray, examples: dict[int, np.ndarray], plan: Plan, mapper: Any
) -> LeadModels:
    models = mapper(
        lambda lead: fit_lead(plan.regressor, windows, values, examples[lead], lead), examples
    )
    by_lead = dict(zip(examples, models, strict=True))
    return LeadModels(windows, by_lead, plan.recursive, plan.bounds, Envelope.of(values[:, 0]))


def _watching(tier: LeadModels, values: np.ndarray, start: int) -> tuple[LeadModels, LeadModels]:
    """Show these rows, without learning, to regressors that watch their own errors."""
    if not tier.offers("observe"):
        return tier, tier
    rows = {lead: tier.windows.complete(values, lead) for lead in tier.models}
    return tier.follow(values, start, rows, np.empty(0), learn=False)


def _calibrate(
    final: LeadModels, values: np.ndarray, examples: dict[int, np.ndarray], plan: Plan, mapper: Any
) -> Calibrator:
    """Cross-fit: forecast each run of targets with models that were fitted to the other runs."""
    windows = final.windows
    origins = windows.complete(values, 0)
    most = min(len(origins), _MOST_CALIBRATION_ERRORS // max(len(plan.leads), 10))
    origins = origins[np.arange(most) * len(origins) // most]
    padded = np.pad(values[:, 0], (0, plan.leads.max()), constant_values=np.nan)
    ahead = windows.ahead(values, origins, plan.leads.max())
    targets = origins[:, None] + plan.leads
    observed = padded[targets]
    queries = Queries.of(windows, windows.at(values, origins), ahead, origins)

    # Runs are of equally many examples, so that a long gap cannot leave a fold empty.
    times = next(rows + lead for lead, rows in examples.items())
    n_folds = 2 if len(times) >= _LONG else 4
    n_runs = min(n_folds * _RUNS_PER_FOLD, len(times))
    edges = times[np.arange(1, n_runs) * len(times) // n_runs]
    fold_at = np.searchsorted(edges, np.arange(len(padded)), "right") % n_folds

    def forecast_fold(fold: int) -> np.ndarray:
        forecasts = np.full(targets.shape, np.nan)
        kept = {h: _thinned(rows[fold_at[rows + h] != fold]) for h, rows in examples.items()}
        held = (fold_at[targets] == fold) & ~np.isnan(observed)
        rows = np.flatnonzero(held.any(axis=1))
        if len(rows) and min(map(len, kept.values())) >= 2 * _FEWEST_EXAMPLES:
            _, tier = _watching(_fit_tier(windows, values, kept, plan, map), values, 0)
            forecasts[rows] = tier.forecast(queries.take(rows), plan.leads)["y_pred"]
        return np.where(held, forecasts, np.nan)

    some = slice(None, None, 1 + len(origins) // _LONG)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The recursive forecast has run away")
        forecasts = reduce(np.fmax, mapper(forecast_fold, range(n_folds)))
        finals = _watching(final, values, 0)[1].forecast(queries.take(some), plan.leads)["y_pred"]
    # The errors will be added to the final model's forecasts, and a long recursion of that model
    # may settle at another level than the folds' do.
    forecasts += np.ma.masked_invalid(finals - forecasts[some]).mean(axis=0).filled(0.0)
    return Calibrator.fit(queries.windows, plan.leads, forecasts, observed - forecasts, mapper)


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Keep enough runs of rows, from all over, for a model nearly as good as the full one."""
    share = min(_MOST_CALIBRATION_EXAMPLES / max(len(rows), 1), 1.0)
    return rows[np.arange(len(rows)) % 1000 < 1000 * share]


@contextmanager
def _mapper(plan: Plan, n_rows: int) -> Iterator[Any]:
    """Yield a ``map`` for the fits: threaded for our regressors, whose kernels free the GIL."""
    if n_rows < _LONG or not hasattr(plan.regressor, "partial_fit_path"):
        yield map
        return
    with one_thread(), ThreadPoolExecutor(min(cpu_count(), 4)) as pool:
        yield pool.map
