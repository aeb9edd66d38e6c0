"""BELBIC: the amygdala learner as the controller of a heated tank.

The stimuli are the set point and the tracking error. The reward is the heating that would have
been right: what the controller gave, corrected by the error. The amygdala learns to heat, and the
orbitofrontal cortex holds it back when a draught stops and it heats too much.
"""

import matplotlib.pyplot as plt
import numpy as np

from sktime_bel.regressors import AmygdalaRegressor

STEPS = 900
set_point = np.select([np.arange(STEPS) < 200, np.arange(STEPS) < 700], [0.5, 0.8], 0.4)
draught = 0.2 * ((np.arange(STEPS) >= 350) & (np.arange(STEPS) < 520))


def simulate(control):
    temperature = np.zeros(STEPS)
    for t in range(STEPS - 1):
        heat = np.clip(control(set_point[t], set_point[t] - temperature[t]), 0, 2)
        temperature[t + 1] = temperature[t] + 0.1 * (heat - temperature[t] - draught[t])
    return temperature


def proportional(target, error):
    return 2 * error


brain = AmygdalaRegressor(alpha=0.15, beta=0.15, thalamus=False)
brain.partial_fit([[0.0, 0.0]], [0.0])  # An empty first trial leaves the signals unscaled.


def belbic(target, error):
    stimuli = [[target, max(error, 0)]]
    heat = brain.predict(stimuli)[0] + proportional(target, error)
    brain.partial_fit(stimuli, [max(heat, 1e-6)])
    return heat


runs = {"proportional": simulate(proportional), "BELBIC": simulate(belbic)}
errors = {name: np.abs(set_point - run).mean() for name, run in runs.items()}
print("Mean tracking error:", {name: round(float(error), 3) for name, error in errors.items()})

figure, ax = plt.subplots(figsize=(8, 3.5), layout="constrained")
ax.plot(set_point, "k:", label="set point")
for name, run in runs.items():
    ax.plot(run, label=name)
ax.axvspan(350, 520, color="0.92", zorder=0, label="draught")
ax.set(xlabel="Step", ylabel="Temperature")
ax.legend(frameon=False)
figure.savefig("belbic.png", dpi=110)
