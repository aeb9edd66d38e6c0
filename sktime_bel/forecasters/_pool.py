"""One set of models for a whole panel, with each series on its own scale."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel._progress import report
from sktime_bel._text import listed
from sktime_bel.context import Frame, Layout, PanelFrame, Screen, pooled, without_parts
from sktime_bel.forecasters._distribution import Lattice
from sktime_bel.forecasters._fitting import fit_tiers
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._member import Member
from sktime_bel.forecasters._plan import FEWEST_EXAMPLES, Plan
from sktime_bel.forecasters._tiers import Forecasts, Tiers
from sktime_bel.forecasters._wild import warn_of, wild_values
from sktime_bel.state import Part

_MOST_NAMED = 5


def split(data: pd.DataFrame | None) -> dict[Hashable, pd.DataFrame]:
    """Return each series of a panel or hierarchy under its key."""
    if data is None:
        return {}
    keys, flat = data.index.droplevel(-1), data.set_axis(data.index.get_level_values(-1))
    codes, distinct = pd.factorize(keys)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return {key: flat.iloc[own] for key, own in zip(distinct, rows, strict=True)}


def histories_of(y: pd.DataFrame, X: pd.DataFrame | None) -> dict[Hashable, History]:
    series, inputs, histories = split(y), split(X), {}
    step = timegrid.step_of(timegrid.regular_index(max(series.values(), key=len).index))
    for key, rows in series.items():
        own = inputs.get(key, None if X is None else rows.reindex(columns=X.columns))
        with _naming(key):
            histories[key] = History.of(rows.iloc[:, 0], own, step)
    return histories


@contextmanager
def _naming(key: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In the series {key!r}: {error}") from None


@dataclass
class Pool(Part):
    """A reduction whose tiers serve every series of a panel."""

    members: dict[Hashable, Member]
    fitted: Tiers
    #: The names of the index's levels.
    levels: list[Hashable]

    @classmethod
    def fit(cls, histories: dict[Hashable, History], plan: Plan, levels: list[Hashable]) -> Self:
        members, plan = dict(_members(histories, plan)), replace(plan, nowcasting=False)
        longest = max(plan.reach, int(plan.weighed_leads.max()))
        frames = _stacked([member.frames() for member in members.values()], longest)
        if len(frames) > 1 and len(frames[0].complete(1)) < len(frames[1].complete(1)) / 2:
            warnings.warn("The inputs are not used: most windows have a gap in one.", stacklevel=2)
            frames = frames[1:]
            members = {key: replace(m, layouts=m.layouts[1:]) for key, m in members.items()}
        if len(origins := frames[-1].complete(1)) < FEWEST_EXAMPLES:
            raise ValueError(f"Every series is too short for window_length={plan.window_length}.")
        short = np.diff(np.searchsorted(origins, frames[-1].firsts)) == 0
        if short.any():
            warnings.warn(
                f"The series {_named([k for k, s in zip(members, short, strict=True) if s])} "
                "are too short to learn from. They are forecast by what the others teach.",
                stacklevel=2,
            )
        lattice = Lattice.find(np.concatenate([h.values[:, 0] for h in histories.values()]))
        fitted = fit_tiers(
            lambda: [plan.training(frame) for frame in frames], plan, len(origins), lattice
        )
        for member in members.values():
            member.screen.passive = plan.passive
        pool = cls(members, fitted, levels)
        pool._report_wild(histories, {})
        return pool._keeping(histories)

    @property
    def tiers(self) -> list[LeadModels]:
        return self.fitted.tiers

    @property
    def history(self) -> History:
        """One series' rows, for the names that all of them share."""
        return next(iter(self.members.values())).history

    def _keeping(self, histories: dict[Hashable, History]) -> Self:
        n_rows = self.fitted.n_kept
        kept = {
            key: self.members[key].keeping(history, n_rows) for key, history in histories.items()
        }
        return replace(self, members=self.members | kept)

    def _report_wild(self, now: dict[Hashable, History], before: dict[Hashable, History]) -> None:
        warn_of(
            [
                value._replace(text=f"{value.text} in {key!r}")
                for key, history in now.items()
                for value in wild_values(self.members[key].screen, history, before.get(key))
            ]
        )

    def updated(self, y: pd.DataFrame, X: pd.DataFrame | None, learn: bool) -> Self:
        """Take in rows of any of the series."""
        rows, inputs = split(y), split(X)
        if unknown := [key for key in rows if key not in self.members]:
            raise ValueError(f"y has the series {_named(unknown)}, which fit did not have.")
        # All are laid out, so that each keeps its place and with it its step numbers.
        before = {key: member.history for key, member in self.members.items()}
        now = {k: before[k].extended(own.iloc[:, 0], inputs.get(k)) for k, own in rows.items()}
        self._report_wild(now, before)
        longest = max(max(tier.models) for tier in self.tiers)
        frames, earlier = (self._frames(before | own, longest) for own in (now, {}))
        fresh = self.fitted.fresh(frames, earlier)
        return replace(self, fitted=self.fitted.updated(frames, fresh, learn))._keeping(now)

    def _frames(self, histories: dict[Hashable, History], longest_lead: int) -> list[PanelFrame]:
        return _stacked([m.frames(histories[key]) for key, m in self.members.items()], longest_lead)

    def from_cutoff(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        """Forecast each series from its own last row; NaN where its window is empty."""
        histories = {key: member.history for key, member in self.members.items()}
        frames, inputs = self._frames(histories, int(leads.max())), split(X)
        ahead = [self.fitted.ahead(h, inputs.get(key), leads) for key, h in histories.items()]
        return self.fitted.forecast(frames, frames[0].ends, leads, np.array(ahead), components)

    def in_sample(self, histories: dict[Hashable, History]) -> dict[Hashable, np.ndarray]:
        """Return the forecast of each row of stretches of the series, from the rows before it."""
        by_series = [self.members[key].restarted(own).frames() for key, own in histories.items()]
        frames = _stacked(by_series, min(self.tiers[0].models))
        fitted, spans = (
            self.fitted.in_sample(frames),
            zip(frames[0].firsts, frames[0].ends, strict=False),
        )
        return {key: fitted[a : b + 1] for key, (a, b) in zip(histories, spans, strict=True)}


def _members(histories: dict[Hashable, History], plan: Plan) -> Iterator[tuple[Hashable, Member]]:
    by_length = sorted(
        (history.stretch() for history in histories.values()), key=lambda s: len(s.values)
    )
    names = by_length[0].names
    whole = without_parts(names[1:])
    inputs = [at for at, name in enumerate(names[1:], 1) if name in whole]
    tiers = [([0, *inputs], plan.known), ([0], [])][not inputs :]
    typical = by_length[len(by_length) // 2]
    contexts = [
        pooled(
            typical,
            Layout.of(typical, plan.window_length, *tier),
            plan.context,
            plan.probed_leads,
            plan.periods,
        )
        for tier in tiers
    ]
    for done, (key, history) in enumerate(histories.items()):
        report("Preparing the series", done, len(histories))
        screen = Screen.fit(history.stretch(), plan.known, plan.screen)
        series = screen(history.stretch())
        with _naming(key):
            layouts = [
                Layout.of(series, plan.window_length, *tier, pieces)
                for tier, pieces in zip(tiers, contexts, strict=True)
            ]
        yield key, Member.of(history, screen, layouts)


def _stacked(by_series: list[list[Frame]], longest_lead: int) -> list[PanelFrame]:
    return [PanelFrame(frames, longest_lead) for frames in zip(*by_series, strict=True)]


def _named(keys: list[Hashable]) -> str:
    return listed(list(map(repr, keys)), _MOST_NAMED)
