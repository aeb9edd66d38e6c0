"""What the engine asks of an anchor, with the answers of one that explains nothing."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.anchor._baseline import Baseline
from sktime_bel.context import Piece, Scale, Sources
from sktime_bel.panels import Panel, PerSeries, Schema

# So many series give the errors' growth with the lead.
_SOME_SERIES = 200


@dataclass
class Anchor(PerSeries):
    """The identity: it puts the target on any `Scale`, and takes nothing off it."""

    scale: Scale | None
    #: By series: the scale's ``knee``.
    knees: np.ndarray

    def run(self, rows: Panel) -> "AnchorRun":
        """Follow the next rows of each series. The anchor itself stays as it is."""
        return AnchorRun(self, rows)

    def restarted(self) -> Self:
        """Return the anchor as it was before any row."""
        return self

    def standing(self) -> Self:
        """Return an anchor that learns no more: quick, and it takes out what it knows by now."""
        return self

    def transforms(self, series: int) -> list[Piece]:
        """Return the `Scale`, `Season` and `Trend` that one series has."""
        return [replace(self.scale, knee=self.knees[series])] if self.scale else []

    @property
    def errors_in_series_unit(self) -> bool:
        return True

    @property
    def explains_zeros(self) -> np.ndarray:
        """By series: whether its zeros are a season's, so that it is no intermittent count."""
        return np.zeros(len(self.knees), dtype=bool)

    @property
    def has_season(self) -> bool:
        return False

    @property
    def has_level(self) -> bool:
        """Whether the models' rows and answers are relative to a level."""
        return False

    def thinned(self) -> Self:
        """Return the anchor of enough series for `variances`."""
        return self.take(np.arange(0, len(self.knees), 1 + len(self.knees) // _SOME_SERIES))

    def variances(self, n_steps: int) -> np.ndarray | None:
        """Return the median variance of its own error at each lead from 1 on, if it has a level."""
        return None


class AnchorRun:
    """An anchor over the rows of a panel. From each position it forecasts with no later row."""

    def __init__(self, anchor: Anchor, rows: Panel) -> None:
        self.anchor = anchor
        self.rows = rows
        #: The anchor after these rows.
        self.after = anchor
        y = rows.values[:, :1]
        scale = self.scale_at(np.arange(len(y))) if anchor.scale else None
        #: The target on its scale.
        self.scaled = (scale.forward(y) if scale else y)[:, 0]

    def sources(self, columns: list[int], schema: Schema) -> Sources:
        """Return these columns for the pieces to read, with the target as a model sees it."""
        values = self.rows.values.T[columns].T  # Each column then lies together in memory.
        values[:, 0] = self.scaled
        rows = replace(self.rows, values=values, schema=schema)
        return Sources(rows, unscaled=self.rows.values[:, 0], with_outliers=values[:, 0])

    def scale_at(self, positions: np.ndarray) -> Scale | None:
        """Return the scale of these positions' series, for arrays that have a row for each."""
        if self.anchor.scale is None:
            return None
        knees = self.anchor.knees[self.rows.series_at(positions), None]
        return replace(self.anchor.scale, knee=knees)

    def forecast(
        self, positions: np.ndarray, steps: Any, inputs: np.ndarray, shift: Any = 0.0
    ) -> tuple[Any, Any]:
        """Return the forecast so many steps on, and what each 1 of a model's answer adds to it.

        ``inputs`` has a last axis for what is known of those times, and ``shift`` moves the level.
        """
        return 0.0, 1.0

    def baseline(
        self, positions: np.ndarray, steps: np.ndarray, inputs: np.ndarray, shift: Any, offset: Any
    ) -> Baseline:
        """Return the `forecast` for steps given as (position, lead), and the way back from it."""
        term, factor = self.forecast(positions[:, None], steps, inputs, shift)
        return Baseline(
            term=term,
            factor=factor,
            scale=self.scale_at(positions),
            offset=offset,
            errors_in_series_unit=self.anchor.errors_in_series_unit,
        )

    def targets(self, origins: np.ndarray, leads: Any, known: list[int]) -> np.ndarray:
        """Return the answer that would have been right. ``known`` are the anchor's inputs."""
        return self.scaled.take(origins + leads, mode="clip")

    def rise(self, positions: np.ndarray, steps: Any) -> np.ndarray:
        """Return how far the level rises in so many steps, in the unit of a model's answer."""
        return np.zeros(positions.shape) * steps

    def in_error_unit(self, answers: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return values, as (position, ...), in the unit in which errors are measured."""
        scale = self.scale_at(positions) if self.anchor.errors_in_series_unit else None
        return scale.back(answers) if scale else answers

    def answer_bounds(self, low: np.ndarray, high: np.ndarray) -> tuple[Any, Any]:
        """Return the bounds on a model's answer that follow from those on the series."""
        return (-np.inf, np.inf) if self.anchor.scale else (low, high)

    def fitted_exactly(self) -> np.ndarray:
        """Mark the rows that it has learned by heart, whose errors therefore say nothing."""
        return np.zeros(len(self.rows.values), dtype=bool)

    def neutral_inputs(self, series: int, usual: np.ndarray) -> np.ndarray:
        """Return the values at which the known inputs have no effect, given their usual ones."""
        return usual
