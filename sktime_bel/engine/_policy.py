"""What follows from having an anchor, and from being a pool. Nothing else in the engine asks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sktime_bel.context import Piece, Trend
from sktime_bel.state import Part


@dataclass(frozen=True)
class Policy(Part):
    """How a predictor is fitted and applied. The defaults suit one series that keeps its level."""

    # The series.
    #: Whether the screen takes shifts of level off the target, as nothing else would follow them.
    screen_shifts: bool = True
    #: Whether each series fits a scale, a season and a level of its own.
    normalises_each_series: bool = False
    #: Whether the anchor is the structural one. It reads the calendar and the inputs that are known
    #: ahead, runs through any gap, and follows the errors' size at each lead.
    is_structural: bool = False
    #: Whether the level wanders, so that a gap or an event leaves it unknown for good.
    level_wanders: bool = False

    # The head.
    #: Whether the regressors correct an anchor's level, as far as held-out errors support that.
    corrects_anchor: bool = False
    #: A short series has too little to teach any lead after this one.
    last_lead_if_short: int = 3
    #: Neighbouring rows say much the same, so more than these teach a model for all leads little.
    most_rows: int = 200_000
    #: Whether the examples of all direct leads end at one origin, as in ``make_reduction``.
    leads_end_together: bool = True
    #: Whether the loss is Huber's, and the likelihood's alone, so that no one series rules.
    robust: bool = False
    #: Series that are so many leads long get half the weight that their errors support: they share
    #: their booms and slumps, so more of them cannot make up for few years.
    common_shocks: float = 0.0

    # The errors.
    #: Whether their mean also corrects a forecast that is made during an event.
    corrects_in_events: bool = True
    #: How much the usual size of a step counts beside each running one, in the errors' unit.
    usual_step_weight: float = 1.0

    @classmethod
    def of(cls, pieces: Sequence[Piece], pooled: bool) -> "Policy":
        policy = cls()
        trend = next((piece for piece in pieces if isinstance(piece, Trend)), None)
        if trend:
            policy = replace(policy, level_wanders=True, corrects_anchor=True, last_lead_if_short=1)
        if trend and not trend.fixed:
            policy = replace(
                policy,
                screen_shifts=False,
                is_structural=True,
                # An anchor leaves little to learn. All rows gain 0.3% on 17 real tasks.
                most_rows=30_000 if pooled else 4000,
                corrects_in_events=False,  # Its errors in an event are left out of the fit.
            )
        if pooled:
            policy = replace(
                policy,
                normalises_each_series=True,
                leads_end_together=False,
                robust=True,
                common_shocks=8.0,
                usual_step_weight=0.1,  # In a pool it holds the very steps that were forecast.
            )
        return policy

    def share_across_time(self, n_rows: float, leads: np.ndarray) -> np.ndarray:
        """Return the share of what was learned at each lead that series of this length support."""
        spans = n_rows / leads
        return spans / (spans + self.common_shocks)
