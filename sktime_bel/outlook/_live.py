"""One run of the live outlook, or of its replay: fetch, keep, learn, forecast and log."""

import warnings
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from sktime_bel import storage
from sktime_bel._files import check_folder
from sktime_bel._progress import report
from sktime_bel.datasets.toolkit import Cache, to_utc
from sktime_bel.forecasters import load
from sktime_bel.outlook import _feeds, _log, _wind
from sktime_bel.outlook._alerts import announce
from sktime_bel.outlook._bulletin import Bulletin, IndexOutlook
from sktime_bel.outlook._guidance import Guidance
from sktime_bel.outlook._models import REPLAY_SPAN, TARGETS, Models
from sktime_bel.outlook._observations import Observations
from sktime_bel.outlook._wind import DAY, HOUR

_SHOCK_SHOWN = 6 * HOUR


def now(
    as_of: str | datetime | None = None,
    output: str | Path | None = None,
    *,
    base_url: str | None = None,
    cache_dir: str | Path | None = None,
    timeout: float = 15,
    on_change: str | None = None,
) -> Bulletin:
    """Issue the present outlook for Kp and Dst, as ``sktime-bel now`` does.

    Parameters
    ----------
    as_of : time, optional
        Issue what would have been issued then. A replay keeps a state of its own.
    output : folder, optional
        Write ``outlook.csv``, ``outlook.json`` and ``outlook.html`` there, and add to ``log.csv``.
    base_url, cache_dir, timeout
        As in `fetch_omni`.
    on_change : str, optional
        A shell command to run when the state or the storm level has changed. It gets the outlook's
        JSON on its standard input.
    """
    if as_of is not None and (as_of := to_utc(as_of)) > datetime.now(UTC):
        raise ValueError(f"{as_of:%Y-%m-%d %H:%M} UTC has not come yet, so it cannot be replayed.")
    if output is not None:
        check_folder(Path(output))
    cache, replay = Cache(base_url, cache_dir, timeout=timeout), as_of is not None
    folder = cache.folder / ("replay" if replay else "live")
    folder.mkdir(parents=True, exist_ok=True)
    # Each file is replaced whole, and a step that is repeated after a kill changes nothing.
    with FileLock(folder / "lock"):
        models, bulletin = _issue(folder, cache, as_of)
        if output is not None:
            bulletin.write(output)
            _log.append(Path(output, "log.csv"), bulletin.log_entries())
        if on_change is not None:
            bulletin.undelivered = announce(bulletin, on_change, folder)
    if not (replay or bulletin.clock_behind):
        _refit_if_outdated(models, folder, cache, bulletin.issued)
    return bulletin


def _issue(folder: Path, cache: Cache, as_of: pd.Timestamp | None) -> tuple[Models, Bulletin]:
    models, replay = _open_models(folder, cache, as_of), as_of is not None
    clock = as_of or pd.Timestamp.now("UTC").floor("s")
    report("Fetching the feeds", 0, 1)
    time, replies = _feeds.fetch(cache, clock, replay)
    kept = _open_observations(folder / "observations.parquet", as_of).merged(replies, time)
    kept.save(folder / "observations.parquet", time)
    saved = models
    if not any(reply.state == "ok" for reply in replies.values()):
        # No feed vouches for the clock, and it cannot be earlier than what has been observed.
        time = max(time, models.rows_until, kept.indices_until or time)
    elif models.rows_until > time:  # They have learned rows with wrong times.
        models = Models.fit(cache, time, replay)

    kept, guidance = kept.known_at(time), Guidance.fetch(cache, time)
    measured = _feeds.at_spacecraft(replies)
    shocks = _wind.shocks(measured[time - DAY : time]) if len(measured) else []
    running = _wind.running(kept.minutes, shocks)
    hours = kept.with_record(models.record, time, running)
    if (models := models.learned(hours, time)) is not saved:
        storage.write(models, folder / "models.zip")

    outlooks = [
        IndexOutlook.of(*models.at_present(name, hours, running, guidance), hours[name], time)
        for name in TARGETS
    ]
    sources = [*replies.values(), *guidance.sources]
    bulletin = Bulletin(time, replay, outlooks, sources, hours, kept.minutes, guidance)
    bulletin.guided, bulletin.clock_behind = models.guided, time - clock
    bulletin.shocks = [shock for shock in shocks if shock.at_earth > time - _SHOCK_SHOWN]
    _log.append(folder / "log.csv", bulletin.log_entries())
    bulletin.scores = _log.scores(folder / "log.csv", hours, time)
    return models, bulletin


def _refit_if_outdated(models: Models, folder: Path, cache: Cache, time: pd.Timestamp) -> None:
    """Look once a day. This comes after the outlook is out, and other runs go on meanwhile."""
    note, today = folder / "checked", f"{time:%Y-%m-%d}"
    is_fresh = models.guided and abs(time - models.fitted_for) < DAY
    if is_fresh or (note.is_file() and note.read_bytes() == today.encode()):
        return
    try:
        with FileLock(folder / "refit.lock", timeout=0):
            note.write_text(today)
            if models.are_outdated(cache, time):
                fresh = Models.fit(cache, time, replay=False)
                with FileLock(folder / "lock"):
                    storage.write(fresh, folder / "models.zip")
    except Timeout:  # Another run is at it.
        pass
    except ValueError as error:
        warnings.warn(f"The models stay as they are, since a new fit failed: {error}", stacklevel=3)


def _open_models(folder: Path, cache: Cache, as_of: pd.Timestamp | None) -> Models:
    """Return the latest models that serve, or else fit new ones. A replay's know nothing later."""
    time = as_of or pd.Timestamp.now("UTC")
    for name in ["models.zip", "as_fitted.zip"][: 2 if as_of else 1]:
        models = _load_models(folder / name)
        if models is None:
            continue
        if as_of is None:
            return models
        lacking = models.lacks_years and abs(time - models.fitted_for) > DAY
        if not lacking and models.seen_until <= as_of <= models.fitted_for + REPLAY_SPAN:
            return models
    models = Models.fit(cache, time, replay=as_of is not None)
    storage.write(models, folder / ("as_fitted.zip" if as_of else "models.zip"))
    return models


def _load_models(path: Path) -> Models | None:
    try:
        return load(path)
    except FileNotFoundError:
        return None
    except ValueError as error:
        warnings.warn(f"{error} The models are fitted anew.", stacklevel=4)
        return None


def _open_observations(path: Path, as_of: pd.Timestamp | None) -> Observations:
    """A replay that steps back starts again, since later runs have brought revised values."""
    try:
        kept, written = Observations.open(path)
    except FileNotFoundError:
        return Observations.none()
    except (OSError, ValueError, KeyError) as error:
        aside = path.replace(path.with_suffix(".damaged"))
        warnings.warn(f"{path} cannot be read ({error}), and is now {aside.name}.", stacklevel=3)
        return Observations.none()
    return kept if as_of is None or written <= as_of <= written + REPLAY_SPAN else kept.none()
