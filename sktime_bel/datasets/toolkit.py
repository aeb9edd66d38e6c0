"""The parts of the readers and downloads on which the commands build. They may change."""

# ruff: noqa: F401
from sktime_bel.datasets._align import align_after, on_steps, with_guidance
from sktime_bel.datasets._base import Options, to_utc
from sktime_bel.datasets._cache import Cache
from sktime_bel.datasets._fetch import GFZ_URL, omni_years
from sktime_bel.datasets._formats import celestrak, swpc, table
from sktime_bel.datasets._formats.dates import parse_dates
from sktime_bel.datasets._formats.decimals import find_decimal, to_floats
from sktime_bel.datasets._issued import donki
from sktime_bel.datasets._issued.columns import step_of_forecasts
from sktime_bel.datasets._issued.fetching import (
    FIRST_YEAR,
    Backlog,
    archived_guidance,
    fill_archive,
    load_guidance,
    recent_reports,
)
from sktime_bel.datasets._issued.reading import (
    ORIGIN,
    IssuedSource,
    merged,
    read_forecasts,
    read_issued_file,
)
from sktime_bel.datasets._names import find, standard_name, words
from sktime_bel.datasets._read import Content, blame, combine, read_file, step_name
from sktime_bel.datasets._smoothing import (
    monthly_means,
    thirteen_month_means,
    with_earlier_flux,
    with_smoothed,
)
from sktime_bel.datasets._source import Source, open_source
from sktime_bel.datasets._steps import DAY, ends, seconds
from sktime_bel.datasets._values import clean
