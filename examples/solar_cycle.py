"""The next years of the solar cycle, with intervals.

    python examples/solar_cycle.py [SN_y_tot_V2.0.csv]

Without SILSO's yearly file it uses the bundled series, which ends in 2008.
"""

import sys

from sktime_bel import BELFISForecaster, plotting
from sktime_bel.datasets import load_sunspots, read

y = read(sys.argv[1], "sunspots") if len(sys.argv) > 1 else load_sunspots()
forecaster = BELFISForecaster(window_length=9).fit(y, fh=range(1, 12))

outlook = forecaster.predict_interval(coverage=0.9).droplevel([0, 1], axis=1)
outlook.insert(0, "forecast", forecaster.predict())
print(outlook.set_axis(outlook.index.year).round())

plotting.plot_fan(forecaster, y).figure.savefig("solar_cycle.png", dpi=110)
plotting.plot_components(forecaster.predict_components(), y.name).figure.savefig(
    "solar_cycle_components.png", dpi=110
)
