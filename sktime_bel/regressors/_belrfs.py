"""BELRFS: BELFIS whose CM also takes a reward made of its recent errors."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sktime_bel._docs import documented
from sktime_bel.regressors._base import all_or_nothing, check_stops
from sktime_bel.regressors._belfis import BELFISRegressor, Respond
from sktime_bel.regressors._mixture.training import MixtureLearner
from sktime_bel.regressors._neurofuzzy import weighted_rows
from sktime_bel.regressors._reward import MEMORY, ErrorLog, RewardStore
from sktime_bel.regressors._scaling import spread
from sktime_bel.regressors._settings import Allowed, whole


@documented(BELFISRegressor)
class BELRFSRegressor(BELFISRegressor):
    """Brain emotional learning based recurrent fuzzy system (Parsapoor, 2018).

    CM takes REW (Eq. 13) beside r_a and r_o. REW is made of the errors of r_a + r_o whose targets
    had been observed by the row's origin. The methods' ``times`` number the rows' origins in
    steps; a row's target is observed ``lead`` steps after its origin. Without ``times``,
    ``predict`` is stateless: it estimates REW from the nearest training windows.

    Parameters
    ----------
    n_neighbors : int
        Where the latest error is unknown, so many like windows stand in for it in the reward.
    store_size : int
        How many training windows are kept for that, at most.
    lead : int
        Steps from a row's origin to its target.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_bel.regressors import BELRFSRegressor
    >>> X = np.random.default_rng(0).uniform(-2, 2, size=(500, 2))
    >>> BELRFSRegressor().fit(X, X[:, 0] * X[:, 1]).predict([[1.0, 2.0]]).round()
    array([2.])
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        **BELFISRegressor._allowed,
        "n_neighbors": whole(1),
        "store_size": whole(1),
        "lead": whole(1),
    }
    _CM_INPUTS: ClassVar[tuple[str, ...]] = ("r_a", "r_o", "rew")

    def __init__(
        self,
        *,
        n_neighbors: int = 20,
        store_size: int = 1000,
        lead: int = 1,
        thalamus: str = "max_min",
        n_memberships: int = 2,
        partition: str = "cluster",
        n_rules: int | None = None,
        n_directions: int | None = None,
        membership: str = "gaussian",
        max_iter: int = 4,
        learning_rate: float = 0.03,
        ridge: float | None = None,
        forgetting: float = 1.0,
        n_lags: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            thalamus=thalamus,
            n_memberships=n_memberships,
            partition=partition,
            n_rules=n_rules,
            n_directions=n_directions,
            membership=membership,
            max_iter=max_iter,
            learning_rate=learning_rate,
            ridge=ridge,
            forgetting=forgetting,
            n_lags=n_lags,
            random_state=random_state,
        )
        self.n_neighbors = n_neighbors
        self.store_size = store_size
        self.lead = lead

    def orbitofrontal(self) -> MixtureLearner:
        return replace(super().orbitofrontal(), rewarded=True)

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Self:
        """Fit the three systems to rows in time order; without ``times`` they are consecutive."""
        X, y = self._check_rows(X, y, reset=True)
        X, y, origins, weight = weighted_rows(sample_weight, X, y, _check_times(times, len(y), 0))
        self._fit_rows(X, y, weight, origins)
        return self

    def _centromedial_inputs(
        self, s: np.ndarray, respond: Respond, y: np.ndarray, origins: np.ndarray, held: np.ndarray
    ) -> np.ndarray:
        responses = respond(slice(None))
        self.error_scale_ = spread(y)
        self.errors_ = ErrorLog(origins[:0], y[:0])
        log = self._log(responses, y, origins)
        self.store_ = RewardStore.of(s, log.reward(origins), self.store_size)
        return self._with_reward(s[held], responses[held], log, origins[held])

    def observe(self, X: ArrayLike, y: ArrayLike, times: ArrayLike | None = None) -> Self:
        """Note the errors of these rows without learning from them.

        The model keeps the latest few. The copy that is returned has them all, so it can predict
        from any of these times.
        """
        X, y = self._check_rows(X, y, reset=False)
        return self._with(errors_=self._log(self._respond(X), y, self._next_times(times, len(y))))

    def partial_fit_path(
        self, X: ArrayLike, y: ArrayLike, stops: ArrayLike = (), times: ArrayLike | None = None
    ) -> Self:
        X, y = self._check_rows(X, y, reset=False)
        origins = self._next_times(times, len(y))
        ends = check_stops(stops, len(y))
        responses, paths = self._adapt_responses(X, y, ends)
        log = self._log(responses, y, origins)
        path = self._adapt_centromedial(self._with_reward(X, responses, log, origins), y, ends)
        return self._with(**paths, centromedial_=path, errors_=log)

    def predict_components(
        self, X: ArrayLike, times: ArrayLike | None = None
    ) -> dict[str, np.ndarray]:
        """Return ``r_a``, ``r_o``, the reward ``rew`` and the prediction ``r_f`` (Eq. 21)."""
        X = self._check_windows(X)
        origins = None if times is None else _check_times(times, len(X), 0)
        return self._components(self._with_reward(X, self._respond(X), self.errors_, origins))

    def predict(self, X: ArrayLike, times: ArrayLike | None = None) -> np.ndarray:
        """Predict the target of each row."""
        return self.predict_components(X, times)["r_f"]

    def _next_times(self, times: ArrayLike | None, n_rows: int) -> np.ndarray:
        return _check_times(times, n_rows, self.errors_.times[-1] - self.lead + 1)

    def _log(self, responses: np.ndarray, y: np.ndarray, origins: np.ndarray) -> ErrorLog:
        """Keep as many of these rows' errors as later rows can need, and return them all."""
        errors = self._lateral_orbitofrontal(responses, y) / self.error_scale_
        log = self.errors_.including(origins + self.lead, errors)
        self.errors_ = log.latest(self.lead + 2 * MEMORY)
        return log

    def _with_reward(
        self, X: np.ndarray, responses: np.ndarray, log: ErrorLog, origins: np.ndarray | None
    ) -> np.ndarray:
        reward = np.full(len(X), np.nan) if origins is None else log.reward(origins)
        unknown = np.isnan(reward)
        if unknown.any():
            reward[unknown] = self.store_.estimate(X[unknown], self.n_neighbors)
        return np.column_stack([responses, reward])


def _check_times(times: ArrayLike | None, n_rows: int, first: int) -> np.ndarray:
    if times is None:
        return first + np.arange(n_rows)
    origins = np.asarray(times)
    if origins.shape != (n_rows,) or origins.dtype.kind not in "iu":
        raise ValueError("times must hold one integer for each row.")
    return origins.astype(np.int64)
