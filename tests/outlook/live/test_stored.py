"""The models that an earlier release left in the cache."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktime_bel.outlook import now

STORED = Path(__file__).parents[1] / "stored"
IN_THE_STORM = pd.Timestamp("2004-01-12 13:30", tz="UTC")


@pytest.mark.parametrize("format", ["format_3", "format_4"])
def test_stored_models_give_the_outlook_that_they_gave(format, mirror, tmp_path):
    for name in ("as_fitted.zip", "models.zip"):
        shutil.copy(STORED / format / "as_fitted.zip", tmp_path / "cache/replay" / name)
    mirror.clock = IN_THE_STORM
    found = now(IN_THE_STORM).table()
    expected = pd.read_csv(STORED / format / "table.csv", index_col=0)
    numbers = ["lead", "forecast", "lower", "upper", "probability"]
    np.testing.assert_allclose(found[numbers], expected[numbers], atol=2e-3)
