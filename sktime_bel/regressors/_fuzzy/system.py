"""A Takagi-Sugeno system: hybrid learning, prediction and online adaptation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, lapack

from sktime_bel._threads import one_thread
from sktime_bel.kernels import fuzzy, rls
from sktime_bel.regressors._fuzzy.least_squares import (
    MAX_CONSEQUENTS,
    Equations,
    Rows,
    rule_penalty,
    solve,
)
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._scaling import Affine, blocks, spread
from sktime_bel.state import Part

# In deviations of the linear model's error. Beyond it one storm hour would steer a whole batch.
HUBER = 2.0
# Rules see an input's direction, but no more of its size than this many deviations an axis.
RADIUS = 3.5
# Where the rules leave less than this share of the linear model's error, the data are clean enough
# for them to be trusted further out, and the ball's edge would itself be the largest error.
CLEAN = 0.2
CLEAN_RADIUS = 8.0


@dataclass
class Training:
    """Settings of hybrid learning."""

    max_iter: int
    learning_rate: float
    ridge: float | None
    rng: np.random.RandomState


@dataclass
class FuzzySystem(Part):
    """One global linear model, plus rules that correct it locally.

    The rules work on inputs drawn in to a ball around the training data, so their correction is
    bounded, and only the linear model extrapolates.
    """

    cortex: Affine
    premises: Premises
    #: The linear model: a constant, then a slope for each of the cortex's variables.
    linear: np.ndarray
    #: The deviation of its error: the unit in which the consequents are held.
    scale: float
    #: A row for each rule. After `adapt`, a path of these has one more axis in front.
    consequents: np.ndarray
    #: The consequents that forgetting falls back on.
    anchor: np.ndarray
    #: A square root of the consequents' covariance.
    root: np.ndarray
    ceiling: float
    #: The largest error, in units of `scale`, that is learned online.
    largest_error: float
    radius: float
    ridge: float
    #: Cross-validated error before and after each epoch, over that of the linear model.
    loss_curve: list[float]
    #: How much of the rules' correction is added to the linear model.
    share: float = 1.0
    #: How much of the fitted correction is held back. What is learned online counts in full.
    withheld: float = 0.0
    #: Until the first row is learned online, this may stand for the root: the upper triangle of the
    #: normal equations. All leads share it, which saves most of a file.
    information: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        cortex: Affine,
        premises: Premises,
        training: Training,
        *,
        linear_model: bool = True,
    ) -> Self:
        """Alternate least squares for the consequents with gradient steps for the premises.

        Without ``linear_model`` the rules are shrunk toward an output of 0.
        """
        z = with_constant(cortex, X)
        if premises.n_rules * z.shape[1] > MAX_CONSEQUENTS:
            raise ValueError(
                f"{premises.n_rules} rules on {z.shape[1] - 1} inputs have more than "
                f"{MAX_CONSEQUENTS} consequents. Use fewer rules, inputs or lags."
            )
        linear = _linear_model(z, y, weight) if linear_model else np.zeros(z.shape[1])
        residual = y - z @ linear
        scale = spread(residual)
        radius = RADIUS
        rows = Rows(premises.variables(X), draw_in(z, radius), residual / scale, weight)
        solution = solve(rows, premises, training.ridge, None, linear_model)
        if solution.error < CLEAN:
            radius = CLEAN_RADIUS
            rows.z = draw_in(with_constant(cortex, X), radius)
            solution = solve(rows, premises, training.ridge, None, linear_model)

        best = solution
        moving = replace(premises, params=premises.params.copy())
        errors = [solution.error]
        adam = np.zeros((2, *moving.params.shape))
        batch = int(np.clip(len(y) // 8, 16, 256))
        for rates in schedule(training, -(-len(y) // batch)):
            order = shuffled(len(y), training.rng)
            theta = solution.theta.reshape(premises.n_rules, -1)
            fuzzy.descend(*rows.arrays, order, *moving.layout, theta, HUBER, batch, rates, adam)
            solution = solve(rows, moving, training.ridge, solution.ridge, linear_model)
            errors.append(solution.error)
            if solution.error < best.error * (1 - 1e-7):
                best = solution
                premises = replace(moving, params=moving.params.copy())

        theta = best.theta.reshape(premises.n_rules, -1)
        root = inverse_root(best.factor)
        return cls(
            cortex=cortex,
            premises=premises,
            linear=linear,
            scale=scale,
            consequents=theta,
            anchor=theta,
            root=root,
            ceiling=ceiling_of(root),
            largest_error=largest_error_of(residual, y),
            radius=radius,
            ridge=best.ridge,
            loss_curve=errors,
        )

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.consequents.ndim == 2 and len(parts := blocks(X)) > 1:
            return np.concatenate([self.predict(X[rows]) for rows in parts])
        z = with_constant(self.cortex, X)
        linear = z @ self.linear
        strengths = self.premises.fire(X)
        if self.consequents.ndim == 2:
            blend = strengths @ self._corrections
        else:
            blend = np.einsum("nr,nrj->nj", strengths, self._corrections)
        return linear + np.einsum("nj,nj->n", blend, draw_in(z, self.radius))

    @property
    def _corrections(self) -> np.ndarray:
        """What each rule adds to the linear model, in the target's unit."""
        return self.scale * (self.share * self.consequents - self.withheld * self.anchor)

    def consequent(self, rule: int) -> tuple[float, np.ndarray]:
        """Return a rule's constant and its slopes on the columns, with the linear model's added."""
        return in_columns(self.cortex, self.linear + self._corrections[rule])

    def _rows(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Rows:
        z = with_constant(self.cortex, X)
        target = (y - z @ self.linear) / self.scale
        return Rows(self.premises.variables(X), draw_in(z, self.radius), target, weight)

    def absorb(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Self:
        """Return the system with these rows added to its least squares, all at once."""
        new = Equations.of(self._rows(X, y, weight), [np.arange(len(y))], self.premises)
        gram = new.gram[0]
        moment = new.moment[0]
        # In the coordinates of the root, the information so far is the identity.
        theta = self.consequents.ravel()
        factor = np.linalg.cholesky(np.eye(len(theta)) + self.root.T @ gram @ self.root)
        step = cho_solve((factor, True), self.root.T @ (moment - gram @ theta))
        theta = (theta + self.root @ step).reshape(self.consequents.shape)
        root = self.root @ inverse_root(factor)
        return replace(self, consequents=theta, anchor=theta, root=root)

    def _with_root(self, information: np.ndarray) -> Self:
        n_rules, width = self.consequents.shape
        matrix = rule_penalty(n_rules, width, free_mean=True)(self.ridge)
        matrix.T[np.triu_indices(len(matrix))] += information
        with one_thread():  # NumPy's BLAS threads and SciPy's would wait for each other.
            root = inverse_root(np.linalg.cholesky(matrix))  # It reads only the lower triangle.
        return replace(self, root=root, ceiling=ceiling_of(root), information=None)

    def adapt(
        self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, forgetting: float, stops: np.ndarray
    ) -> tuple[Self, Self, np.ndarray]:
        """Learn rows one by one, by recursive least squares.

        Return the system afterwards, its path over all stops but the last, and its prediction
        of each row, with nothing withheld, from just before it learned that row.
        """
        if self.information is not None:
            return self._with_root(self.information).adapt(X, y, weight, forgetting, stops)
        z = with_constant(self.cortex, X)
        linear = z @ self.linear
        theta = self.consequents.flatten()
        root = self.root.copy()
        path = np.empty((len(stops), len(theta)))
        before = rls.learn(
            self.premises.fire(X),
            draw_in(z, self.radius),
            (y - linear) / self.scale,
            weight,
            theta,
            root,
            float(forgetting),
            self.anchor.flatten(),
            self.ceiling,
            self.largest_error,
            stops,
            path,
        )
        shape = self.consequents.shape
        return (
            replace(self, consequents=theta.reshape(shape), root=root),
            replace(self, consequents=path[:-1].reshape(-1, *shape)),
            linear + self.share * self.scale * before,
        )


def ceiling_of(root: np.ndarray) -> float:
    """Return the largest variance that forgetting may give a consequent."""
    return max(1.0, 2 * float((root**2).sum(axis=1).max()))


def largest_error_of(residual: np.ndarray, y: np.ndarray) -> float:
    """Return the largest error that is learned online."""
    return float(max(np.abs(residual).max(), y.std()) / spread(residual)) or np.inf


def in_columns(cortex: Affine, theta: np.ndarray) -> tuple[float, np.ndarray]:
    """Turn a constant and slopes on the cortex's variables into those on the columns."""
    slopes = cortex.matrix @ theta[1:]
    return theta[0] - cortex.origin @ slopes, slopes


def with_constant(cortex: Affine, X: np.ndarray) -> np.ndarray:
    matrix = np.zeros((len(cortex.matrix), 1 + cortex.matrix.shape[1]))
    matrix[:, 1:] = cortex.matrix
    z = Affine(cortex.origin, matrix)(X)
    z[:, 0] = 1.0
    return z


def draw_in(z: np.ndarray, radius: float) -> np.ndarray:
    """Shorten, in place, the rows that reach outside the ball."""
    inputs = z[:, 1:]
    squares = np.einsum("nj,nj->n", inputs, inputs)
    limit = radius**2 * inputs.shape[1]
    if len(outside := (squares > limit).nonzero()[0]):
        inputs[outside] *= np.sqrt(limit / squares[outside])[:, None]
    return z


def _linear_model(z: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    gram = sum(z[rows].T * weight[rows] @ z[rows] for rows in blocks(z))
    linear = np.linalg.lstsq(gram, (weight * (y - y[0])) @ z)[0]
    linear[0] += y[0]
    return linear


def inverse_root(factor: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(lapack.dtrtri(factor, lower=True)[0].T)


def shuffled(n_rows: int, rng: np.random.RandomState) -> np.ndarray:
    """Return the rows in random order; in runs of four once single ones would miss the cache."""
    run = 4 if n_rows > 20_000 else 1
    order = (run * rng.permutation(-(-n_rows // run))[:, None] + np.arange(run)).ravel()
    return order[order < n_rows]


def schedule(training: Training, n_batches: int) -> np.ndarray:
    """Return a rate for each epoch and batch: a linear decay, with Adam's bias correction."""
    n_steps = training.max_iter * n_batches
    step = np.arange(1, n_steps + 1)
    correction = np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
    decay = np.linspace(1, 0, n_steps, endpoint=False)
    return (training.learning_rate * decay * correction).reshape(training.max_iter, n_batches)
