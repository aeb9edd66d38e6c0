"""The terms of the anchor's regression, made a row at a time: all rows would fill the memory.

The calendar's terms come first. Each group of them is a table with a row for each reading of its
clock. The inputs' terms follow.
"""

from typing import NamedTuple

import numpy as np

from sktime_bel.kernels._compile import inner, scalar, stepwise

# An input's term is a row of numbers: which input, and its form; the centre and the unit that
# standardise it; the range outside which it levels off; and the column of `day_waves` that
# multiplies it.
INPUT, FORM, CENTRE, UNIT, LOW, HIGH, WAVE = range(7)
# The forms: the input, its logarithm, and how far it is above or below the centre.
LINEAR, LOGARITHM, ABOVE, BELOW = range(4)


class Design(NamedTuple):
    """The terms of a panel's rows, and of the times after them."""

    #: As in a `Panel`, and by series the time of its step 0.
    offsets: np.ndarray
    first_steps: np.ndarray
    time_zeros: np.ndarray
    #: As (position, input).
    inputs: np.ndarray
    #: As (time, clock): what each clock reads. The groups' clocks are followed by the seasons'.
    readings: np.ndarray
    #: By clock: the period of one that counts steps, and 0 for one that reads the calendar.
    periods: np.ndarray
    #: The groups' tables end to end, and by group where its table starts and how wide it is.
    tables: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    #: By group: whether its terms glide through the day toward the next reading's, which follow the
    #: last in its table. Steps at midnight would be fitted to whatever else happens then.
    glides: np.ndarray
    #: As (time, 4): 1, the sine and the cosine of the time of day, and that time in days.
    day_waves: np.ndarray
    #: As (term, number).
    input_terms: np.ndarray


@inner(scalar, inline="always")
def _time(design: Design, series: int, step: int) -> int:
    return min(max(design.time_zeros[series] + step, 0), len(design.readings) - 1)


@inner(scalar, inline="always")
def reading(design: Design, clock: int, series: int, step: int) -> int:
    if design.periods[clock]:
        return step % design.periods[clock]
    return design.readings[_time(design, series, step), clock]


@inner(scalar, inline="always")
def _input_term(term: np.ndarray, value: float) -> float:
    if np.isnan(value):
        return 0.0
    if term[FORM] == LOGARITHM:
        value = np.log(max(value, 1e-300))
    z = (value - term[CENTRE]) / term[UNIT]
    inside = min(max(z, term[LOW]), term[HIGH])
    if z != inside:
        z = inside + np.tanh(z - inside)
    if term[FORM] == ABOVE:
        return max(z, 0.0)
    if term[FORM] == BELOW:
        return max(-z, 0.0)
    return z


@inner(stepwise)
def fill(design: Design, series: int, step: int, inputs: np.ndarray, row: np.ndarray) -> None:
    """Write the terms of one step, at which the inputs have these values, into the row."""
    at = 0
    waves = design.day_waves[_time(design, series, step)]
    for group, width in enumerate(design.widths):
        start = design.starts[group] + width * reading(design, group, series, step)
        source = design.tables[start : start + width]
        target = row[at : at + width]
        for j in range(width):
            target[j] = source[j]
        if design.glides[group] and waves[3]:
            later = design.tables[start + width : start + 2 * width]
            for j in range(width):
                target[j] += waves[3] * (later[j] - source[j])
        at += width
    for j in range(len(design.input_terms)):
        term = design.input_terms[j]
        row[at + j] = _input_term(term, inputs[int(term[INPUT])]) * waves[int(term[WAVE])]


@inner(stepwise)
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Return the sum of products over the length of the first."""
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@stepwise
def write_explained(
    design: Design, effects: np.ndarray, row: np.ndarray, found: np.ndarray
) -> None:
    """Write terms · effects as (version, position), for effects as (series, version, term)."""
    for series in range(len(effects)):
        first = design.offsets[series]
        for t in range(first, design.offsets[series + 1]):
            fill(design, series, design.first_steps[series] + t - first, design.inputs[t], row)
            for version in range(len(found)):
                found[version, t] = dot(row, effects[series, version])


def explained(design: Design, effects: np.ndarray) -> np.ndarray:
    """Return what `write_explained` writes."""
    found = np.empty((effects.shape[1], design.offsets[-1]))
    write_explained(design, np.ascontiguousarray(effects), np.empty(effects.shape[2]), found)
    return found
