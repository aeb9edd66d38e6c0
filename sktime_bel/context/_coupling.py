"""How strongly the solar wind drives the magnetosphere."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context._memory import FRESH, check_half_lives
from sktime_bel.context._piece import BatchedPiece, Sources, Tap, at_lag
from sktime_bel.kernels.running import MEAN_STATE, exponential_mean
from sktime_bel.panels import Schema, Stretch, part_names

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
class Coupling(BatchedPiece):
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

    def start_all(self, sources: Sources) -> np.ndarray:
        n_memories = len(_possible_functions(sources.rows.schema)) * len(self.half_lives)
        return np.zeros((sources.rows.n_series, MEAN_STATE * n_memories))

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        rows = sources.rows

        def wind(columns: dict[str, int]) -> Wind:
            return {name: rows.column(column).values for name, column in columns.items()}

        whole_step = wind(_wind_columns(rows.schema))
        by_part = [wind(columns) for columns in _part_columns(rows.schema)]
        tracks = []
        at = 0
        for name in _possible_functions(rows.schema):
            function, _ = _FUNCTIONS[name]
            mean = function(whole_step)
            parts = [function(part) for part in by_part]
            if parts:
                n_seen = (~np.isnan(parts)).sum(axis=0)
                mean = np.where(n_seen, np.nansum(parts, axis=0) / np.maximum(n_seen, 1), mean)
            tracks.append(mean)
            for half_life in map(float, self.half_lives):
                tracks.append(exponential_mean(mean, rows.offsets, half_life, FRESH, states, at))
                at += MEAN_STATE
            tracks += parts[1:]
        return tracks

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        n_parts = len(_part_columns(series.schema))
        taps = []
        track = 0
        for name in _possible_functions(series.schema):
            mean = track
            taps += [Tap(mean, lag, at_lag(name, lag), "coupling") for lag in range(_N_LAGS)]
            track += 1
            for half_life in self.half_lives:
                taps.append(Tap(track, 0, f"memory({name}, {half_life:g})", "coupling"))
                track += 1
            for part in part_names(name, n_parts)[1:]:
                taps.append(Tap(track, 0, part, "coupling", part_of=mean))
                track += 1
        return taps


def _wind_columns(schema: Schema) -> dict[str, int]:
    columns = {name: schema.find(name) for name in _INPUTS}
    return {name: column for name, column in columns.items() if column is not None}


def _part_columns(schema: Schema) -> list[dict[str, int]]:
    """Return the wind's columns for each part of a step. An input without parts serves for all."""
    whole = _wind_columns(schema)
    parts = {name: schema.parts.get(column, []) for name, column in whole.items()}
    n_parts = max(map(len, parts.values()), default=0)
    finest = {name: columns for name, columns in parts.items() if len(columns) == n_parts}
    return [whole | {name: columns[k] for name, columns in finest.items()} for k in range(n_parts)]


def _possible_functions(schema: Schema) -> list[str]:
    given = set(_wind_columns(schema))
    return [
        name
        for name, (_, choices) in _FUNCTIONS.items()
        if any(needed <= given for needed in choices)
    ]
