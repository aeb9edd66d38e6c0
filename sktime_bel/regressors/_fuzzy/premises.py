"""The IF parts of the rules, and where they start."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.kernels import clusters, fuzzy
from sktime_bel.regressors._scaling import Affine
from sktime_bel.state import Part

MAX_RULES = 128
#: ``partition="auto"`` uses a grid up to this many rules.
_SMALL_GRID = 16
_CLUSTERING_ROWS = 4000
_LLOYD_STEPS = 10
# Rows that are closer than this squared distance are the same but for rounding.
_SAME = 1e-12


@dataclass
class Premises(Part):
    """Membership functions over scaled variables, in the layout of ``kernels.fuzzy``."""

    scaling: Affine
    #: Pass the variables through asinh, so that a few storms do not claim most of the rules.
    compress: bool
    params: np.ndarray
    axes: np.ndarray
    uses: np.ndarray
    bell: bool

    @property
    def n_rules(self) -> int:
        return self.uses.shape[1]

    @property
    def layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        """The kernels' arguments that describe the premises."""
        return self.params, self.axes, self.uses, self.bell

    def variables(self, X: np.ndarray) -> np.ndarray:
        u = self.scaling(X)
        return np.arcsinh(u, out=u) if self.compress else u

    def fire(self, X: np.ndarray) -> np.ndarray:
        """Return each rule's normalised firing strength."""
        return fuzzy.firing_strengths(self.variables(X), np.arange(len(X)), *self.layout)

    @classmethod
    def separate(
        cls, scaling: Affine, compress: bool, centres: np.ndarray, widths: np.ndarray, bell: bool
    ) -> Self:
        """Make one rule, with membership functions of its own, of each row of ``centres``."""
        n_rules, n_variables = centres.shape
        params = parameters(centres, np.broadcast_to(widths, centres.shape))
        axes = np.tile(np.arange(n_variables), n_rules)
        uses = np.repeat(np.eye(n_rules, dtype=bool), n_variables, axis=0)
        return cls(scaling, compress, params, axes, uses, bell)

    @classmethod
    def grid(cls, X: np.ndarray, scaling: Affine, n_memberships: int, bell: bool) -> Self:
        """Make a rule of every combination of evenly spaced membership functions."""
        u = scaling(X[:: 1 + len(X) // _CLUSTERING_ROWS])
        n_variables = u.shape[1]
        low, high = np.quantile(u, [0.05, 0.95], axis=0)
        centres = np.linspace(low, high, n_memberships).T
        widths = np.maximum(high - low, 1.0) / n_memberships
        axes = np.repeat(np.arange(n_variables), n_memberships)
        rules = np.indices([n_memberships] * n_variables).reshape(n_variables, -1)
        uses = rules[axes] == np.tile(np.arange(n_memberships), n_variables)[:, None]
        return cls(scaling, False, parameters(centres, widths[axes]), axes, uses, bell)

    @classmethod
    def clustered(
        cls, X: np.ndarray, scaling: Affine, n_rules: int, bell: bool, rng: np.random.RandomState
    ) -> Self:
        """Make a rule of each k-means cluster, wide enough to overlap all the others."""
        # A row that is drawn many times, as on a short series, is worked on once.
        drawn = rng.randint(len(X), size=_CLUSTERING_ROWS)
        counts = np.bincount(drawn)
        rows = np.flatnonzero(counts)
        u = np.arcsinh(scaling(X[rows]))
        shares = counts[rows] / _CLUSTERING_ROWS
        centres = _seeds(u, np.cumsum(counts > 0)[drawn] - 1, n_rules, rng)
        clusters.refine(u, shares, centres, _LLOYD_STEPS)
        widths = 2 * np.maximum(np.sqrt(shares @ (u - shares @ u) ** 2), 0.1)
        return cls.separate(scaling, True, centres, widths, bell)


def parameters(centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return membership functions as the kernels take them: centre, log width and log slope."""
    return np.array([centres.ravel(), np.log(widths).ravel(), np.zeros(centres.size)])


def _seeds(
    u: np.ndarray, drawn: np.ndarray, n_clusters: int, rng: np.random.RandomState
) -> np.ndarray:
    """Return at most ``n_clusters`` distinct rows of ``u[drawn]``, chosen by k-means++."""
    seeds = [drawn[0]]
    distances = np.full(len(u), np.inf)
    while len(seeds) < n_clusters:
        offsets = u - u[seeds[-1]]
        distances = np.minimum(distances, np.einsum("ij,ij->i", offsets, offsets))
        if distances.max() <= _SAME:
            break
        totals = np.cumsum(distances[drawn])
        seeds.append(drawn[totals.searchsorted(rng.random_sample() * totals[-1], "right")])
    return u[seeds]


def default_n_rules(n_rows: int) -> int:
    """Return 12, or fewer where there are not 10 rows for each."""
    return int(np.clip(n_rows // 10, 2, 12))


def uses_grid(partition: str, n_memberships: int, n_inputs: int, n_rules: int | None) -> bool:
    """Settle ``partition="auto"``, and refuse a grid that is too large."""
    size = int(n_memberships) ** n_inputs
    if partition == "grid" and size > MAX_RULES:
        raise ValueError(
            f"A grid of {n_memberships} memberships on {n_inputs} inputs has "
            f"{n_memberships}^{n_inputs} rules, past the limit of {MAX_RULES}. "
            "Use partition='cluster', or fewer memberships or inputs."
        )
    return partition == "grid" or (partition == "auto" and n_rules is None and size <= _SMALL_GRID)
