"""Time a later `sktime-bel now`, with any arguments given here, against its imports."""

import subprocess
import sys
from tempfile import TemporaryDirectory
from timeit import repeat


def seconds(*command):
    return min(repeat(lambda: subprocess.run(command, check=True, capture_output=True), number=1))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        run = seconds("sktime-bel", "now", "--output", folder, *sys.argv[1:])
    imports = seconds(sys.executable, "-c", "import sktime.forecasting.base, matplotlib")
    print(f"now: {run:.1f} s, imports: {imports:.1f} s, ratio: {run / imports:.1f}")
