"""Running every model on every task."""

import hashlib
import inspect
import json
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from glob import glob
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor
from sktime.forecasting.base import BaseForecaster
from sktime.utils.parallel import parallelize

from sktime_bel._files import check_folder, replacing
from sktime_bel._threads import one_thread
from sktime_bel.baselines import RuleBaseline
from sktime_bel.benchmark import _storm_days
from sktime_bel.benchmark._issued import named_sources
from sktime_bel.benchmark._models import Models, by_name, spec_of
from sktime_bel.benchmark._results import FILES, Results
from sktime_bel.benchmark._scores import UNGUIDED, Run
from sktime_bel.benchmark._tasks import Task, make_tasks
from sktime_bel.evaluation import backtest
from sktime_bel.forecasters import History, NotCalibratedError
from sktime_bel.outlook import model_for
from sktime_bel.protocols import ForecastsOrigins, offers

DEFAULT_MODELS = (
    *("BELFIS", "BELRFS", "DBEL", "ELFIS", "Amygdala", "ANFIS", "LOLIMOT"),
    *("Persistence", "AR", "AR(window_length=9)", "ARIMA"),
    *("MLP", "Network", "RBF", "Boosting"),
    *("Recurrence", "Climatology", "McNishLincoln", "OBrienMcPherron"),
)
_BACKENDS = ("loky", "multiprocessing", "threading", "dask", "ray")
# Each process holds a task's rows and a model's work.
_MOST_WORKERS = 4
_PACKAGES = (
    "sktime-bel",
    "sktime",
    "scikit-learn",
    "statsmodels",
    "numpy",
    "pandas",
    "scipy",
    "numba",
)

Progress = Callable[[int, int, str], None]


@dataclass
class _Job:
    task: Task
    name: str
    model: str | BaseForecaster
    strategy: str
    #: Where the result waits until the whole run is written.
    checkpoint: Path | None = None

    @property
    def title(self) -> str:
        return f"{self.name} on {self.task.name}"


def benchmark(
    sources: Sequence[str | Path] = (),
    *,
    models: Models = DEFAULT_MODELS,
    strategy: str = "no-update_params",
    output: str | Path | None = None,
    backend: str | None = None,
    progress: Progress | None = None,
    **task_options: Any,
) -> Results:
    """Compare models on files, downloads or bundled series, as ``sktime-bel benchmark`` does.

    ``sources`` and ``task_options`` go to `make_tasks`, and all else to `run`.
    """
    sources = [sources] if isinstance(sources, str | Path) else sources
    written = {Path(output, name).resolve() for name in FILES} if output else set()
    given = task_options.get("guidance")
    others = [source for _, source in named_sources(task_options.get("against"))]
    others += given if isinstance(given, list | tuple) else [given]
    read = [*sources, *(other for other in others if isinstance(other, str | Path))]
    if any(Path(match).resolve() in written for source in read for match in glob(str(source))):
        raise ValueError(f"The output in {output} would overwrite a source. Choose another folder.")
    tasks = make_tasks(sources, **task_options)
    call = {"sources": sources, **task_options}
    return run(
        tasks,
        models,
        strategy=strategy,
        output=output,
        backend=backend,
        progress=progress,
        call=call,
    )


