"""Opening a pickle of format 1 so that it runs no code, and changes only what it makes."""

import io
import pickle
import re
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from sktime_bel.state import rebuild
from sktime_bel.storage._archive import NeedsPickleError

_STEPS: dict[int, Any] = pickle._Unpickler.dispatch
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


class _Unpickler(pickle._Unpickler):
    """Makes only the parts of a forecaster and their arrays and times, and calls nothing else.

    It is Python's own unpickler, since the compiled one does not let a step be checked.
    """

    stack: list[Any]
    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # By its id: each object that a call has returned, with the step and what that was given.
        self._made: dict[int, tuple[Any, Any, list[Any]]] = {}

    def _make(self, step: Any) -> None:
        given = self.stack[-2:]
        step(self)
        self._made[id(self.stack[-1])] = self.stack[-1], step, given

    def _build(self) -> None:
        """Set an object's state, if the file has made it: the same call must give another one."""
        target = self.stack[-2]
        if id(target) in self._made:
            _, step, given = self._made[id(target)]
            self.stack += given
            step(self)
            if self.stack.pop() is not target:
                return _STEPS[pickle.BUILD[0]](self)
        raise NeedsPickleError("a change to an object that is not its own")

    dispatch[pickle.REDUCE[0]] = lambda self: self._make(_STEPS[pickle.REDUCE[0]])
    dispatch[pickle.NEWOBJ[0]] = lambda self: self._make(_STEPS[pickle.NEWOBJ[0]])
    dispatch[pickle.BUILD[0]] = _build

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
