"""Verification scores, after Liemohn et al. (2018).

The classes are sktime metrics, for ``evaluate`` and tuning. The functions take plain arrays, such
as the columns of a backtest, and so pool all origins. Rows with a NaN are left out, and a score
that is undefined is NaN. For RMSE, MAE, CRPS and coverage in ``evaluate``, use sktime's own.
"""

from sktime_bel.metrics._adapters import (
    FAR,
    NMSE,
    POD,
    POFD,
    Bias,
    BrierSkill,
    Correlation,
    DetectionRate,
    FrequencyBias,
    HeidkeSkill,
    PersistenceSkill,
    PredictionEfficiency,
)
from sktime_bel.metrics._events import (
    Contingency,
    contingency,
    detection_table,
    heidke_terms,
    is_event,
)
from sktime_bel.metrics._fit import bias, correlation, nmse, rmse, skill
from sktime_bel.metrics._probability import (
    best_alert_probability,
    brier_skill,
    crps,
    exceedance,
    reliability,
    roc_area,
    roc_curve,
)
from sktime_bel.quantities import DST_CLASSES, G_SCALE

__all__ = [
    "DST_CLASSES",
    "FAR",
    "G_SCALE",
    "NMSE",
    "POD",
    "POFD",
    "Bias",
    "BrierSkill",
    "Contingency",
    "Correlation",
    "DetectionRate",
    "FrequencyBias",
    "HeidkeSkill",
    "PersistenceSkill",
    "PredictionEfficiency",
    "best_alert_probability",
    "bias",
    "brier_skill",
    "contingency",
    "correlation",
    "crps",
    "detection_table",
    "exceedance",
    "heidke_terms",
    "is_event",
    "nmse",
    "reliability",
    "rmse",
    "roc_area",
    "roc_curve",
    "skill",
]
