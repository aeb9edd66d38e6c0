"""One linear-Gaussian model of a row and the next, through which everything missing goes.

Filling a gap, carrying a row through late targets or a scenario, and going past the last lead are
all conditioning on it, and `RowModel.variance` tells what each of them leaves unknown.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from sktime_bel.context import Layout
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._gaussian import Gaussian
from sktime_bel.engine._rows import Rows
from sktime_bel.regressors import Affine
from sktime_bel.state import Part

# With fewer fitting rows for each column, a regression fills gaps worse than a straight line does.
_ROWS_PER_COLUMN = 10
# A column brings news if the row before it leaves the first share of its variance unexplained, and
# the other news the second share of that rest.
_NEWS, _OWN_NEWS = 1e-4, 0.03

#: Given the rows that are carried, what lead 1 is shown of them, the inputs' surprises, the linear
#: estimate of the target and the step's number: a better estimate, and its relative variance.
Refine = Callable[[Rows, np.ndarray, np.ndarray, np.ndarray, int], tuple[np.ndarray, Any]]


@dataclass
class News(Part):
    """How the surprises in one step's inputs go with that in its target."""

    #: The inputs' columns whose surprises are independent.
    columns: np.ndarray
    #: Of those surprises, and last the target's.
    surprises: Gaussian
    #: How much each surprise moves the next row, and last the next target.
    effects: np.ndarray


