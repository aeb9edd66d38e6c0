"""What fitting a model for each lead, and one for all leads, have in common."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from sktime_bel.engine._sample_sizes import sample
from sktime_bel.engine._settings import Settings
from sktime_bel.engine._workers import Job, Workers
from sktime_bel.engine.features import Features
from sktime_bel.engine.heads._envelope import Envelope
from sktime_bel.engine.heads._head import Head
from sktime_bel.engine.heads._held_out import HeldOut
from sktime_bel.engine.row_model import RowModel
from sktime_bel.protocols import SummarisesRules, offers
from sktime_bel.regressors import Affine, Band, Booster, MixtureLearner

#: More leads in a band would take too much memory, since each has its columns in it.
MOST_IN_BAND = 24
# Huber's fit has settled after so many passes.
_HUBER_PASSES = 12
# So many rows give a rule's ranges to about a tenth of a deviation.
_N_DESCRIBED = 600


class Trained(NamedTuple):
    row_model: RowModel
    head: Head
    #: None if nothing is to be learned from the errors.
    held_out: HeldOut | None
    #: How the errors are learned.
    learner: MixtureLearner
    #: How rules learn to correct a structural anchor, if any do.
    booster: Booster | None = None


def described_origins(features: Features) -> np.ndarray:
    """Return the fitting origins whose rows are kept, to describe the rules by."""
    whole = features.origins.whole
    return sample(whole, int(np.clip(len(whole) // 4, _N_DESCRIBED // 3, _N_DESCRIBED)))


class Trainer:
    """Run all of its `jobs`, side by side or in their order, and then call `finish`."""

    def __init__(self, features: Features, settings: Settings) -> None:
        self.features = features
        self.layout = features.layout
        self.settings = settings
        #: Still without its dynamics.
        self.row_model = RowModel.fit(features)
        #: Still without its models.
        self.empty_head = Head(settings.strategy, self._envelope())
        if offers(settings.regressor, SummarisesRules):
            origins = described_origins(features)
            self.empty_head.sample = self.row_model.example_rows(features, origins, [])

    def jobs(self) -> list[Job]:
        raise NotImplementedError

    def finish(self, workers: Workers) -> Trained:
        raise NotImplementedError

    def _envelope(self) -> Envelope:
        features = self.features
        if self.layout.policy.corrects_anchor:
            return Envelope.of_corrections(features.targets(features.origins.examples(1), 1))
        return Envelope.of_values(features.tracks[0])

    def unfitted(self, lead: int) -> Any:
        """Return a regressor for a lead, with any parameters ``n_lags`` and ``lead`` set."""
        model = clone(self.settings.regressor)
        given = {"n_lags": self.layout.window_length, "lead": lead}
        names = {key: key.rpartition("__")[2] for key in model.get_params()}
        return model.set_params(
            **{key: given[name] for key, name in names.items() if name in given}
        )

    def band(self, leads: list[int], origins: np.ndarray) -> Band:
        """Return these leads' examples, with NaN for a target that is missing."""
        features = self.features
        X = self.row_model.example_rows(features, origins, leads)
        Y = features.targets(origins[:, None], np.array(leads))
        common = np.arange(len(self.layout.common))
        per_lead = np.arange(len(common), X.shape[1]).reshape(len(leads), -1)
        columns = [np.append(common, own) for own in per_lead]
        if self.layout.known:  # An example without what is known ahead teaches nothing.
            Y[np.isnan(X[:, per_lead]).any(axis=2)] = np.nan
            X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
        band = Band(X, common, columns, Y, features.rows.times(origins), leads)
        if self.layout.policy.robust:
            for at in range(len(leads)):
                seen = ~np.isnan(Y[:, at])
                Y[seen, at] = self.drawn_in(*band.examples(at))
        return band

    def drawn_in(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return targets on which least squares is Huber's robust regression.

        Each keeps at most the median distance from a linear fit, which is refitted to them.
        """
        z = Affine.whitening(X, self.layout.window_length)(X)
        fitted = np.zeros(len(y))
        for _ in range(_HUBER_PASSES):
            limit = np.median(np.abs(y - fitted)) or np.inf
            targets = fitted + np.clip(y - fitted, -limit, limit)
            fitted = targets.mean() + z @ (targets @ z) / len(y)
        return targets
