"""The models that an earlier release left in the cache."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_bel.outlook import now

STORED = Path(__file__).parents[1] / "stored" / "format_3"
IN_THE_STORM = pd.Timestamp("2004-01-12 13:30", tz="UTC")


def test_models_of_format_3_give_the_outlook_that_they_gave(mirror, tmp_path):
    for name in ("as_fitted.zip", "models.zip"):
        shutil.copy(STORED / "as_fitted.zip", tmp_path / "cache/replay" / name)
    mirror.clock = IN_THE_STORM
    found = now(IN_THE_STORM).table()
    expected = pd.read_csv(STORED / "table.csv", index_col=0)
    numbers = ["lead", "forecast", "lower", "upper", "probability"]
    np.testing.assert_allclose(found[numbers], expected[numbers], atol=2e-3)
