"""A forecaster's settings, checked."""

from dataclasses import dataclass
from typing import Any

from sktime_bel.context import Piece


@dataclass
class Settings:
    regressor: Any
    window_length: int
    strategy: str
    #: Pieces, "auto", or None for the bare window.
    context: list[Piece] | str | None
    #: The season's periods. None leaves them to the index and a test.
    periods: tuple[int, ...] | None
    #: The leads that ``fit`` was told of, if any.
    leads: list[int]
    #: None leaves them to the series' name.
    bounds: tuple[float, float] | None
    calibrate: bool
    #: Whether ``context="auto"`` may take out a season and a trend.
    anchoring: bool
    #: Whether glitches are set aside.
    screen: bool
    #: For a baseline that must forecast from the values as they stand, such as persistence. The
    #: screen then only keeps glitches out of the fit, and no guidance corrects the forecast.
    passive: bool

    @property
    def horizon(self) -> int:
        return max(self.leads, default=1)

    @property
    def needed_leads(self) -> list[int]:
        """The leads that must have a model."""
        return self.leads if self.strategy == "direct" else [1]
