"""What a regressor is shown: choosing the columns of a row, and reading rows from tracks."""

from sktime_bel.engine.features._evidence import evidence_folds, gain, gain_of_curves
from sktime_bel.engine.features._layout import Column, Layout
from sktime_bel.engine.features._origins import Origins, whole_origins
from sktime_bel.engine.features._planning import TooShortError, plan_features, screen_new
from sktime_bel.engine.features._tracks import Features, Tracks, TrackState

__all__ = [
    "Column",
    "Features",
    "Layout",
    "Origins",
    "TooShortError",
    "TrackState",
    "Tracks",
    "evidence_folds",
    "gain",
    "gain_of_curves",
    "plan_features",
    "screen_new",
    "whole_origins",
]
