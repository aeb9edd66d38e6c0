"""What to fit: the tiers' layouts, their leads and their examples."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sktime_bel.context import (
    SHORT,
    Cycle,
    Filler,
    Frame,
    Layout,
    Piece,
    Stretch,
    choose,
    without_parts,
)
from sktime_bel.forecasters._leads import Bounds, LeadModels
from sktime_bel.forecasters._recursion import Envelope
from sktime_bel.forecasters._training import Examples, Training, sample
from sktime_bel.protocols import SummarisesRules, offers
from sktime_bel.regressors._base import check_size

FEWEST_EXAMPLES = 2
# Under strategy="auto": a year of days, or 45 days of Kp. Later leads are continued linearly.
_MOST_MODELS = 366
# A short series has too little to teach many models, and around an anchor only that of lead 1.
_MOST_MODELS_IF_SHORT = 3
# And a lead has a model of its own only with so many examples for each coefficient.
_EXAMPLES_PER_COLUMN = 3
# Without a horizon, the context is chosen to serve the leads up to this one.
_USUAL_HORIZON = 12
_MOST_MONTHS = 18
_FILLER_ROWS, _RULE_ROWS = 50_000, 600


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
    told: list[int]
    known: list[int]
    #: None leaves them to the series' name.
    bounds: Bounds | None
    calibrate: bool
    #: Whether ``context="auto"`` may take out a season and a trend.
    anchoring: bool
    #: Whether glitches are set aside, and whether that holds for fitting alone.
    screen: bool
    passive: bool
    #: Whether missing last values of the target may be estimated from newer inputs.
    nowcasting: bool = True

    def calibrated_leads(self, n_rows: int) -> np.ndarray:
        """Return the leads that may have errors in a series of this length."""
        if self.strategy == "direct":
            return np.array(self.told)
        return np.arange(1, min(self.reach, n_rows) + 1)

    @property
    def reach(self) -> int:
        return max(self.told, default=1)

    @property
    def probed_leads(self) -> list[int]:
        """The leads that the context should serve."""
        return self.told or [_USUAL_HORIZON]

    @property
    def weighed_leads(self) -> np.ndarray:
        """The leads at which corrections to an anchor are judged."""
        if self.strategy == "direct":
            return np.array(self.told)
        return np.arange(1, np.clip(self.reach, _USUAL_HORIZON, _MOST_MODELS) + 1)

    @property
    def needed_leads(self) -> list[int]:
        """The leads that must have a model."""
        return self.told if self.strategy == "direct" else [1]

    def trainings(self, series: Stretch) -> list[Training]:
        """Return the tier with inputs, if any are of use, and last that of the target alone."""
        check_size(np.nan_to_num(series.values))
        alone = Layout.of(series, self.window_length, [0])
        if series.wild is not None and self._count(Frame(alone, series)) < FEWEST_EXAMPLES:
            series = _bridged(series)
        n_examples = self._count(Frame(alone, series))
        if n_examples < FEWEST_EXAMPLES:
            raise ValueError(self._too_short(series, alone))
        with_inputs = self._usable_inputs(series, n_examples)
        layouts = [with_inputs, alone] if len(with_inputs.columns) > 1 else [alone]
        return [self.training(self._frame(series, bare)) for bare in layouts]

    def _frame(self, series: Stretch, layout: Layout) -> Frame:
        if self.context is not None:
            pieces = self.context
            if isinstance(pieces, str):
                pieces = choose(series, layout, self.probed_leads, self.periods, self.anchoring)
            layout = Layout.of(series, layout.length, layout.columns, layout.known, pieces)
        frame = Frame(layout, series)
        if min(self._count(frame), len(frame.complete(1))) < FEWEST_EXAMPLES and not layout.bare:
            raise ValueError(self._too_short(series, layout))
        return frame

    def training(self, frame: Frame) -> Training:
        """Return a frame's tier, still without models, and what they will learn from."""
        layout, series, origins = frame.layout, frame.series, frame.complete(1)
        filler = Filler.fit(frame.shared(sample(frame.complete(0), _FILLER_ROWS)))
        if layout.trend:
            envelope = Envelope.around_anchor(frame.targets(origins, 1))
        else:
            envelope = Envelope.of(frame.tracks[0])
        y = series.values[:, 0] + (0.0 if series.offsets is None else series.offsets)
        bounds = self.bounds or series.quantity.bounds_for(np.nanmin(y), np.nanmax(y))
        assumed = self.bounds is None and bounds != (-np.inf, np.inf)
        tier = LeadModels(layout, filler, {}, self.strategy, bounds, envelope, None, assumed)
        if offers(self.regressor, SummarisesRules):
            rows = frame.shared(sample(frame.complete(0), _RULE_ROWS))
            filler.fill(rows)
            tier.sample = rows
        return Training(tier, frame, self._examples(frame), self.regressor)

    def _needed_examples(self, frame: Frame) -> Examples:
        """Return those leads' origins. As in ``make_reduction``, all stop at the same one."""
        last = len(frame.series.values) - 1 - max(self.needed_leads)
        return {lead: (rows := frame.complete(lead))[rows <= last] for lead in self.needed_leads}

    def _examples(self, frame: Frame) -> Examples:
        examples = self._needed_examples(frame)
        if self.strategy == "auto":
            fewest, most = _EXAMPLES_PER_COLUMN * (frame.layout.width + 1), _MOST_MODELS
            if len(examples[1]) < SHORT:
                most = 0 if frame.layout.trend else _MOST_MODELS_IF_SHORT
            for lead in self._thinned(frame)[:most]:
                # Examples closer together than the lead say much the same.
                if len(origins := frame.complete(lead)) >= max(fewest, 2 * lead):
                    examples[lead] = origins
        return examples

    def _thinned(self, frame: Frame) -> list[int]:
        """Return the leads that may have a model. Of many solar months, every sixth is enough."""
        cycles = [piece for piece in frame.layout.pieces or [] if isinstance(piece, Cycle)]
        if len(self.told) <= _MOST_MONTHS or not cycles or cycles[0].steps_a_year > 12:
            return self.told
        return [k for k in self.told if k <= 12 or k % 6 == 0 or k == self.told[-1]]

    def _count(self, frame: Frame) -> int:
        return min(map(len, self._needed_examples(frame).values()))

    def _too_short(self, series: Stretch, layout: Layout) -> str:
        lead, n_rows = max(self.needed_leads), len(series.values)
        needed = layout.lookback + lead + FEWEST_EXAMPLES
        shown = f"window_length={layout.length}" if layout.bare else f"context={layout.pieces}"
        settings = f"{shown} and a lead of {lead}"
        if n_rows < needed:
            return f"The series is too short: it has {n_rows} rows, and {settings} need {needed}."
        return (
            f"The series is too short between its gaps: {np.isnan(series.values[:, 0]).sum():,} of "
            f"its {n_rows:,} steps are NaN or absent, and {settings} leave fewer than "
            f"{FEWEST_EXAMPLES} windows without a gap."
        )

    def _usable_inputs(self, series: Stretch, n_examples: int) -> Layout:
        """Leave out the emptiest inputs for as long as they leave too few windows to learn from."""
        inputs = series.names[1:]
        whole = without_parts(inputs)
        columns = [0, *(at for at, name in enumerate(inputs, 1) if name in whole)]
        while True:
            known = [column for column in self.known if column in columns]
            layout = Layout.of(series, self.window_length, columns, known)
            enough = max(min(10 * len(layout.taps), n_examples / 2), FEWEST_EXAMPLES)
            if len(columns) == 1 or self._count(Frame(layout, series)) >= enough:
                return layout
            n_missing = np.isnan(series.values).sum(axis=0)
            emptiest = max(columns[1:], key=n_missing.__getitem__)
            columns.remove(emptiest)
            warnings.warn(
                f"The input {series.names[emptiest]!r} is not used: with its "
                f"{n_missing[emptiest]:,} missing values, too few windows are free of gaps.",
                stacklevel=2,
            )


def _bridged(series: Stretch) -> Stretch:
    """Interpolate the target where it was set aside, for a series too short to spare windows."""
    assert series.wild is not None
    values = series.values.copy()
    wild, seen = np.flatnonzero(series.wild[:, 0]), np.flatnonzero(~np.isnan(values[:, 0]))
    values[wild, 0] = np.interp(wild, seen, values[seen, 0])
    return replace(series, values=values)
