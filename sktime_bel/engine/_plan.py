"""What to fit: the predictors' layouts, their leads and their examples."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sktime_bel._progress import report
from sktime_bel.context import (
    Context,
    Layout,
    Piece,
    Stretch,
    Trend,
    guidance_of,
    launch,
    without_parts,
)
from sktime_bel.engine._all_leads import AllLeadsTraining
from sktime_bel.engine._anchoring import SHORT
from sktime_bel.engine._auto import choose, pooled
from sktime_bel.engine._error_fitting import KNOTS
from sktime_bel.engine._frame import Frame, whole_origins
from sktime_bel.engine._gaussian import Gaussian
from sktime_bel.engine._head import Envelope, Head
from sktime_bel.engine._learning import Examples
from sktime_bel.engine._panel import Panel
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._row_model import RowModel
from sktime_bel.engine._rows import sample
from sktime_bel.engine._rule_text import described_origins
from sktime_bel.engine._series import Screened, SeriesState
from sktime_bel.engine._training import Training
from sktime_bel.protocols import LearnsAllLeads, SummarisesRules, offers
from sktime_bel.regressors import check_size

FEWEST_EXAMPLES = 2
# The zeros before a launch are set aside only if so many examples are left without them.
_SINCE_LAUNCH = 8
# Under strategy="auto": a year of days, or 45 days of Kp. Later leads are continued linearly.
_MOST_MODELS = 366
# A short series has too little to teach later leads, and around an anchor any but the first.
_LAST_MODEL_IF_SHORT = 3
# And a lead has a model of its own only with so many examples for each coefficient.
_EXAMPLES_PER_COLUMN = 3
# The leads up to this one are always measured, whichever were asked for.
_USUAL_HORIZON = 12
# A series must be so many times as long as a knot beyond those.
_KNOTS_IN_SERIES = 8
# Where its rows hold few values, the amygdala learns the knots and three leads between each two,
# and goes on for two doublings more. So few forecasts depend on which leads were asked for.
_MORE_LEADS = sorted({round(12 * 2 ** (k / 4)) for k in range(-6, 25)} - {*KNOTS})
_FEW_VALUES = 1e6
_GAUSSIAN_ROWS, _SOME_SERIES = 50_000, 200


class TooShortError(ValueError):
    """A series has too few windows without a gap to learn from."""


class SeriesError(ValueError):
    """One series of a panel cannot be used. The arguments are its place, and the reason."""


@dataclass
class Plan:
    """A forecaster's settings, checked."""

    regressor: Any
    window_length: int
    strategy: str
    context: list[Piece] | str | None
    #: The season's periods. None leaves them to the index and a test.
    periods: tuple[int, ...] | None
    #: The leads that ``fit`` was told of, if any.
    leads: list[int]
    known: list[int]
    #: None leaves them to the series' name.
    bounds: tuple[float, float] | None
    calibrate: bool
    #: Whether ``context="auto"`` may take out a season and a trend.
    anchoring: bool
    #: Whether glitches are set aside, and whether that holds for fitting alone.
    screen: bool
    passive: bool
    #: Whether the series of a panel share the models.
    pooled: bool

    @property
    def horizon(self) -> int:
        return max(self.leads, default=1)

    def is_guided(self, frame: Frame) -> bool:
        """Tell whether there is guidance to use. Persistence takes none."""
        return not self.passive and bool(guidance_of(frame.panel.members[0].series.names[1:]))

    def ranked_leads(self, n_rows: int) -> np.ndarray:
        """Return the leads of which it is measured how they go together."""
        return self.weighed_leads[: None if self.strategy == "direct" else n_rows]

    def knots(self, n_rows: int) -> np.ndarray:
        """Return the leads at which the errors of a model for each lead are learned."""
        leads = self.ranked_leads(n_rows)
        return np.unique(leads.take(np.searchsorted(leads, [*KNOTS, leads[-1]]), mode="clip"))

    @property
    def weighed_leads(self) -> np.ndarray:
        """The leads at which corrections to an anchor are judged."""
        if self.strategy == "direct":
            return np.array(self.leads)
        return np.arange(1, np.clip(self.horizon, _USUAL_HORIZON, _MOST_MODELS) + 1)

    @property
    def needed_leads(self) -> list[int]:
        """The leads that must have a model."""
        return self.leads if self.strategy == "direct" else [1]

    def screened(self, series: Sequence[Stretch], fewest: int = _SINCE_LAUNCH) -> list[Screened]:
        """Return new series with their screens and their supports.

        Each begins at its launch, if that leaves them ``fewest`` examples in all.
        """
        firsts = [self._launch(rows) for rows in series]
        span, amounts = self.window_length + max(self.needed_leads), self.context is not None
        gaps = (
            np.isnan(rows.values[first:, 0]) for rows, first in zip(series, firsts, strict=True)
        )
        if any(firsts) and sum(whole_origins(own, span).sum() for own in gaps) < fewest:
            firsts = [0] * len(series)
        return [
            SeriesState.fit(rows, self.known, self.bounds, self.screen, amounts, first)
            for rows, first in zip(series, firsts, strict=True)
        ]

    def _launch(self, rows: Stretch) -> int:
        ordinary = isinstance(self.context, str) and not rows.quantity.solar
        return launch(rows.values[:, 0], max(self.periods or [1])) if ordinary else 0

    def frames(self, members: Sequence[Screened]) -> list[Frame]:
        """Return the frame with inputs, if any are of use, and last that of the target alone."""
        for member in members:
            check_size(np.nan_to_num(member.series.values))
        panel, layouts = self._layouts([member.unshifted() for member in members])
        shifted = any(member.findings.offsets.any() for member in members)
        if shifted and not all(layout.follows for layout in layouts):
            panel, layouts = self._layouts(members)
        longest = max(self.horizon, *self.weighed_leads, *(layout.lookback for layout in layouts))
        panel = Panel(panel.members, max(longest, *_within(panel, [*KNOTS, *_MORE_LEADS])) + 1)
        return [self._frame(layout, panel) for layout in layouts]

    def _layouts(self, members: Sequence[Screened]) -> tuple[Panel, list[Layout]]:
        typical = sorted(members, key=lambda m: len(m.rows.values))[len(members) // 2].series
        alone = Layout.of(typical, self.window_length, [0])
        panel = Panel(members, max(alone.length, *self.needed_leads))
        if self._count(Frame.starting(alone, panel)) < FEWEST_EXAMPLES:
            panel = Panel([_interpolated(member) for member in members], panel.gap)
            typical = typical if self.pooled else panel.members[0].series
        with_inputs = self._usable_inputs(
            typical, panel, self._checked(Frame.starting(alone, panel))
        )
        bare = [with_inputs, alone] if len(with_inputs.windowed) > 1 else [alone]
        return panel, [self._with_context(typical, layout) for layout in bare]

    def _with_context(self, typical: Stretch, bare: Layout) -> Layout:
        pieces = self.context
        if self.pooled:
            pieces = pooled(typical, bare, pieces, self.periods)
        elif isinstance(pieces, str):
            pieces = choose(typical, bare, self.periods, self.anchoring)
        layout = Layout.of(typical, bare.length, bare.windowed, bare.known, pieces)
        return replace(layout, pieces=pieces, pooled=True) if self.pooled else layout

    def _frame(self, layout: Layout, panel: Panel) -> Frame:
        if self.pooled and layout.follows and layout.known:
            layout = _with_usual_effects(layout, panel)
        contexts = []
        for at, member in enumerate(panel.members):
            if self.pooled:
                report("Preparing the series", at, len(panel.members))
            contexts.append(start(layout, member, at))
        self._checked(frame := Frame(layout, panel, contexts))
        return frame

    def training(self, frame: Frame) -> Training:
        """Return a frame's predictor, still without models, and what they will learn from."""
        row = Gaussian.fit(frame.shared(sample(frame.complete(0), _GAUSSIAN_ROWS)))
        if frame.layout.anchor is None:
            head = Head({}, self.strategy, Envelope.of(frame.tracks[0]))
        else:
            errors = frame.targets(frame.complete(1), 1)
            head = Head({}, self.strategy, Envelope.around_anchor(errors))
        if offers(self.regressor, SummarisesRules):
            head.sample = frame.shared(described_origins(frame))
            row.fill(head.sample)
        predictor = Predictor(frame.layout, RowModel(row), head)
        if not self._learns_all_leads(frame):
            return Training(predictor, frame, self._examples(frame, self.leads), self.regressor)
        examples = self._examples(frame, self.leads or range(1, _USUAL_HORIZON + 1))
        knots = list(self._examples(frame, _within(frame.panel, KNOTS)))
        cheap = len(examples[1]) * frame.layout.width <= _FEW_VALUES
        more = list(self._examples(frame, _within(frame.panel, _MORE_LEADS))) if cheap else []
        return AllLeadsTraining(predictor, frame, examples, self.regressor, knots, more)

    def _needed_examples(self, frame: Frame) -> Examples:
        """Return those leads' origins. As in ``make_reduction``, one series' all end together."""
        last = np.inf if self.pooled else len(frame.panel.values) - 1 - max(self.needed_leads)
        return {lead: (rows := frame.complete(lead))[rows <= last] for lead in self.needed_leads}

    def _examples(self, frame: Frame, leads: Sequence[int]) -> Examples:
        """Return the origins of the needed leads, and of those of these that have enough."""
        examples = self._needed_examples(frame)
        if self.strategy == "auto":
            fewest = _EXAMPLES_PER_COLUMN * (frame.layout.width + 1)
            if len(examples[1]) < SHORT:
                last = 0 if frame.layout.anchor is not None else _LAST_MODEL_IF_SHORT
                leads = [lead for lead in leads if lead <= last]
            for lead in leads[:_MOST_MODELS]:
                # Examples closer together than the lead say much the same.
                if len(origins := frame.complete(lead)) >= max(fewest, 2 * lead):
                    examples[lead] = origins
        return examples

    def _learns_all_leads(self, frame: Frame) -> bool:
        """Tell whether one model serves all leads. Inputs known ahead need an anchor for that."""
        layout = frame.layout
        if self.strategy != "auto" or layout.bare or len(frame.complete(1)) < SHORT:
            return False
        if layout.known and not layout.follows:
            return False
        return offers(self.regressor, LearnsAllLeads) and self.regressor.amygdala() is not None

    def _count(self, frame: Frame) -> int:
        return min(map(len, self._needed_examples(frame).values()))

    def _checked(self, frame: Frame) -> int:
        """Return how many examples the needed leads have, or raise if that is too few."""
        layout, y, count = frame.layout, frame.panel.values[:, 0], self._count(frame)
        if min(count, count if layout.bare else len(frame.complete(1))) >= FEWEST_EXAMPLES:
            return count
        shown = f"window_length={layout.length}" if layout.bare else f"context={layout.pieces}"
        if self.pooled:
            raise TooShortError(f"Every series is too short for {shown}.")
        lead = max(self.needed_leads)
        needed, settings = layout.lookback + lead + FEWEST_EXAMPLES, f"{shown} and a lead of {lead}"
        if len(y) < needed:
            raise TooShortError(
                f"The series is too short: it has {len(y)} rows, and {settings} need {needed}."
            )
        raise TooShortError(
            f"The series is too short between its gaps: {np.isnan(y).sum():,} of its {len(y):,} "
            f"steps are NaN or absent, and {settings} leave fewer than {FEWEST_EXAMPLES} windows "
            "without a gap."
        )

    def _usable_inputs(self, typical: Stretch, panel: Panel, n_examples: int) -> Layout:
        """Leave out the emptiest inputs for as long as they leave too few windows to learn from."""
        whole = without_parts(typical.names[1:])
        columns = [0, *(at for at, name in enumerate(typical.names[1:], 1) if name in whole)]
        while True:
            known = [column for column in self.known if column in columns]
            layout = Layout.of(typical, self.window_length, columns, known)
            enough = max(min(10 * len(layout.shared), n_examples / 2), FEWEST_EXAMPLES)
            if len(columns) == 1 or self._count(Frame.starting(layout, panel)) >= enough:
                return layout
            n_missing = np.sum([np.isnan(m.series.values).sum(axis=0) for m in panel.members], 0)
            emptiest = max(columns[1:], key=lambda column: n_missing[column])
            columns.remove(emptiest)
            warnings.warn(
                f"The input {typical.names[emptiest]!r} is not used: with its "
                f"{n_missing[emptiest]:,} missing values, too few windows are free of gaps.",
                stacklevel=2,
            )


def _within(panel: Panel, leads: Sequence[int]) -> list[int]:
    longest = max(np.median(panel.sizes) / _KNOTS_IN_SERIES, _USUAL_HORIZON)
    return [lead for lead in leads if lead <= longest]


def start(layout: Layout, member: Screened, at: int) -> Context:
    """Return the context of the series at a place, before its first row."""
    try:
        return layout.start(member.series)
    except ValueError as error:
        raise SeriesError(at, error) from None


def _with_usual_effects(layout: Layout, panel: Panel) -> Layout:
    """Start each series of a pool from the effects that the known inputs have on most."""
    some = list(enumerate(panel.members))[:: 1 + len(panel.members) // _SOME_SERIES]
    anchors = [start(layout, member, at).anchor for at, member in some]
    effects = np.array(
        [anchor.effects[: len(anchor.known), 0] / anchor.magnitude for anchor in anchors if anchor]
    )
    # A series in which an input has not moved says nothing about it.
    usual = np.ma.median(np.ma.masked_equal(effects, 0.0), axis=0).filled(0.0).tolist()
    pieces = [
        replace(piece, usual_effects=tuple(usual)) if isinstance(piece, Trend) else piece
        for piece in layout.pieces or []
    ]
    return replace(layout, pieces=pieces)


def _interpolated(member: Screened) -> Screened:
    """Fill the target where it was set aside, for a series too short to spare any window."""
    values = member.series.values.copy()
    wild, seen = (
        np.flatnonzero(member.findings.set_aside[:, 0]),
        np.flatnonzero(~np.isnan(values[:, 0])),
    )
    if len(wild) and len(seen):
        values[wild, 0] = np.interp(wild, seen, values[seen, 0])
    return member._replace(series=replace(member.series, values=values))
