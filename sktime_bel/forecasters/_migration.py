"""Opening forecasters that were saved in format 1: pickles of their attributes."""

import io
import pickle
import re
from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from sktime_bel._archive import NeedsPickleError
from sktime_bel.context import Filler, Layout, Screen, Stretch
from sktime_bel.context._screen import limits_of
from sktime_bel.forecasters._calibration import Calibrator
from sktime_bel.forecasters._distribution import MOST_PATHS, Lattice, ranks_of
from sktime_bel.forecasters._errors import LeadErrors
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._member import Member
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._settings import check_bounds
from sktime_bel.forecasters._tiers import Tiers
from sktime_bel.quantities import quantity
from sktime_bel.state import FORMAT_VERSION, check_version, rebuild

# A series' range is taken to be so many of its deviations, where nothing better was kept.
_DEVIATIONS = 10
# What a pickle of one of our forecasters names.
_OURS = re.compile(r"sktime_bel\.((forecasters|regressors|benchmark)\.[A-Z]\w+|state\.rebuild)")
_THEIRS = re.compile(
    r"builtins\.(range|slice|set|bytearray)|datetime\.(timezone|timedelta|time)|zoneinfo\.ZoneInfo"
    r"|pytz\.(_UTC|_p|FixedOffset)"
    r"|numpy\.(dtype|ndarray|_core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer))"
    r"|numpy\.random\.(_pickle\.__(randomstate|bit_generator)_ctor|_mt19937\.MT19937)"
    r"|pandas\.([\w.]+\.)?(\w*Index|_new_\w*Index|\w+Array|\w+Dtype|DataFrame|BlockManager)"
    r"|pandas\._libs\.(arrays\.__pyx_unpickle_NDArrayBacked|internals\._unpickle_block)"
    r"|pandas\._libs\.tslibs\.offsets\.[A-Z]\w+|pyarrow\.lib\.(_restore_array|type_for_alias|py_buffer)"
    r"|sktime\.(forecasting\.base\._fh\.ForecastingHorizon|datatypes\.\w+\.(DtypeKind|VectorizedDF))"
    r"|sklearn\.[\w.]+\.(StandardScaler|DummyRegressor|LinearRegression|MLPRegressor|AdamOptimizer)"
)


class Windows:
    """Receives format 1's row layout: ``length``, ``columns`` and ``known``."""


class OutageFiller:
    """Receives format 1's regression for the inputs that are out."""


class _Unpickler(pickle.Unpickler):
    """Makes only the parts of a forecaster and their arrays and times, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        path = f"{module}.{name}"
        if path == "builtins.getattr":
            return _zone_maker
        if "." in name or not (_OURS.fullmatch(path) or _THEIRS.fullmatch(path)):
            raise NeedsPickleError(path)
        found = super().find_class(module, name)
        if _OURS.fullmatch(path) and not (isinstance(found, type) or found is rebuild):
            raise NeedsPickleError(path)
        return found


def _zone_maker(owner: Any, name: str) -> Any:
    """Stand in for ``getattr``, through which a named time zone is pickled."""
    if (owner, name) != (ZoneInfo, "_unpickle"):
        raise NeedsPickleError("a reference to a function")
    return lambda key, cached: ZoneInfo(key)


def read_format_1(content: bytes, allow_pickle: bool) -> Any:
    """Open a pickle, as files of format 1 are."""
    if not content.startswith(pickle.PROTO):
        raise ValueError("It is not a saved forecaster.")
    try:
        return (pickle.Unpickler if allow_pickle else _Unpickler)(io.BytesIO(content)).load()
    except ValueError:
        raise
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise ValueError(f"It is damaged ({type(error).__name__}: {error}).") from error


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
    state = state | {"context": None, "sp": "auto", "pooling": "local"}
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
    name, extent = state["_name"], _DEVIATIONS * state["scale_"]
    mean = np.array([state["mean_"]])
    limits = np.array([_limits(name, mean - extent / 2, mean + extent / 2)])
    screen = Screen.starting(Stretch(mean[:, None], [name]), limits, [mean[:0]], [])
    lattice = Lattice(0.0, 1 / 3) if quantity(name).thirds else None
    return state | {
        "_screen": screen,
        "_lattice": lattice,
        "_bounds": check_bounds(state["bounds"]),
    }


def _screen(history: History, tiers: list[LeadModels]) -> Screen:
    """Format 1 kept the fitted ranges, and not the largest jumps."""
    series, layout, filler = history.stretch(), tiers[0].layout, tiers[0].filler
    ranges = np.tile([-np.inf, np.inf], (len(series.names), 1))
    ranges[layout.columns] = np.column_stack([filler.low, filler.high])[:: layout.length]
    ranges[0] = tiers[0].envelope.low, tiers[0].envelope.high
    limits = np.array([_limits(name, *own) for name, own in zip(series.names, ranges, strict=True)])
    first = [column[~np.isnan(column)][:5] for column in series.values.T]
    return Screen.starting(series, limits, first, layout.known)


def _limits(name: Hashable, low: Any, high: Any) -> np.ndarray:
    known, extent = quantity(name), float(np.squeeze(high - low)) or np.inf
    if known.jump is None or not known.possible[0] <= (low + high) / 2 <= known.possible[1]:
        return limits_of(2 * extent, extent, extent, 0.0, quantity(None))
    return limits_of(known.jump, extent / 10, extent, 0.0, known)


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
