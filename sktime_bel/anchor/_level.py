"""The moving parts of each series beside its regression: the filters and the evolving seasons."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from sktime_bel.anchor._bank import Bank
from sktime_bel.anchor._clocks import Clock
from sktime_bel.kernels import anchor, filters
from sktime_bel.panels import PerSeries

# A filter's record fades over a third of the fitting rows or over eight cycles, within limits.
_MEMORY_PARTS = 3
_MEMORY_CYCLES = 8
_MEMORY = (50, 1500)


@dataclass
class Level(PerSeries):
    """`kernels.anchor.Level`, as a part that is saved."""

    settings: np.ndarray
    running: np.ndarray
    filters: np.ndarray
    records: np.ndarray
    horizons: np.ndarray
    seasons: np.ndarray

    @classmethod
    def start(
        cls,
        bank: Bank,
        seasons: list[Clock],
        period: int,
        sizes: np.ndarray,
        n_horizons: int | None = None,
    ) -> Self:
        """Return the state before series of these sizes, whose longest season has this period.

        Until its settings say otherwise, no season evolves and no effect is learned.
        """
        n_series = len(sizes)
        n_filters = len(bank.log_priors)
        n_horizons = n_horizons or len(bank.horizons)
        memory = np.clip(np.maximum(sizes / _MEMORY_PARTS, _MEMORY_CYCLES * period), *_MEMORY)
        most_readings = max((clock.size for clock in seasons), default=0)
        found = cls(
            settings=np.zeros((n_series, anchor.RATES + len(seasons))),
            running=np.zeros((n_series, anchor.N_RUNNING)),
            filters=np.zeros((n_series, filters.STATE_SIZE, n_filters)),
            records=np.zeros((n_series, n_horizons, filters.RECORD_SIZE, n_filters)),
            horizons=np.zeros((n_series, n_horizons, 2)),
            seasons=np.zeros((n_series, len(seasons), most_readings)),
        )
        found.settings[:, anchor.KEEP] = 1 - 1 / memory
        found.settings[:, anchor.FITTED_UNTIL] = np.inf
        found.running[:, anchor.COUNT] = np.nan
        found.filters[:, filters.PRIOR] = bank.log_priors
        found.records[:, :, filters.WEIGHT] = softmax(bank.log_priors)
        return found

    def arrays(self) -> anchor.Level:
        return anchor.Level(**vars(self))

    def copied(self) -> Self:
        """Return a state that a kernel may move on."""
        return type(self)(**{name: array.copy() for name, array in vars(self).items()})
