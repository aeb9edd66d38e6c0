import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of publishers' files, which may not be redistributed."""
    folder = os.environ.get("SKTIME_BEL_TEST_DATA")
    if not folder:
        pytest.skip("SKTIME_BEL_TEST_DATA does not name a folder of publishers' files")
    return Path(folder)
