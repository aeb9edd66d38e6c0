"""Fitting the regressors of a predictor: lead by lead, or in bands of leads that share the work."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from sktime_bel.engine._frame import Frame
from sktime_bel.engine._head import timing
from sktime_bel.engine._learning import Examples
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._row_model import Dynamics
from sktime_bel.engine._rows import sample
from sktime_bel.protocols import FitsBands, offers
from sktime_bel.regressors import Affine, Band

# A band reaches to so many times its first lead: leads further apart need other directions.
_BAND_RATIO, MOST_IN_BAND = 8, 24
# A lead joins a band only if each lead keeps this share of its examples.
_KEPT = 0.9
_JITTER = 0.05  # In mean steps of the series.
_HUBER_PASSES = 12
_DYNAMICS_ROWS = 50_000
# With fewer rows a nowcast's regressor would learn their noise.
_FEWEST_FOR_NOWCASTER = 5000
# The model's own recursion is tried on so many origins, and for so many steps at most.
_TRIAL_ORIGINS, _TRIAL_STEPS = 500, 200
# It goes on while it leaves at most this share of the linear recursion's squared error. The trial
# is on rows that the model has learned, so a small gain means nothing.
_TRIAL_SHARE = 0.8


@dataclass
class Training:
    """A predictor that is still without models, and what they will learn from."""

    predictor: Predictor
    frame: Frame
    examples: Examples
    regressor: Any
    #: Fitted models whose settings those of the same leads take over.
    settled_by: dict[int, Any] = field(default_factory=dict, kw_only=True)

    def jobs(self) -> list[Callable[[], dict[int, Any]]]:
        """Return fits that can run side by side. Each gives the models of some leads."""
        layout, n_rows = self.frame.layout, min(map(len, self.examples.values()))
        in_bands = not layout.bare and offers(self.regressor, FitsBands)
        if not (in_bands and self.regressor.shares_work(n_rows, layout.width)):
            return [partial(self._fit_lead, lead) for lead in self.examples]
        return [partial(self._fit_band, *band) for band in self._bands()]

    def dynamics(self) -> Dynamics:
        """Fit the row's dynamics. They need no model, so this can run beside the jobs."""
        X, following = self._steps(self._stepping)
        following[:, -1] -= self._jitter(X)
        return Dynamics.fit(X, following, self.frame.layout.length)

    @property
    def _stepping(self) -> np.ndarray:
        origins = self.examples[1] if 1 in self.examples else self.frame.complete(1)
        return sample(origins, _DYNAMICS_ROWS)

    def finished(self, dynamics: Dynamics, *fitted: dict[int, Any]) -> Predictor:
        """Return the predictor with its row's dynamics, and the models that the jobs gave."""
        models = {lead: model for job in fitted for lead, model in job.items()}
        head = replace(self.predictor.head, models=dict(sorted(models.items())))
        row_model, layout = replace(self.predictor.row_model, dynamics=dynamics), self.frame.layout
        predictor = replace(self.predictor, head=head, row_model=row_model)
        feeds_back = layout.bare and head.strategy != "auto"
        if not feeds_back and head.strategy != "direct" and layout.anchor is None:
            head.own_steps = self.own_steps(predictor, self._stepping)
        return predictor

    def own_steps(self, predictor: Predictor, origins: np.ndarray) -> int:
        return _own_steps(predictor, self.frame, sample(origins, _TRIAL_ORIGINS))

    def with_news(self, predictor: Predictor) -> Predictor:
        """Teach a fitted predictor how the surprises in a step's inputs go with its target's."""
        layout, dynamics = predictor.layout, predictor.row_model.dynamics
        if dynamics is None:
            return predictor
        X, following = self._steps(sample(self.frame.complete(1), _DYNAMICS_ROWS))
        dynamics, news = dynamics.with_news(layout, X, following)
        head = predictor.head
        if (
            news.size
            and len(X) >= _FEWEST_FOR_NOWCASTER
            and layout.anchor is None
            and not layout.bare
        ):
            nowcaster = self.model(1).fit(np.column_stack([X, news]), following[:, -1])
            head = replace(head, nowcaster=nowcaster)
        return replace(
            predictor, row_model=replace(predictor.row_model, dynamics=dynamics), head=head
        )

    def _steps(self, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return complete origins' rows, and the next shared columns with last the next target."""
        frame, following = self.frame, self.frame.shared(origins + 1)
        self.predictor.row_model.row.fill(following)
        target = frame.targets(origins, 1) + frame.rise(origins, 1)
        return self.predictor.examples(frame, origins, [1]), np.column_stack([following, target])

    def model(self, lead: int) -> Any:
        """Return an unfitted regressor for a lead."""
        if lead in self.settled_by:
            return self.settled_by[lead].with_chosen_settings()
        model, given = clone(self.regressor), {"n_lags": self.frame.layout.length, "lead": lead}
        names = {key: key.rpartition("__")[2] for key in model.get_params()}
        return model.set_params(
            **{key: given[name] for key, name in names.items() if name in given}
        )

    def _fit_lead(self, lead: int) -> dict[int, Any]:
        model, origins = self.model(lead), self.examples[lead]
        X, y = (
            self.predictor.examples(self.frame, origins, [lead]),
            self.frame.targets(origins, lead),
        )
        y = y - self._jitter(X)
        model.fit(X, self._robust(X, y, origins), **timing(model, self.frame.panel.times(origins)))
        return {lead: model}

    def _jitter(self, rows: np.ndarray) -> np.ndarray:
        """Shake an anchor's level and trend in these rows, and return what the level was moved by.

        For years the anchor may follow from the window exactly. Any regressor could then give the
        difference a huge weight, and be far off once the anchor changes its ways. This acts as a
        ridge on that weight alone.
        """
        layout = self.frame.layout
        if layout.anchor is None:
            return np.zeros(len(rows))
        level, trend = _JITTER * np.random.default_rng(0).normal(size=(2, len(rows)))
        rows[:, layout.levels] -= level[:, None]
        rows[:, [column.track for column in layout.shared].index(layout.anchor + 2)] += trend
        return level

    def _robust(self, X: np.ndarray, y: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Return the targets. In a panel they are drawn in, or its wildest series would rule.

        Each keeps at most the median distance from a linear fit, which is refitted
        to them: least squares on the result is then Huber's robust regression. An intermittent
        count keeps its targets, or its rate would sink toward its median of 0.
        """
        if not self.frame.layout.pooled:
            return y
        z, fitted = Affine.whitening(X, self.frame.layout.length)(X), np.zeros(len(y))
        panel = self.frame.panel
        counts = self.frame.habits[panel.series_at(origins), 0] > 0
        for _ in range(_HUBER_PASSES):
            limit = np.where(counts, np.inf, np.median(np.abs(y - fitted)) or np.inf)
            drawn_in = fitted + np.clip(y - fitted, -limit, limit)
            fitted = drawn_in.mean() + z @ (drawn_in @ z) / len(y)
        return drawn_in

    def _bands(self) -> list[tuple[list[int], np.ndarray]]:
        """Group neighbouring leads, and give each group the origins that all of them have."""
        bands: list[tuple[list[int], np.ndarray]] = []
        for lead, origins in self.examples.items():
            # Lead 1 matters most, and the rules must see an input that is known ahead.
            if bands and bands[-1][0] != [1] and not self.frame.layout.known:
                leads, common = bands[-1]
                common = common[np.isin(common, origins, kind="table")]
                most = max(len(origins), len(self.examples[leads[0]]))
                near = lead <= _BAND_RATIO * leads[0] and len(leads) < MOST_IN_BAND
                if near and len(common) >= _KEPT * most:
                    bands[-1] = ([*leads, lead], common)
                    continue
            bands.append(([lead], origins))
        return bands

    def band(self, leads: list[int], origins: np.ndarray) -> Band:
        """Return these leads' examples, with NaN for a target that is missing."""
        frame, steps = self.frame, np.array(leads)
        X, shared = (
            self.predictor.examples(frame, origins, leads),
            np.arange(len(frame.layout.shared)),
        )
        own = np.arange(len(shared), X.shape[1]).reshape(len(leads), -1)
        columns = [np.append(shared, part) for part in own]
        Y = frame.targets(origins[:, None], steps) - self._jitter(X)[:, None]
        if frame.layout.known:  # An example without what is known ahead teaches nothing.
            Y[np.isnan(X[:, own]).any(axis=2)] = np.nan
            X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
        for at in range(len(leads) if frame.layout.pooled else 0):
            seen = ~np.isnan(Y[:, at])
            Y[seen, at] = self._robust(X[np.ix_(seen, columns[at])], Y[seen, at], origins[seen])
        return Band(X, shared, columns, Y, frame.panel.times(origins), leads)

    def _fit_band(self, leads: list[int], origins: np.ndarray) -> dict[int, Any]:
        models = [self.model(lead) for lead in leads]
        self.regressor.fit_band(models, self.band(leads, origins))
        return dict(zip(leads, models, strict=True))


def _own_steps(predictor: Predictor, frame: Frame, origins: np.ndarray) -> int:
    """Return up to which step the model, fed its own forecasts, clearly beats least squares."""
    n_steps, head = min(_TRIAL_STEPS, len(frame.panel.values) // 4), predictor.head
    rows = predictor.row_model.rows(frame, origins, n_steps + 1)
    own, linear = (
        replace(head, models={1: head.models[1]}, own_steps=n).steps(
            rows, predictor.row_model.dynamics
        )
        for n in (n_steps, 1)
    )
    observed = np.pad(frame.tracks[0], (0, n_steps), constant_values=np.nan)
    for lead, *both in zip(range(1, n_steps + 1), own, linear, strict=False):
        errors = [np.nansum((step.y_pred - observed[origins + lead]) ** 2) for step in both]
        if lead > 1 and not errors[0] < _TRIAL_SHARE * errors[1]:
            return lead - 1
    return max(n_steps, 1)
