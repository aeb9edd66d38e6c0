"""LOLIMOT: local linear models on a tree of halved boxes."""

from dataclasses import replace

import numpy as np
from sklearn.utils import check_random_state

from sktime_bel._docs import documented
from sktime_bel.kernels import fuzzy
from sktime_bel.regressors._anfis import ANFISRegressor
from sktime_bel.regressors._fuzzy.premises import Premises, default_n_rules, parameters
from sktime_bel.regressors._fuzzy.system import FuzzySystem, Training
from sktime_bel.regressors._fuzzy.wide_fit import WideFit
from sktime_bel.regressors._neurofuzzy import SingleSystemRegressor
from sktime_bel.regressors._scaling import Affine, spread

_GROWING_ROWS = 8000


@documented(ANFISRegressor)
class LOLIMOTRegressor(SingleSystemRegressor):
    """Local linear model tree (Nelles, 2001).

    The box of the worst local model is halved along the axis that helps most, again and again,
    with Nelles's local least squares on at most 8,000 rows. The consequents are then fitted to
    all rows jointly, as in `ANFISRegressor`.

    Parameters
    ----------
    n_rules : int or None
        Most local models. None takes 12, or one for every 10 rows if that is fewer.
    random_state : int, RandomState or None
        Seed of the rows that the tree is grown on.

    Attributes
    ----------
    n_rules_ : int
        The number of rules.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_bel.regressors import LOLIMOTRegressor
    >>> X = np.random.default_rng(0).uniform(-2, 2, size=(500, 2))
    >>> LOLIMOTRegressor().fit(X, X[:, 0] * X[:, 1]).predict([[1.0, 2.0]]).round()
    array([2.])

    References
    ----------
    Nelles, O. (2001). Nonlinear System Identification. Springer.
    """

    def __init__(
        self,
        *,
        n_rules: int | None = None,
        n_directions: int | None = None,
        ridge: float | None = None,
        forgetting: float = 1.0,
        n_lags: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_rules = n_rules
        self.n_directions = n_directions
        self.ridge = ridge
        self.forgetting = forgetting
        self.n_lags = n_lags
        self.random_state = random_state

    def _fit_system(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> FuzzySystem:
        rng = check_random_state(self.random_state)
        cortex = Affine.whitening(X, self.n_lags_)
        premises = self._grow(X, y, weight, cortex, rng)
        return FuzzySystem.fit(X, y, weight, cortex, premises, Training(0, 0.0, self.ridge, rng))

    def _wide_premises(self, fit: WideFit) -> Premises:
        """Learn directions as ANFIS does, then grow the tree along them."""
        rng = check_random_state(self.random_state)
        anfis = ANFISRegressor(n_directions=self.n_directions, random_state=rng)
        learned = anfis._wide_premises(fit).scaling
        v = learned(fit.steering.X)
        errors = fit.steering.errors.mean(axis=1)
        boxes = self._grow(v, errors, fit.weight, Affine.whitening(v, 0), rng)
        # The tree centred the projections on its own sample of rows: move its boxes instead.
        boxes.params[0] += (boxes.scaling.origin @ boxes.scaling.matrix)[boxes.axes]
        return replace(boxes, scaling=Affine(learned.origin, learned.matrix @ boxes.scaling.matrix))

    def _grow(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        cortex: Affine,
        rng: np.random.RandomState,
    ) -> Premises:
        some = rng.permutation(len(y))[:_GROWING_ROWS]
        tree = _Tree(X[some], y[some], weight[some], cortex)
        for _ in range((self.n_rules or default_n_rules(len(y))) - 1):
            if not tree.split_worst():
                break
        return tree.premises(tree.boxes)


def _memberships(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes' centres, and widths of a third of their sides, as Nelles has them."""
    low = boxes[:, 0]
    high = boxes[:, 1]
    return (low + high) / 2, np.maximum(high - low, 1e-6) / 3


class _Tree:
    """The boxes so far, each with its local model's output on every row."""

    def __init__(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, cortex: Affine) -> None:
        self.scaling = Affine.standardising(X)
        self.u = self.scaling(X)
        self.z = np.column_stack([np.ones(len(X)), cortex(X)])
        self.y = (y - y.mean()) / spread(y)
        self.weight = weight
        self.boxes = np.array([[self.u.min(axis=0), self.u.max(axis=0)]])
        self.validity = np.ones((len(y), 1))
        self.outputs = self._local_model(self.validity[:, 0], np.zeros(len(y)))[:, None]

    def premises(self, boxes: np.ndarray) -> Premises:
        return Premises.separate(self.scaling, False, *_memberships(boxes), False)

    def split_worst(self) -> bool:
        """Halve the worst box that halving helps, and say whether there was one."""
        losses = self._losses(self.validity, self.outputs)
        enough = losses.sum() * (1 - 1e-6) - 1e-20 * len(self.y)
        for box in np.argsort(-losses @ self.validity)[:3]:
            # Every way of halving it gives premises of one layout, which is slow to make.
            best = None
            layout = self.premises(self.boxes[[*range(len(self.boxes)), box]]).layout
            for axis in np.flatnonzero(self.boxes[box, 1] > self.boxes[box, 0]):
                trial = self._halve(box, axis, layout)
                loss = self._losses(*trial[1:]).sum()
                if loss < enough:
                    best = trial
                    enough = loss * (1 - 1e-6)
            if best is not None:
                self.boxes, self.validity, self.outputs = best
                return True
        return False

    def _halve(
        self, box: int, axis: np.intp, layout: tuple
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        boxes = np.concatenate([self.boxes, self.boxes[[box]]])
        boxes[box, 1, axis] = boxes[-1, 0, axis] = self.boxes[box, :, axis].mean()
        rows = np.arange(len(self.y))
        params = parameters(*_memberships(boxes))
        validity = fuzzy.firing_strengths(self.u, rows, params, *layout[1:])
        outputs = np.column_stack([self.outputs, self.outputs[:, box]])
        for half in (box, -1):
            outputs[:, half] = self._local_model(validity[:, half], self.outputs[:, box])
        return boxes, validity, outputs

    def _local_model(self, validity: np.ndarray, parent: np.ndarray) -> np.ndarray:
        """Fit by weighted least squares; a nearly empty box keeps its parent's model."""
        weighted = self.z.T * (validity * self.weight)
        gram = weighted @ self.z + 1e-6 * np.eye(self.z.shape[1])
        return parent + self.z @ np.linalg.solve(gram, weighted @ (self.y - parent))

    def _losses(self, validity: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.weight * (self.y - np.einsum("nr,nr->n", validity, outputs)) ** 2
