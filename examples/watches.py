"""Replay the outlook's watches, its shocks and its running hour, for docs/results.md.

    python examples/watches.py DATA

DATA is a folder with ``omni2/``, ``celestrak/SW-All.csv``, ``issued/rsga/`` and ``storms/``.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from results import markdown

from sktime_bel import BELFISForecaster
from sktime_bel.datasets import align, read, read_issued
from sktime_bel.outlook.live import _wind
from sktime_bel.outlook.live._rules import AlertRule
from sktime_bel.outlook.live._state import POSSIBLE
from sktime_bel.quantities import DST_CLASSES, G_SCALE, flow_pressure

HOUR, MINUTE = _wind.HOUR, _wind.MINUTE
# A storm is a new one after so many calm intervals of Kp.
CALM = 8
RULES = {
    "kp": ["G1 20% 24h", "G1 50% 24h", "G1 50% 6h", "G2 30% 24h", "G3 10% 24h", "G3 30% 24h"],
    "dst": ["moderate 50% 6h", "intense 20% 12h"],
}


def chances(data, name, inputs, guidance, end, threshold):
    """Return the chance of a storm within 24 hours, by the time at which it is issued."""
    y, X = align(data, name, inputs, detail=True, guidance=guidance)
    leads = range(1, 24 * HOUR // pd.Timedelta(y.index.freq) + 1)
    f = BELFISForecaster().fit(y[:end], None if X is None else X[:end], leads)
    origins = y.index[len(y[:end]) :]
    found = f.forecast_origins(y, X, origins, leads[-1:], threshold=threshold, within=True)
    return pd.Series(found["probability"][:, 0], origins + y.index.freq)


def watches(data, inputs, guidance, end):
    """Issue a state as each interval of Kp begins, as `now` would from these rows."""
    kp = align(data, "kp")[0]
    chance = chances(data, "kp", inputs, guidance, end, G_SCALE["G1"])[: kp.index[-1]]
    kp, stormy = kp[chance.index], kp.shift()[chance.index] >= G_SCALE["G1"] - 0.01
    if inputs:
        of_dst = chances(data, "dst", inputs, guidance, end, -50)
        chance = np.fmax(chance, of_dst.reindex(chance.index))
        stormy |= data["dst"].shift().reindex(chance.index) <= -50
    raised = (chance.round(2) >= POSSIBLE) | stormy
    spell = (~raised).cumsum()[raised]
    hours_before = (3 * spell.groupby(spell).cumcount()).reindex(kp.index)

    reached = kp >= G_SCALE["G1"] - 0.01
    begins = reached & ~reached.shift().rolling(CALM, min_periods=1).max().fillna(0).astype(bool)
    peaks = kp[reached].groupby(begins.cumsum()[reached]).max().set_axis(kp.index[begins])
    found = {}
    for level in ("G1", "G3"):
        warned = hours_before[peaks.index[peaks >= G_SCALE[level] - 0.01]]
        found[f"{level} storms"] = len(warned)
        found[f"{level}: with a watch as they began"] = warned.count()
        found[f"{level}: with one 3 hours or more before"] = (warned >= 3).sum()
        found[f"{level}: median hours before, of those"] = warned[warned >= 3].median()
    # A watch is false if no storm comes while it lasts, nor in the day after it.
    follows = stormy[::-1].rolling(CALM + 1, min_periods=1).max()[::-1]
    began_calm = ~stormy[raised].groupby(spell).first()
    false = ~follows[raised].groupby(spell).max().astype(bool)
    found |= {"Watches": began_calm.sum(), "False watches": (began_calm & false).sum()}
    return found | {"Share of the time under a watch, %": round(100 * (raised & ~stormy).mean())}


def rules(data, guidance, end):
    """Count how some rules for `--alert` would have done, checked as each interval begins."""
    rows = {}
    for name, texts in RULES.items():
        y, X = align(data, name, _wind.WIND, detail=True, guidance=guidance)
        step = pd.Timedelta(y.index.freq)
        forecaster = BELFISForecaster().fit(y[:end], X[:end], range(1, 24 * HOUR // step + 1))
        origins = y.index[len(y[:end]) :]
        for rule in map(AlertRule.parse, texts):
            level = (G_SCALE | DST_CLASSES)[rule.level]
            n_steps = rule.hours * HOUR // step
            found = forecaster.forecast_origins(
                y, X, origins, [n_steps], threshold=level, within=True
            )
            chance = pd.Series(found["probability"][:, 0], origins).shift()
            reached = y[origins] >= level - 0.01 if name == "kp" else y[origins] <= level
            rows[f"`{rule}`"] = counts(chance.round(2) >= rule.cut, reached, n_steps)
    markdown("rules", pd.DataFrame(rows).T)


def counts(raised, reached, n_steps):
    """An alert begins after six hours without one, and a storm after a day without one."""

    def lately(marks, span):
        return marks.astype(float).rolling(span, closed="left").max() > 0

    storms = reached & ~lately(reached, "24h")
    alerts = raised & ~lately(raised, "6h") & ~lately(reached, "6h")
    spell = alerts.cumsum()[raised]
    follows = reached[::-1].astype(float).rolling(n_steps, min_periods=1).max()[::-1]
    came = follows[raised].groupby(spell).max().reindex(spell[alerts]) > 0
    return {
        "Storms": storms.sum(),
        "With an alert as they began": (storms & raised).sum(),
        "Alerts before a storm was here": alerts.sum(),
        "False ones": (~came).sum(),
    }


def storms(folder):
    rows = pd.read_parquet(folder / "storms/ace_symh_5min.parquet")
    sets = pd.read_csv(folder / "storms/storms.csv", index_col="storm")["set"]
    for storm, own in rows.groupby(level=0):
        own = own.droplevel(0)
        own = own.assign(pressure=flow_pressure(own["density"], own["speed"]))
        yield sets[storm] == "test", own.assign(arrival=own.index + _wind.transit(own["speed"]))


def shocks(folder):
    """A sudden impulse raises a calm SYM-H by 25 nT in ten minutes, within 90 of its shock."""
    rows = []
    for is_test, own in storms(folder):
        ring, times = own["sym-h"], own.index
        impulses = times[(ring.diff(2) >= 25) & (ring.shift(2) > -30)]
        impulses = impulses[~(impulses.diff() <= HOUR)]
        plain = times[(own["speed"].diff(2) >= 30) & (own["b"] >= 1.3 * own["b"].shift(2))]
        rules = {"Speed up 30 km/s, field up 30%": plain[~(plain.diff() <= 30 * MINUTE)]}
        rules["Ours"] = pd.DatetimeIndex([shock.at_l1 for shock in _wind.shocks(own)])
        for name, seen in rules.items():
            hits = sum(any((t - 90 * MINUTE <= seen) & (seen < t)) for t in impulses)
            rows.append([name, "test" if is_test else "fitting", len(impulses), hits, len(seen)])
    table = pd.DataFrame(rows, columns=["rule", "storms", "impulses", "found", "shocks called"])
    markdown("shocks", table.groupby(["rule", "storms"]).sum().reset_index(level=1))


def running_hours(folder):
    """How far is the hour's mean Bz from its estimate, and is the stated deviation that large?"""
    rows = []
    for own in (own[_wind.WIND] for is_test, own in storms(folder) if is_test):
        for hour, mean in own["bz"].resample("h").mean()[48::7].items():
            for n_minutes in (5, 15, 30, 45):
                found = _wind.running(own[: hour + (n_minutes - 1) * MINUTE], [])
                error = found.hours["bz"].iloc[0] - mean
                deviation = found.bz_deviation.iloc[0]
                rows.append([n_minutes, error**2, deviation**2, abs(error) <= 1.645 * deviation])
    names = ["minutes", "RMSE, nT", "stated", "90% range holds"]
    table = pd.DataFrame(rows, columns=names).dropna().groupby("minutes").mean()
    markdown("running hour", (table ** [0.5, 0.5, 1]).round(2))


def main(folder):
    reports = read_issued(folder / "issued/rsga/*")
    omni = read([folder / f"omni2/omni2_{year}.dat" for year in range(1998, 2018)])
    kp = read(folder / "celestrak/SW-All.csv")[["kp"]][:"2024"]
    columns = {}
    for label, guidance in (("", reports), (", no guidance", None)):
        columns[f"2012-2017{label}"] = watches(omni, _wind.WIND, guidance, "2011")
        columns[f"2022-2024, no wind{label}"] = watches(kp, None, guidance, "2022-10")
    markdown("watches", pd.DataFrame(columns).map("{:.0f}".format))
    rules(omni, reports, "2011")
    shocks(folder)
    running_hours(folder)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Taken for wild")
    main(Path(sys.argv[1]))
