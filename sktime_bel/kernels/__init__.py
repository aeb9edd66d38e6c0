"""Numba loops: plain arrays in and out, and no validation."""
