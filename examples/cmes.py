"""What the predicted arrivals of CMEs add to the chance of a storm, for docs/results.md.

    python examples/cmes.py DATA

DATA is a folder with ``issued/rsga/`` and ``donki/CME_monthly_2016_2024.tar.gz``.
"""

import json
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
from results import markdown

from sktime_bel import BELFISForecaster
from sktime_bel.datasets import align, load_kp, read_issued
from sktime_bel.datasets.toolkit import donki
from sktime_bel.outlook.live import _cmes
from sktime_bel.quantities import G_SCALE

STEP = pd.Timedelta("3h")
LEADS = {"6 h": 2, "24 h": 8}
LEVELS = {name: G_SCALE[name] - 0.01 for name in ("G1", "G3")}


def model_runs(path):
    with tarfile.open(path) as archive:
        months = [json.load(archive.extractfile(own)) for own in archive if own.isfile()]
    return donki.arrivals([cme for month in months for cme in month]).sort_values("issued")


def origins(folder):
    """Yield each calm origin of 2016-2024, with Kp's distribution, the CMEs and what came."""
    runs = model_runs(folder / "donki/CME_monthly_2016_2024.tar.gz")
    reports = read_issued(folder / "issued/rsga/*")
    y, X = align(load_kp()["1998":"2024"].to_frame(), "kp", guidance=reports)
    forecaster = BELFISForecaster().fit(y[:"2015"], X[:"2015"], fh=8)
    for at in range(len(y[:"2015"]), len(y) - 8):
        if y.iloc[at] < LEVELS["G1"]:
            new = slice(forecaster.cutoff[0] + STEP, y.index[at])
            forecaster.update(y[new], X[new], update_params=False)
            times, distribution = forecaster.distribution_since_observed(8)
            known = runs[runs["issued"].between(times[0] - pd.Timedelta("8D"), times[0])]
            yield times, distribution, _cmes.expected(known, times[0]), y[times].cummax()


def scored(cases):
    rows = []
    for times, plain, cmes, highest in cases:
        told = _cmes.with_arrivals(plain, times + STEP / 2, cmes)
        strong = _cmes.next_strong(cmes)
        for name, level in LEVELS.items():
            without, with_cmes = (d.exceedance(level, "above", True)[0] for d in (plain, told))
            for within, lead in LEADS.items():
                rows.append(
                    {
                        "years": "2016-2021" if times[0].year <= 2021 else "2022-2024",
                        "event": f"{name} within {within}",
                        "is_due": bool(strong and strong.time < times[lead - 1] + STEP),
                        "without": without[lead - 1],
                        "with": with_cmes[lead - 1],
                        "came": highest.iloc[lead - 1] >= level,
                    }
                )
    return pd.DataFrame(rows)


def summary(rows):
    rows = rows.reset_index(drop=True)
    chances = rows[["without", "with"]].clip(1e-6, 1 - 1e-6)
    losses = -np.log(chances.where(rows["came"], 1 - chances, axis=0)).mean()
    due = rows[rows["is_due"]]
    return pd.Series(
        {
            "Log loss, over that without": f"{losses['with'] / losses['without']:.3f}",
            "Origins with a strong one due": len(due),
            **{f"Chance {side}": f"{due[side].mean():.1%}" for side in chances},
            "Came": f"{due['came'].mean():.1%}",
        }
    )


if __name__ == "__main__":
    table = (
        scored(origins(Path(sys.argv[1])))
        .set_index(["event", "years"])
        .groupby(level=[0, 1])
        .apply(summary)
    )
    markdown("CMEs", table.reset_index(level=1))