def run(
    tasks: Sequence[Task],
    models: Models = DEFAULT_MODELS,
    *,
    strategy: str = "no-update_params",
    output: str | Path | None = None,
    backend: str | None = None,
    progress: Progress | None = None,
    call: Mapping[str, Any] | None = None,
) -> Results:
    """Backtest each model on each task, and score them on the origins that they share.

    Parameters
    ----------
    tasks : list of Task
    models : list of specs and forecasters, or dict of name to either
        A spec of a registered forecaster gets the task's window, strategy and bounds, unless it
        sets them. A forecaster is cloned as it is. A model that fails becomes a row that says why.
        Among the default models, the field's own baselines run only on the tasks that they are
        meant for.
    strategy : str
        As in `backtest`.
    output : folder or None
        Write the results there. An interrupted run leaves its finished backtests in the folder,
        and the same call takes them up.
    backend : str or None
        One of sktime's parallel backends, or the address of a dask scheduler.
    progress : callable or None
        Called with the number of finished backtests, their total, and what runs next.
    call : dict or None
        How the tasks were made, to be recorded with the settings.
    """
    models = by_name(models)
    if not models or len({task.name for task in tasks}) < max(len(tasks), 1):
        raise ValueError("A benchmark needs at least one model, and tasks with distinct names.")
    if backend is not None and backend not in _BACKENDS and ":" not in backend:
        raise ValueError(f"backend must be a dask scheduler's address or one of {_BACKENDS}.")
    tasks = [_apart_from(task, models) for task in tasks]
    settings = {
        "call": dict(call or {}),
        "tasks": [task.describe() for task in tasks],
        "models": {name: spec_of(model) for name, model in models.items()},
        "strategy": strategy,
        "versions": {name: version(name) for name in _PACKAGES},
    }
    jobs = [_Job(task, name, model, strategy) for task in tasks for name, model in models.items()]
    if list(models) == list(DEFAULT_MODELS):
        jobs = [job for job in jobs if _applies(job)]
    # What the guidance adds is shown by the first model without it.
    name, model = next(iter(models.items()))
    jobs += [_Job(t.unguided(), name + UNGUIDED, model, strategy) for t in tasks if t.guidance]
    if output is not None:
        check_folder(Path(output))
        unfinished = Path(output, ".unfinished").absolute()
        unfinished.mkdir(parents=True, exist_ok=True)
        for job in jobs:
            job.checkpoint = unfinished / f"{_key(job, settings['versions'])}.parquet"

    results = Results.of(tasks, _run_all(jobs, backend, progress or (lambda *_: None)), settings)
    if output is not None:
        if results.scores["rmse"].notna().any():  # Nothing but failures replaces no report.
            results.write(output)
        for checkpoint in filter(None, (job.checkpoint for job in jobs)):
            checkpoint.unlink(missing_ok=True)
        with suppress(OSError):  # It may still hold the work of another, interrupted run.
            unfinished.rmdir()
    return results


def _apart_from(task: Task, models: Mapping[str, Any]) -> Task:
    """A file that is named like one of the models must not take that one's place."""
    names = {name: f"{name} (issued)" if name in models else name for name in task.issued}
    issued = {names[name]: table for name, table in task.issued.items()}
    return replace(task, issued=issued, notes={names[k]: note for k, note in task.notes.items()})


def _applies(job: _Job) -> bool:
    """Tell whether a default model is one that the field would expect on this task."""
    model, task = model_for(job.model, None, 1), job.task
    fitting = History.of(task.y.iloc[: task.n_fit], task.X).rows.stretch()
    return not isinstance(model, RuleBaseline) or model.applies_to(fitting)


def _key(job: _Job, versions: Any) -> str:
    model = job.model if isinstance(job.model, str) else joblib.hash(job.model)
    identity = json.dumps([job.task.describe(), model, job.strategy, versions])
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def _run_all(jobs: list[_Job], backend: str | None, progress: Progress) -> list[Run]:
    if backend is None:
        runs: list[Run] = []
        for job in jobs:
            progress(len(runs), len(jobs), job.title)
            runs.append(_run_one(job))
        return runs
    progress(0, len(jobs), f"{len(jobs)} backtests on {backend}")
    if backend == "loky":
        return _in_processes(jobs, progress)
    with _connected(backend) as (name, params):
        return list(parallelize(_run_one, jobs, backend=name, backend_params=params))


