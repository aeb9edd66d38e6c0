"""One series' pieces, with their running state."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from sktime_bel.context._activity import Activity, InputActivity
from sktime_bel.context._piece import Piece, Stretch
from sktime_bel.context._scale import Scale
from sktime_bel.context._season import Season
from sktime_bel.context._trend import Trend
from sktime_bel.state import Part

_Kind = TypeVar("_Kind", bound=Piece)
#: The pieces that change the target itself, in the order in which they do.
TRANSFORMS = (Scale, Season, Trend)


@dataclass
class Context(Part):
    #: The series' columns that the pieces read, and their names.
    sources: list[int]
    names: list[Hashable]
    #: None for the bare window.
    pieces: list[Piece] | None
    #: Each running piece's state before the first row that the forecaster keeps.
    states: list[np.ndarray]

    @property
    def running(self) -> list[Piece]:
        """The pieces, and last the activity of the target and of any inputs."""
        inputs = [InputActivity()] if len(self.sources) > 1 else []
        return [*(self.pieces or []), Activity(), *inputs]

    def find(self, kind: type[_Kind]) -> _Kind | None:
        return next((piece for piece in self.pieces or [] if isinstance(piece, kind)), None)

    def terms(self, steps: np.ndarray) -> tuple[Any, Any]:
        """Return the term and factor that bring a model's values at these steps onto the scale."""
        term, factor = (self.find(Season) or Season()).at(steps)
        if trend := self.find(Trend):
            return term + factor * trend.mean, factor * trend.unit
        return term, factor

    def seen(self, series: Stretch) -> Stretch:
        """Return the series as the pieces see it: its sources, with the target as a model does."""
        values = series.values.T[self.sources].T
        if scale := self.find(Scale):
            values[:, 0] = scale.forward(values[:, 0])
        if self.find(Season) or self.find(Trend):
            term, factor = self.terms(series.start + np.arange(len(values)))
            values[:, 0] = (values[:, 0] - term) / factor
        return replace(series, values=values, names=self.names, unscaled=series.values[:, 0])

    def restarted(self, series: Stretch) -> Self:
        """Return the context with its state begun anew at the first of these rows."""
        seen = self.seen(series)
        return replace(self, states=[piece.start(seen) for piece in self.running])

    def run(self, series: Stretch) -> tuple[list[np.ndarray], Self]:
        """Return the pieces' tracks over the next rows, and the context after those.

        The first track is the target. A piece that says it does not read that is not shown it.
        """
        seen, states = self.seen(series), [state.copy() for state in self.states]
        tracks, hidden = [seen.values[:, 0]], seen
        if not all(piece.reads_target for piece in self.running):
            hidden = replace(seen, values=seen.values.copy(order="K"), unscaled=None)
            hidden.values[:, 0] = np.nan
        for piece, state in zip(self.running, states, strict=True):
            tracks += piece.tracks(seen if piece.reads_target else hidden, state)
        return tracks, replace(self, states=states)

    def anchor_variances(self, series: Stretch, n_steps: int) -> np.ndarray:
        """Return the variance of the anchor's error from the last row, at each lead from 1 on."""
        pairs = zip(self.running, self.run(series)[1].states, strict=True)
        return next(p.variances(state, n_steps) for p, state in pairs if isinstance(p, Trend))


def settled(pieces: Sequence[Piece], series: Stretch, only_transforms: bool = False) -> list[Piece]:
    """Settle pieces on a series. Each transform of the target sees the last one's result."""
    done: dict[int, Piece] = {}
    for kind in TRANSFORMS:
        own = [at for at, piece in enumerate(pieces) if isinstance(piece, kind)]
        if len(own) > 1:
            raise ValueError(f"A context can have one {kind.__name__} only.")
        for at in own:
            so_far = Context([0], series.names[:1], list(done.values()), [])
            done[at] = pieces[at].settled(so_far.seen(series))
    return [
        done.get(at) or (piece if only_transforms else piece.settled(series))
        for at, piece in enumerate(pieces)
    ]
