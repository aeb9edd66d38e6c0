"""How strongly the solar wind drives the magnetosphere."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context._detail import parts_of
from sktime_bel.context._memory import FRESH, check_half_lives
from sktime_bel.context._piece import Piece, Stretch, Tap, at_lag
from sktime_bel.kernels import running

Wind = dict[str, np.ndarray]

_INPUTS = ("by", "bz", "speed", "density", "pressure")
_N_LAGS = 2


def _newell(wind: Wind) -> np.ndarray:
    """Newell et al. (2007): v^(4/3) B_T^(2/3) sin^(8/3)(θ/2), where 2 sin²(θ/2) = 1 - Bz / B_T."""
    transverse = np.hypot(wind["by"], wind["bz"])
    opening = (1 - wind["bz"] / np.maximum(transverse, 1e-300)) / 2
    return np.cbrt((wind.get("speed", 1.0) * opening) ** 4 * transverse**2)


def _southward(wind: Wind) -> np.ndarray:
    """The dawn-to-dusk electric field, which only a southward Bz lets in."""
    return wind.get("speed", 1.0) * np.maximum(-wind["bz"], 0.0)


def _compression(wind: Wind) -> np.ndarray:
    """The magnetopause's current grows with the root of the flow pressure."""
    if "pressure" in wind:
        return np.sqrt(np.abs(wind["pressure"]))
    return np.sqrt(np.abs(wind["density"])) * wind["speed"]


# Each function, with the sets of inputs of which it needs one. Constant factors are left out.
_FUNCTIONS = {
    "newell": (_newell, [{"by", "bz"}]),
    "vbs": (_southward, [{"bz"}]),
    "compression": (_compression, [{"pressure"}, {"density", "speed"}]),
}


@dataclass(frozen=True, repr=False)
class Coupling(Piece):
    """Newell's function, v·Bs and the root of the pressure, as far as the inputs allow.

    The inputs must be named ``by``, ``bz``, ``speed``, ``density`` or ``pressure``. Each function
    gets two lags and a memory for each half-life. Finer inputs are coupled part by part, and only
    then averaged.
    """

    half_lives: tuple[float, ...] = (3, 12)

    def settled(self, series: Stretch) -> Self:
        return replace(self, half_lives=check_half_lives(self.half_lives, "Coupling"))

    @property
    def lookback(self) -> int:
        return _N_LAGS - 1

    @property
    def reads_target(self) -> bool:
        return False

    def _plan(self, series: Stretch) -> tuple[list[str], list[dict[str, int]]]:
        """Return the functions that can be had, and the inputs' columns: whole, then by part."""
        whole = {name: at for name in _INPUTS if (at := series.find(name)) is not None}
        possible = [k for k, (_, sets) in _FUNCTIONS.items() if any(s <= set(whole) for s in sets)]
        parts = parts_of(series.names[1:])
        own = {name: parts.get(series.names[at], []) for name, at in whole.items()}
        n_parts = max(map(len, own.values()), default=0)
        finer = {name: names for name, names in own.items() if len(names) == n_parts}
        by_part = [
            whole | {name: series.names.index(names[k]) for name, names in finer.items()}
            for k in range(n_parts)
        ]
        return possible, [whole, *by_part]

    def start(self, series: Stretch) -> np.ndarray:
        return np.zeros((len(self._plan(series)[0]), len(self.half_lives), 3))

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        functions, columns = self._plan(series)
        winds = [{name: series.column(at) for name, at in own.items()} for own in columns]
        tracks = []
        for function, states in zip(functions, state, strict=True):
            mean, *parts = (_FUNCTIONS[function][0](wind) for wind in winds)
            if parts:
                n_seen = (~np.isnan(parts)).sum(axis=0)
                mean = np.where(n_seen, np.nansum(parts, axis=0) / np.maximum(n_seen, 1), mean)
            memories = [
                running.exponential_mean(mean, float(half_life), FRESH, own)
                for half_life, own in zip(self.half_lives, states, strict=True)
            ]
            tracks += [mean, *memories, *parts[1:]]
        return tracks

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        functions, columns = self._plan(series)
        n_parts, taps, track = len(columns) - 1, [], 0
        for name in functions:
            taps += [Tap(track, lag, at_lag(name, lag), "coupling") for lag in range(_N_LAGS)]
            others: list[tuple[str, int | None]] = []
            others += [(f"memory({name}, {half_life:g})", None) for half_life in self.half_lives]
            others += [(f"{name}[{k}/{n_parts}]", track) for k in range(2, n_parts + 1)]
            for k, (other, whole) in enumerate(others, track + 1):
                taps.append(Tap(k, 0, other, "coupling", part_of=whole))
            track += 1 + len(others)
        return taps
