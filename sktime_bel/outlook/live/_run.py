"""One run of the live outlook, or of its replay: forecast, alert, write, and then catch up."""

import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from sktime_bel import storage
from sktime_bel._progress import report
from sktime_bel.datasets.toolkit import Cache, to_utc
from sktime_bel.outlook.live import _feeds, _log, _wind
from sktime_bel.outlook.live._alerts import announce
from sktime_bel.outlook.live._bulletin import Bulletin
from sktime_bel.outlook.live._failures import Failures
from sktime_bel.outlook.live._folder import Folder, locked
from sktime_bel.outlook.live._guidance import Guidance
from sktime_bel.outlook.live._index_outlook import IndexOutlook
from sktime_bel.outlook.live._models import TARGETS, Models, fetch_past_guidance
from sktime_bel.outlook.live._rules import AlertRule
from sktime_bel.outlook.live._wind import DAY, HOUR

_SHOCK_SHOWN = 6 * HOUR
_TIMEOUT_SECONDS = 15


def now(
    as_of: str | datetime | None = None,
    output: str | Path | None = None,
    *,
    base_url: str | None = None,
    cache_dir: str | Path | None = None,
    timeout: float = _TIMEOUT_SECONDS,
    on_change: str | None = None,
    alert: str | Sequence[str] = (),
) -> Bulletin:
    """Issue the present outlook for Kp and Dst, as ``sktime-bel now`` does.

    A file that cannot be written, or a command that fails, stops nothing else. Each gives a
    warning, and a sentence in the result's ``failures``.

    Parameters
    ----------
    as_of : time, optional
        Issue what would have been issued then. A replay keeps a state of its own.
    output : folder, optional
        Write ``outlook.csv``, ``outlook.json`` and ``outlook.html`` there, and add to ``log.csv``.
    base_url, cache_dir, timeout
        As in `fetch_omni`.
    on_change : str, optional
        A shell command to run at a change of state, a new high or a shock. It runs before the
        files are written, and gets the outlook's JSON on its standard input.
    alert : str or list of str, optional
        Rules such as ``"G3 30% 24h"`` or ``"intense 20% 6h"``: a storm level, a chance and the
        hours within which. ``on_change`` then runs only when one begins or ceases to hold.
    """
    run = LiveRun(as_of, base_url, cache_dir, timeout, alert)
    bulletin = run.issue(output, on_change)
    run.catch_up(bulletin)
    return bulletin


