"""The folder in which one run leaves the models, the feeds' rows and the log for the next."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from sktime_bel import storage
from sktime_bel.datasets.toolkit import Cache
from sktime_bel.forecasters import load
from sktime_bel.outlook.live._failures import Failures
from sktime_bel.outlook.live._models import REPLAY_SPAN, Models
from sktime_bel.outlook.live._observations import Observations
from sktime_bel.outlook.live._wind import DAY

# Longer than a run whose feeds all time out, and well short of the next run from cron.
_LOCK_SECONDS = 60


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file. Raise `TimeoutError` if another run does not let go of it in time."""
    lock = FileLock(path, timeout=_LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise TimeoutError(f"another run has held {path} for {_LOCK_SECONDS} seconds") from None
    except OSError:
        pass  # Then nothing can be written there, and each write says so itself.
    try:
        yield
    finally:
        lock.release()


class Folder:
    """``live/`` or ``replay/`` in the cache.

    Each file is replaced whole, and a step that is repeated after a kill changes nothing. So any
    run may read, while only the one that has its turn writes.
    """

    def __init__(self, cache: Cache, as_of: pd.Timestamp | None, failures: Failures) -> None:
        self.cache = cache
        self.as_of = as_of
        self.failures = failures
        self.path = cache.folder / ("live" if as_of is None else "replay")
        self.has_turn = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait for other runs. If one is stuck, go on without writing, so that alerts still go."""
        with ExitStack() as stack:
            with self.failures.noting("keep this run's rows"):
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(self.path / "lock"))
                self.has_turn = True
            try:
                yield
            finally:
                self.has_turn = False

    def keep(self, name: str, write: Callable[[Path], object]) -> None:
        """Write one of its files. A failure is noted, and stops nothing."""
        if self.has_turn:
            with self.failures.noting(f"keep {name}"):
                write(self.path / name)

    def keep_models(self, models: Models, name: str = "models.zip") -> None:
        self.keep(name, lambda path: storage.write(models, path))

    def fit_models(self, time: pd.Timestamp) -> Models:
        if not self.has_turn:  # Or each run from cron would start a fit beside the first.
            raise ValueError(f"There are no models yet. {self.failures.sentences[-1]}")
        return Models.fit(self.cache, time, replay=self.as_of is not None)

    def open_models(self, time: pd.Timestamp) -> Models:
        """Return the latest models that serve, or else fit new ones."""
        # A replay also keeps its models as they were fitted, to step back to.
        names = ["models.zip"] if self.as_of is None else ["models.zip", "as_fitted.zip"]
        for name in names:
            models = _load_models(self.path / name)
            if models is not None and (self.as_of is None or _serve_replay(models, time)):
                return models
        models = self.fit_models(time)
        self.keep_models(models, names[-1])
        return models

    def open_observations(self) -> Observations:
        """A replay that steps back starts again, since later runs have brought revised values."""
        path = self.path / "observations.parquet"
        try:
            kept, written = Observations.open(path)
        except FileNotFoundError:
            return Observations.none()
        except (OSError, ValueError, KeyError) as error:
            aside = "observations.damaged"
            self.keep(aside, path.replace)
            warnings.warn(f"{path} cannot be read ({error}), and is now {aside}.", stacklevel=3)
            return Observations.none()
        if self.as_of is None or written <= self.as_of <= written + REPLAY_SPAN:
            return kept
        return Observations.none()


def _serve_replay(models: Models, time: pd.Timestamp) -> bool:
    """A replay's models must know nothing later."""
    if models.lacks_years and abs(time - models.fitted_for) > DAY:
        return False
    return models.seen_until <= time <= models.fitted_for + REPLAY_SPAN


def _load_models(path: Path) -> Models | None:
    try:
        return load(path)
    except FileNotFoundError:
        return None
    except ValueError as error:
        warnings.warn(f"{error} The models are fitted anew.", stacklevel=4)
        return None
