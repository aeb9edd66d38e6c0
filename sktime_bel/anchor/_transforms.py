"""The pieces that change the target itself, and so ask for an anchor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from sktime_bel.context import Piece, Scale, Season, Trend, without_season
from sktime_bel.panels import Stretch
from sktime_bel.state import Part

#: In the order in which they do.
TRANSFORMS = (Scale, Season, Trend)

_Kind = TypeVar("_Kind", bound=Piece)


@dataclass(frozen=True)
class Transforms(Part):
    scale: Scale | None = None
    season: Season | None = None
    trend: Trend | None = None

    @classmethod
    def among(cls, pieces: Sequence[Piece]) -> Self:
        return cls(_only(Scale, pieces), _only(Season, pieces), _only(Trend, pieces))

    @property
    def is_structural(self) -> bool:
        return self.trend is not None and not self.trend.fixed

    def settled(self, series: Stretch) -> Self:
        """Settle them on a series as parts that stand still, each on the last one's result."""
        seen = Stretch(
            series.values[:, :1], series.names[:1], series.start, series.days, series.as_named
        )
        scale = self.scale and self.scale.settled(seen)
        if scale:
            seen = seen.with_target(scale.forward(seen.values[:, 0]))
        season = self.season and self.season.settled(seen)
        if season and self.trend:
            seen = seen.with_target(without_season(season, seen))
        return type(self)(scale, season, self.trend and self.trend.settled(seen))


def _only(kind: type[_Kind], pieces: Sequence[Piece]) -> _Kind | None:
    found = [piece for piece in pieces if isinstance(piece, kind)]
    if len(found) > 1:
        raise ValueError(f"A context can have one {kind.__name__} only.")
    return found[0] if found else None
