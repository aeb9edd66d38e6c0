"""The regressors: one for each lead or one for all, how they are fitted, and how they learn on."""

from sktime_bel.engine._settings import Settings
from sktime_bel.engine.features import Features
from sktime_bel.engine.heads._all_leads import AllLeadsTrainer, serves_all_leads
from sktime_bel.engine.heads._envelope import DIRECT_MARGIN, Envelope
from sktime_bel.engine.heads._head import Head
from sktime_bel.engine.heads._held_out import HeldOut
from sktime_bel.engine.heads._leads import Examples, measured_leads
from sktime_bel.engine.heads._online import Learner, fresh_examples
from sktime_bel.engine.heads._per_lead import PerLeadTrainer
from sktime_bel.engine.heads._reward import reward
from sktime_bel.engine.heads._trainer import Trained, Trainer, described_origins

__all__ = [
    "DIRECT_MARGIN",
    "Envelope",
    "Examples",
    "Head",
    "HeldOut",
    "Learner",
    "Trained",
    "Trainer",
    "described_origins",
    "fresh_examples",
    "measured_leads",
    "reward",
    "trainer_for",
]


def trainer_for(features: Features, settings: Settings, is_main: bool) -> Trainer:
    """Return what fits the head. One that is not the main one only stands by for an outage."""
    if serves_all_leads(features, settings):
        return AllLeadsTrainer(features, settings, is_main)
    return PerLeadTrainer(features, settings)
