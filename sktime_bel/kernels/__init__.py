"""Numba loops: plain arrays in and out, and no validation."""

from sktime_bel.kernels._compile import working_clock

__all__ = ["working_clock"]
