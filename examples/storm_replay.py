"""Replay the storm of October 2003 as it came, learning from each new value of Kp."""

import matplotlib.pyplot as plt
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, backtest, metrics, plotting
from sktime_bel.datasets import load_kp

kp = load_kp()["1980":"2003-11-30"]
forecaster = BELFISForecaster()

# The alert's cut comes from years before the replay.
earlier = kp[:"2002"]
cv = ExpandingWindowSplitter(fh=1, initial_window=len(earlier[:"1995"]))
trial = backtest(forecaster, cv, earlier, threshold="G1")
cut = metrics.best_alert_probability(trial.y_true, trial.probability, metrics.G_SCALE["G1"])

cv = ExpandingWindowSplitter(fh=1, initial_window=len(kp[:"2003-09"]))
table = backtest(forecaster, cv, kp, strategy="update", coverage=0.9, threshold="G1")
storms = metrics.is_event(table.y_true, metrics.G_SCALE["G1"])
alerts = metrics.Contingency.of(storms, table.probability >= cut)
print(f"Alerts at a probability of {cut:.2f}: {alerts}")

figure, (top, bottom) = plt.subplots(
    2, figsize=(9, 5), sharex=True, height_ratios=(3, 1), layout="constrained"
)
plotting.plot_storm({"BELFIS, 3 hours ahead": table}, "kp", around="2003-10-30", steps=36, ax=top)
shown = table.set_index("time")["2003-10-25 12:00":"2003-11-03 12:00"]
bottom.fill_between(
    shown.index, shown.probability, step="mid", color=plotting.COLOURS[1], alpha=0.6
)
bottom.axhline(cut, color="black", linestyle=":", linewidth=0.8, label="alert")
bottom.set(ylabel="P(G1 or more)", ylim=(0, 1), xlabel=top.get_xlabel())
bottom.spines[["top", "right"]].set_visible(False)
bottom.legend(frameon=False)
top.set_xlabel("")
figure.savefig("storm_replay.png", dpi=110)
