"""Fitting mixture models by Adam, with a prior that holds them back while rows are few."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from sktime_bel._threads import one_thread
from sktime_bel.regressors._mixture.bodies import Network, Rules
from sktime_bel.regressors._mixture.likelihood import LEAN, LOG_SCALE, MEAN, gradient, level_off
from sktime_bel.regressors._mixture.model import MixtureModel

_ROWS_PER_RULE = 1000
# A pass takes so many of the rows at most: more rows then cost no more time.
_LONGEST_PASS = 150_000
# A pass has about 128 batches, within these sizes.
_SMALLEST_BATCH = 128
_LARGEST_BATCH = 512
# The rate rises over this share of the steps.
_FEWEST_STEPS = 40
_WARM_UP = 0.02
# The first rate times the steps is at least this, so that a few steps can still go somewhere.
_LEAST_TRAVEL = 2.0
# The prior's strength, in independent errors.
_ON_CONSTANTS = 20.0
_ON_SHAPES = 30.0
_ON_TERMS = 60.0
_ON_SLOPES = 300.0
# With only so many rows for each feature, the prior on the main outputs' slopes is twice as strong.
_CROWDED = 20
# The same features serve the scale, which few of them move. Its prior is so many times as strong.
_ON_SCALE = 8
# Features are decorrelated, but no direction is magnified as if its variance were less than this.
_LEAST_VARIANCE = 0.2


@dataclass
class Errors:
    """A forecaster's errors at some leads, each in a unit near its size, with what was known."""

    leads: np.ndarray
    #: How much each lead counts in what the leads share.
    importance: np.ndarray
    #: Standardised features as (row, feature), and each lead's own as (row, lead, feature).
    x: np.ndarray
    own: np.ndarray
    #: As (row, lead), NaN where there is none.
    values: np.ndarray
    #: As (row, bound, lead): the error that lands on each bound that holds a mass.
    bounds: np.ndarray
    #: As (row, lead): what is added to the logarithm of the scale.
    log_unit: np.ndarray

    def batch(self, rows: np.ndarray) -> Self:
        """Return these rows with their axis last, as the model takes them."""
        arrays = self.x, self.own, self.values, self.bounds, self.log_unit
        moved = (np.moveaxis(array[rows], 0, -1) for array in arrays)
        return type(self)(
            self.leads, self.importance, *(np.ascontiguousarray(a, np.float32) for a in moved)
        )


