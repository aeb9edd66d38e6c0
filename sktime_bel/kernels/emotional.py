"""The amygdala-orbitofrontal learning rule. Equation numbers are Lotfi and Akbarzadeh-T's."""

import numpy as np

from sktime_bel.kernels._compile import compiled


@compiled
def learn(
    stimuli: np.ndarray,
    rewards: np.ndarray,
    weights: np.ndarray,
    averaged: np.ndarray,
    n_seen: int,
    rates: tuple[float, float, float],
    wiring: tuple[float, float, bool],
    max_step: float,
    averaging: float,
    stops: np.ndarray,
    snapshots: np.ndarray,
) -> None:
    """Learn the rows in order, changing ``weights`` and ``averaged`` in place.

    The last column of ``stimuli`` is the thalamic signal. Row 0 of the weights is the
    amygdala's v and row 1 the orbitofrontal w. ``rates`` is alpha, beta and gamma. ``wiring``
    says whether the thalamic term is in E_a, whether the orbitofrontal cortex sees it, and
    whether a reward of 0 means no reward. ``snapshots[k]`` receives the averaged weights as
    they are after ``stops[k]`` rows; rows past the last stop are not learned.
    """
    alpha, beta, gamma = rates
    thalamus_in_amygdala, thalamus_in_cortex, zero_is_special = wiring
    keep = 1.0 - gamma
    largest_rate = max(alpha, beta)
    # Indexes that provably are not negative spare a check at each access.
    th = max(stimuli.shape[1] - 1, 1)
    start = 0
    for k in range(len(stops)):
        for i in range(np.uint64(start), np.uint64(stops[k])):
            thalamic = stimuli[i, th]
            cortical = 0.0
            inhibition = weights[1, th] * thalamic
            power = thalamic * thalamic
            for j in range(th):
                s = stimuli[i, j]
                cortical += weights[0, j] * s  # Eq. 4 and 6
                inhibition += weights[1, j] * s  # Eq. 7
                power += s * s
            direct = weights[0, th] * thalamic
            e_a = cortical + thalamus_in_amygdala * direct
            e_a_prime = cortical + thalamus_in_cortex * direct

            reward = rewards[i]
            if zero_is_special and reward == 0.0:
                r_0 = max(e_a_prime - inhibition, 0.0)  # Eq. 5
            else:
                r_0 = max(e_a_prime - reward, 0.0) - inhibition
            brake = max_step / max(largest_rate * power, max_step) if max_step > 0.0 else 1.0
            excite = brake * alpha * max(reward - e_a, 0.0)
            inhibit = brake * beta * r_0

            share = 1.0 / min(n_seen + i + 1.0, averaging)
            for j in range(th + 1):
                s = stimuli[i, j]
                v = keep * weights[0, j] + excite * s  # Eq. 1 and 2
                w = weights[1, j] + inhibit * (s if j < th else thalamus_in_cortex * s)  # Eq. 3
                weights[0, j] = v
                weights[1, j] = w
                averaged[0, j] += share * (v - averaged[0, j])
                averaged[1, j] += share * (w - averaged[1, j])
        start = stops[k]
        for j in range(th + 1):
            snapshots[k, 0, j] = averaged[0, j]
            snapshots[k, 1, j] = averaged[1, j]
