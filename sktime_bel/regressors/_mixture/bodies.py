"""The nonlinear part of a mixture model: fuzzy rules, or a network to compare them with.

Arrays have a column for each row of data. A body turns the features into terms, of which the last
``n_gates`` also set the mixture's shape, and returns the way back for their gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.state import Part

#: From the gradient by the terms to that by each of the body's fields, in their order.
Backward = Callable[[np.ndarray], list[np.ndarray]]

# Wide rules start out nearly linear, and narrow where the data ask for it.
_FIRST_WIDTH = 2.5
_FIRST_SCATTER = 0.7
# A rule never fires less than the exponential of this times the strongest.
_FAINTEST = -30.0


@dataclass
class Rules(Part):
    """Gaussian rules on learned directions, each with a linear consequent on them."""

    #: As (direction, feature), and then as (rule, direction).
    inputs: np.ndarray
    centres: np.ndarray
    log_widths: np.ndarray

    @classmethod
    def start(
        cls, n_features: int, n_rules: int, n_directions: int, rng: np.random.Generator
    ) -> Self:
        inputs = rng.normal(size=(n_directions, n_features)) / np.sqrt(n_features)
        centres = _FIRST_SCATTER * rng.normal(size=(n_rules, n_directions))
        return cls(inputs, centres, np.full(centres.shape, np.log(_FIRST_WIDTH)))

    @property
    def n_rules(self) -> int:
        return len(self.centres)

    n_gates = n_rules

    @property
    def n_terms(self) -> int:
        return self.centres.size + self.n_gates

    def terms(self, x: np.ndarray) -> tuple[np.ndarray, Backward]:
        """Return each rule's firing strength times each direction, and last the strengths."""
        centres = self.centres
        n_rules, n = self.centres.shape
        u = self.inputs @ x
        sharpness = np.exp(-2 * self.log_widths)
        # The logarithm of a product of Gaussians is linear in u and its square.
        powers = np.concatenate([u * u, u])
        slopes = np.concatenate([-0.5 * sharpness, sharpness * centres], axis=1)
        logs = slopes @ powers - 0.5 * (sharpness * centres**2).sum(axis=1, keepdims=True)
        terms = np.empty((self.n_terms, x.shape[1]), x.dtype)
        strengths = np.exp(np.maximum(logs - logs.max(axis=0), _FAINTEST), out=terms[-n_rules:])
        strengths /= strengths.sum(axis=0)
        by_rule = n_rules, n, x.shape[1]
        np.multiply(strengths[:, None], u, out=terms[:-n_rules].reshape(by_rule))

        def backward(d_terms: np.ndarray) -> list[np.ndarray]:
            d_products = d_terms[:-n_rules].reshape(by_rule)
            d_strengths = np.einsum("rkb,kb->rb", d_products, u) + d_terms[-n_rules:]
            d_logs = strengths * (d_strengths - (strengths * d_strengths).sum(axis=0))
            d_powers = slopes.T @ d_logs
            d_slopes = d_logs @ powers.T
            d_u = np.einsum("rkb,rb->kb", d_products, strengths) + 2 * u * d_powers[:n]
            total = d_logs.sum(axis=1, keepdims=True)
            return [
                (d_u + d_powers[n:]) @ x.T,
                sharpness * (d_slopes[:, n:] - total * centres),
                sharpness * (d_slopes[:, :n] - 2 * centres * d_slopes[:, n:] + total * centres**2),
            ]

        return terms, backward


@dataclass
class Network(Part):
    """Two layers of units, each x / (1 + exp(-x)) of its sum."""

    inputs: np.ndarray
    first_biases: np.ndarray
    between: np.ndarray
    second_biases: np.ndarray

    @classmethod
    def start(
        cls, n_features: int, n_rules: int, n_directions: int, rng: np.random.Generator
    ) -> Self:
        """Return a network with somewhat more weights than so many rules have."""
        n = 2 * (n_rules + n_directions)
        inputs = rng.normal(size=(n, n_features)) / np.sqrt(n_features)
        return cls(inputs, np.zeros((n, 1)), rng.normal(size=(n, n)) / np.sqrt(n), np.zeros((n, 1)))

    @property
    def n_rules(self) -> int:
        """About how many rules it stands for."""
        return max(len(self.between) // 3, 1)

    @property
    def n_terms(self) -> int:
        return len(self.between)

    n_gates = n_terms

    def terms(self, x: np.ndarray) -> tuple[np.ndarray, Backward]:
        """Return the second layer."""
        first, first_slopes = _activated(self.inputs @ x + self.first_biases)
        second, second_slopes = _activated(self.between @ first + self.second_biases)

        def backward(d_terms: np.ndarray) -> list[np.ndarray]:
            d_second = d_terms * second_slopes
            d_first = (self.between.T @ d_second) * first_slopes
            return [
                d_first @ x.T,
                d_first.sum(axis=1, keepdims=True),
                d_second @ first.T,
                d_second.sum(axis=1, keepdims=True),
            ]

        return second, backward


def _activated(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gates = 0.5 + 0.5 * np.tanh(0.5 * sums)
    values = sums * gates
    return values, gates + values * (1 - gates)
