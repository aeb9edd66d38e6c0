"""Rehearsing gaps on the fitting rows, to correct how much they widen an interval.

The widening is worked out as if the columns were jointly normal, and they are not. So the latest
values of the target, and then of the inputs, are hidden at a sample of origins, and the held-out
errors from there show how far that is off. A lead's correction is a power of the factor by which
a gap raises its squared error, and so carries over to longer, shorter and mixed gaps.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from sktime_bel.context import Filler, Frame
from sktime_bel.forecasters._calibration import Calibrator, lost_share
from sktime_bel.forecasters._distribution import LOG_ODDS
from sktime_bel.forecasters._errors import LeadErrors
from sktime_bel.forecasters._queries import Queries

_GAP = 2
_FEWEST_ORIGINS, _MOST_ORIGINS = 200, 4000
# The errors' sizes are compared by their mean over these quantiles, around the usual 90% interval.
_QUANTILES = np.linspace(0.8, 0.96, 9)
_INTERVAL = logit([0.05, 0.95])
# A gap that raises the squared error by less than this share tells nothing about the power.
_TELLING = 0.05
_LARGEST_POWER = 0.4


class Trial(NamedTuple):
    """Held-out forecasts and their errors, as (origin, lead)."""

    queries: Queries
    forecasts: np.ndarray
    errors: np.ndarray


def tail_sizes(scaled: np.ndarray, by_lead: list[LeadErrors]) -> np.ndarray:
    """Return each lead's size of the larger errors, given over their spread as (origin, lead)."""
    # An error is measured by the interval's reach on its own side.
    reach = [np.interp(_INTERVAL, LOG_ODDS, errors.shape) for errors in by_lead]
    down, up = np.maximum(np.abs(reach).T, 1e-3)
    sizes = np.vstack([np.abs(scaled) / np.where(scaled > 0, up, down), np.zeros(len(by_lead))])
    # The quantiles of all leads at once. Sorting puts each one's missing errors last.
    ordered, last = np.sort(sizes, axis=0), np.isfinite(sizes).sum(axis=0) - 1
    places = _QUANTILES[:, None] * last
    below, above = (
        np.take_along_axis(ordered, whole(places).astype(np.int64), axis=0)
        for whole in (np.floor, np.ceil)
    )
    return np.maximum((below + (above - below) * (places % 1)).mean(axis=0), 1e-300)


def rehearsed(
    calibrator: Calibrator,
    filler: Filler,
    frame: Frame,
    leads: np.ndarray,
    trial: Callable[[Frame, np.ndarray], Trial],
) -> Calibrator:
    """Return the calibrator with its powers for gaps. ``trial`` forecasts a frame's origins."""
    layout, origins = frame.layout, frame.complete(0)
    # Far enough apart that one gap does not reach the next origin's window.
    origins = origins[:: max(3 * layout.length + 1, len(origins) // _MOST_ORIGINS)]
    if len(origins) < _FEWEST_ORIGINS or layout.length == 1 or len(calibrator.leads) < len(leads):
        return calibrator
    by_lead = list(calibrator.leads.values())

    def sizes(frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return by lead the errors' size over their spread, the spread, and the lost share."""
        queries, forecasts, errors = trial(frame, origins)
        spreads = calibrator.spreads(queries, filler, leads, forecasts)
        tops = tail_sizes(errors / spreads, by_lead)
        share = np.median(lost_share(queries.lost, filler, by_lead), axis=0)
        return tops, np.ma.masked_invalid(spreads).mean(axis=0).filled(1), share

    whole, whole_spread, _ = sizes(frame)
    powers = np.zeros((len(leads), 2))
    hidden = (origins - np.arange(min(_GAP, layout.length - 1))[:, None]).ravel()
    for kind, columns in enumerate(([0], layout.sources[1:])):
        if columns:
            values = frame.series.values.copy()
            values[np.ix_(hidden, columns)] = np.nan
            gappy, spread, share = sizes(frame.with_values(values))
            # Whatever the errors say, less information must not narrow the interval.
            needed = np.log(np.maximum(gappy / whole, whole_spread / spread))
            growth = np.log1p(share)
            powers[:, kind] = needed * growth / (growth**2 + _TELLING**2)
    powers = np.clip(powers, -_LARGEST_POWER, _LARGEST_POWER).tolist()
    corrected = [replace(e, gap_powers=(a, b)) for e, (a, b) in zip(by_lead, powers, strict=True)]
    return replace(calibrator, leads=dict(zip(calibrator.leads, corrected, strict=True)))
