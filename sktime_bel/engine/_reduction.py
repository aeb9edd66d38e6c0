"""Forecasting reduced to regression: fit, update and forecast, on any number of series.

Data take one path:

    panel → screen → anchor → features → row model → head → guidance → error model → distribution
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context import Piece, Season
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._fitting import fit_predictors
from sktime_bel.engine._forecasts import Forecasts, Request
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._sample_sizes import PerColumn
from sktime_bel.engine._settings import Settings
from sktime_bel.engine._state import SeriesState, undivided_runs
from sktime_bel.engine.features import Features, Layout, TrackState, plan_features, screen_new
from sktime_bel.engine.heads import Examples, Learner, fresh_examples
from sktime_bel.engine.screen import Screened
from sktime_bel.panels import Panel
from sktime_bel.protocols import WatchesErrors
from sktime_bel.state import Part

# An anchor has forgotten all rows before so many, and each pass over them takes long.
_MOST_ANCHORED = 100_000


@dataclass
class Reduction(Part):
    """The fitted models, and each series' state. Methods return copies.

    The state stands before a series' *recent* rows, so that those can still be revised. Rows that
    are given to a method therefore begin with each series' first recent row.
    """

    #: The predictor with inputs, if there are any, and last that of the target alone. The second
    #: stands by for times when all inputs are out.
    predictors: list[Predictor]
    state: SeriesState
    #: Whether missing last targets are estimated from the inputs that are newer.
    nowcasts: bool

    @classmethod
    def fit(cls, screened: Screened, settings: Settings) -> Self:
        """Fit to the series that `screen_new` has screened."""
        # Choose the context, and fit each series' anchor. This gives each predictor its features.
        all_features = plan_features(screened, settings)
        is_long = screened.rows.n_series == 1 and len(screened.rows.values) > _MOST_ANCHORED
        if is_long and all_features[0].layout.policy.is_structural:
            latest = screen_new(screened.given.tail(_MOST_ANCHORED), settings)
            if np.isnan(latest.rows.values[:, 0]).mean() < 1 / 2:
                return cls.fit(latest, settings)

        # For each: a model of its rows, the regressors, and their errors on held-out rows.
        predictors = fit_predictors(all_features, settings)

        # With few examples, a gap is filled better from its own row than by a nowcast.
        main = all_features[0]
        nowcasts = len(main.layout.windowed) > 1 and not main.layout.is_bare
        for features in all_features:
            needed = PerColumn.TO_NOWCAST.needs(features.layout.width)
            nowcasts &= features.origins.n_examples >= needed

        # Complete the screen with what the features have decided, and with the values' rounding.
        screen = replace(
            main.screened.screen,
            passive=settings.passive,
            domain=screened.screen.domain.with_common_rounding_step(main.rows.column(0)),
        )
        screened = screened.with_screen(screen)

        # Keep each series' latest rows, and the state of the screen and the tracks before them.
        start = SeriesState.before(screened, [features.state for features in all_features])
        fitted = cls(predictors, start, nowcasts)
        fitted.state = fitted._advanced(start, screened)

        # A regressor that watches its own errors must have seen the latest ones.
        if predictors[0].head.offers(WatchesErrors):
            recent = fitted.screened(screened.given.tail(fitted.state.n_recent))
            all_features = fitted.state.features(fitted.layouts, recent)
            for predictor, features in zip(predictors, all_features, strict=True):
                learner = Learner(features, predictor.row_model)
                predictor.head = learner.observe_all(predictor.head).final
        return fitted

    @property
    def layouts(self) -> list[Layout]:
        return [predictor.layout for predictor in self.predictors]

    @property
    def is_pool(self) -> bool:
        """Whether the models are free of any one series' unit, and so can serve a new series."""
        return self.layouts[0].policy.normalises_each_series

    @property
    def longest_delay(self) -> int:
        """For how many steps a nowcast draws on the last observation; 0 if there is none."""
        return Hours.PROPAGATED.steps(self.state.screen.step_days) if self.nowcasts else 0

    def pieces(self) -> list[Piece] | None:
        """Return the main predictor's context, with the first series' scale, season and trend."""
        pieces = self.layouts[0].pieces
        if pieces is None:
            return None
        own = {type(piece): piece for piece in self.state.tracks[0].anchor.transforms(0)}
        # A season that was only looked for is left out.
        kept = [p for p in pieces if type(p) in own or not isinstance(p, Season)]
        return [own.get(type(piece), piece) for piece in kept]

    def without_intervals(self) -> Self:
        """Return the reduction without intervals, so that a nowcast does no work for them."""
        predictors = [
            replace(p, errors=p.errors and replace(p.errors, ranks=None)) for p in self.predictors
        ]
        return replace(self, predictors=predictors)

    def frozen_after(self, lead: int) -> Self:
        """Return the reduction in which a model for all leads learns no lead after this one."""
        predictors = [replace(p, head=p.head.frozen_after(lead)) for p in self.predictors]
        return replace(self, predictors=predictors)

    def screened(self, rows: Panel) -> Screened:
        return self.state.of(rows.ids).screen.apply(rows)

    def including(self, screened: Screened, n_known: np.ndarray) -> Self:
        """Return the pool with these series settled anew on all their rows, or added.

        It keeps only the first ``n_known`` of those rows, which `updated` will not learn again.
        """
        screened = screened.with_screen(replace(screened.screen, shifts=self.state.screen.shifts))
        rows = screened.rows
        anchors = [own.anchor.fitted_alike(rows) for own in self.state.tracks]
        pairs = zip(self.layouts, anchors, strict=True)
        state = SeriesState(
            rows=screened.given.head(n_known),
            n_recent=n_known,
            screen=screened.screen,
            tracks=[TrackState.start(layout, anchor, rows) for layout, anchor in pairs],
        )
        return replace(self, state=self.state.put(screened.given.ids, state))

    def updated(self, screened: Screened, learn: bool) -> Self:
        """Return the reduction that has taken in these rows. No other series is looked at."""
        ids = screened.given.ids
        state = self.state.of(ids)
        predictors = self.predictors
        if learn or predictors[0].head.offers(WatchesErrors):
            all_features = state.features(self.layouts, screened)
            fresh = self._fresh(state, all_features)
            predictors = []
            for predictor, features, new in zip(self.predictors, all_features, fresh, strict=True):
                learner = Learner(features, predictor.row_model, learn)
                head = learner.follow(predictor.head, new).final
                predictors.append(replace(predictor, head=head))
        state = self.state.with_series(ids, self._advanced(state, screened))
        return replace(self, predictors=predictors, state=state)

    def forecast(
        self, screened: Screened, series: np.ndarray, steps: np.ndarray, request: Request
    ) -> Iterator[tuple[np.ndarray, Forecasts]]:
        """Forecast from these steps of these series of the panel, as if updated up to each.

        The origins go in runs, each on the rows as they then stood. Yield each run's places among
        the origins, and its forecasts.
        """
        given = screened.given
        origins = given.positions(series, steps)
        times = given.arrivals(origins)
        decisions = screened.decisions(self.state.n_recent[given.ids], request.delay)
        longest_run = min(own.anchor.longest_run() for own in self.state.tracks)
        if len(times) > longest_run:
            distinct = np.unique(
                times[given.rows_before(origins) >= self.state.n_recent[given.ids][series]]
            )
            decisions = np.append(decisions, distinct[int(longest_run) :: int(longest_run)])
        reduction = self
        for run in undivided_runs(times, decisions):
            if len(decisions) == 0:
                yield run, self._forecast_run(screened, origins[run], request)
                return
            state = reduction.state.of(given.ids)
            rows = given.tail(given.last_steps - state.rows.last_steps + state.n_recent)
            now = times[run[-1]]
            known = state.as_known(rows, now, request.leads.max(), request.delay)
            at = known.rows.positions(series[run], steps[run])
            yield run, reduction._forecast_run(known, at, request)
            reduction = reduction.updated(state.as_known(rows, now - request.delay), request.learn)

    def _forecast_run(self, screened: Screened, origins: np.ndarray, request: Request) -> Forecasts:
        rows = screened.rows
        state = self.state.of(rows.ids)
        all_features = state.features(self.layouts, screened)
        fresh = None
        if request.learn or self.predictors[0].head.offers(WatchesErrors):
            is_new = rows.rows_before(origins) >= state.n_recent[rows.series_at(origins)]
            fresh = self._fresh(state, all_features) if is_new.any() else None
        propagates = self.nowcasts or request.n_supposed > 0
        return Forecasts.make(self.predictors, all_features, origins, request, propagates, fresh)

    def in_sample(self, rows: Panel) -> np.ndarray:
        """Forecast each row of any stretches of some series, from the rows before it."""
        all_features = self.state.of(rows.ids).restarted(rows, self.layouts)
        lead = self.predictors[0].head.leads[0]
        has_past = ~rows.in_head(self.layouts[0].lookback)
        origins = np.flatnonzero(has_past & rows.in_head(rows.sizes - lead))
        request = Request(np.array([lead]))
        found = Forecasts.make(self.predictors, all_features, origins, request, self.nowcasts)
        fitted = np.full(len(rows.values), np.nan)
        fitted[origins + lead] = found.parts["y_pred"][:, 0]
        return fitted

    def _fresh(self, state: SeriesState, all_features: list[Features]) -> list[Examples]:
        """Return each predictor's examples that the recent rows did not have yet."""
        before = state.screen.apply(state.recent).rows
        pairs = zip(self.predictors, all_features, strict=True)
        return [fresh_examples(predictor.head, features, before) for predictor, features in pairs]

    def _advanced(self, state: SeriesState, screened: Screened) -> SeriesState:
        """Take in rows, and keep as recent those that a forecast or a late value can need."""
        step_days = state.screen.step_days
        for_examples = max(p.lookback + 1 + p.head.leads[-1] for p in self.predictors)
        n_recent = for_examples + (self.longest_delay or Hours.LATE.steps(step_days))
        for correction in filter(None, (p.correction for p in self.predictors)):
            n_recent = max(n_recent, correction.cues.lookback + 1 + self.longest_delay)
        if not self.nowcasts:
            return state.advanced(screened, n_recent, self.layouts)
        # A nowcast also needs to know when the target was last seen, unless that is too long ago.
        forgotten = Hours.FORGOTTEN.steps(step_days)
        ages = screened.rows.ages(screened.rows.lasts, 0, forgotten)
        ages = np.where(ages < forgotten, ages, 0)
        return state.advanced(screened, np.maximum(n_recent, ages + 1), self.layouts)