@dataclass(frozen=True)
class MixtureLearner:
    """How a mixture model is fitted. By default it is small, and leaves the forecast as it is."""

    body: type[Rules] | type[Network] = Rules
    #: Whether the error's mean is learned too, and added to the forecast.
    corrects: bool = False
    #: Whether it is shown BELRFS's reward.
    rewarded: bool = False
    n_members: int = 1
    #: At most: fewer rows get fewer.
    n_rules: int = 6
    n_directions: int = 4
    n_passes: int = 3
    rate: float = 0.01
    #: How much the squared error counts beside the likelihood.
    squares: float = 0.5
    #: Whether the lean is learned, and the scale taken through `likelihood.level_off`. Other
    #: series gain nothing by a lean, and their intervals only get noisier.
    for_storms: bool = False
    seed: int = 0

    def fit(self, errors: Errors, constants: np.ndarray, shape: np.ndarray) -> list[MixtureModel]:
        """Fit the members, from these main and shape outputs."""
        x = errors.x
        variances, axes = np.linalg.eigh(x.T @ x / len(x))
        whitening = (axes / np.sqrt(np.maximum(variances, 0) + _LEAST_VARIANCE)) @ axes.T
        n_rules = int(np.clip(len(x) // _ROWS_PER_RULE, 1, self.n_rules))
        fit = partial(self._member, replace(errors, x=x @ whitening), constants, shape, n_rules)
        # One rule is a linear model, which every member would find alike.
        n = self.n_members if n_rules > 1 else 1
        with one_thread(), ThreadPoolExecutor(n) as threads:
            # Only on the largest batches does NumPy leave Python's lock free for long enough.
            each = threads.map if len(x) >= 128 * _LARGEST_BATCH else map
            return [member.reading(whitening) for member in each(fit, range(n))]

    def _member(
        self, errors: Errors, constants: np.ndarray, shape: np.ndarray, n_rules: int, number: int
    ) -> MixtureModel:
        rng = np.random.default_rng([self.seed, number])
        n_features = errors.x.shape[1]
        body = self.body.start(n_features, n_rules, min(n_rules - 1, self.n_directions), rng)
        return self._descended(
            MixtureModel.constant(body, errors.own.shape[2], constants, shape), errors, rng
        )

    def _descended(
        self, model: MixtureModel, errors: Errors, rng: np.random.Generator
    ) -> MixtureModel:
        """Take Adam's steps on batches of the rows, at a rate that falls to 0."""
        rows = rng.permutation(len(errors.x))
        size = min(int(np.clip(len(rows) // 128, _SMALLEST_BATCH, _LARGEST_BATCH)), len(rows))
        n_steps = (
            max(self.n_passes * min(len(rows), _LONGEST_PASS) // size, _FEWEST_STEPS)
            if self.n_passes
            else 0
        )
        # The batches are dealt once, since that takes a fifth as long as learning them.
        batches = [errors.batch(own) for own in np.array_split(rows, len(rows) // size)]
        order = [
            at for _ in range(1 + n_steps // len(batches)) for at in rng.permutation(len(batches))
        ]
        importance = errors.importance
        crowding = 1 + _CROWDED * errors.x.shape[1] / len(rows)
        # Errors that are closer together than their lead overlap, and count as one.
        prior = _joined(_prior(model, importance * errors.leads / len(rows), crowding))

        # The model's arrays become views of one, which Adam moves in place.
        start = _joined(model.weights)
        flat = start.copy()
        ends = np.cumsum([array.size for array in model.weights])
        pairs = zip(np.split(flat, ends[:-1]), model.weights, strict=True)
        model = model.with_weights([part.reshape(array.shape) for part, array in pairs])
        mean = np.zeros_like(flat)
        square = np.zeros_like(flat)
        first_rate = max(self.rate, _LEAST_TRAVEL / max(n_steps, 1))
        per_error = (importance / size).astype(np.float32)[:, None]
        for step in range(1, n_steps + 1):
            slope = self._gradient(model, batches[order[step - 1]], per_error) + prior * (
                flat - start
            )
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            rate = first_rate * min(step / n_steps / _WARM_UP, 1) * (1 - (step - 1) / n_steps)
            rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            flat -= rate * mean / (np.sqrt(square) + 1e-10)
        return model

    def _gradient(self, model: MixtureModel, batch: Errors, per_error: np.ndarray) -> np.ndarray:
        main, shape, backward = model.outputs(batch.x, batch.own)
        seen = ~np.isnan(batch.values)
        scale_slope = level_off(main) if self.for_storms else 1
        main[LOG_SCALE] += batch.log_unit
        values = np.where(seen, batch.values, 0)
        d_main, d_shape = gradient(main, shape, values, batch.bounds, self.squares)
        d_main[LOG_SCALE] *= scale_slope
        d_main[LEAN] *= self.for_storms
        if not self.corrects:
            d_main[MEAN] = 0.0
        counted = seen * per_error
        d_main *= counted
        d_shape *= counted
        return _joined(backward(d_main, d_shape))


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays], dtype=np.float32)


def _prior(model: MixtureModel, one_error: np.ndarray, crowding: float) -> list[np.ndarray]:
    """Return the pull of each weight toward its start, given what one error counts at each lead."""
    strengths = {
        "consequents": _ON_TERMS * crowding,
        "gated": _ON_TERMS * crowding,
        "linear": _ON_SLOPES * crowding,
        "own": _ON_SLOPES * crowding,
        "constants": _ON_CONSTANTS,
        "shapes": _ON_SHAPES,
        "shape_constants": _ON_CONSTANTS,
    }
    pulls = [0 * weights for weights in vars(model.body).values()]
    for name, strength in strengths.items():
        weights = getattr(model, name)
        by_lead = strength * one_error.reshape(-1, *[1] * (weights.ndim - 2))
        pulls.append(by_lead + 0 * weights)
        if name == "linear":
            pulls[-1][LOG_SCALE] *= _ON_SCALE
    return pulls
