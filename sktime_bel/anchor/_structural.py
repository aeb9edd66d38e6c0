"""The structural anchor: one regression with a moving level, on each series' own scale.

    scale(y) = terms · effects + evolving seasons + level + noise

and beside it, for an amount, the chance that y is 0.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel._threads import one_thread
from sktime_bel.anchor._blueprint import Blueprint
from sktime_bel.anchor._estimate import MOST_ROWS, Estimate
from sktime_bel.anchor._level import Level
from sktime_bel.anchor._regression import Regression
from sktime_bel.anchor._run import StructuralRun
from sktime_bel.anchor._structure import Structure
from sktime_bel.anchor._zeros import Zeros
from sktime_bel.context import Piece, Season, Trend
from sktime_bel.kernels import anchor, effects
from sktime_bel.panels import Panel

# An effect remembers half of the fitting rows, and at least so many more than twice the terms.
_LEAST_MEMORY = 50
# Each forecast repeats the pass up to its origin, so a long backtest goes in runs of so many.
_LONGEST_RUN = 4096


@dataclass
class StructuralAnchor(Structure):
    @classmethod
    def of(cls, blueprint: Blueprint, found: Estimate) -> Self:
        """Return the anchor before the first row of the series that were estimated."""
        rows = found.rows
        terms = blueprint.terms
        level = Level.start(blueprint.bank, terms.seasons, blueprint.longest_period, rows.sizes)
        level.settings[:, anchor.FITTED_UNTIL] = rows.last_steps
        level.settings[:, anchor.NOISE] = found.fit.variances[:, 0]
        level.settings[:, anchor.RATES :] = found.season_rates()

        regression = Regression.known(found.own_filters, found.fit.effects[:, 0])
        regression.covariance = found.fit.root.transpose(0, 2, 1) @ found.fit.root
        regression.priors[:, effects.MEAN] = blueprint.usual.effects if blueprint.usual else 0.0
        regression.priors[:, effects.VARIANCE] = found.fit.priors
        memory = np.maximum(rows.sizes[:, None] / 2, _LEAST_MEMORY + 2 * len(terms))
        memory = np.maximum(memory, blueprint.calendar_memory * ~terms.of_input)
        regression.priors[:, effects.FORGETTING] = 1 / memory

        y = rows.column(0)
        has_zeros = found.scales.is_amount & (y.count(y.values == 0) > 0)
        return cls(
            blueprint=blueprint,
            scales=found.scales,
            level=level,
            regression=regression,
            zeros=Zeros.start(blueprint.zero_model, has_zeros),
            answer_units=found.error_sizes(),
            freedom=found.determined.sum(axis=1),
            naive_sizes=found.naive_sizes(),
        )

    @classmethod
    def fit(cls, blueprint: Blueprint, rows: Panel) -> Self:
        """Return the anchor of any series of a pool, before their first rows."""
        with one_thread():
            first = Estimate.first(
                rows.tail(MOST_ROWS),
                blueprint.terms,
                blueprint.longest_period,
                blueprint.powers,
                blueprint.usual,
            )
            return cls.of(blueprint, first.next())

    def run(self, rows: Panel) -> StructuralRun:
        return StructuralRun(self, rows)

    def fitted_alike(self, rows: Panel) -> Self:
        return self.fit(self.blueprint, rows)

    def restarted(self) -> Self:
        blueprint = self.blueprint
        level = Level.start(blueprint.bank, blueprint.terms.seasons, 1, self.answer_units)
        level.settings = self.level.settings.copy()
        level.settings[:, anchor.FITTED_UNTIL] = np.inf
        level.seasons = self.level.seasons
        zeros = Zeros.start(blueprint.zero_model, self.zeros.is_active)
        return replace(self, level=level, zeros=zeros)

    def transforms(self, series: int) -> list[Piece]:
        if not self.blueprint.periods:
            return [Trend()]
        return [Season(self.blueprint.periods, bool(self.scales.powers[series] < 0.75)), Trend()]

    @property
    def is_linked(self) -> bool:
        return True

    @property
    def has_season(self) -> bool:
        return bool(self.blueprint.periods)

    @property
    def has_level(self) -> bool:
        return True

    def has_learned(self, known: int) -> np.ndarray:
        terms = self.blueprint.terms
        is_own = terms.inputs_of_terms == known
        left = self.regression.covariance.diagonal(axis1=1, axis2=2)[:, is_own]
        return (left < self.regression.priors[:, effects.VARIANCE, is_own] / 2).any(axis=1)

    def longest_run(self) -> float:
        return _LONGEST_RUN
