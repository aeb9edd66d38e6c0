"""The anchor that stands still: a `Scale`, a `Season` as it was fitted, and a mean with a unit.

    scale(y) = factor * (mean + unit * answer) + term

The seasons make up either the factor or the term.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.anchor._anchor import Anchor, AnchorRun
from sktime_bel.anchor._baseline import Baseline, LinkedBaseline
from sktime_bel.anchor._transforms import Transforms
from sktime_bel.context import LEAST_FACTOR, Piece, Scale, Season, Sources, Trend
from sktime_bel.distributions import FAR_ABOVE, Link
from sktime_bel.panels import Panel, Schema


class SeriesError(ValueError):
    """One series of a panel cannot be used. The arguments are its id, and the reason."""


@dataclass
class FixedAnchor(Anchor):
    #: As they were given, for each new series to settle.
    given: Transforms
    #: The kind of scale that all series have, and by series its ``knee``.
    scale: Scale | None
    knees: np.ndarray
    #: Whether errors add on that scale.
    errors_on_scale: bool
    means: np.ndarray
    units: np.ndarray
    multiplies: np.ndarray
    #: By series: its periods, and their indices end to end. NaN fill up both.
    periods: np.ndarray
    indices: np.ndarray

    @classmethod
    def fit(cls, given: Transforms, rows: Panel) -> Self:
        settled = []
        for series in range(rows.n_series):
            try:
                settled.append(given.settled(rows.stretch(series)))
            except ValueError as error:
                raise SeriesError(rows.ids[series], error) from None
        # A geomagnetic storm or a solar cycle is judged by its errors in its own unit.
        is_ordinary = not rows.schema.quantity.solar
        return cls.of(given, settled, is_ordinary and not (given.season or given.trend))

    @classmethod
    def of(cls, given: Transforms, settled: Sequence[Transforms], errors_on_scale: bool) -> Self:
        """Return the anchor of series whose transforms have been settled."""
        seasons = [own.season or Season(()) for own in settled]
        trends = [own.trend or Trend() for own in settled]
        return cls(
            given=given,
            scale=settled[0].scale,
            knees=np.array([own.scale.knee if own.scale else 0.0 for own in settled]),
            errors_on_scale=errors_on_scale,
            means=np.array([trend.mean for trend in trends]),
            units=np.array([trend.unit for trend in trends]),
            multiplies=np.array([bool(season.multiplicative) for season in seasons]),
            periods=_filled_up([list(map(len, season.indices)) for season in seasons]),
            indices=_filled_up([np.concatenate([[], *season.indices]) for season in seasons]),
        )

    def run(self, rows: Panel) -> "FixedRun":
        return FixedRun(self, rows)

    def fitted_alike(self, rows: Panel) -> Self:
        return self.fit(self.given, rows)

    def transforms(self, series: int) -> list[Piece]:
        found: list[Piece] = [replace(self.scale, knee=self.knees[series])] if self.scale else []
        if self.given.season:
            periods = [int(period) for period in self.periods[series] if period > 0]
            indices = np.split(self.indices[series], np.cumsum(periods, dtype=np.int64))[:-1]
            found.append(Season(tuple(periods), bool(self.multiplies[series]), tuple(indices)))
        return [*found, self.given.trend] if self.given.trend else found

    @property
    def only_scale(self) -> Scale | None:
        return None if self.has_season or self.has_level else self.scale

    @property
    def is_linked(self) -> bool:
        return self.errors_on_scale

    @property
    def has_season(self) -> bool:
        return bool((self.periods > 0).any())

    @property
    def has_level(self) -> bool:
        return self.given.trend is not None

    @property
    def errors_in_series_unit(self) -> bool:
        return self.scale is not None and not (self.has_level or self.errors_on_scale)


class FixedRun(AnchorRun):
    anchor: FixedAnchor

    def __init__(self, anchor: FixedAnchor, rows: Panel) -> None:
        super().__init__(anchor, rows)
        positions = np.arange(len(rows.values))
        y = rows.values[:, :1]
        scale = self._scale_at(positions)
        term, factor = self._term_and_factor(positions, 0)
        self.scaled = (((scale.forward(y) if scale else y) - term) / factor)[:, 0]
        if anchor.multiplies.any():  # A closed season's 0 says nothing of the level.
            least = LEAST_FACTOR * anchor.units[rows.series_at(positions)]
            self.scaled[(y[:, 0] == 0) & (factor[:, 0] <= least)] = 0.0

    def _scale_at(self, positions: np.ndarray) -> Scale | None:
        """Return the scale of these positions' series, for arrays that have a row for each."""
        if self.anchor.scale is None:
            return None
        knees = self.anchor.knees[self.rows.series_at(positions), None]
        return replace(self.anchor.scale, knee=knees)

    def _term_and_factor(self, positions: np.ndarray, steps: Any) -> tuple[Any, Any]:
        """Return them, as (position, lead), for the times so many steps on."""
        anchor = self.anchor
        if anchor.only_scale:
            return 0.0, 1.0
        series = self.rows.series_at(positions)[:, None]
        times = self.rows.steps(positions)[:, None] + steps
        multiplies = anchor.multiplies[series]
        term = np.zeros(times.shape)
        factor = np.ones(times.shape)
        first = np.zeros_like(series)
        for periods in np.nan_to_num(anchor.periods.T).astype(np.int64)[:, series]:
            at = np.where(periods, first + times % np.maximum(periods, 1), 0)
            index = np.where(periods, anchor.indices[series, at], 0.0)
            term += index * ~multiplies
            factor *= 1 + index * multiplies
            first += periods
        least = np.maximum(factor, LEAST_FACTOR)
        return term + factor * anchor.means[series], anchor.units[series] * least

    def sources(self, columns: list[int], schema: Schema) -> Sources:
        still = np.zeros(len(self.scaled))
        return super().sources(columns, schema)._replace(trend=(still, still))

    def baseline(
        self,
        positions: np.ndarray,
        steps: np.ndarray,
        leads: np.ndarray,
        inputs: np.ndarray,
        shift: Any,
        offset: Any,
    ) -> Baseline:
        scale = self._scale_at(positions)
        if scale and self.anchor.errors_on_scale:
            if scale.kind == "log":
                link = Link(0.0, low=scale.knee, high=FAR_ABOVE, offset=offset)
                return LinkedBaseline(term=0.0, factor=1.0, deviation=1.0, link=link)
            link = Link(0.5, low=1e-12 * scale.knee, high=FAR_ABOVE, offset=offset)
            return LinkedBaseline(term=-2.0, factor=2.0, deviation=2.0, link=link)  # 2 (√y - 1)
        term, factor = self._term_and_factor(positions, steps)
        return Baseline(
            term=term if self.anchor.only_scale else term + factor * shift,
            factor=factor,
            scale=scale,
            offset=offset,
            errors_in_series_unit=self.anchor.errors_in_series_unit,
        )

    def in_error_unit(self, answers: np.ndarray, positions: np.ndarray) -> np.ndarray:
        scale = self._scale_at(positions) if self.anchor.errors_in_series_unit else None
        return scale.back(answers) if scale else answers

    def answer_bounds(self, low: np.ndarray, high: np.ndarray) -> tuple[Any, Any]:
        return -np.inf, np.inf


def _filled_up(lists: Sequence[Any]) -> np.ndarray:
    table = np.full((len(lists), max(map(len, lists))), np.nan)
    for row, own in zip(table, lists, strict=True):
        row[: len(own)] = own
    return table
