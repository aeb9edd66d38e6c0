"""Estimating the target's missing last values from inputs that are newer than it.

The row of the last observation is carried forward a step at a time by the linear recursion. At each
step the inputs turn out other than expected, and that surprise corrects the target, as in a Kalman
filter. The models then forecast from the row that has been reached.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context import Filler, Frame, Layout
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._queries import Queries
from sktime_bel.forecasters._training import Training, sample
from sktime_bel.state import Part

#: Most steps that a row is carried. In a longer gap it starts there, with its lags filled in.
LONGEST = 48
#: From this length of gap on, the target's long memories mislead, and the inputs stand alone.
FORGOTTEN = 4 * LONGEST
_MOST_ROWS, _EXAMPLES_PER_COLUMN = 50_000, 5
# With fewer rows a regressor would learn their noise, and the rehearsed errors would be too small.
_FEWEST_FOR_MODEL = 5000
# A column brings news if the row before it leaves the first share of its variance unexplained, and
# the other news the second share of that rest.
_NEWS, _OWN_NEWS = 1e-4, 0.03
# How far beyond the fitted range, as a share of it, a nowcast may go.
_MARGIN = 1.0
# The share of news that was lost is a running mean over about so many steps.
_RECENT_STEPS = 4


@dataclass
class Nowcaster(Part):
    """How the surprises in one step's inputs go with that in its target."""

    #: The shared columns that bring news.
    news: np.ndarray
    #: Estimates the surprises that are not seen. The target's comes last.
    surprises: Filler
    #: How much each surprise moves the next row, and last the next target.
    effects: np.ndarray
    #: Given enough rows: the forecaster's regressor, from a row and the surprises to the target.
    model: Any

    @classmethod
    def fit(cls, tier: LeadModels, training: Training) -> Self | None:
        """Return None if the series is too short to tell."""
        layout, frame = tier.layout, training.frame
        origins = sample(frame.complete(1), _MOST_ROWS)
        if tier.recursion is None or len(origins) < _EXAMPLES_PER_COLUMN * layout.width:
            return None
        following = frame.shared(origins + 1)
        tier.filler.fill(following)
        target = frame.tracks[0][origins + 1] - frame.level(origins)
        rows = tier.rows(frame, origins, [1])
        errors = np.column_stack([following, target]) - tier.recursion.step(rows)
        by_part = _first_parts(errors, layout)
        repeats = np.char.startswith(layout.shared_names, "memory(")
        candidates = np.flatnonzero((layout.taps[:, 1] == 0) & ~layout.follows_target & ~repeats)
        news = _independent(by_part, candidates, _NEWS * following.var(axis=0))
        surprises = by_part[:, [*news, -1]]
        spread = surprises.std(axis=0)
        size = np.where(spread > 0, spread, np.inf)
        effects = np.linalg.lstsq(surprises / size, errors)[0] / size[:, None]
        model = None
        if news and len(origins) >= _FEWEST_FOR_MODEL and not layout.trend:
            model = training.model(1).fit(np.column_stack([rows, surprises[:, :-1]]), target)
        return cls(np.array(news, dtype=np.int64), Filler.fit(surprises), effects, model)

    def carried(
        self, tier: LeadModels, queries: Queries, ages: np.ndarray, blind: np.ndarray | None = None
    ) -> Queries:
        """Return the queries as they stand if each one's last ``ages`` targets are not known.

        For a rehearsal, ``blind`` marks the queries whose inputs at those steps are hidden too.
        """
        if not ages.any():
            return queries
        frame, layout = queries.frame, tier.layout
        steps = np.minimum(ages, np.clip(queries.origins - layout.lookback, 0, LONGEST))
        latest = queries.origins - steps
        start = tier.queries(frame, latest, queries.ahead)
        shared, unseen, moved = start.shared, np.zeros(len(steps)), np.zeros(len(steps))
        shared[np.ix_(ages >= FORGOTTEN, layout.follows_target)] = np.nan
        tier.filler.fill(shared)
        hidden = np.tile(layout.follows_target, (len(steps), 1))
        if blind is not None:
            hidden[blind] = True
        for step in range(1, steps.max() + 1):
            at = np.flatnonzero(steps >= step)
            seen = frame.shared(latest[at] + step)
            seen[hidden[at]] = np.nan
            shared[at], rise, share = self._step(tier, frame, shared[at], seen, latest[at], step)
            moved[at] += rise
            unseen[at] += (share - unseen[at]) / min(step, _RECENT_STEPS)
        return replace(
            queries,
            shared=shared,
            lost=start.lost & ~(layout.follows_target & (steps > 0)[:, None]),
            ages=ages,
            steps=steps,
            unseen=unseen,
            shift=moved - frame.rise(latest, steps),
        )

    def _step(
        self,
        tier: LeadModels,
        frame: Frame,
        shared: np.ndarray,
        seen: np.ndarray,
        latest: np.ndarray,
        step: int,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the next rows, how far their anchor's level moved, and the news' lost share."""
        layout = tier.layout
        assert tier.recursion is not None
        known = frame.series.values[latest + step][:, layout.known]
        known = np.where(np.isnan(known), layout.windows(shared)[:, layout.known_at, -1], known)
        rows = np.column_stack([shared, frame.own(latest, step, known)])
        following = tier.recursion.step(rows)

        news = _first_parts(seen, layout) - _first_parts(following[:, :-1], layout)
        surprises = np.column_stack([news[:, self.news], np.full(len(news), np.nan)])
        share = self._lost_share(np.isnan(surprises))
        self.surprises.fill(surprises)
        following += surprises @ self.effects
        target, rise = following[:, -1], frame.rise(latest, 1)
        if self.model is not None:
            target = np.ravel(self.model.predict(np.column_stack([rows, surprises[:, :-1]])))
        lags = layout.windows(shared)[:, 0]
        target = rise + tier.envelope.hold(target - rise, lags, step, _MARGIN)
        if not (layout.scale or layout.season or layout.trend):  # The row is in the series' unit.
            low, high = tier.bounds
            target = np.clip(target, lags.min(axis=1, initial=low), lags.max(axis=1, initial=high))
        following += np.outer(target - following[:, -1], self.effects[-1])

        for whole, parts in layout.parts.items():  # The mean of some parts is not the step's.
            seen[np.isnan(seen[:, parts]).any(axis=1), whole] = np.nan
        shared = np.where(np.isnan(seen), following[:, :-1], seen)
        return shared, following[:, -1] - shared[:, layout.newest], share

    def _lost_share(self, lost: np.ndarray) -> np.ndarray:
        """Return how much of what the inputs could tell of the target was not seen, from 0 to 1."""
        if len(self.news) == 0:
            return np.zeros(len(lost))
        target = np.arange(lost.shape[1])[None] == len(self.news)
        patterns = np.vstack([target, np.ones_like(target), lost])
        left = self.surprises.lost_variance(patterns, target.astype(np.float64))[:, 0]
        return np.clip((left[2:] - left[0]) / max(left[1] - left[0], 1e-12), 0.0, 1.0)


def ages_at(frame: Frame, origins: np.ndarray, delay: int = 0) -> np.ndarray:
    """Return how many of each origin's last targets are missing, if ``delay`` more are hidden."""
    observed = np.flatnonzero(~np.isnan(frame.series.values[:, 0]))
    latest = np.append(-FORGOTTEN, observed)[np.searchsorted(observed, origins - delay, "right")]
    return np.minimum(origins - latest, FORGOTTEN)


def _first_parts(rows: np.ndarray, layout: Layout) -> np.ndarray:
    """Put each finer input's first part in place of its mean, which a running step lacks."""
    rows = rows.copy()
    for whole, parts in layout.parts.items():
        n_seen = 1 + (~np.isnan(rows[:, parts])).sum(axis=1)
        rows[:, whole] = n_seen * rows[:, whole] - np.nansum(rows[:, parts], axis=1)
    return rows


def _independent(columns: np.ndarray, candidates: np.ndarray, least: np.ndarray) -> list[int]:
    """Keep, in order, each candidate that has enough variance beyond those before it."""
    left, kept = columns[:, candidates].T @ columns[:, candidates] / len(columns), []
    own = left.diagonal().copy()
    for at, column in enumerate(candidates):
        if left[at, at] > max(least[column], _OWN_NEWS * own[at], 1e-300) and least[column] > 0:
            left = left - np.outer(left[at], left[at]) / left[at, at]
            kept.append(int(column))
    return kept
