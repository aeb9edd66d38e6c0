"""Boosted fuzzy rules: many small systems, each taught by the punishment that the others leave."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sktime_bel.kernels import boosting
from sktime_bel.state import Part

# A ramp lies between two of these quantiles of its column. Heat and spikes need the far ones.
_QUANTILES = np.array([0.002, 0.01, 0.025, *np.linspace(0.05, 0.95, 16), 0.975, 0.99, 0.998])
# A column with more distinct ones than this is continuous. Its ramps are twice as wide.
_MOST_DISCRETE = 14
# Values that differ by this share of their size are one, in single precision.
_ROUNDING = 1e-6
# So many rows give those quantiles, and so many choose a system's inputs.
_FOR_QUANTILES = 3000
_FOR_SEARCH = 2000
# Each input is the best of this share of the columns, within limits, so that systems differ.
_SHARE_TRIED = 0.25
_TRIED = (4, 24)
# Systems are added so many at a time, until so many such rounds have not helped the held-out rows.
_ROUND = 10
_PATIENCE = 2


@dataclass
class BoostedRules(Part):
    """A sum of Takagi-Sugeno systems with constant consequents. See `kernels.boosting.Systems`."""

    columns: np.ndarray
    ramps: np.ndarray
    consequents: np.ndarray
    shares: np.ndarray

    @classmethod
    def blank(cls, n_systems: int, n_inputs: int) -> Self:
        return cls(
            columns=np.zeros((n_systems, n_inputs), dtype=np.int64),
            ramps=np.zeros((n_systems, n_inputs, 2), dtype=np.float32),
            consequents=np.zeros((n_systems, 2**n_inputs), dtype=np.float32),
            shares=np.zeros((n_systems, 2**n_inputs), dtype=np.float32),
        )

    @classmethod
    def mean_of(cls, members: list[Self]) -> Self:
        joined = cls(*map(np.concatenate, zip(*(own.arrays() for own in members), strict=True)))
        joined.consequents /= len(members)
        return joined

    def arrays(self) -> boosting.Systems:
        return boosting.Systems(self.columns, self.ramps, self.consequents, self.shares)

    def part(self, systems: slice) -> Self:
        """Return a view of some systems."""
        return type(self)(*(array[systems] for array in self.arrays()))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the output for each row, given as (column, row)."""
        return boosting.outputs(np.ascontiguousarray(X, np.float32), self.arrays())

    def strengths(self, x: np.ndarray) -> np.ndarray:
        """Return how far each rule fires in one row, as (system, rule)."""
        start, end = self.ramps.transpose(2, 0, 1)
        high = np.clip((x[self.columns] - start) / (end - start), 0.0, 1.0)[:, None]
        return np.where(self.is_high, high, 1 - high).prod(axis=2)

    @property
    def is_high(self) -> np.ndarray:
        """As (rule, input): whether the rule wants that input high, or else low."""
        n_inputs = self.columns.shape[1]
        return (np.arange(2**n_inputs)[:, None] >> np.arange(n_inputs)) % 2 == 1


class Fold(NamedTuple):
    """The rows in the order in which one member takes them: first those that it learns."""

    order: np.ndarray
    n_learned: int
    X: np.ndarray
    bins: np.ndarray


@dataclass
class Examples:
    """Rows as (column, row), binned and dealt to folds. Several targets can be learned on them."""

    folds: list[Fold]
    #: As in `kernels.boosting.Search`.
    ramps: np.ndarray
    n_bins: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, labels: np.ndarray) -> Self:
        """Prepare rows that are in a random order, given each one's fold."""
        ordered = np.sort(X[:, :_FOR_QUANTILES], axis=1)
        at_quantiles = ordered[:, (_QUANTILES * ordered.shape[1]).astype(np.int64)]
        ramps = np.tile(np.array([0, 1], np.float32), (len(X), len(_QUANTILES) + 1, 1))
        n_bins = np.empty(len(X), dtype=np.int64)
        bins = np.zeros(X.shape, dtype=np.uint8)
        for column, x in enumerate(X):
            centres = np.unique([x.min(), *at_quantiles[column], x.max()])
            # Values that differ by rounding alone are one.
            centres = centres[
                np.diff(centres, prepend=-np.inf) > _ROUNDING * np.abs(centres) + 1e-30
            ]
            n_bins[column] = len(centres)
            cuts = (centres[:-1] + centres[1:]) / 2
            for cut in cuts:
                bins[column] += x > cut
            ramps[column, : len(cuts), 0] = centres[:-1]
            ramps[column, : len(cuts), 1] = centres[1:]
            if len(centres) > _MOST_DISCRETE:
                ramps[column, 1 : len(cuts), 0] = cuts[:-1]
                ramps[column, : len(cuts) - 1, 1] = cuts[1:]
        folds = []
        for fold in range(labels.max() + 1):
            order = np.argsort(labels == fold, kind="stable")
            n_learned = int(np.count_nonzero(labels != fold))
            folds.append(Fold(order, n_learned, X.take(order, axis=1), bins.take(order, axis=1)))
        return cls(folds, ramps, n_bins)