class LiveRun:
    """The two halves of `now`, between which the command prints the outlook."""

    #: Those that `issue` has forecast with.
    _models: Models

    def __init__(
        self,
        as_of: str | datetime | None = None,
        base_url: str | None = None,
        cache_dir: str | Path | None = None,
        timeout: float = _TIMEOUT_SECONDS,
        alert: str | Sequence[str] = (),
    ) -> None:
        texts = [alert] if isinstance(alert, str) else alert
        self._rules = sorted({AlertRule.parse(text) for text in texts})
        time = None if as_of is None else to_utc(as_of)
        if time is not None and time > datetime.now(UTC):
            raise ValueError(
                f"{time:%Y-%m-%d %H:%M} UTC has not come yet, so it cannot be replayed."
            )
        self._as_of = time
        self._cache = Cache(base_url, cache_dir, timeout=timeout)
        self._failures = Failures()
        self._folder = Folder(self._cache, time, self._failures)

    def issue(self, output: str | Path | None, on_change: str | None) -> Bulletin:
        """Forecast, run the command if there is a change, and write the files."""
        with self._folder.turn():
            bulletin = self._forecast()
        # Both come after the turn: a command or a network drive that hangs must not hold it.
        if on_change is not None:
            with self._failures.noting("run the command for a change"):
                bulletin.undelivered = announce(
                    bulletin, on_change, self._folder.path, self._failures
                )
        if output is not None:
            self._write(bulletin, Path(output))
        bulletin.failures = list(dict.fromkeys(self._failures.sentences))
        for sentence in bulletin.failures:
            warnings.warn(sentence, stacklevel=3)
        return bulletin

    def catch_up(self, bulletin: Bulletin) -> None:
        """Fetch more of SWPC's past forecasts, and look once a day whether to fit anew.

        This can take minutes, so it comes after the outlook is out. Other runs go on meanwhile.
        """
        time = bulletin.issued
        is_fresh = self._models.guided and abs(time - self._models.fitted_for) < DAY
        if bulletin.replay or bulletin.clock_behind or is_fresh:
            return
        try:
            with FileLock(self._folder.path / "refit.lock", timeout=0):
                self._refit_if_outdated(time)
        except Timeout:  # Another run is at it.
            pass
        except (OSError, ValueError) as error:
            warnings.warn(
                f"The models stay as they are, since a new fit failed: {error}", stacklevel=3
            )

    def _clock(self) -> pd.Timestamp:
        return self._as_of or pd.Timestamp.now("UTC").floor("s")

    def _forecast(self) -> Bulletin:
        folder = self._folder
        replay = self._as_of is not None
        saved_models = folder.open_models(self._clock())

        clock = self._clock()  # A first fit takes minutes.
        report("Fetching the feeds", 0, 1)
        time, replies = _feeds.fetch(self._cache, clock, replay)
        observations = folder.open_observations().merged(replies, time)
        folder.keep("observations.parquet", lambda path: observations.save(path, time))

        models = saved_models
        if not any(reply.state == "ok" for reply in replies.values()):
            # No feed vouches for the clock, and it cannot be earlier than what has been observed.
            time = max(time, models.rows_until, observations.indices_until or time)
        elif models.rows_until > time:  # They have learned rows with wrong times.
            models = folder.fit_models(time)

        known = observations.known_at(time)
        guidance = Guidance.fetch(self._cache, time)
        measured = _feeds.at_spacecraft(replies)
        shocks = _wind.shocks(measured[time - DAY : time]) if len(measured) else []
        running = _wind.running(known.minutes, shocks)
        hours = known.with_record(models.record, time, running)
        models = models.learned(hours, time)
        if models is not saved_models:
            folder.keep_models(models)
        self._models = models

        outlooks = []
        for name in TARGETS:
            forecasters = models.at_present(name, hours, running, guidance)
            outlooks.append(IndexOutlook.of(*forecasters, hours[name], time, guidance.cmes))
        bulletin = Bulletin(
            issued=time,
            replay=replay,
            outlooks=outlooks,
            sources=[*replies.values(), *guidance.sources],
            hours=hours,
            minutes=known.minutes,
            guidance=guidance,
            guided=models.guided,
            shocks=[shock for shock in shocks if shock.at_earth > time - _SHOCK_SHOWN],
            clock_behind=time - clock,
            rules=self._rules,
        )
        folder.keep("log.csv", lambda path: _log.append(path, bulletin.log_entries()))
        with self._failures.noting("score the earlier forecasts"):
            bulletin.scores = _log.scores(folder.path / "log.csv", hours, time)
        return bulletin

    def _write(self, bulletin: Bulletin, output: Path) -> None:
        lock = self._folder.path / "output.lock"
        with self._failures.noting(f"write to {output}"), locked(lock):
            output.mkdir(parents=True, exist_ok=True)
            with self._failures.noting("write the outlook"):
                bulletin.write(output)
            with self._failures.noting("add to the log"):
                _log.append(output / "log.csv", bulletin.log_entries())

    def _refit_if_outdated(self, time: pd.Timestamp) -> None:
        note = self._folder.path / "checked"
        today = f"{time:%Y-%m-%d}".encode()
        if note.is_file() and note.read_bytes() == today:
            return
        backlog = fetch_past_guidance(self._cache, time)
        if backlog.n_days and not backlog.is_stalled:
            return  # The next run fetches more, and one fit follows them all.
        note.write_bytes(today)
        if self._models.are_outdated(self._cache, time, backlog):
            models = Models.fit(self._cache, time, replay=False)
            with locked(self._folder.path / "lock"):
                storage.write(models, self._folder.path / "models.zip")
