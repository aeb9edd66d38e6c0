"""Timing a job, its memory and a new process, and printing the speed page's tables."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

IMPORTS = "import sktime.forecasting.base, matplotlib.pyplot"


def seconds(job, repeats=7):
    """Return the median time, after a first run that loads the kernels."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:]))


def once(job):
    began = time.perf_counter()
    result = job()
    return time.perf_counter() - began, result


def show(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    show(*cells)
    show(*["---"] * len(cells))


def duration(t):
    return f"{t:.3g} s" if t >= 0.1 else f"{1000 * t:.3g} ms"


def faster(job, ours, peer, theirs, target):
    show(job, duration(ours), peer, duration(theirs), f"{theirs / ours:,.1f} times faster", target)


def share(job, ours, peer, theirs, target):
    show(job, duration(ours), peer, duration(theirs), f"{ours / theirs:.2f} of its time", target)


def with_peak(job):
    """Return a job's time, and the most memory that the process held meanwhile (Linux only)."""
    Path("/proc/self/clear_refs").write_text("5")
    return once(job)[0], gigabytes(
        re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    )


def gigabytes(kilobytes):
    return f"{float(kilobytes) * 1024 / 1e9:.2f} GB"


def python(code, *arguments, **env):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, check=True
    ).stdout


# A child's peak counts its parent's memory too, so a small process starts it.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process(*command, **env):
    """Return the time and the peak memory of a program."""
    taken, peak = once(lambda: python(LAUNCHER, *command, **env))
    return taken, gigabytes(peak)


def importing():
    """Return the time that a process takes to import sktime and matplotlib."""
    return seconds(lambda: python(IMPORTS), 3)
