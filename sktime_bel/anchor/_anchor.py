"""What the engine asks of an anchor, with the answers of one that explains nothing."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.anchor._baseline import Baseline
from sktime_bel.context import Piece, Scale, Sources
from sktime_bel.panels import Panel, PerSeries, Schema


@dataclass
class Anchor(PerSeries):
    """The identity: the models see the target as it stands."""

    def run(self, rows: Panel) -> "AnchorRun":
        """Follow the next rows of each series. The anchor itself stays as it is."""
        return AnchorRun(self, rows)

    def restarted(self) -> Self:
        """Return the anchor as it was before any row, for a stretch that it has seen."""
        return self

    def fitted_alike(self, rows: Panel) -> "Anchor":
        """Return the anchor of other series of the same pool, before their first rows."""
        return self

    def transforms(self, series: int) -> list[Piece]:
        """Return the `Scale`, `Season` and `Trend` that one series has."""
        return []

    @property
    def only_scale(self) -> Scale | None:
        """The `Scale`, if nothing else stands between the series and a model."""
        return None

    @property
    def is_linked(self) -> bool:
        """Whether errors are measured on its scale. Its baselines then have a `Link`."""
        return False

    @property
    def has_season(self) -> bool:
        return False

    @property
    def has_level(self) -> bool:
        """Whether the models' rows and answers are relative to a level."""
        return False

    def has_learned(self, known: int) -> np.ndarray:
        """Mark the series in which it has learned the effect of this input that is known ahead."""
        return np.zeros(1, dtype=bool)

    def longest_run(self) -> float:
        """Return how many origins at most should be forecast from one state."""
        return np.inf


class AnchorRun:
    """An anchor over the rows of a panel. From each position it forecasts with no later row."""

    def __init__(self, anchor: Anchor, rows: Panel) -> None:
        self.anchor = anchor
        self.rows = rows
        #: The target on its scale.
        self.scaled = rows.values[:, 0]

    @property
    def after(self) -> Anchor:
        """The anchor after these rows."""
        return self.anchor

    def sources(self, columns: list[int], schema: Schema) -> Sources:
        """Return these columns for the pieces to read, with the target as a model sees it."""
        values = self.rows.values.T[columns].T  # Each column then lies together in memory.
        values[:, 0] = self.scaled
        rows = replace(self.rows, values=values, schema=schema)
        return Sources(rows, unscaled=self.rows.values[:, 0], with_outliers=values[:, 0])

    def baseline(
        self,
        positions: np.ndarray,
        steps: np.ndarray,
        leads: np.ndarray,
        inputs: np.ndarray,
        shift: Any,
        offset: Any,
    ) -> Baseline:
        """Return the forecast for ``steps``, given as (position, lead), and the way back from it.

        Of those steps, the last ``leads`` are still to come, and the others have been estimated.
        Those estimates move the level by ``shift``. ``inputs`` has a last axis for what is known of
        the times that are forecast.
        """
        return Baseline(term=0.0, factor=1.0, offset=offset)

    def targets(self, origins: np.ndarray, leads: Any) -> np.ndarray:
        """Return the answer that would have been right."""
        return self.scaled.take(origins + leads, mode="clip")

    def amounts(self, values: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return values, as (position, ...), with NaN for zeros that have a model of their own."""
        return values

    def held_back(self, positions: np.ndarray) -> np.ndarray:
        """Return the part of each value, on the scale, that was taken for an outlier's."""
        return np.zeros(len(positions))

    def has_begun(self, positions: np.ndarray) -> np.ndarray:
        """Mark the positions from which it can forecast with no window at all."""
        return np.zeros(len(positions), dtype=bool)

    def rise(self, positions: np.ndarray, steps: Any) -> np.ndarray:
        """Return how far the level rises in so many steps, in the unit of a model's answer."""
        return np.zeros(positions.shape) * steps

    def in_error_unit(self, answers: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return values, as (position, ...), in the unit in which errors are measured."""
        return answers

    def answer_bounds(self, low: np.ndarray, high: np.ndarray) -> tuple[Any, Any]:
        """Return the bounds on a model's answer that follow from those on the series."""
        return low, high

    def neutral_inputs(self, usual: np.ndarray) -> np.ndarray:
        """Return the values at which the known inputs have no effect, given their usual ones."""
        return usual
