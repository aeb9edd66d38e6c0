"""The rules that correct a structural anchor: what they are shown, and how far they count."""

from sktime_bel.engine.correction._correction import Corrected, Correction
from sktime_bel.engine.correction._fitting import fit_correction

__all__ = ["Corrected", "Correction", "fit_correction"]