@dataclass
class Dynamics(Part):
    """Least squares from a row to the shared columns of the next, and last the next target.

    A nonlinear model that is fed its own forecasts drifts, since those lack the noise that it was
    fitted to. A linear one does not. It also lets each input fade as it really does.
    """

    transition: Affine
    mean: np.ndarray
    #: How much each of them moves for each unit by which the target differs from its forecast.
    response: np.ndarray
    #: The variance of the target's error one step ahead, and the most at any lead: its own.
    variance: float
    ceiling: float
    #: None where no inputs are used.
    news: News | None = None

    @classmethod
    def fit(cls, rows: np.ndarray, following: np.ndarray, n_lags: int) -> Self:
        whitening, mean = Affine.whitening(rows, n_lags), following.mean(axis=0)
        z, centred = whitening(rows), following - mean
        slopes = np.linalg.lstsq(z.T @ z, z.T @ centred)[0]
        errors, matrix = centred[:, -1] - z @ slopes[:, -1], whitening.matrix @ slopes
        square, ceiling = errors @ errors, float(centred[:, -1].var())
        if square <= 1e-20 * ceiling * len(rows):
            # An error that is mere rounding says nothing about the other columns.
            response = np.isin(np.arange(len(mean)), [n_lags - 1, len(mean) - 1]).astype(np.float64)
        else:
            response = (errors @ centred - errors @ z @ slopes) / square
            # An explosive fit is slowed until it is not.
            matrix /= max(np.abs(np.linalg.eigvals(matrix[: len(mean) - 1, :-1])).max(), 1.0)
        transition = Affine(whitening.origin, matrix)
        return cls(transition, mean, response, float(square / len(rows)), ceiling)

    def with_news(
        self, layout: Layout, rows: np.ndarray, following: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Learn how the surprises go together. Also return those of the inputs, row by row."""
        errors = following - self.step(rows)
        by_part, least = _first_parts(errors, layout), _NEWS * following.var(axis=0)
        newest = [at for at, c in enumerate(layout.shared) if c.delay == 0 and not c.reads_target]
        news = _independent(by_part, newest, least)
        surprises = by_part[:, [*news, -1]]
        spread = surprises.std(axis=0)
        size = np.where(spread > 0, spread, np.inf)
        effects = np.linalg.lstsq(surprises / size, errors)[0] / size[:, None]
        found = News(np.array(news, dtype=np.int64), Gaussian.fit(surprises), effects)
        return replace(self, news=found), surprises[:, :-1]

    def step(self, rows: np.ndarray) -> np.ndarray:
        # The target is held by the caller. This keeps the rest finite until it is.
        return (self.mean + self.transition(rows)).clip(-1e150, 1e150)

    def responses(self) -> Iterator[np.ndarray]:
        """Yield, lead by lead, how the next row goes with the target's whole error at that lead."""
        covariance = np.zeros(len(self.response))
        for effect in self._after_an_error():
            covariance = covariance + effect * effect[-1]
            yield covariance / covariance[-1]

    def variances(self, n_steps: int) -> np.ndarray:
        """Return the variance of the target's error at each lead from 1 on."""
        squares = [effect[-1] ** 2 for effect in islice(self._after_an_error(), n_steps)]
        return np.minimum(self.variance * np.cumsum(squares), self.ceiling)

    def _after_an_error(self) -> Iterator[np.ndarray]:
        """Yield what one step's error does to the row, at that step and at each later one."""
        effect = self.response
        while True:
            yield effect
            effect = np.clip(effect[:-1] @ self.transition.matrix[: len(effect) - 1], -1e100, 1e100)


@dataclass
class RowModel(Part):
    #: Of the shared columns.
    row: Gaussian
    #: None where nothing needs the next row.
    dynamics: Dynamics | None = None

    def rows(self, frame: Frame, origins: np.ndarray, n_steps: int) -> Rows:
        """Read the origins' rows and so many steps of what is known ahead, and fill their gaps."""
        layout, shared = frame.layout, frame.shared(origins)
        ahead = frame.panel.later(origins, np.arange(1, n_steps + 1), layout.known)
        variance, lost = self._fill_ahead(layout, shared, ahead), np.isnan(shared)
        if lost.any():
            if layout.bare or self.row.n_rows < _ROWS_PER_COLUMN * shared.shape[1]:
                _interpolate(layout.windows(shared))
            # In the bare window only whole inputs are left to fill, which keep to their range.
            self.row.fill(shared, beyond=0.0 if layout.bare else 2.0)
        none = np.zeros(len(origins), dtype=np.int64)
        shown = np.ones((len(origins), len(layout.own(1)) - len(layout.known)))
        not_carried = none, lost, 0.0 * none, np.ones((len(origins), 1))
        return Rows(frame, origins, shared, lost, ahead, variance, *not_carried, shown, 1.0 + none)

    def _fill_ahead(self, layout: Layout, shared: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """Fill each missing value ahead from its input's window before it. Return the variances."""
        variance, length = np.zeros(ahead.shape), layout.length
        for k, at in enumerate(layout.known_at):
            origins, steps = np.nonzero(np.isnan(ahead[..., k]))
            if len(origins):
                values = np.column_stack([layout.windows(shared)[:, at], ahead[..., k]])
                windows = values[origins[:, None], steps[:, None] + 1 + np.arange(length)]
                own, newest = (
                    self.row.marginal(at * length + np.arange(length)),
                    np.eye(length)[-1:],
                )
                variance[origins, steps, k] = own.variance(np.isnan(windows), newest)[:, 0]
                own.fill(windows, beyond=0.0)
                ahead[origins, steps, k] = windows[:, -1]
        return variance

    def growth(self, frame: Frame, n_steps: int) -> np.ndarray:
        """Return the error's size that theory gives each lead from 1 on, over that at lead 1."""
        if frame.layout.anchor is not None:
            variances = frame.anchor_variances(n_steps)
        elif self.dynamics:
            variances = self.dynamics.variances(n_steps)
        else:
            variances = np.arange(1.0, n_steps + 1)  # As in a random walk.
        return np.sqrt(variances / variances[0]) if variances[0] > 0 else np.ones(n_steps)

    def _with_news(self) -> tuple[Dynamics, News]:
        if self.dynamics is None or self.dynamics.news is None:
            raise ValueError("This needs a forecaster that uses inputs. Fit one with X.")
        return self.dynamics, self.dynamics.news

    def carried(self, rows: Rows, steps: np.ndarray, forget: np.ndarray, refine: Refine) -> Rows:
        """Return the rows as they stand if the target is not read in each one's last ``steps``.

        At each step the inputs turn out other than expected, and that surprise corrects the
        target, as in a Kalman filter. Where ``forget`` says so, the start's target counts as lost.
        """
        frame, layout, (dynamics, news) = rows.frame, rows.frame.layout, self._with_news()
        start = self.rows(frame, rows.origins - steps, steps.max())
        shared, moved = start.shared, np.zeros(len(steps))
        roughness = np.ones((len(steps), steps.max()))
        forgotten = forget[:, None] & layout.reads_target
        shared[forgotten] = np.nan
        self.row.fill(shared)
        for step in range(1, steps.max() + 1):
            at = np.flatnonzero(steps >= step)
            seen, by_part = _inputs_at(frame, start.origins[at] + step)
            reached = start.take(at)
            before = reached.for_lead(step)
            following = dynamics.step(before)
            surprises = (by_part - _first_parts(following[:, :-1], layout))[:, news.columns]
            surprises = np.column_stack([surprises, np.full(len(at), np.nan)])
            news.surprises.fill(surprises)
            following += surprises @ news.effects
            target, roughness[at, step - 1] = refine(
                reached, before, surprises[:, :-1], following[:, -1], step
            )
            following += np.outer(target - following[:, -1], news.effects[-1])
            shared[at] = np.where(np.isnan(seen), following[:, :-1], seen)
            moved[at] += following[:, -1] - shared[at, layout.newest]
        lags = np.array([column.delay for column in layout.shared])
        lost = np.where(layout.reads_target, (lags < steps[:, None]), False) | rows.lost
        return replace(
            rows,
            shared=shared,
            lost=lost,
            steps=steps,
            lost_at_start=start.lost | forgotten,
            shift=moved - frame.rise(start.origins, steps),
            roughness=roughness,
        )

    def variance(self, rows: Rows, slopes: np.ndarray) -> np.ndarray:
        """Return, as (origin, sum), the variance that what is missing leaves in sums of columns.

        ``slopes`` has a row for each sum. An anchor's level counts in each with a slope of 1.
        """
        frame, layout = rows.frame, rows.frame.layout
        total = np.zeros((len(rows.origins), len(slopes)))
        each = np.tile(slopes, (len(total) if rows.steps.any() else 1, 1, 1))
        # From the origin back: each step adds its unseen surprises, and passes on the slopes.
        for back in range(rows.steps.max(initial=0)):
            dynamics, news = self._with_news()
            at = np.flatnonzero(rows.steps > back)
            seen, by_part = _inputs_at(frame, rows.origins[at] - back)
            on_next = np.pad(each[at] * np.isnan(seen)[:, None], [(0, 0), (0, 0), (0, 1)])
            if layout.anchor is not None:
                on_next[..., -1] += 1.0
                on_next[..., layout.newest] -= 1.0
            unseen = np.column_stack([np.isnan(by_part[:, news.columns]), np.ones(len(at), bool)])
            added = news.surprises.variance(unseen, on_next @ news.effects.T)
            total[at] += added * rows.roughness[at, rows.steps[at] - back - 1, None]
            each[at] = on_next @ dynamics.transition.matrix[: slopes.shape[1]].T
        return total + self.row.variance(rows.lost_at_start, each) * rows.roughness[:, :1]


def _inputs_at(frame: Frame, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows without all that reads the target, and the same as `_first_parts` has it."""
    seen = frame.shared(positions)
    seen[:, frame.layout.reads_target] = np.nan
    news = _first_parts(seen, frame.layout)
    for whole, parts in frame.layout.parts.items():  # The mean of some parts is not the step's.
        seen[np.isnan(seen[:, parts]).any(axis=1), whole] = np.nan
    return seen, news


def _first_parts(rows: np.ndarray, layout: Layout) -> np.ndarray:
    """Put each finer input's first part in place of its mean, which a running step lacks."""
    rows = rows.copy()
    for whole, parts in layout.parts.items():
        n_seen = 1 + (~np.isnan(rows[:, parts])).sum(axis=1)
        rows[:, whole] = n_seen * rows[:, whole] - np.nansum(rows[:, parts], axis=1)
    return rows


def _independent(columns: np.ndarray, candidates: list[int], least: np.ndarray) -> list[int]:
    """Keep, in order, each candidate that has enough variance beyond those before it."""
    left, kept = columns[:, candidates].T @ columns[:, candidates] / len(columns), []
    own = left.diagonal().copy()
    for at, column in enumerate(candidates):
        if left[at, at] > max(least[column], _OWN_NEWS * own[at], 1e-300) and least[column] > 0:
            left = left - np.outer(left[at], left[at]) / left[at, at]
            kept.append(column)
    return kept


def _interpolate(windows: np.ndarray) -> None:
    """Fill each window's gaps from that window alone, in place; one with no value stays NaN.

    A gap between two values is interpolated, and one at either end holds the nearest value.
    """
    missing = np.isnan(windows)
    if not missing.any():
        return
    broken = missing.any(axis=2) & ~missing.all(axis=2)
    values, missing = windows[broken], missing[broken]
    lags = np.arange(windows.shape[2])
    before = np.maximum.accumulate(np.where(missing, -1, lags), axis=1)
    after = np.minimum.accumulate(np.where(missing, len(lags), lags)[:, ::-1], axis=1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == len(lags), before, after)
    low, high = np.take_along_axis(values, before, 1), np.take_along_axis(values, after, 1)
    windows[broken] = low + (high - low) * (lags - before) / np.maximum(after - before, 1)
