"""The logarithm and the exponential in plain arithmetic: a loop with libm's does not vectorise."""

import numpy as np

from sktime_bel.kernels._compile import inner, scalar

# The bits of 1, of the root of a half, and of 2^52, below which whole numbers fill the last bits.
_ONE, _ROOT_OF_HALF, _WHOLE = 0x3FF << 52, 0x3FE6A09E667F3BCD, 0x433 << 52
#: The exponential is cut off here, where a weight is far below the rounding of a weight of 1.
LEAST_EXPONENT = -40.0


@inner(scalar)
def log(x: float) -> float:
    """Return the logarithm of a positive, finite number, to 15 digits."""
    # Split x into 2^e times a factor within a root of 2 from 1, for the series of artanh.
    bits = np.float64(x).view(np.int64) + (_ONE - _ROOT_OF_HALF)
    e = np.int64(bits >> 52 | _WHOLE).view(np.float64) - (2.0**52 + 1023)
    factor = np.int64((bits & (1 << 52) - 1) + _ROOT_OF_HALF).view(np.float64)
    s = (factor - 1) / (factor + 1)
    z = s * s
    tail = 1 / 9 + z * (1 / 11 + z * (1 / 13 + z * (1 / 15 + z / 17)))
    return e * np.log(2.0) + 2 * s * (1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * tail))))


@inner(scalar)
def exp(x: float) -> float:
    """Return the exponential of a number up to 0: a Taylor series of x / 256, squared 8 times."""
    x = max(x, LEAST_EXPONENT) / 256.0
    e = 1.0 + x * (1 / 8 + x * (1 / 72 + x / 720))
    e = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x / 5040 * e))
    e = 1.0 + x * (1.0 + x * (0.5 + x * (1 / 6 + x * e)))
    for _ in range(8):
        e *= e
    return e
