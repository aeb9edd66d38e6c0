"""The examples and the docs' code run as they stand."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if "```python" in p.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example"])
    yield
    plt.close("all")


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_sktime_tooling():
    made = example("sktime_tooling")
    assert made["folds"]["test_PersistenceSkill"].mean() > 0.5
    assert (made["table"]["NMSE_mean"] < 1).all()
    assert made["search"].best_params_ == {"window_length": 9}
    assert all(60 < peak < 160 for peak in made["peaks"].values())


def test_storm_replay():
    assert example("storm_replay")["alerts"].heidke > 0.4
    assert Path("storm_replay.png").exists()


def test_solar_cycle():
    outlook = example("solar_cycle")["outlook"]
    assert outlook["forecast"].between(outlook["lower"], outlook["upper"]).all()
    assert 2011 <= outlook["forecast"].idxmax().year <= 2015


def test_belbic():
    errors = example("belbic")["errors"]
    assert errors["BELBIC"] < errors["proportional"] / 5


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_docs(page, request, tmp_path, monkeypatch):
    monkeypatch.setenv("SKTIME_BEL_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("SKTIME_BEL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if page.name == "guide-drag.md":  # Its downloads are in the cache.
        for name in ("celestrak/SW-All.txt", "silso/SN_m_tot_V2.0.csv"):
            shutil.copyfile(request.getfixturevalue("data_dir") / name, Path(name).name)
    if page.name == "guide-compare.md":
        data = request.getfixturevalue("data_dir")
        for path in [data / "celestrak/SW-All.txt", *data.glob("issued/rsga/202[234]*")]:
            shutil.copyfile(path, path.name)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page.name, "exec"), {"__name__": "docs"})
