"""Correcting a model's forecasts by those that others have issued."""

from sktime_bel.engine.guidance._blend import Blend
from sktime_bel.engine.guidance._guide import Guide

__all__ = ["Blend", "Guide"]