class Boosted(NamedTuple):
    #: By fold: the rules that have not seen it.
    members: list[BoostedRules]
    #: By row: the output of the member that has not seen it.
    held_out: np.ndarray

    def unseen(self, X: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the same for other rows, given as (column, ...), and the fold of each."""
        found = np.zeros(labels.shape)
        for fold, member in enumerate(self.members):
            if len(member.columns):
                at = np.flatnonzero(labels == fold)
                found.flat[at] = member.predict(X.reshape(len(X), -1).take(at, axis=1))
        return found


@dataclass(frozen=True)
class Booster:
    """How boosted rules are fitted."""

    #: At most. Held-out rows decide how many are kept.
    n_systems: int
    n_inputs: int
    rate: float
    #: In rows: a rule that fires in few is drawn to 0.
    ridge: float = 30.0
    #: Huber's limit: a larger error pulls no harder.
    limit: float = 1.5
    seed: int = 0

    def fit(self, examples: Examples, y: np.ndarray) -> Boosted:
        """Fit a member without each fold, for as long as that helps on the folds."""
        rng = np.random.default_rng(self.seed)
        folds = examples.folds
        members = [BoostedRules.blank(self.n_systems, self.n_inputs) for _ in folds]
        targets = [y[fold.order[: fold.n_learned]].astype(np.float32) for fold in folds]
        totals = np.zeros((len(folds), len(y)), dtype=np.float32)
        settings = self.rate, self.ridge, self.limit
        best = np.zeros(len(y))
        least = self._loss(y)
        n_kept = 0
        for first in range(0, self.n_systems if examples.n_bins.max() > 1 else 0, _ROUND):
            held_out = np.empty(len(y))
            for fold, member, own, total in zip(folds, members, targets, totals, strict=True):
                new = member.part(slice(first, first + _ROUND))
                search = _search(examples, fold, new, rng)
                boosting.grow(fold.X, own, total, search, settings, new.arrays())
                held_out[fold.order[fold.n_learned :]] = total[fold.n_learned :]
            if (loss := self._loss(y - held_out)) < least:
                best = held_out
                least = loss
                n_kept = first + _ROUND
            elif first + _ROUND >= n_kept + _PATIENCE * _ROUND:
                break
        return Boosted([member.part(slice(n_kept)) for member in members], best)

    def _loss(self, errors: np.ndarray) -> float:
        pulls = np.clip(errors, -self.limit, self.limit)
        return float(pulls @ (errors - pulls / 2))


def _search(
    examples: Examples, fold: Fold, new: BoostedRules, rng: np.random.Generator
) -> boosting.Search:
    """Draw the columns and the rows among which new systems look for their inputs."""
    varying = np.flatnonzero(examples.n_bins > 1)
    n_tried = int(np.clip(_SHARE_TRIED * len(varying), *_TRIED))
    draws = rng.random((*new.columns.shape, len(varying))).argsort(axis=2)[..., :n_tried]
    n_rows = min(_FOR_SEARCH, fold.n_learned)
    first_rows = rng.integers(fold.n_learned - n_rows + 1, size=len(draws))
    candidates = np.ascontiguousarray(varying[draws])
    return boosting.Search(
        fold.bins, examples.ramps, examples.n_bins, candidates, first_rows, n_rows
    )
