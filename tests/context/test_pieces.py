"""Each piece against a slow and obvious reference, and what must hold for all of them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sktime_bel.anchor import fit_anchor
from sktime_bel.context import (
    Calendar,
    Coupling,
    Cycle,
    Detail,
    Memory,
    Recurrence,
    Scale,
    Season,
    Stretch,
    Trend,
    Window,
)
from sktime_bel.engine.features import Layout, Tracks, TrackState
from sktime_bel.engine.row_model import Gaussian
from sktime_bel.panels import Panel, part_names

WIND = ["by", "bz", "speed", "density"]
PIECES = [
    Window(7),
    Memory((2, 30)),
    Memory((5,), inputs=True),
    Recurrence(20, widths=(1, 5)),
    Calendar(2, 1, 2, joint=True),
    Coupling(),
    Detail(),
    Trend(),
    Season((6,)),
    Scale("log"),
]


def stretch(values, names):
    values = np.array(values, dtype=float).reshape(len(values), -1)
    return Stretch(values, names, 0, 19_000 + np.arange(len(values)) / 24)


def windy(seed, gaps, n=150):
    rng, names = np.random.default_rng(seed), ["y", *WIND, *part_names("bz", 3)]
    values = rng.normal([9, 0, 0, 400, 5, 0, 0, 0], size=(n, len(names)))
    values[1:][rng.random((n - 1, len(names))) < gaps] = np.nan
    return stretch(values, names)


def first_state(layout, series):
    rows = Panel.of(series)
    return TrackState.start(layout, fit_anchor(layout.pieces or [], rows, layout.known), rows)


def tracks_of(layout, series):
    return Tracks(layout, Panel.of(series), first_state(layout, series))


def tracks_after(n_rows, layout, series):
    """Take in so many rows one by one, and return the tracks of the rest."""
    state = first_state(layout, series)
    for t in range(n_rows):
        state = state.past(layout, Panel.of(series.cut(t, t + 1)))
    return Tracks(layout, Panel.of(series.cut(n_rows)), state)


def row(series, pieces, origin, lead=1, n_columns=1):
    layout = Layout.of(series, 2, list(range(n_columns)), pieces=pieces)
    values = tracks_of(layout, series).common(np.array([origin]), layout.per_lead(lead))[0]
    return dict(zip(layout.column_names(lead), values, strict=True))


@given(seed=st.integers(0, 10**6), gaps=st.sampled_from([0, 0.1, 0.5]), cut=st.integers(1, 120))
def test_advancing_row_by_row_is_computing_all_at_once(seed, gaps, cut):
    series = windy(seed, gaps)
    layout = Layout.of(series, 3, [0, 1, 2, 3, 4], pieces=PIECES)
    origins = np.arange(cut + layout.lookback, 150)
    np.testing.assert_allclose(
        tracks_after(cut, layout, series).common(origins - cut, layout.per_lead(7)),
        tracks_of(layout, series).common(origins, layout.per_lead(7)),
        atol=1e-9,
    )


@given(seed=st.integers(0, 10**6), origin=st.integers(24, 140), lead=st.integers(1, 70))
def test_no_column_sees_past_its_origin(seed, origin, lead):
    series, other = windy(seed, 0.1), windy(seed + 1, 0.3)
    other.values[: origin + 1] = series.values[: origin + 1]
    layout = Layout.of(series, 2, [0, 1, 2, 3, 4], pieces=PIECES)
    state = first_state(layout, series)
    both = [Tracks(layout, Panel.of(rows), state) for rows in (series, other)]
    at = np.array([origin])
    np.testing.assert_equal(*(tracks.common(at, layout.per_lead(lead)) for tracks in both))
    leads = np.array([lead])
    baselines = [one.anchor.baseline(at, leads[None], leads, np.empty(0), 0, 0) for one in both]
    np.testing.assert_equal(*(baseline.alone() for baseline in baselines))


def test_a_panel_s_tracks_are_those_of_its_series_one_by_one():
    parts = [windy(seed, 0.1, n) for seed, n in enumerate((150, 90, 120))]
    # A structural anchor learns from the other series, and one that stands still does not.
    pieces = [Trend(fixed=True) if piece == Trend() else piece for piece in PIECES]
    layout = Layout.of(parts[0], 2, [0, 1, 2, 3, 4], pieces=pieces, pooled=True)
    together = Panel(
        values=np.vstack([series.values for series in parts]),
        schema=parts[0].schema,
        offsets=np.array([0, 150, 240, 360]),
        ids=np.arange(3),
        first_steps=np.zeros(3, dtype=np.int64),
        days=np.concatenate([series.days for series in parts]),
    )
    expected = np.hstack([tracks_of(layout, series).tracks for series in parts])
    found = Tracks.of(layout, together, fit_anchor(pieces, together, []))
    np.testing.assert_allclose(found.tracks, expected, atol=1e-9)


def test_every_column_has_a_name_and_a_group():
    layout = Layout.of(windy(0, 0), 2, [0, 1, 2, 3, 4], [4], PIECES)
    assert len(set(layout.column_names(3))) == layout.width
    assert layout.column_names(3)[:3] == ["y[t-1]", "y[t]", "by[t-1]"]
    assert layout.column_names(3)[-1] == "density[t+3]"
    assert {column.group for column in layout.columns(3)} == {
        "recent change",
        "memory",
        "recurrence",
        "calendar",
        "coupling",
        "trend",
        *range(1, 1 + len(WIND)),
    }


def test_memory_is_the_exponential_mean_of_what_was_observed():
    series = windy(1, 0.3)
    expected = pd.Series(series.values[:, 0]).ewm(halflife=8).mean()
    for origin in np.flatnonzero(~np.isnan(series.values[:, 0]))[1:]:
        assert row(series, [Memory(8)], origin)["memory(y, 8)"] == pytest.approx(expected[origin])


def test_a_gap_takes_the_short_memory_first_and_new_values_then_take_over():
    series = stretch([1.0] * 50 + [np.nan] * 500 + [7.0], ["y"])
    early = row(series, [Memory((2, 30))], 51)
    assert np.isnan(early["memory(y, 2)"])
    assert early["memory(y, 30)"] == 1
    assert row(series, [Memory((2, 30))], 550)["memory(y, 30)"] == pytest.approx(7, abs=0.01)


@pytest.mark.parametrize("lead", [1, 4, 5, 6, 23])
def test_recurrence_tells_the_season_also_where_the_last_turn_was_a_gap(lead):
    season = np.array([3.0, -1, 4, -1, -5])
    y = 10 + np.tile(season, 8)
    y[30:38] = np.nan
    found = row(stretch(y, ["y"]), [Recurrence(5)], 39, lead)
    assert found["mean(y, 5)"] == pytest.approx(10)
    assert found["recurrence(y, 5, 1)[t]"] == pytest.approx(season[39 % 5])
    assert found[f"recurrence(y, 5, 1)[t+{lead}]"] == pytest.approx(season[(39 + lead) % 5])


def test_strength_tells_a_pattern_that_returns_from_one_that_does_not():
    rng = np.random.default_rng(0)
    shares = []
    for y in (np.tile(rng.normal(size=40), 30), rng.normal(size=1200)):
        found = row(stretch(y, ["y"]), [Recurrence(40, widths=(3,))], 1199, 10)
        name = "recurrence(y, 40, 3)[t+10]"
        shares.append(found[f"strength*{name}"] / found[name])
    assert shares[0] > 0.95 > 0.2 > shares[1]


def test_the_sun_s_rotation_is_counted_in_the_series_steps():
    assert Recurrence().settled(stretch(np.ones(999), ["y"])) == Recurrence(648, widths=(17, 65))


def test_calendar_by_hand():
    found = row(stretch(np.ones(9), ["y"]), [Calendar(day=2)], 6)
    waves = [found[name] for name in ("sin(day)", "cos(day)", "sin(day/2)", "cos(day/2)")]
    assert waves == [1, 0, 0, -1]


def test_coupling_by_hand():
    series = stretch([[0, 3, -4, 500, 9]] * 3, ["y", "By", "BZ", "speed", "density"])
    found, angle = row(series, [Coupling()], 2, n_columns=5), np.arctan2(3, -4)
    newell = 500 ** (4 / 3) * 5 ** (2 / 3) * np.sin(angle / 2) ** (8 / 3)
    assert found["newell[t]"] == pytest.approx(newell)
    assert (found["vbs[t-1]"], found["compression[t]"]) == (2000, 1500)
    assert "newell[t]" not in row(series, [Coupling()], 2, n_columns=2)


def test_finer_wind_is_coupled_before_it_is_averaged():
    series = stretch([[0, 0, 6, -9, 3]] * 3, ["y", "bz", *part_names("bz", 3)])
    found = row(series, [Coupling(), Detail()], 2, n_columns=2)
    assert (found["vbs[t]"], found["vbs[2/3]"], found["bz[3/3]"]) == (3, 9, 3)
    assert list(row(series, None, 2, n_columns=2)) == ["y[t-1]", "y[t]", "bz[t-1]", "bz[t]"]


@pytest.mark.parametrize("kind", ["log", "sqrt"])
def test_scale_comes_back_as_a_mean_and_bears_a_zero(kind):
    scale, y = Scale(kind).settled(stretch([0.01, 50], ["y"])), np.array([0, 0.005, 3, 900])
    np.testing.assert_allclose(scale.back(scale.forward(y)), y, atol=1e-12)
    outcomes = scale.back(np.random.default_rng(0).normal(4, 0.7, 200_000))
    assert scale.back(np.array(4.0), 0.49) == pytest.approx(outcomes.mean(), rel=0.005)


def test_filling_is_least_squares_on_the_survivors():
    rows = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    gaussian, holed = Gaussian.fit(rows), rows[:20].copy()
    holed[:, [1, 3]] = np.nan
    lost = np.isnan(holed)
    gaussian.fill(holed)
    design = np.column_stack([np.ones(500), rows[:, [0, 2]]])
    fitted = design @ np.linalg.lstsq(design, rows[:, [1, 3]])[0]
    np.testing.assert_allclose(holed[:, [1, 3]], fitted[:20], atol=1e-4)
    variance = gaussian.variance(lost, np.ones((1, 4)))
    np.testing.assert_allclose(variance, (rows[:, [1, 3]] - fitted).sum(axis=1).var(), rtol=1e-4)


@pytest.mark.parametrize(
    ("piece", "message"),
    [
        (Memory((0, 2)), "positive numbers"),
        (Memory("long"), "positive numbers"),
        (Window(0), "at least 1"),
        (Recurrence(1), "at least 2"),
        (Recurrence(500), "too short"),
        (Recurrence(5, widths=(9,)), "exceed"),
        (Recurrence(), "needs a period"),
        (Calendar(), "dates or periods"),
        (Scale("cube"), "'log' or 'sqrt'"),
        (Scale("log"), "positive series"),
    ],
)
def test_bad_settings_are_named(piece, message):
    with pytest.raises(ValueError, match=message):
        piece.settled(Stretch(np.arange(-5.0, 50)[:, None], ["y"]))


def test_the_cycles_age_is_known_half_a_year_after_a_minimum_and_runs_on_row_by_row():
    y = 100 * np.sin(np.pi * (np.arange(400) + 60) / 132) ** 2
    series = Stretch(y[:, None], ["sunspots_smoothed"], 0, 30.44 * np.arange(400))
    assert row(series, [Cycle()], 204 + 5)["age(0.5 yr)"] == 0
    assert row(series, [Cycle()], 204 + 6)["age(0.5 yr)"] == 1
    assert row(series, [Cycle()], 204 + 42)["age(4.5 yr)"] == 0.5
    layout = Layout.of(series, 2, [0], pieces=[Scale(), Cycle()])
    origins = np.arange(208, 400)
    np.testing.assert_array_equal(
        tracks_after(207, layout, series).common(origins - 207),
        tracks_of(layout, series).common(origins),
    )
