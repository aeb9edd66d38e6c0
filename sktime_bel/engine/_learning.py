"""Taking in new examples: the regressors learn them, and their errors keep the spreads true."""

from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sktime_bel.engine._durations import Hours
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._head import timing
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows
from sktime_bel.kernels import errors
from sktime_bel.protocols import LearnsAlongPath, LearnsOnline, WatchesErrors, offers

#: By lead, the origins to learn from, in the order in which their targets arrive.
Examples = dict[int, np.ndarray]

#: Origins forecast at once while learning online: each holds its own copy of the weights.
CHUNK = 4096
# One error counts as at most so many usual ones.
_CAP = 5.0
# So that a flat stretch cannot leave the intervals with no width at all.
_LEAST_FACTOR = 0.2


def fresh_examples(predictor: Predictor, frame: Frame, before: Frame) -> Examples:
    """Return the examples that are complete now and were not before.

    An observed value is never erased, so each example is fresh exactly once.
    """
    found, panel = {}, frame.panel
    moved = panel.firsts - before.panel.firsts
    for lead in predictor.head.models:
        is_fresh, old = np.zeros(len(panel.values), dtype=bool), before.complete(lead)
        is_fresh[frame.complete(lead)] = True
        is_fresh[old + moved[before.panel.series_at(old)]] = False
        origins = np.flatnonzero(is_fresh)
        found[lead] = origins[np.argsort(panel.clock(origins), kind="stable")]
    return found


def following(
    predictor: Predictor, frame: Frame, fresh: Examples, now: np.ndarray, learn: bool
) -> tuple[Predictor, Predictor]:
    """Show the regressors these examples, and leave the given ones as they are.

    Return the predictor afterwards, and one that forecasts from each of the increasing clock times
    ``now`` with only the examples whose target had arrived by then.
    """
    head = predictor.head
    after, on_the_way = dict(head.models), dict(head.models)
    learn = learn and head.offers(LearnsOnline)
    for lead, model in head.models.items():
        origins = fresh[lead]
        if len(origins) == 0 or not (learn or offers(model, WatchesErrors)):
            continue
        examples = predictor.examples(frame, origins, [lead]), frame.targets(origins, lead)
        times = timing(model, frame.panel.times(origins))
        if not learn:
            after[lead] = copy(model)
            on_the_way[lead] = after[lead].observe(*examples, **times)
        elif offers(model, LearnsAlongPath):
            # Such a model replaces its arrays and never writes into them.
            after[lead] = copy(model)
            stops = np.searchsorted(frame.panel.clock(origins) + lead, now, "right")
            on_the_way[lead] = after[lead].partial_fit_path(*examples, stops, **times)
        else:
            after[lead] = on_the_way[lead] = deepcopy(model)
            after[lead].partial_fit(*examples)
    heads = replace(head, models=after), replace(head, models=on_the_way)
    return replace(predictor, head=heads[0]), replace(predictor, head=heads[1])


def having_observed(predictor: Predictor, frame: Frame) -> tuple[Predictor, Predictor]:
    """Show all these rows, without learning, to regressors that watch their own errors."""
    if not predictor.head.offers(WatchesErrors):
        return predictor, predictor
    examples = {lead: frame.complete(lead) for lead in predictor.head.models}
    return following(predictor, frame, examples, np.empty(0), learn=False)


def taking_in(
    predictor: Predictor, frame: Frame, fresh: Examples, now: np.ndarray, learn: bool
) -> tuple[Predictor, Predictor, dict]:
    """As `following`, with recalibration. Also return, by lead, the spread's factor at ``now``.

    A lead's factor is the running mean of its errors' size over the size that was expected.
    """
    model, at_times = predictor.errors, {}
    if model is not None:
        factors, at_times = dict(model.factors), dict(model.factors)
        for lead in predictor.head.models.keys() & model.leads.keys() if learn else ():
            origins, own, ratios = fresh[lead], model.leads[lead], np.empty(0)
            if len(origins) and own.mean_square:
                ratios = _error_sizes(predictor, frame, origins, lead) / own.usual_size(_CAP)
            # The errors of a longer lead overlap, so that more of them are needed.
            rate = 1 - 0.5 ** (1 / (Hours.RECALIBRATION.steps(frame.panel.step) * lead**0.5))
            path = errors.track(ratios, factors.get(lead, 1.0), rate, _CAP, _LEAST_FACTOR)
            arrived = frame.panel.clock(origins[: len(ratios)]) + lead
            factors[lead], at_times[lead] = (
                float(path[-1]),
                path[np.searchsorted(arrived, now, "right")],
            )
        predictor = replace(predictor, errors=replace(model, factors=factors))
    return *following(predictor, frame, fresh, now, learn), at_times


def _error_sizes(predictor: Predictor, frame: Frame, origins: np.ndarray, lead: int) -> np.ndarray:
    """Return the size of each example's error over its spread, before the model learned it."""
    head = replace(predictor.head, models={lead: predictor.head.models[lead]})
    predictor, leads, sizes = replace(predictor, head=head), np.array([lead]), []
    for chunk in np.split(origins, range(CHUNK, len(origins), CHUNK)):
        before = predictor
        if len(origins) > 1 and (head.offers(LearnsAlongPath) or head.offers(WatchesErrors)):
            just_before = frame.panel.clock(chunk) + lead - 1
            predictor, before = following(predictor, frame, {lead: chunk}, just_before, learn=True)
        rows = predictor.row_model.rows(frame, chunk, lead)
        y_pred = before.forecast(rows, leads)["y_pred"]
        sizes.append(np.abs(rows.observed(leads) - y_pred) / predictor.spreads(rows, leads, y_pred))
    return np.concatenate(sizes)[:, 0]


def in_turn(
    predictor: Predictor,
    rows: Rows,
    leads: np.ndarray,
    fresh: Examples,
    now: np.ndarray,
    learn: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Forecast rows at increasing clock times, each with the examples that had arrived by then.

    Return the forecasts, and the factors that recalibration has reached at each origin.
    """
    size, frame = len(now), rows.frame
    if learn and predictor.head.offers(LearnsOnline):
        size = CHUNK if predictor.head.offers(LearnsAlongPath) else 1
    arrived = {lead: frame.panel.clock(origins) + lead for lead, origins in fresh.items()}
    done, forecasts, factors = dict.fromkeys(fresh, 0), [], []
    for first in range(0, len(now), size):
        chunk, due = slice(first, first + size), {}
        for lead, origins in fresh.items():
            end = int(np.searchsorted(arrived[lead], now[chunk][-1], "right"))
            due[lead], done[lead] = origins[done[lead] : end], end
        predictor, on_the_way, by_lead = taking_in(predictor, frame, due, now[chunk], learn)
        factors.append(factors_for(leads, by_lead, len(now[chunk])))
        forecasts.append(on_the_way.forecast(rows.take(chunk), leads)["y_pred"])
    return np.concatenate(forecasts), np.concatenate(factors)


def factors_for(leads: np.ndarray, factors: Mapping[int, ArrayLike], n_origins: int) -> np.ndarray:
    """Return each lead's factor, as (origin, lead): its own, or that of the latest model before."""
    if not factors:
        return np.ones((n_origins, len(leads)))
    tracked = np.array(sorted(factors))
    nearest = tracked[np.maximum(np.searchsorted(tracked, leads, "right") - 1, 0)]
    return np.column_stack([np.broadcast_to(factors[lead], n_origins) for lead in nearest])
