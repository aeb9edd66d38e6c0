"""What a user reads of a structural anchor: each series' scale, and the size of its parts."""

from typing import NamedTuple

import numpy as np

from sktime_bel.anchor import _clocks
from sktime_bel.anchor._run import StructuralRun
from sktime_bel.anchor._terms import WEEKEND, CalendarGroup
from sktime_bel.kernels import anchor, ridge
from sktime_bel.kernels.terms import CENTRE, UNIT


class Report(NamedTuple):
    """Each array has an entry for each series. Sizes and effects are in the series' unit."""

    powers: np.ndarray
    levels: np.ndarray
    #: The range from each season's lowest to its highest, by its name.
    seasons: dict[str, np.ndarray]
    #: By the panel's column: the input's usual value, a step from there, and what that step adds.
    inputs: dict[int, tuple[float, float, np.ndarray]]


def report(run: StructuralRun) -> Report:
    """Describe the anchor as it stands after a run's rows."""
    own = run.after
    terms = own.blueprint.terms
    effects = own.regression.effects
    link = own.scales.link(np.arange(len(effects)))
    level = (
        run.tracks.horizons[run.rows.lasts, 0, anchor.H_LEVEL]
        - own.level.running[:, anchor.PASSED_ON]
    )

    # Groups that read one clock add up to one curve, with any season that evolves on it.
    curves: dict[tuple[str, int], np.ndarray] = {}
    for number, group in enumerate(terms.calendar):
        key = _name(group), group.clock.size
        curves[key] = curves.get(key, 0.0) + effects[:, terms.numbers == number] @ group.table().T
    for clock, tables in zip(terms.seasons, own.level.seasons.swapaxes(0, 1), strict=True):
        key = _name(CalendarGroup(clock, "", ())), clock.size
        if key in curves:
            curves[key] = curves[key] + tables[:, : clock.size]
    seasons: dict[str, np.ndarray] = {}
    for (name, _), curve in curves.items():
        size = link.back(level + curve.max(axis=1)) - link.back(level + curve.min(axis=1))
        seasons[name] = np.maximum(seasons.get(name, 0.0), size)

    inputs = {}
    for plain in own.blueprint.zero_model.terms.inputs:  # It has each input's plain term.
        usual, step = plain.terms[0, [CENTRE, UNIT]]
        column = terms.known[plain.input]
        before, after = terms.of_values(plain.input, np.array([usual, usual + step])) @ effects.T
        inputs[column] = usual, step, link.back(level + after - before) - link.back(level)
    return Report(own.scales.powers, link.back(level), seasons, inputs)


def _name(group: CalendarGroup) -> str:
    clock = group.clock
    if group.admission == ridge.IF_IT_STANDS_OUT:
        return "days of the month" if clock.name == _clocks.DAY_OF_MONTH else "dates"
    if clock.name == _clocks.TIME_OF_WEEK:
        return (
            "week"
            if clock.size == 7
            else "weekend's hours"
            if group.form == WEEKEND
            else "week's hours"
        )
    if clock.name == _clocks.STEP:
        return f"{clock.size} steps"
    return "day" if clock.name == _clocks.TIME_OF_DAY else "year"
