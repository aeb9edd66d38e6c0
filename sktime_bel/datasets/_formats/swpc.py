"""NOAA's Space Weather Prediction Center: its JSON feeds and its daily text products."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows, Standing, quote
from sktime_bel.datasets._formats import layouts, table
from sktime_bel.datasets._formats.dates import parse_dates
from sktime_bel.datasets._formats.decimals import to_floats
from sktime_bel.datasets._formats.layouts import Layout
from sktime_bel.datasets._formats.penticton import noon_readings
from sktime_bel.datasets._names import words
from sktime_bel.datasets._source import Source
from sktime_bel.quantities import flow_pressure

# Where two keys give one name the later wins: Kp was once an integer beside Kp_fraction.
_NAMES = {
    **dict.fromkeys(("kp_index", "kp", "kp_fraction"), "kp"),
    "dst": "dst",
    "ssn": "sunspots",
    **dict.fromkeys(("f10_7", "flux"), "f107_observed"),  # Not adjusted to 1 AU, as f107 is.
    "bt": "b",
    **dict.fromkeys(("by", "by_gsm"), "by"),
    **dict.fromkeys(("bz", "bz_gsm"), "bz"),
    **dict.fromkeys(("density", "proton_density"), "density"),
    **dict.fromkeys(("speed", "proton_speed"), "speed"),
}
_PRODUCT = re.compile(r"(?im)^\W*:Product: *(.*)")
# Keys that only SWPC's feeds have, by which they are known when saved as a table too.
_MARKS = re.compile(
    r"(?i)time_tag\W.*\b(propagated_time_tag|active\W+source|reporting_schedule|a_running"
    r"|noaa_scale)\b"
)
_daily = partial(Layout, time="year month day", fill=-1, standing=Standing.ESTIMATE)
_GEOMAGNETIC = _daily((30,), step="3h", words={"kp": range(23, 31)})
# SWPC counts sunspots in its own way, so they must not merge with SILSO's.
_SOLAR = _daily((16,), step="1D", words={"f107_observed": 4, "sunspots_swpc": 5})
#: The wind's fill, and anything as far below zero.
_WIND_FILL = -999
_OUTLOOK = "is a forecast, and forecasts are not read as observations."


def recognise(source: Source) -> bool:
    if source.is_json:
        # Its other products, such as the X-ray flux, are tables like any other.
        keys = set(map(words, set(re.findall(r'"([^"]{1,40})"', source.head))))
        is_known = keys & {*_NAMES, "estimated_kp"} or any(k.startswith("predicted") for k in keys)
        return "time_tag" in keys and "energy" not in keys and bool(is_known)
    return bool(_PRODUCT.search(source.head) or _MARKS.search(source.head))


def parse(source: Source, options: Options) -> list[Rows]:
    if product := _PRODUCT.search(source.head):
        return _parse_text(source, product[1].strip(' ,;"\t'))
    cells = _feed_cells(source)
    # The propagated wind is known from when it is measured, and counts from when it arrives.
    propagated = "propagated_time_tag" in cells
    if propagated and options.as_of is not None and not cells.empty:
        measured = parse_dates(cells["time_tag"], options.dayfirst).tz_localize("UTC")
        cells = cells[measured + pd.Timedelta(minutes=1) <= options.as_of]
    if cells.empty:
        return []
    decimal = "." if source.is_json else options.decimal or table.usual_decimal(source)
    values = _feed_values(cells, decimal)
    times = parse_dates(cells["propagated_" * propagated + "time_tag"], options.dayfirst)
    # Only the solar-cycle file, which repeats SILSO's numbers, is more than a first estimate.
    standing = Standing.RECORD if "sunspots" in values else Standing.ESTIMATE
    step = "3h" if "kp" in values else "1h" if "dst" in values else None
    rows = Rows(times, values, cells.index.to_numpy(), step, standing, propagated)
    if "flux" in cells:
        return [noon_readings(rows)]
    if propagated or "active" in cells:  # Stamps are off the minute, or overtake one another.
        return [replace(rows, times=times.floor("min"), step="1min", duplicates="mean")]
    return [rows]


def measured_wind(source: Source) -> pd.DataFrame:
    """Return the propagated wind by its minute at the spacecraft, with its ``arrival`` at Earth."""
    if not source.is_json:
        raise DataError("It is not JSON.")
    if (cells := _feed_cells(source)).empty:
        return pd.DataFrame()
    if "propagated_time_tag" not in cells:
        raise DataError("It has no times at Earth.")
    measured, arrival = (
        parse_dates(cells[key], None).tz_localize("UTC").as_unit("us")
        for key in ("time_tag", "propagated_time_tag")
    )
    return pd.DataFrame(_feed_values(cells) | {"arrival": arrival}, measured.floor("min"))


def _feed_cells(source: Source) -> pd.DataFrame:
    """Return a feed's records that count: the observed ones, of the spacecraft in use."""
    cells = table.cells_of(source).rename(columns=words)
    if not cells.empty and ("time_tag" not in cells or not cells.columns.is_unique):
        raise DataError("SWPC's feed needs one time_tag, and no key twice.")
    if any(key.startswith("predicted") for key in cells):
        raise DataError(f"SWPC's predicted solar cycle {_OUTLOOK}")
    if "observed" in cells:  # The Kp forecast lists its estimates and predictions after those.
        cells = cells[cells["observed"].astype(str).str.lower() == "observed"]
        if cells.empty:
            raise DataError(f"This part of SWPC's Kp product {_OUTLOOK}")
    if "active" in cells:
        cells = cells[cells["active"].astype(str).str.lower().isin(["true", "1"])]
    return cells.dropna(subset=cells.columns.intersection(["propagated_time_tag"]))


def _feed_values(cells: pd.DataFrame, decimal: str | None = ".") -> dict[str, np.ndarray]:
    """Return the quantities among a feed's cells."""
    keys = {name: key for key, name in _NAMES.items() if key in cells}
    if "estimated_kp" in cells:
        keys = {"kp_estimated": "estimated_kp"}  # A running estimate, minute by minute.
    if "energy" in cells or not keys:  # The satellites' particle and X-ray feeds have a flux too.
        raise DataError("This SWPC product holds no Kp, Dst, sunspots, F10.7 or solar wind.")
    values = {name: to_floats(cells[key], name, decimal) for name, key in keys.items()}
    values = {name: np.where(np.isinf(v), np.nan, v) for name, v in values.items()}
    for name in values.keys() & {"b", "by", "bz", "density", "speed", "f107_observed"}:
        least = _WIND_FILL if name in ("by", "bz") else 0
        values[name][values[name] < least] = np.nan
    if "density" in values and "speed" in values:
        values["pressure"] = flow_pressure(values["density"], values["speed"])
    return values


def _parse_text(source: Source, product: str) -> list[Rows]:
    if re.search(r"(?i)outlook|forecast|predict|45DF|27DO", product):
        raise DataError(f"SWPC's product {product[:70]!r} {_OUTLOOK}")
    if re.search(r"(?i)Daily Geomagnetic|DGD", product):
        # A fill of -1 runs into the value before it.
        return layouts.parse(re.sub(r"(?<=\d)-1", " -1", source.text), [_GEOMAGNETIC])
    if re.search(r"(?i)Daily Solar|DSD", product):
        return layouts.parse(source.text.replace("-999", "-1"), [_SOLAR])
    raise DataError(
        f"SWPC's product {quote(product)} is not read. Of its text products, the daily geomagnetic "
        "and the daily solar indices are."
    )
