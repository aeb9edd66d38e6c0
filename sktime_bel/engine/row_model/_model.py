"""One linear-Gaussian model of a row and the next, through which everything missing goes.

| Missing                                 | Is                                                |
|-----------------------------------------|---------------------------------------------------|
| A value in a row                        | Conditioned on the rest of the row: `rows`        |
| An input that should be known ahead     | Conditioned on that input's window: `rows`        |
| The last targets, while inputs go on    | Estimated a step at a time: `propagate`           |

`variance` tells what the first and the last leave unknown, and `with_possible_inputs` the second.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv

from sktime_bel.distributions import N_CASES
from sktime_bel.engine._sample_sizes import LONG, PerColumn, sample
from sktime_bel.engine.features import Features, Layout
from sktime_bel.engine.row_model._dynamics import Dynamics, Innovations, with_first_parts
from sktime_bel.engine.row_model._gaussian import Gaussian
from sktime_bel.engine.row_model._rows import Propagation, Rows
from sktime_bel.state import Part

# A covariance of some dozens of columns is known well enough from so many rows.
_MOST_ROWS = 50_000

#: Has the last word on one step's estimates of the target. It is given the rows that were started
#: from, their columns before the step, the estimates and the step's number. It returns the
#: estimates, and how many times the usual one their variance is.
StepCheck = Callable[[Rows, np.ndarray, np.ndarray, int], tuple[np.ndarray, Any]]


@dataclass
class RowModel(Part):
    #: Of the common columns.
    row: Gaussian
    #: None until it is fitted, and in a bare window's file of format 1 or 2.
    dynamics: Dynamics | None = None
    #: Given enough rows: a regressor from a row and the inputs' innovations to the next target.
    nowcaster: Any = None

    @classmethod
    def fit(cls, features: Features) -> Self:
        """Learn how the columns of one row go together."""
        row = Gaussian.fit(features.common(sample(features.origins.whole, _MOST_ROWS)))
        return cls(row)

    def with_dynamics(self, features: Features, origins: np.ndarray) -> Self:
        """Learn from these examples how a row leads to the next."""
        X, following = self._steps(features, origins)
        return replace(self, dynamics=Dynamics.fit(X, following, features.layout.window_length))

    def with_nowcasts(self, features: Features, regressor: Any) -> Self:
        """Learn what a step's inputs tell of its target. The ``regressor`` is still unfitted."""
        assert self.dynamics is not None
        layout = features.layout
        X, following = self._steps(features, features.origins.examples(1))
        dynamics, innovations = self.dynamics.with_innovations(layout, X, following)
        nowcaster = None
        # With fewer rows it would learn their noise, and a correction has little to learn.
        is_worthwhile = len(X) >= LONG and not (layout.is_bare or layout.policy.corrects_anchor)
        if innovations.size and is_worthwhile:
            nowcaster = regressor.fit(np.column_stack([X, innovations]), following[:, -1])
        return replace(self, dynamics=dynamics, nowcaster=nowcaster)

    def _steps(self, features: Features, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return examples' rows, and what `Dynamics` calls the next."""
        origins = sample(origins, _MOST_ROWS)
        following = features.common(origins + 1)
        self.row.fill(following)
        target = features.targets(origins, 1) + features.anchor.rise(origins, 1)
        return self.example_rows(features, origins, [1]), np.column_stack([following, target])

    def example_rows(
        self, features: Features, origins: np.ndarray, leads: Sequence[int]
    ) -> np.ndarray:
        """Return examples' common columns, followed by each of these leads' columns."""
        per_lead = [column for lead in leads for column in features.layout.per_lead(lead)]
        X = features.common(origins, per_lead)
        self.row.fill(X)  # Their windows are whole, but a piece's column may not be.
        return X

    def rows(self, features: Features, origins: np.ndarray, n_steps: int) -> Rows:
        """Read the origins' rows and so many steps of what is known ahead, and fill their gaps."""
        layout = features.layout
        common = features.common(origins)
        missing = np.isnan(common)
        known_ahead = features.rows.later(origins, np.arange(1, n_steps + 1), layout.known)
        known_variance = self._fill_known_ahead(layout, common, known_ahead)
        if missing.any():
            # On few rows, a regression fills a window's gaps worse than a straight line does.
            is_sure = self.row.n_rows >= PerColumn.FOR_MORE_COLUMNS.needs(common.shape[1])
            if layout.is_bare or not is_sure:
                _interpolate(layout.windows(common))
            # In the bare window only whole inputs are left to fill, which keep to their range.
            self.row.fill(common, beyond=0.0 if layout.is_bare else 2.0)
        return Rows(
            features=features,
            origins=origins,
            common=common,
            missing=missing,
            known_ahead=known_ahead,
            known_variance=known_variance,
            propagation=Propagation.none(missing),
        )

    def _fill_known_ahead(
        self, layout: Layout, common: np.ndarray, ahead: np.ndarray
    ) -> np.ndarray:
        """Fill each missing value ahead from its input's window before it. Return the variances."""
        variance = np.zeros(ahead.shape)
        lags = np.arange(layout.window_length)
        only_newest = np.eye(len(lags))[-1:]
        for k, window in enumerate(layout.known_windows):
            origins, steps = np.nonzero(np.isnan(ahead[..., k]))
            if len(origins) == 0:
                continue
            past_and_future = np.column_stack([layout.windows(common)[:, window], ahead[..., k]])
            windows = past_and_future[origins[:, None], steps[:, None] + 1 + lags]
            of_input = self.row.marginal(window * len(lags) + lags)
            variance[origins, steps, k] = of_input.variance(np.isnan(windows), only_newest)[:, 0]
            of_input.fill(windows, beyond=0.0)
            ahead[origins, steps, k] = windows[:, -1]
        return variance

    def with_possible_inputs(self, rows: Rows) -> Rows:
        """Repeat each row `N_CASES` times, with a case of each input that is missing ahead.

        The cases are quantiles of a beta distribution over the input's fitted range. One that is on
        or off then has cases at both ends, and none between.
        """
        layout = rows.layout
        newest = layout.newest + layout.window_length * np.array(layout.known_windows)
        low = self.row.low[newest]
        extent = np.maximum(self.row.high[newest] - low, 1e-300)
        mean = np.clip((rows.known_ahead - low) / extent, 1e-6, 1 - 1e-6)[:, None]
        variance = rows.known_variance[:, None]
        size = np.clip(mean * (1 - mean) * extent**2 / np.maximum(variance, 1e-300) - 1, 1e-3, 1e6)
        # Each step and input takes the cases in an order of its own.
        draws = np.random.default_rng(0).random((*rows.known_ahead.shape[1:], N_CASES))
        chances = (draws.argsort(axis=2).transpose(2, 0, 1) + 0.5) / N_CASES
        cases = np.repeat(rows.known_ahead[:, None], N_CASES, axis=1)
        is_open = np.broadcast_to(variance > 0, cases.shape)
        arguments = np.broadcast_arrays(mean * size, (1 - mean) * size, chances, low, extent)
        *of_beta, low, extent = (array[is_open] for array in arguments)
        cases[is_open] = low + extent * betaincinv(*of_beta)
        known_ahead = np.concatenate(cases)
        return replace(rows.take(np.arange(len(cases)).repeat(N_CASES)), known_ahead=known_ahead)

    def propagate(
        self, rows: Rows, steps: np.ndarray, forget: np.ndarray, check: StepCheck
    ) -> Rows:
        """Return the rows as they stand if the target is not read in each one's last ``steps``.

        Each starts so many steps back, and is moved on as in a Kalman filter: the inputs turn out
        other than expected, and that innovation corrects the target. Where ``forget`` says so, the
        target is too old to use even at the start.
        """
        features = rows.features
        layout = features.layout
        dynamics, innovations = self._nowcast_parts()
        start = self.rows(features, rows.origins - steps, steps.max())
        common = start.common  # From here on it is moved along in place.
        forgotten = forget[:, None] & layout.reads_target
        common[forgotten] = np.nan
        self.row.fill(common)
        level_moved = np.zeros(len(steps))
        variance_ratios = np.ones((len(steps), steps.max()))

        for step in range(1, steps.max() + 1):
            at = np.flatnonzero(steps >= step)
            moving = start.take(at)
            X = moving.for_lead(step)
            following = dynamics.step(X)

            # The innovations that were not seen, and the target's, follow from those that were.
            seen, by_part = _inputs_at(features, moving.origins + step)
            unforeseen = by_part - with_first_parts(following[:, :-1], layout)
            found = np.column_stack([unforeseen[:, innovations.columns], np.full(len(at), np.nan)])
            innovations.distribution.fill(found)
            following += found @ innovations.effects

            target = following[:, -1]
            if self.nowcaster is not None:
                target = np.ravel(self.nowcaster.predict(np.column_stack([X, found[:, :-1]])))
            target, variance_ratios[at, step - 1] = check(moving, X, target, step)
            following += np.outer(target - following[:, -1], innovations.effects[-1])
            common[at] = np.where(np.isnan(seen), following[:, :-1], seen)
            level_moved[at] += following[:, -1] - common[at, layout.newest]

        delays = np.array([column.delay for column in layout.common])
        estimated = layout.reads_target & (delays < steps[:, None])
        propagation = Propagation(
            steps=steps,
            missing_at_start=start.missing | forgotten,
            level_shift=level_moved - features.anchor.rise(start.origins, steps),
            variance_ratios=variance_ratios,
        )
        return replace(
            rows, common=common, missing=estimated | rows.missing, propagation=propagation
        )

    def variance(self, rows: Rows, slopes: np.ndarray) -> np.ndarray:
        """Return the variance that filled values leave in ``slopes @ row``, as (origin, lead).

        ``slopes`` is (lead, column), and an anchor's level counts with a slope of 1. For a
        propagated row, the loop goes back from the origin to the last observed target. At each
        step it adds what the unseen innovations contribute, and moves the slopes one row back.
        """
        steps, missing_at_start, _, ratios = rows.propagation
        total = np.zeros((len(rows.origins), len(slopes)))
        # As (origin, lead, column): how each forecast follows the row, at first that of the origin.
        on_row = np.tile(slopes, (len(total) if steps.any() else 1, 1, 1))
        for back in range(steps.max(initial=0)):
            dynamics, innovations = self._nowcast_parts()
            at = np.flatnonzero(steps > back)
            seen, by_part = _inputs_at(rows.features, rows.origins[at] - back)
            # A column that was seen passes nothing on. The level moves as `Dynamics` describes.
            on_next = np.pad(on_row[at] * np.isnan(seen)[:, None], [(0, 0), (0, 0), (0, 1)])
            on_next[..., -1] += 1.0
            on_next[..., rows.layout.newest] -= 1.0
            # This step adds the variance of its unseen innovations, of which the target's is one.
            unseen = np.isnan(by_part[:, innovations.columns])
            unseen = np.column_stack([unseen, np.ones(len(at), dtype=bool)])
            added = innovations.distribution.variance(unseen, on_next @ innovations.effects.T)
            total[at] += added * ratios[at, steps[at] - back - 1, None]
            on_row[at] = on_next @ dynamics.transition.matrix[: slopes.shape[1]].T
        return total + self.row.variance(missing_at_start, on_row) * ratios[:, :1]

    def growth(self, features: Features, n_steps: int) -> np.ndarray:
        """Return the error's size that theory gives each lead from 1 on, over that at lead 1."""
        if features.state.anchor.has_level:  # Any growth is in the anchor's own unit of errors.
            return np.ones(n_steps)
        variances = np.arange(1.0, n_steps + 1)  # As in a random walk.
        if self.dynamics:
            variances = self.dynamics.variances(n_steps)
        return np.sqrt(variances / variances[0]) if variances[0] > 0 else np.ones(n_steps)

    def _nowcast_parts(self) -> tuple[Dynamics, Innovations]:
        if self.dynamics is None or self.dynamics.innovations is None:
            raise ValueError("This needs a forecaster that uses inputs. Fit one with X.")
        return self.dynamics, self.dynamics.innovations


def _inputs_at(features: Features, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows without all that reads the target, and the same `with_first_parts`."""
    layout = features.layout
    seen = features.common(positions)
    seen[:, layout.reads_target] = np.nan
    by_part = with_first_parts(seen, layout)
    for mean, parts in layout.parts.items():  # The mean of some parts is not the step's.
        seen[np.isnan(seen[:, parts]).any(axis=1), mean] = np.nan
    return seen, by_part


def _interpolate(windows: np.ndarray) -> None:
    """Fill each window's gaps from that window alone, in place; one with no value stays NaN.

    A gap between two values is interpolated, and one at either end holds the nearest value.
    """
    missing = np.isnan(windows)
    has_gaps = missing.any(axis=2) & ~missing.all(axis=2)
    values = windows[has_gaps]
    missing = missing[has_gaps]
    lags = np.arange(windows.shape[2])
    before = np.maximum.accumulate(np.where(missing, -1, lags), axis=1)
    after = np.minimum.accumulate(np.where(missing, len(lags), lags)[:, ::-1], axis=1)[:, ::-1]
    before = np.where(before < 0, after, before)
    after = np.where(after == len(lags), before, after)
    first = np.take_along_axis(values, before, axis=1)
    last = np.take_along_axis(values, after, axis=1)
    windows[has_gaps] = first + (last - first) * (lags - before) / np.maximum(after - before, 1)
