"""Taking in new examples, which the regressors learn one by one."""

from copy import copy, deepcopy
from dataclasses import replace

import numpy as np

from sktime_bel.engine._frame import Frame
from sktime_bel.engine._head import timing
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows
from sktime_bel.protocols import LearnsAlongPath, LearnsOnline, WatchesErrors, offers

#: By lead, the origins to learn from, in the order in which their targets arrive.
Examples = dict[int, np.ndarray]

#: Origins forecast at once while learning online: each holds its own copy of the weights.
CHUNK = 4096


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


def in_turn(
    predictor: Predictor,
    rows: Rows,
    leads: np.ndarray,
    fresh: Examples,
    now: np.ndarray,
    learn: bool,
) -> dict[str, np.ndarray]:
    """Forecast rows at increasing clock times, each with the examples that had arrived by then."""
    size, frame = len(now), rows.frame
    if learn and predictor.head.offers(LearnsOnline):
        size = CHUNK if predictor.head.offers(LearnsAlongPath) else 1
    arrived = {lead: frame.panel.clock(origins) + lead for lead, origins in fresh.items()}
    done, chunks = dict.fromkeys(fresh, 0), []
    for first in range(0, len(now), size):
        chunk, due = slice(first, first + size), {}
        for lead, origins in fresh.items():
            end = int(np.searchsorted(arrived[lead], now[chunk][-1], "right"))
            due[lead], done[lead] = origins[done[lead] : end], end
        predictor, on_the_way = following(predictor, frame, due, now[chunk], learn)
        chunks.append(on_the_way.forecast(rows.take(chunk), leads))
    return {name: np.concatenate([parts[name] for parts in chunks]) for name in chunks[0]}