def _in_processes(jobs: list[_Job], progress: Progress) -> list[Run]:
    """Run the jobs here from one end of a queue, and in other processes from its other end.

    Neighbours in the list of models compile the same kernels, so they stay at one end. The long
    tasks are at both ends, so that the processes meet among short jobs and finish together.
    """
    names = list(dict.fromkeys(job.name for job in jobs))
    ends = {name: -1 if at < len(names) / 2 else 1 for at, name in enumerate(names)}
    order = sorted(range(len(jobs)), key=lambda at: ends[jobs[at].name] * len(jobs[at].task.y))
    waiting = deque(order)
    done: dict[int, tuple[Run, list[str]]] = {}

    def hand_out() -> None:
        try:
            for at in _drained(waiting.pop):
                done[at] = others.submit(_recorded, jobs[at]).result()
        finally:  # A process that has died ends the run.
            waiting.clear()

    n_others = max(min(joblib.cpu_count(), _MOST_WORKERS) - 1, 1)
    others = ProcessPoolExecutor(n_others)
    with ThreadPoolExecutor(n_others) as threads:
        try:
            handing = [threads.submit(hand_out) for _ in range(n_others)]
            for at in _drained(waiting.popleft):
                progress(len(done), len(jobs), jobs[at].title)
                done[at] = _recorded(jobs[at])
            for own in handing:
                own.result()
        finally:  # After Ctrl-C, nothing goes on.
            waiting.clear()
            others.shutdown(kill_workers=True)
    for at in range(len(jobs)):
        for message in done[at][1]:
            warnings.warn(message, stacklevel=2)
    return [done[at][0] for at in range(len(jobs))]


def _drained(take: Callable[[], int]) -> Iterator[int]:
    """Yield from one end of a queue, which other threads take from too."""
    with suppress(IndexError):
        while True:
            yield take()


def _recorded(job: _Job) -> tuple[Run, list[str]]:
    with one_thread(), warnings.catch_warnings(record=True) as said:
        return _run_one(job), [str(warning.message) for warning in said]


@contextmanager
def _connected(backend: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if backend in _BACKENDS:
        yield backend, {}
        return
    from distributed import Client

    with Client(backend, timeout=10, set_as_default=False) as client:
        yield "dask", {"scheduler": client}


def _run_one(job: _Job, meta: Any = None) -> Run:
    if job.checkpoint is not None:
        with suppress(OSError, ValueError):  # It is absent or damaged, and the job is run again.
            return Run(job.task.name, job.name, pd.read_parquet(job.checkpoint))
    try:
        table = _backtest(job)
    except Exception as error:  # One failing model must not cost the others their results.
        return Run(job.task.name, job.name, error=f"{type(error).__name__}: {error}")
    # A worker on another machine may not have the folder.
    if job.checkpoint is not None and job.checkpoint.parent.is_dir():
        with replacing(job.checkpoint) as draft:
            table.to_parquet(draft)
    return Run(job.task.name, job.name, table)


def _backtest(job: _Job) -> pd.DataFrame:
    task = job.task
    model = model_for(job.model, task.X, task.window_length)
    asked: dict[str, Any] = {}
    if model.get_tag("capability:pred_int"):
        asked = {"coverage": task.coverage, "threshold": task.threshold, "side": task.side}
        # A plugin's own forecast_origins need not give quantiles.
        own = model.forecast_origins if offers(model, ForecastsOrigins) else None
        asked["crps"] = own is None or "alpha" in inspect.signature(own).parameters
    arguments = (model, task.splitter, task.y, task.X, job.strategy)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*has no partial_fit|.*has run away")
        try:
            table = backtest(*arguments, **asked)
        except NotCalibratedError:
            table = backtest(*arguments)
    for issued in task.issued.values():
        rows = [pd.MultiIndex.from_frame(t[["cutoff", "lead"]]) for t in (table, issued)]
        table = table[rows[0].isin(rows[1])].reset_index(drop=True)
    # All are scored on shared origins, so a model that skips many would take them from the others.
    lacking = ~np.isfinite(table.loc[table["cutoff"].isin(task.whole_origins()), "y_pred"])
    if lacking.mean() > 0.02:
        raise ValueError(f"it gave no forecast at {lacking.mean():.0%} of the origins")
    if _storm_days.applies_to(task) and "probability" in table:
        with warnings.catch_warnings(action="ignore"):  # The backtest itself has said it all.
            table.attrs[_storm_days.ALERT] = _storm_days.trial_alert(model, task)
    return table
