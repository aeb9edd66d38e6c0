"""Applying the rules that correct an anchor."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sktime_bel.engine.correction._cues import Cues
from sktime_bel.engine.row_model import Rows
from sktime_bel.regressors import BoostedRules
from sktime_bel.state import Part

# The cues of so many forecasts are held in memory at one time.
_MOST_AT_ONCE = 200_000


class Corrected(NamedTuple):
    """Each is (origin, lead)."""

    #: In the series' unit.
    forecasts: np.ndarray
    #: The logarithm of the factor on the errors' size.
    log_spread: np.ndarray


@dataclass
class Correction(Part):
    """Two sets of rules on the cues: for the anchor's error, and for the size of what is left."""

    cues: Cues
    names: list[str]
    mean: BoostedRules
    spread: BoostedRules
    #: How far each set counts at these leads. Others are interpolated, and later ones fade.
    knots: np.ndarray
    mean_weights: np.ndarray
    spread_weights: np.ndarray

    def weights_at(self, leads: np.ndarray, by_knot: np.ndarray) -> np.ndarray:
        steps = np.maximum(leads, 1)
        fading = np.minimum(self.knots[-1] / steps, 1.0) * (leads > 0)
        return fading * np.interp(np.log(steps), np.log(self.knots), by_knot)

    def apply(
        self, rows: Rows, leads: np.ndarray, responses: np.ndarray, reward: np.ndarray | None
    ) -> Corrected:
        """Correct the amygdala's responses, given as (origin, lead) in the series' unit."""
        outputs = np.zeros((2, *responses.shape))
        size = max(_MOST_AT_ONCE // len(leads), 1)
        is_on = self.mean_weights.any() or self.spread_weights.any()
        for first in range(0, len(responses) if is_on else 0, size):
            at = slice(first, first + size)
            some = rows if size >= len(responses) else rows.take(at)
            cues = self.cues.read(some, leads, None if reward is None else reward[at])
            for rules, found in zip((self.mean, self.spread), outputs, strict=True):
                found[at] = rules.predict(cues.reshape(len(cues), -1)).reshape(cues.shape[1:])
        return self.combined(rows, leads, responses, *outputs)

    def combined(
        self,
        rows: Rows,
        leads: np.ndarray,
        responses: np.ndarray,
        means: np.ndarray,
        spreads: np.ndarray,
    ) -> Corrected:
        """Move the responses toward what the rules have said, by each lead's weight."""
        baseline = rows.baseline(leads)
        is_usual = (
            rows.features.findings.events[rows.latest, None] == 0
        )  # As the fitting rows were.
        moves = self.weights_at(leads, self.mean_weights) * (means - baseline.standard(responses))
        moved = rows.support.clip(baseline.moved(responses, moves))
        return Corrected(
            forecasts=np.where(is_usual & (moves != 0), moved, responses),
            log_spread=is_usual * self.weights_at(leads, self.spread_weights) * spreads,
        )
