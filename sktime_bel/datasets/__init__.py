"""Bundled series, readers for the publishers' files, and downloads."""

from sktime_bel.datasets._bundled import load_kp, load_sunspots, make_lorenz

__all__ = ["load_kp", "load_sunspots", "make_lorenz"]
