"""Which values each series can take, judged by its name and by its accepted fitting values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.distributions import Support
from sktime_bel.panels import PerSeries, Ragged
from sktime_bel.quantities import Quantity


@dataclass
class Domain(PerSeries):
    support: Support
    #: Whether the bounds are assumed, and not the user's. Such a one is open while it is broken.
    is_assumed: np.ndarray

    @classmethod
    def fit(
        cls, y: Ragged, known: Quantity, bounds: tuple[float, float] | None, amounts: bool
    ) -> Self:
        """Without ``bounds`` a series gets those of its quantity, if it keeps them.

        Any other series that has sat on top of 0 stays there, if it is taken for ``amounts`` or has
        been 0.
        """
        n_series = len(y.sizes)
        if bounds is None:
            support = Support.of_quantity(known, y)
        else:
            support = Support(np.full(n_series, bounds[0]), np.full(n_series, bounds[1]))
        support = replace(support.with_lattice(y), whole=np.zeros(n_series, dtype=bool))
        if bounds is None and known.readable is None and known.bounds is None:
            support = support.of_amounts(y, amounts | (y.min() == 0))
        is_bounded = np.isfinite(support.low) | np.isfinite(support.high)
        return cls(support, is_bounded & (bounds is None))

    def with_common_rounding_step(self, y: Ragged) -> Self:
        """Give the lattice of all these values to the series that are too short to show one."""
        own = self.support
        if len(own.step) == 1 or own.step.all():
            return self
        common = own.with_lattice(Ragged.of(y.values))
        origin = np.where(own.step, own.origin, common.origin)
        step = np.where(own.step, own.step, common.step)
        return replace(self, support=replace(own, origin=origin, step=step))
