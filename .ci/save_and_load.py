"""Save, load and update forecasters, and fail at any deprecation that our own code meets."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_bel import DBELForecaster, load

STORED = Path(__file__).parents[1] / "tests/forecasters/stored"
INDEXES = [
    pd.date_range("2021", periods=40, freq="h", tz="Europe/Paris"),
    pd.date_range("2021", periods=40, freq="MS"),
    pd.date_range("2021-01-15", periods=40, freq=pd.DateOffset(months=3)),
    pd.period_range("2021", periods=40, freq="M"),
]

for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module="sktime_bel")

with tempfile.TemporaryDirectory() as folder:
    for index in INDEXES:
        y = pd.Series(np.random.default_rng(0).normal(size=40), index)
        for data in (y, pd.concat({"a": y, "b": 2 * y}).to_frame()):
            is_past = data.index.get_level_values(-1) < index[-2]
            fitted = DBELForecaster(pooling="global").fit(data[is_past], fh=[1, 2])
            fitted.save(f"{folder}/model")
            loaded = load(f"{folder}/model")
            assert loaded.update(data).predict().equals(fitted.update(data).predict())

paths = [STORED / "format_1.zip", *STORED.glob("format_*/*.zip")]
for path in paths:
    load(path)
print(f"pandas {pd.__version__} saves and loads, and opens {len(paths)} stored files.")
