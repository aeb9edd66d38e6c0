"""Inputs that are measured more often than the target."""

from dataclasses import dataclass

import numpy as np

from sktime_bel.context._piece import BatchedPiece, Sources, Tap
from sktime_bel.panels import Schema, Stretch


@dataclass(frozen=True, repr=False)
class Detail(BatchedPiece):
    """The separate parts of each finer input within the latest step, such as Kp's three hours.

    ``align(..., detail=True)`` makes their columns. The first part is left out, since the others
    and the mean tell it.
    """

    @property
    def reads_target(self) -> bool:
        return False

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        return [sources.rows.values[:, part] for part in _later_parts(sources.rows.schema)]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        parents = series.schema.parents
        return [
            Tap(track, 0, str(series.names[part]), "detail", source=parents[part], part_of=0)
            for track, part in enumerate(_later_parts(series.schema))
        ]


def _later_parts(schema: Schema) -> list[int]:
    return [part for parts in schema.parts.values() for part in parts[1:]]
