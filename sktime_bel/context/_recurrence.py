"""What happened at the same phase of earlier turns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context._memory import check_half_lives
from sktime_bel.context._piece import Piece, Stretch, Tap, check_whole
from sktime_bel.kernels import running
from sktime_bel.quantities import SOLAR_ROTATION_DAYS

# A profile's strength is judged over so many turns, on values smoothed over this share of one.
_STRENGTH_TURNS, _STRENGTH_SMOOTHING = 4.0, 0.01


@dataclass(frozen=True, repr=False)
class Recurrence(Piece):
    """The profile of earlier turns, at the target's phase and at the origin's.

    The profile is an exponential mean, over the turns, of how far each phase lay from the mean of
    its turn. A phase that fell in a gap keeps what the turns before it said. The mean of the
    latest turn is a column too. So is a smoothed profile times how well it has lately come true,
    since the Sun repeats itself in some years and not in others.

    Parameters
    ----------
    period : int or None
        Steps in a turn. None is the Sun's rotation of 27 days.
    half_life : float
        In turns. The default suits the Sun, whose features last a few; a season wants more.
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

    def start(self, series: Stretch) -> np.ndarray:
        # The first turn is compared with its own mean. No origin lies within it.
        period, y = self._shape[0], series.values[:, 0]
        first, seen = np.full(period, np.nan), y[~np.isnan(y)]
        first[: len(y)] = y[:period]
        n_seen = max(np.count_nonzero(~np.isnan(first)), 1)
        # Three numbers for each phase, then four for the strength.
        state = np.zeros(3 * period + 4)
        first = np.nan_to_num(first, nan=seen[:n_seen].sum() / n_seen)
        state[:period] = np.roll(first, series.start)
        return state

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        (period, widths), y = self._shape, series.column(0)
        by_phase = state[:-4].reshape(3, period)
        mean, expected, profile = running.profile(y, series.start, float(self.half_life), by_phase)
        tracks = [mean, *(running.trailing_mean(profile, width) for width in widths)]
        if widths[-1] > 1:
            half_lives = _STRENGTH_SMOOTHING * period, _STRENGTH_TURNS * period
            tracks.append(
                tracks[-1] * running.agreement(y - mean, expected, *half_lives, state[-4:])
            )
        return tracks

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        name = series.names[0]
        mean = Tap(0, 0, f"mean({name}, {self.period})", "recurrence", True)
        return [mean, *self.lead_taps(name, 0)[: len(self._shape[1])]]

    def lead_taps(self, name: Hashable, lead: int) -> list[Tap]:
        period, widths = self._shape
        time = f"t+{lead}" if lead else "t"
        # The latest average that is centred on that phase and ends by the origin. At the origin's
        # own phase that is one turn back, as it was when the origin was still a target. The
        # origin's own value alone would add nothing to the window, and clash with its nowcast.
        taps = [
            Tap(
                1 + k,
                (-lead - width // 2) % period or period * (lead == 0 or width == 1),
                f"recurrence({name}, {period}, {width})[{time}]",
                "recurrence",
            )
            for k, width in enumerate(widths)
        ]
        weighted = taps[-1]._replace(track=1 + len(taps), name=f"strength*{taps[-1].name}")
        return [*taps, weighted] if widths[-1] > 1 else taps
