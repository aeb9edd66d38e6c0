"""A fitted reduction of one series. Methods return a new one and leave this one as it is."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel.context import Screen, Stretch
from sktime_bel.forecasters._distribution import Distribution, Lattice
from sktime_bel.forecasters._fitting import fit_tiers
from sktime_bel.forecasters._history import GapError, History
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._member import Member
from sktime_bel.forecasters._nowcast import FORGOTTEN, ages_at
from sktime_bel.forecasters._plan import Plan
from sktime_bel.forecasters._tiers import Forecasts, Tiers
from sktime_bel.forecasters._wild import warn_of, wild_values
from sktime_bel.state import Part

_MOST_NOWCASTS = 24


@dataclass
class Reduction(Part):
    member: Member
    fitted: Tiers

    @classmethod
    def fit(cls, history: History, plan: Plan) -> Self:
        screen = Screen.fit(history.stretch(), plan.known, plan.screen)
        series = screen(history.stretch())
        believed = history.values[~np.isnan(series.values[:, 0]), 0]
        lattice = Lattice.find(believed) if plan.calibrate else None
        fitted = fit_tiers(lambda: plan.trainings(series), plan, len(series.values), lattice)
        screen.passive = plan.passive
        if series.wild is not None:
            warn_of(wild_values(screen, history))
        member = Member.of(history, screen, [tier.layout for tier in fitted.tiers])
        member = member.keeping(history, _n_kept(fitted, series))
        pairs = zip(fitted.tiers, member.frames(), strict=True)
        return cls(member, replace(fitted, tiers=[t.having_observed(f)[0] for t, f in pairs]))

    @property
    def tiers(self) -> list[LeadModels]:
        return self.fitted.tiers

    @property
    def history(self) -> History:
        return self.member.history

    @property
    def members(self) -> dict[Hashable, Member]:
        return {None: self.member}

    def updated(self, y: pd.Series, X: pd.DataFrame | None, learn: bool) -> Self:
        history = self.history.extended(y, X)
        warn_of(wild_values(self.member.screen, history, self.history))
        return self._moved_on(history, learn)

    def _moved_on(self, history: History, learn: bool) -> Self:
        frames = self.member.frames(history)
        fitted = self.fitted.updated(frames, self.fitted.fresh(frames, self.member.frames()), learn)
        return type(self)(self.member.keeping(history, _n_kept(fitted, frames[0].series)), fitted)

    def from_origins(
        self, history: History, origins: np.ndarray, leads: np.ndarray, learn: bool, delay: int
    ) -> Iterator[Forecasts]:
        """Forecast from increasing positions in a history that extends the kept one, run by run."""
        warn_of(wild_values(self.member.screen, history, self.history))
        now = self
        for known, run in self.member.as_known(history, origins, leads.max(), delay):
            first = now.history.start - history.start
            frames = now.member.frames(known.cut(first))
            fresh = now.fitted.fresh(frames, now.member.frames())
            yield now.fitted.forecast(
                frames, run - first, leads, fresh=fresh, learn=learn, delay=delay
            )
            if run[-1] < origins[-1]:
                now = now._moved_on(history.cut(first, run[-1] + 1 - delay), learn)

    def from_cutoff(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        index, ahead = self.history.index, self.fitted.ahead(self.history, X, leads)
        origin = np.array([len(index) - 1])
        forecasts = self.fitted.forecast(
            self.member.frames(), origin, leads, ahead[None], components
        )
        if forecasts.tier[0] < 0:
            raise GapError(
                f"The latest window, {index[-self.tiers[0].layout.length]} to {index[-1]}, is a "
                "gap: it has no observation to forecast from."
            )
        return forecasts

    def nowcast(self) -> tuple[pd.Index, Distribution | None]:
        """Return the times since the last observation that inputs tell of, and their values."""
        frames, last = self.member.frames(), np.array([len(self.history.index) - 1])
        age = min(ages_at(frames[0], last)[0], _MOST_NOWCASTS) if self.fitted.nowcasters else 0
        origins = last + np.arange(1 - age, 1)
        return self.history.index[origins], self.fitted.nowcast(frames, origins) if age else None

    def in_sample(self, histories: dict[Hashable, History]) -> dict[Hashable, np.ndarray]:
        """Return the forecast of each row of a stretch of the series, from the rows before it."""
        return {None: self.fitted.in_sample(self.member.restarted(histories[None]).frames())}


def _n_kept(fitted: Tiers, series: Stretch) -> int:
    """Return how many rows to keep: a nowcast also needs to know when the target was last seen."""
    seen = np.flatnonzero(~np.isnan(series.values[-FORGOTTEN:, 0][::-1]))
    return max(fitted.n_kept, seen[0] + 1) if fitted.nowcasters and len(seen) else fitted.n_kept
