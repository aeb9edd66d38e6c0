"""What happened at the same phase of earlier cycles."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context._memory import check_half_lives
from sktime_bel.context._piece import BatchedPiece, Sources, Tap, check_whole
from sktime_bel.kernels import running
from sktime_bel.panels import Stretch
from sktime_bel.quantities import SOLAR_ROTATION_DAYS

# A profile's strength is judged over so many cycles, on values smoothed over this share of one.
_STRENGTH_CYCLES = 4.0
_STRENGTH_SMOOTHING = 0.01


@dataclass(frozen=True, repr=False)
class Recurrence(BatchedPiece):
    """The profile of earlier cycles, at the target's phase and at the origin's.

    The profile is an exponential mean, over the cycles, of how far each phase lay from the mean of
    its cycle. A phase that fell in a gap keeps what the cycles before it said. The mean of the
    latest cycle is a column too. So is a smoothed profile times how well it has lately come true,
    since the Sun repeats itself in some years and not in others.

    Parameters
    ----------
    period : int or None
        Steps in a cycle. None is the Sun's rotation of 27 days.
    half_life : float
        In cycles. The default suits the Sun, whose features last a few; a season wants more.
    widths : tuple of int or None
        The profile is averaged over so many steps around the phase, since a feature may return
        early or late. None takes a fortieth and a tenth of the period.
    """

    period: int | None = None
    half_life: float = 1.0
    widths: tuple[int, ...] | None = None

    def settled(self, series: Stretch) -> Self:
        period = self.period
        if period is None:
            if series.step is None or series.step > SOLAR_ROTATION_DAYS / 2:
                raise ValueError("Recurrence needs a period: these steps cannot show 27 days.")
            period = round(SOLAR_ROTATION_DAYS / series.step)
        period = check_whole(period, "Recurrence's period", 2)
        if period >= len(series.values):
            raise ValueError(f"The series is too short for a Recurrence of {period:,} steps.")
        check_half_lives(self.half_life, "Recurrence")
        # Odd widths, so that each has a middle.
        widths = self.widths or sorted({period // 80 * 2 + 1, period // 20 * 2 + 1})
        widths = tuple(sorted(check_whole(w, "Each width") for w in np.atleast_1d(widths).tolist()))
        if max(widths) > period:
            raise ValueError(f"Recurrence's widths, {widths}, must not exceed its period.")
        return replace(self, period=period, widths=widths)

    @property
    def _shape(self) -> tuple[int, tuple[int, ...]]:
        assert self.period is not None, "The piece must be settled first."
        return self.period, self.widths or ()

    @property
    def lookback(self) -> int:
        period, widths = self._shape
        return period + max(widths) - 1

    def start_all(self, sources: Sources) -> np.ndarray:
        """Compare the first cycle with its own mean. No origin lies within it."""
        period, _ = self._shape
        rows = sources.rows
        y = rows.column(0)
        first_cycle = y.nth(np.arange(period)[:, None]).T
        n_seen = np.maximum((~np.isnan(first_cycle)).sum(axis=1), 1)
        mean = np.nan_to_num(y.observed().head(n_seen).mean())
        first_cycle = np.where(np.isnan(first_cycle), mean[:, None], first_cycle)
        phases = (rows.first_steps[:, None] + np.arange(period)) % period
        states = np.zeros((rows.n_series, 3 * period + running.AGREEMENT_STATE))
        np.put_along_axis(states, phases, first_cycle, axis=1)
        return states

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        period, widths = self._shape
        y = sources.rows.column(0).values
        offsets = sources.rows.offsets
        mean, expected, profile = running.profile(
            y, offsets, sources.rows.first_steps, period, float(self.half_life), states
        )
        tracks = [mean, *(running.trailing_mean(profile, offsets, width) for width in widths)]
        if widths[-1] > 1:
            smoothing = _STRENGTH_SMOOTHING * period
            memory = _STRENGTH_CYCLES * period
            strength = running.agreement(
                y - mean, expected, offsets, smoothing, memory, states, 3 * period
            )
            tracks.append(tracks[-1] * strength)
        return tracks

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        name = series.names[0]
        mean = Tap(0, 0, f"mean({name}, {self.period})", "recurrence", level=True)
        return [mean, *self.lead_taps(name, 0)[: len(self._shape[1])]]

    def lead_taps(self, name: Hashable, lead: int) -> list[Tap]:
        period, widths = self._shape
        time = f"t+{lead}" if lead else "t"
        # The latest average that is centred on that phase and ends by the origin. At the origin's
        # own phase that is one cycle back, as it was when the origin was still a target. The
        # origin's own value alone would add nothing to the window, and clash with its nowcast.
        taps = []
        for track, width in enumerate(widths, 1):
            delay = (-lead - width // 2) % period
            if delay == 0 and (lead == 0 or width == 1):
                delay = period
            label = f"recurrence({name}, {period}, {width})[{time}]"
            taps.append(Tap(track, delay, label, "recurrence"))
        weighted = taps[-1]._replace(track=1 + len(taps), name=f"strength*{taps[-1].name}")
        return [*taps, weighted] if widths[-1] > 1 else taps
