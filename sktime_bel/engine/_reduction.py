"""The series' states and their predictors. One series is a panel of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context import Stretch
from sktime_bel.distributions import Support
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._fitting import fit_predictors
from sktime_bel.engine._forecasts import Forecasts, Request
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._learning import Examples, following, fresh_examples, having_observed
from sktime_bel.engine._panel import Panel
from sktime_bel.engine._plan import Plan, start
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._series import Screened, SeriesState
from sktime_bel.protocols import WatchesErrors
from sktime_bel.state import Part

# With fewer examples for each column, a gap is filled better from its own row than by a nowcast.
_EXAMPLES_PER_COLUMN = 5


@dataclass
class Reduction(Part):
    """Methods take each series' rows from its first kept one on, and change nothing."""

    states: list[SeriesState]
    #: The predictor with inputs, if there are any, and last that of the target alone.
    predictors: list[Predictor]
    #: Whether missing last targets are estimated from the inputs that are newer.
    nowcasts: bool

    @classmethod
    def fit(cls, members: Sequence[Screened], plan: Plan) -> Self:
        """Fit to series that `Plan.screened` has prepared."""
        predictors, frames = fit_predictors(members, plan)
        if all(predictor.layout.follows for predictor in predictors):
            members = [member.unshifted() for member in members]
        enough = all(len(f.complete(1)) >= _EXAMPLES_PER_COLUMN * f.layout.width for f in frames)
        nowcasts = len(frames) > 1 and not frames[0].layout.bare and enough
        states = [
            replace(member.state, contexts=[frame.contexts[at] for frame in frames])
            for at, member in enumerate(members)
        ]
        if plan.pooled:  # A short series may not show the lattice that all of them share.
            common = Support().counting(frames[0].panel.values[:, 0])
            for state in (state for state in states if not state.support.step):
                state.support = replace(state.support, origin=common.origin, step=common.step)
        if plan.passive:
            members = [
                replace(s, screen=replace(s.screen, passive=True)).screened() for s in states
            ]
        else:
            members = [m._replace(state=s) for m, s in zip(members, states, strict=True)]
        fitted = cls(states, predictors, nowcasts)._keeping(members)
        if predictors[0].head.offers(WatchesErrors):
            pairs = zip(predictors, fitted.frames(), strict=True)
            fitted.predictors = [having_observed(*pair)[0] for pair in pairs]
        return fitted

    @property
    def step(self) -> float:
        """The length of a step in days. Without dates it is taken for one."""
        return min(state.screen.step for state in self.states)

    @property
    def longest_delay(self) -> int:
        """For how many steps a nowcast draws on the last observation; 0 if there is none."""
        return Hours.CARRIED.steps(self.step) if self.nowcasts else 0

    def without_intervals(self) -> Self:
        """Return the reduction without intervals, so that a nowcast does no work for them."""
        predictors = [
            replace(p, errors=p.errors and replace(p.errors, ranks=None)) for p in self.predictors
        ]
        return replace(self, predictors=predictors)

    def frozen_after(self, lead: int) -> Self:
        """Return the reduction in which a model for all leads learns no lead after this one."""
        predictors = []
        for predictor in self.predictors:
            head = predictor.head
            later = {k: m.settled() for k, m in head.models.items() if k > lead and head.spare}
            models = {k: model for k, model in head.models.items() if k not in later}
            head = replace(head, models=models, spare=head.spare | later)
            predictors.append(replace(predictor, head=head))
        return replace(self, predictors=predictors)

    def including(self, new: dict[int, tuple[Screened, Stretch]]) -> Self:
        """Return the reduction with series settled anew at these places, or after the last.

        Each comes with its first rows, which `updated` will not learn again.
        """
        states = dict(enumerate(self.states))
        for at, (member, known) in new.items():
            member = member if self.states[0].screen.shifts else member.unshifted()
            contexts = [start(p.layout, member, at) for p in self.predictors]
            own = replace(member.state.screen, passive=self.states[0].screen.passive)
            states[at] = replace(member.state, rows=known, screen=own, contexts=contexts)
        return replace(self, states=list(states.values()))

    def frames(
        self, members: Sequence[Screened] | None = None, horizon: int = 0, shifts: Any = None
    ) -> list[Frame]:
        """Return each predictor's frame, by default of the kept rows."""
        members = members or [state.screened() for state in self.states]
        gap = max(horizon, *(max(p.lookback, *p.head.models) for p in self.predictors)) + 1
        panel = Panel(members, gap, shifts)
        return [
            Frame(predictor.layout, panel, [member.state.contexts[at] for member in members])
            for at, predictor in enumerate(self.predictors)
        ]

    def updated(self, members: Sequence[Screened], learn: bool, shifts: Any = None) -> Self:
        predictors, frames = self.predictors, self.frames(members, shifts=shifts)
        if fresh := self._fresh(frames, learn):
            each = zip(predictors, frames, fresh, strict=True)
            predictors = [following(*one, np.empty(0), learn)[0] for one in each]
        return replace(self, predictors=predictors)._keeping(members)

    def _fresh(self, frames: list[Frame], learn: bool) -> list[Examples] | None:
        """Return each predictor's new examples, if anything is to be done with them."""
        if not (learn or self.predictors[0].head.offers(WatchesErrors)):
            return None
        return list(map(fresh_examples, self.predictors, frames, self.frames()))

    def _keeping(self, members: Sequence[Screened]) -> Self:
        needed = max(p.lookback + 1 + max(p.head.models) for p in self.predictors)
        step = self.step
        n_rows = needed + (self.longest_delay or Hours.LATE.steps(step))
        states = []
        for member in members:
            # A nowcast also needs to know when the target was last seen.
            latest = member.series.values[-Hours.FORGOTTEN.steps(step) :, 0]
            age = int(np.argmax(~np.isnan(latest[::-1]))) if self.nowcasts else 0
            states.append(member.state.keeping(member, max(n_rows, age + 1)))
        return replace(self, states=states)

    def forecast(
        self,
        members: Sequence[Screened],
        series: np.ndarray,
        rows: np.ndarray,
        request: Request,
        shifts: Any = None,
    ) -> Iterator[tuple[np.ndarray, Forecasts]]:
        """Forecast from these rows of these series, as if updated up to each.

        A value can decide about the one before it, which earlier origins must not know. So they
        go in runs, each on the series as they then stood. Yield each run's places and forecasts.
        """
        n_ahead = request.leads.max()
        frames = self.frames(members, n_ahead, shifts)
        panel, now = frames[0].panel, self
        origins = panel.firsts[series] + rows
        if len(panel.decisions(request.delay)) == 0:
            run = np.argsort(panel.clock(origins), kind="stable")
            yield run, self._run(frames, origins[run], request)
            return
        for run in panel.runs(origins, request.delay):
            # Where each series' kept rows now begin, and where the run's last time lies in them.
            firsts = np.array(
                [s.rows.start - m.rows.start for s, m in zip(now.states, members, strict=True)]
            )
            lasts = panel.clock(origins[run[-1:]]) - panel.clock(panel.firsts) - firsts
            given = [member.rows.cut(first) for member, first in zip(members, firsts, strict=True)]
            each = list(zip(now.states, given, lasts, strict=True))
            known = [s.as_known(own, last, n_ahead, request.delay) for s, own, last in each]
            frames = now.frames(known, n_ahead, shifts)
            at = (frames[0].panel.firsts - firsts)[series[run]] + rows[run]
            yield run, now._run(frames, at, request)
            seen = [s.as_known(own, last - request.delay) for s, own, last in each]
            now = now.updated(seen, request.learn, shifts)

    def _run(self, frames: list[Frame], origins: np.ndarray, request: Request) -> Forecasts:
        fresh = (
            self._fresh(frames, request.learn) if frames[0].panel.is_new(origins).any() else None
        )
        carries = self.nowcasts or request.n_supposed > 0
        return Forecasts.make(self.predictors, frames, origins, request, carries, fresh)

    def in_sample(self, stretches: dict[int, Stretch]) -> list[np.ndarray]:
        """Forecast each row of stretches of the series at these places, from the rows before it."""
        members = [self.states[at].restarted(rows) for at, rows in stretches.items()]
        frames, lead = self.frames(members), min(self.predictors[0].head.models)
        panel = frames[0].panel
        fitted, origins = np.full(len(panel.values), np.nan), np.arange(len(panel.values) - lead)
        before, sizes = panel.n_before(origins), panel.sizes[panel.series_at(origins)]
        origins = origins[(before >= frames[0].layout.lookback) & (before + lead < sizes)]
        request = Request(np.array([lead]))
        found = Forecasts.make(self.predictors, frames, origins, request, self.nowcasts)
        fitted[origins + lead] = found.parts["y_pred"][:, 0]
        return [
            fitted[first : end + 1] for first, end in zip(panel.firsts, panel.ends, strict=True)
        ]
