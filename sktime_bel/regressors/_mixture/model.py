"""A body and a linear path, which give the outputs of a mixture for each of some leads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.regressors._mixture.bodies import Network, Rules
from sktime_bel.state import Part


@dataclass
class MixtureModel(Part):
    """Arrays of weights are (output, lead, ...), with the outputs that `likelihood` describes.

    Only the mean has the rules' own slopes: a scale's would be set by a few storms, and be far off
    in the next. The linear path lets the scale go on growing where the rules know nothing.
    """

    body: Rules | Network
    #: The mean's slopes on the body's terms, and the other main outputs' on its gates.
    consequents: np.ndarray
    gated: np.ndarray
    #: The main outputs' slopes on the shared features and on each lead's own.
    linear: np.ndarray
    own: np.ndarray
    constants: np.ndarray
    #: The shape outputs' slopes on the body's gates, and their constants.
    shapes: np.ndarray
    shape_constants: np.ndarray

    @classmethod
    def constant(
        cls, body: Rules | Network, n_own: int, constants: np.ndarray, shape: np.ndarray
    ) -> Self:
        """Return a model that has these outputs whatever it is shown."""
        consequents = np.zeros((*constants[:1].shape, body.n_terms))
        gated, shapes = (np.zeros((*own.shape, body.n_gates)) for own in (constants[1:], shape))
        linear, own = (np.zeros((*constants.shape, n)) for n in (body.inputs.shape[1], n_own))
        return cls(body, consequents, gated, linear, own, constants, shapes, shape)

    @property
    def weights(self) -> list[np.ndarray]:
        """Every array: the body's, then those by lead."""
        return [*vars(self.body).values(), *list(vars(self).values())[1:]]

    def with_weights(self, weights: list[np.ndarray]) -> Self:
        n = len(vars(self.body))
        return type(self)(type(self.body)(*weights[:n]), *weights[n:])

    def between(self, before: np.ndarray, after: np.ndarray, shares: np.ndarray) -> Self:
        """Return the model of other leads, each of which lies so far from one lead to the next."""
        blended = []
        for weights in self.weights[len(vars(self.body)) :]:
            share = shares.reshape(-1, *[1] * (weights.ndim - 2))
            blended.append((1 - share) * weights[:, before] + share * weights[:, after])
        return type(self)(self.body, *blended)

    def shrink_mean(self, shares: np.ndarray) -> None:
        """Keep only a share of each lead's mean, in place."""
        self.constants[0] *= shares
        for slopes in (self.consequents, self.linear, self.own):
            slopes[0] *= shares[:, None]

    def reading(self, matrix: np.ndarray) -> Self:
        """Return the model that says of ``x`` what this one says of ``matrix @ x``."""
        body = replace(self.body, inputs=self.body.inputs @ matrix)
        return replace(self, body=body, linear=self.linear @ matrix)

    def outputs(
        self, x: np.ndarray, own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Callable[[np.ndarray, np.ndarray], list[np.ndarray]]]:
        """Return the main and the shape outputs, and the way from their gradients to `weights`'.

        ``x`` is (feature, row), and ``own`` is (lead, feature, row).
        """
        terms, through_body = self.body.terms(x)
        gates = terms[-self.body.n_gates :]
        main = _times(self.linear, x) + self.constants[..., None]
        main[:1] += _times(self.consequents, terms)
        main[1:] += _times(self.gated, gates)
        main += (self.own.swapaxes(0, 1) @ own).swapaxes(0, 1)
        shape = _times(self.shapes, gates) + self.shape_constants[..., None]

        def backward(d_main: np.ndarray, d_shape: np.ndarray) -> list[np.ndarray]:
            d_terms = self.consequents[0].T @ d_main[0]
            d_terms[-len(gates) :] += _flat(self.gated).T @ _flat(d_main[1:])
            d_terms[-len(gates) :] += _flat(self.shapes).T @ _flat(d_shape)
            return [
                *through_body(d_terms),
                _times(d_main[:1], terms.T),
                _times(d_main[1:], gates.T),
                _times(d_main, x.T),
                (d_main.swapaxes(0, 1) @ own.swapaxes(1, 2)).swapaxes(0, 1),
                d_main.sum(axis=2),
                _times(d_shape, gates.T),
                d_shape.sum(axis=2),
            ]

        return main, shape, backward


def _flat(by_lead: np.ndarray) -> np.ndarray:
    return by_lead.reshape(-1, by_lead.shape[2])


def _times(by_lead: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply all outputs and leads at once, which is faster than NumPy's loop over them."""
    return (_flat(by_lead) @ matrix).reshape(*by_lead.shape[:2], -1)
