"""Which of a series of outlooks are told."""

import json

import pandas as pd
import pytest

from sktime_bel.outlook.live._changes import Memory, Status
from sktime_bel.outlook.live._state import Assessment, Risk
from sktime_bel.outlook.live._wind import HOUR, MINUTE, Shock
from sktime_bel.outlook.live._wording import headline

START = pd.Timestamp("2024-05-10", tz="UTC")


def outlook(level=0, likely=(), chance=0.3, storm_dst=None, by_swpc=None):
    """By default, a watch for a storm that is only possible."""
    return Assessment(
        level=level,
        observed=True,
        storm_dst=storm_dst,
        likely=[Risk(*risk) for risk in likely],
        chance=chance,
        has_index=True,
        has_wind=True,
        clock_behind=False,
        reaches_ahead=True,
        by_swpc=by_swpc,
    )


QUIET = outlook(chance=0.01)


def changes(outlooks, step=HOUR, shocks=None):
    """Return the changes by the number of their run. The memory goes through its file each time."""
    memory = Memory.blank(START)
    found = {}
    for run, assessment in enumerate(outlooks):
        seen = (shocks or {}).get(run, [])
        if change := memory.observe(START + run * step, assessment, assessment, seen):
            found[run] = change
        memory = Memory.from_dict(json.loads(json.dumps(memory.to_dict())))
    return found


def told_levels(levels, step):
    outlooks = [outlook(level, storm_dst=-200) for level in levels]
    return {run: change.after.level for run, change in changes(outlooks, step).items()}


def test_a_watch_is_told_again_when_it_rises_or_comes_near():
    likely = [[], [], [(1, 24)], [], [(1, 24)], [(3, 24)], [(2, 24)], [(2, 6), (3, 24)], [(1, 6)]]
    found = changes(outlook(likely=risks) for risks in [*likely, [(2, 6), (4, 24)]])
    assert {run: change.highs for run, change in found.items()} == {
        0: [],
        2: [(1, 24)],
        5: [(3, 24)],
        7: [(2, 6)],
        9: [(4, 24)],
    }
    assert [change.reasons for change in found.values()] == [["state"], *[["forecast"]] * 4]


def test_a_watch_that_swpc_raises_is_told_again_when_it_rises():
    assert list(changes(outlook(by_swpc=Risk(level, 24)) for level in (1, 1, 4, 3))) == [0, 2]


def test_a_warning_that_has_lapsed_is_given_again():
    warning = outlook(likely=[(3, 6)])
    assert list(changes([warning, *[outlook()] * 4, warning])) == [0]
    assert list(changes([warning, *[outlook()] * 6, warning])) == [0, 7]


def test_a_mild_storm_does_not_hide_a_severe_one_that_is_likely():
    outlooks = [outlook(1, [(1, 6)]), outlook(1, [(4, 6)]), outlook(4, [(4, 6)])]
    assert [change.reasons for change in changes(outlooks).values()][1:] == [
        ["forecast"],
        ["level"],
    ]
    assert list(map(headline, outlooks)) == [
        "Minor storm (G1) in progress",
        "Minor storm (G1) in progress. Severe storm (G4) likely within 6 hours",
        "Severe storm (G4) in progress",
    ]


def test_the_storm_of_may_2024_is_told_at_its_highs():
    # The level of each interval of Kp, from 15:00 on 10 May to 06:00 on 12 May.
    levels = [4, 4, 5, 5, 4, 4, 5, 4, 4, 4, 4, 2, 3]
    assert told_levels(levels, 3 * HOUR) == {0: 4, 2: 5, 10: 4}


def test_a_second_peak_is_told_though_the_first_was_higher():
    assert told_levels([5, 4, 3, 2, 1, 0, 4], 3 * HOUR) == {0: 5, 6: 4}
    assert told_levels([5, 1, 1, 1, 1, 1, 3], 3 * HOUR) == {0: 5, 4: 1, 6: 3}


def test_a_storm_ends_after_a_whole_interval_and_the_next_starts_afresh():
    outlooks = [outlook(4), QUIET, QUIET, outlook(1), QUIET, QUIET, QUIET, outlook(1), outlook(2)]
    assert {run: change.after for run, change in changes(outlooks).items()} == {
        0: ("storm", 4),
        6: ("quiet", 0),
        7: ("storm", 1),
        8: ("storm", 2),
    }


@pytest.mark.parametrize("assessment", [QUIET, outlook(), outlook(3)])
def test_each_shock_is_told_once_in_any_state(assessment):
    first, revised, second = (
        Shock(START + minute * MINUTE, START + (minute + 35) * MINUTE) for minute in (55, 58, 235)
    )
    seen = {1: [first], 2: [], 3: [revised], 4: [first, second], 5: [first, second]}
    found = changes([assessment] * 6, shocks=seen)
    found.pop(0, None)
    assert {run: change.shocks for run, change in found.items()} == {1: [first], 4: [second]}
    assert found[1].reasons == ["shock"]


def test_a_clock_that_was_ahead_silences_nothing_for_long():
    ahead = START + 1000 * HOUR
    memory = Memory.blank(ahead)
    memory.observe(ahead, outlook(5), outlook(5), [Shock(ahead, ahead)])
    assert memory.observe(START, QUIET, QUIET, []) is None
    assert memory.observe(START + 3 * HOUR, QUIET, QUIET, []).after == ("quiet", 0)
    assert memory.observe(START + 4 * HOUR, QUIET, QUIET, [Shock(START, START)]).shocks


def test_a_note_of_release_0_3_carries_on():
    saved = {"told": ["storm", 5], "held": START.isoformat(), "nearly_held": START.isoformat()}
    memory = Memory.from_dict(saved)
    for hours, level in ((1, 5), (2, 4), (3, 5)):
        found = outlook(level, [(level, 6)])
        assert memory.observe(START + hours * HOUR, found, found, []) is None
    assert memory.observe(START + 6 * HOUR, QUIET, QUIET, []).before == Status("storm", 5)
