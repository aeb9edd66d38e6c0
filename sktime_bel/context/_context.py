"""One series' pieces, with their running state."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np

from sktime_bel.context._activity import Activity, InputActivity
from sktime_bel.context._anchor import Anchor
from sktime_bel.context._anchor_fitting import fit_anchor
from sktime_bel.context._pause import closed
from sktime_bel.context._piece import Piece, Stretch
from sktime_bel.context._scale import Scale
from sktime_bel.context._season import Season
from sktime_bel.context._trend import Trend
from sktime_bel.kernels.anchor import T_CALM
from sktime_bel.state import Part

_Kind = TypeVar("_Kind", bound=Piece)
#: The pieces that change the target itself, in the order in which they do.
TRANSFORMS = (Scale, Season, Trend)


class Run(NamedTuple):
    #: The target as a model sees it, and then the pieces' tracks.
    tracks: list[np.ndarray]
    after: "Context"
    #: The anchor's own tracks.
    anchor: np.ndarray | None


@dataclass
class Context(Part):
    #: The series' columns that the pieces read, and their names.
    sources: list[int]
    names: list[Hashable]
    #: None for the bare window.
    pieces: list[Piece] | None
    #: Each running piece's state before the first row that the forecaster keeps.
    states: list[np.ndarray]
    #: None without a `Season` and a `Trend`.
    anchor: Anchor | None = None

    @classmethod
    def of(cls, sources: list[int], names: list[Hashable], pieces: list[Piece] | None) -> Self:
        """Return the context of settled pieces, without state and with an anchor that stands."""
        found = cls(sources, names, pieces, [])
        season, trend = found.find(Season), found.find(Trend)
        return found.but(anchor=Anchor.of(season, trend)) if season or trend else found

    @property
    def running(self) -> list[Piece]:
        """The pieces, and last the activity of the target and of any inputs."""
        inputs = [InputActivity()] if len(self.sources) > 1 else []
        return [*(self.pieces or []), Activity(), *inputs]

    def find(self, kind: type[_Kind]) -> _Kind | None:
        return next((piece for piece in self.pieces or [] if isinstance(piece, kind)), None)

    def scaled(self, series: Stretch) -> Stretch:
        """Return the series with its target on any `Scale`."""
        if (scale := self.find(Scale)) is None:
            return series
        values = series.values.copy(order="K")
        values[:, 0] = scale.forward(values[:, 0])
        return series.but(values=values)

    def fitted(self, series: Stretch, known: list[int]) -> Self:
        """Return the context before a series' first row, with any anchor fitted to the series."""
        trend = self.find(Trend)
        if trend is None or trend.fixed:
            return self.restarted(series)
        anchor = fit_anchor(self.find(Season), trend, self.scaled(series), known)
        return self.but(anchor=anchor).restarted(series)

    def seen(self, series: Stretch) -> Stretch:
        """Return the series as the pieces would see it if the anchor stood still."""
        return self._seen(series, self.anchor and self.anchor.standing())[0]

    def _seen(self, series: Stretch, anchor: Anchor | None) -> tuple[Stretch, Anchor | None]:
        """Return the sources, with the target as a model sees it, and the anchor after them."""
        scaled, tracks = self.scaled(series), None
        values = scaled.values.T[self.sources].T
        if anchor is not None:
            tracks, anchor = anchor.run(scaled)
            values[:, 0] = tracks[T_CALM]
        seen = series.but(values=values, names=self.names, unscaled=series.values[:, 0])
        return seen.but(anchor=tracks), anchor

    def restarted(self, series: Stretch) -> Self:
        """Return the context with its state begun anew at the first of these rows."""
        found = self.but(anchor=self.anchor and self.anchor.restarted())
        seen = found.seen(series)
        return found.but(states=[piece.start(seen) for piece in self.running])

    def run(self, series: Stretch) -> Run:
        """Run over the next rows. A piece that says it does not read the target is not shown it."""
        (seen, anchor), states = self._seen(series, self.anchor), [s.copy() for s in self.states]
        tracks, hidden = [seen.values[:, 0]], seen
        if not all(piece.reads_target for piece in self.running):
            hidden = seen.but(values=seen.values.copy(order="K"), unscaled=None, anchor=None)
            hidden.values[:, 0] = np.nan
        for piece, state in zip(self.running, states, strict=True):
            tracks += piece.tracks(seen if piece.reads_target else hidden, state)
        return Run(tracks, self.but(states=states, anchor=anchor), seen.anchor)


def settled(pieces: Sequence[Piece], series: Stretch, only_transforms: bool = False) -> list[Piece]:
    """Settle pieces on a series. Each transform of the target sees the last one's result."""
    done: dict[int, Piece] = {}
    for kind in TRANSFORMS:
        own = [at for at, piece in enumerate(pieces) if isinstance(piece, kind)]
        if len(own) > 1:
            raise ValueError(f"A context can have one {kind.__name__} only.")
        for at in own:
            so_far = Context.of([0], series.names[:1], list(done.values()))
            seen, season = so_far.seen(series), so_far.find(Season)
            if season and season.multiplicative:  # No factor brings back a closed season's level.
                seen.values[closed(series.values[:, 0], season.periods or ()), 0] = np.nan
            done[at] = pieces[at].settled(seen)
    return [
        done.get(at) or (piece if only_transforms else piece.settled(series))
        for at, piece in enumerate(pieces)
    ]
