"""Which groups of terms an input that is known ahead offers."""

import numpy as np

from sktime_bel.anchor._terms import InputGroup
from sktime_bel.kernels.ridge import IF_CLEAR, WIDELY
from sktime_bel.kernels.terms import ABOVE, BELOW, LINEAR, LOGARITHM

# An input with so many distinct values may bend at these quantiles. Heat and frost lie far out.
_FEWEST_TO_BEND = 50
_BENDS_BELOW = (0.05, 0.2, 0.35)
_BENDS_ABOVE = (0.5, 0.65, 0.8, 0.93, 0.985, 0.997)
# A power law holds far: the logarithm counts to a factor of e² beyond the fitted range.
_LOG_REACH = 2.0


def input_groups(at: int, x: np.ndarray, by_time_of_day: bool) -> list[InputGroup]:
    """Return the groups of the input at a place, given its fitting values.

    Beyond their range an effect levels off, by one deviation of the input further.
    """
    x = x[~np.isnan(x)]
    distinct, counts = np.unique(x, return_counts=True)
    if len(distinct) <= 2:
        return [_flag(at, distinct, counts)]
    groups = [InputGroup(np.array([_term(at, LINEAR, x, x.mean())]), IF_CLEAR, is_basic=True)]
    if distinct[0] > 0:
        logs = np.log(x)
        term = _term(at, LOGARITHM, logs, logs.mean(), reach=_LOG_REACH)
        groups.append(InputGroup(np.array([term]), IF_CLEAR))
    if len(distinct) > _FEWEST_TO_BEND:
        bends = [(BELOW, knot) for knot in np.unique(np.quantile(x, _BENDS_BELOW))]
        bends += [(ABOVE, knot) for knot in np.unique(np.quantile(x, _BENDS_ABOVE))]
        for waves in [(0,), (1, 2)] if by_time_of_day else [(0,)]:
            terms = [_term(at, form, x, knot, wave) for form, knot in bends for wave in waves]
            groups.append(InputGroup(np.array(terms), IF_CLEAR))
    return groups


def _flag(at: int, distinct: np.ndarray, counts: np.ndarray) -> InputGroup:
    """Return the group of an input that is on or off, or that has never moved.

    Its effect keeps a wide prior. If the rows cannot tell it from a weekday's, say, that shows in
    the interval.
    """
    usual = distinct[counts.argmax()] if len(distinct) else 0.0
    unit = np.ptp(distinct) if len(distinct) == 2 else abs(usual) or 1.0
    return InputGroup(np.array([[at, LINEAR, usual, unit, -1.0, 1.0, 0]]), WIDELY, is_basic=True)


def _term(
    at: int, form: int, x: np.ndarray, centre: float, wave: int = 0, reach: float = 0.0
) -> list[float]:
    unit = x.std()
    low = (x.min() - reach - centre) / unit
    high = (x.max() + reach - centre) / unit
    return [at, form, centre, unit, low, high, wave]
