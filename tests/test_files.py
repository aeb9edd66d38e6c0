import os
import subprocess
import sys

import pytest

from sktime_bel._files import replacing, write_together

NAMES = ["scores.csv", "forecasts.csv", "report.html"]
KILLED = """
import os, sys
from pathlib import Path
from sktime_bel._files import write_together
moves, replace = iter(range(int(sys.argv[2]), -1, -1)), os.replace
os.replace = lambda *paths: replace(*paths) if next(moves) else os._exit(9)
write_together(Path(sys.argv[1]), dict.fromkeys(sys.argv[3:], "new"))
"""


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("*.*") if path.is_file()}


@pytest.mark.skipif(os.name != "posix", reason="Drafts are cleared by the writer's process number")
@pytest.mark.parametrize("n_moves", range(6))
def test_a_kill_never_leaves_a_new_file_beside_an_old_one(n_moves, tmp_path):
    write_together(tmp_path, dict.fromkeys(NAMES, "old"))
    command = [sys.executable, "-c", KILLED, str(tmp_path), str(n_moves), *NAMES]
    assert subprocess.run(command).returncode == 9
    assert len(set(contents(tmp_path).values())) <= 1
    assert contents(tmp_path) | contents(tmp_path / ".previous") == dict.fromkeys(NAMES, "old")
    write_together(tmp_path, dict.fromkeys(NAMES, "next"))
    assert sorted(os.listdir(tmp_path)) == sorted(NAMES)


def test_an_interruption_puts_the_old_files_back(tmp_path, monkeypatch):
    write_together(tmp_path, dict.fromkeys(NAMES, "old"))
    replace = os.replace

    def interrupted(source, target):
        if source.name == NAMES[-1] and ".draft" in str(source):
            raise KeyboardInterrupt
        replace(source, target)

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_together(tmp_path, dict.fromkeys(NAMES, "new"))
    assert sorted(os.listdir(tmp_path)) == sorted(NAMES)
    assert set(contents(tmp_path).values()) == {"old"}


def test_an_error_names_the_users_path(tmp_path):
    (tmp_path / "out.csv").mkdir()
    with (
        pytest.raises(OSError, match=r"out\.csv") as error,
        replacing(tmp_path / "out.csv") as draft,
    ):
        draft.write_text("new")
    assert "draft" not in str(error.value)
    assert os.listdir(tmp_path) == ["out.csv"]
