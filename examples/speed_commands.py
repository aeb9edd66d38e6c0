"""Each reader and each command beside a floor. `speed.py` runs it."""

import json
import tempfile
from pathlib import Path

import pandas as pd
from speed_features import LARGE, SMALL, river, sales
from timing import duration, header, importing, process, seconds, show, with_peak

from sktime_bel.datasets import read, read_issued

#: Of each format, the largest file that matches.
FILES = {
    "OMNI2": "omni2/omni2_2*.dat",
    "CDAWeb": "omniweb/*.csv*",
    "Kyoto's WDC": "kyoto/*.wdc",
    "IAGA-2002": "kyoto/*iaga*",
    "GFZ": "gfz/Kp_ap*.txt",
    "CelesTrak's CSV": "celestrak/*.csv",
    "CelesTrak's text": "celestrak/*.txt",
    "Penticton": "penticton/*.txt",
    "SILSO": "silso/SN_d*.csv",
    "SWPC's JSON": "swpc/rtsw*.json",
    "Issued forecasts": "issued/swpc_3day_kp.csv",
}


def bare(path):
    """Split a file into fields, and check nothing."""
    if path.suffix == ".json":
        return pd.DataFrame(json.loads(path.read_bytes()))
    is_csv = ".csv" in path.suffixes
    separator = (";" if "SN_" in path.name else ",") if is_csv else r"\s+"
    skipped = 0 if is_csv else 40  # Past any header.
    return pd.read_csv(path, sep=separator, skiprows=skipped, comment="#", on_bad_lines="skip")


def table_of(n, folder):
    y, X = river(n)
    X.assign(flow=y).round(3).tz_localize(None).to_csv(
        path := Path(folder, f"{n}.csv"), index_label="time"
    )
    return path


def readers(folder):
    header("File", "Size", "Reading", "Over bare pandas", "Peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        paths = {k: max(folder.glob(v), key=lambda p: p.stat().st_size) for k, v in FILES.items()}
        paths |= {f"A table of {n:,} rows": table_of(n, scratch) for n in (SMALL, LARGE)}
        for name, path in paths.items():
            reader = read_issued if name.startswith("Issued") else read
            peak = with_peak(lambda reader=reader, path=path: reader(path))[1]
            ours, floor = (seconds(lambda f=f, path=path: f(path), 3) for f in (reader, bare))
            size = f"{path.stat().st_size / 1e6:.2f} MB"
            show(name, size, duration(ours), f"{ours / floor:.1f}", peak)


def long_table(n_series, folder):
    months = pd.date_range("2010", periods=60, freq="MS")
    index = pd.MultiIndex.from_product([range(n_series), months], names=["shop", "month"])
    path = Path(folder, f"shops{n_series}.csv")
    pd.DataFrame({"sales": sales(n_series, 60).ravel().round()}, index).to_csv(path)
    return path


def commands(folder):
    header("`sktime-bel …`", "Time", "Over the imports", "Peak memory")
    sun = [folder / "celestrak/SW-All.csv", folder / "silso/SN_m_tot_V2.0.csv"]
    with tempfile.TemporaryDirectory() as scratch:
        out, flow = Path(scratch), ["--target", "flow", "--inputs", "rain,warmth"]
        small, large = (table_of(n, scratch) for n in (SMALL, LARGE))
        drag, few = ["drag", *sun, "--output", out / "a.txt"], ["--models", "belfis,ar,persistence"]
        by_shop = ["--series-column", "shop", "--target", "sales"]
        runs = {
            "models": ["models"],
            f"forecast, {SMALL:,} rows": ["forecast", small, *flow, "--save", out / "a.zip"],
            "forecast --load": ["forecast", small, "--load", out / "a.zip"],
            "forecast --explain --plot": [
                "forecast",
                small,
                *flow,
                "--explain",
                "--plot",
                out / "a.png",
            ],
            f"forecast, {LARGE:,} rows": ["forecast", large, *flow],
            "forecast, 20 series": ["forecast", long_table(20, out), *by_shop],
            "forecast, 200 series": ["forecast", long_table(200, out), *by_shop],
            "forecast of the solar cycle": ["forecast", *sun, "--target", "f107_smoothed"],
            "drag": drag,
            "drag --paths 100": [*drag, "--paths", 100],
            "drag --paths 1000, as Parquet": [*drag, "--paths=1000", f"--ensemble={out}/a.parquet"],
            f"benchmark of three models, {SMALL:,} rows": ["benchmark", small, *flow, *few],
            f"benchmark of three models, {LARGE:,} rows": ["benchmark", large, *flow, *few],
            "reproduce belim": ["reproduce", "belim", "--output", out / "belim"],
        }
        floor = importing()
        for name, words in runs.items():
            time, peak = process("sktime-bel", *words)
            show(name, duration(time), f"{time / floor:.1f}", peak)
