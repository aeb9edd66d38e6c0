"""Taking in new examples, which the regressors learn one by one."""

from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sktime_bel.engine.features import Features, Origins
from sktime_bel.engine.heads._head import Head
from sktime_bel.engine.heads._leads import Examples
from sktime_bel.engine.heads._training_set import timing
from sktime_bel.engine.row_model import RowModel
from sktime_bel.panels import Panel
from sktime_bel.protocols import LearnsAlongPath, LearnsOnline, WatchesErrors, offers

# Origins forecast at once while learning online: each holds its own copy of the weights.
_CHUNK = 4096


def fresh_examples(head: Head, features: Features, before: Panel) -> Examples:
    """Return the examples that were none in the rows ``before``, which these rows extend.

    An observed value is never erased, so each example is fresh exactly once.
    """
    rows = features.rows
    old_origins = Origins(features.layout, before)
    moved = rows.firsts - before.firsts
    found = {}
    for lead in head.models:
        old = old_origins.examples(lead)
        is_fresh = np.zeros(len(rows.values), dtype=bool)
        is_fresh[features.origins.examples(lead)] = True
        is_fresh[old + moved[before.series_at(old)]] = False
        origins = np.flatnonzero(is_fresh)
        found[lead] = origins[rows.arrivals(origins).argsort(kind="stable")]
    return found


class Followed(NamedTuple):
    #: The head after all the examples.
    final: Head
    #: One that forecasts from each origin with only the examples whose target had arrived by then.
    as_of_origins: Head


@dataclass
class Learner:
    """Shows examples to heads, and returns new heads. Those that it is given stay as they are."""

    features: Features
    row_model: RowModel
    #: If not, only regressors that watch their own errors are shown anything.
    learns: bool = False

    def follow(self, head: Head, examples: Examples, now: ArrayLike = ()) -> Followed:
        """Show the head these examples. ``now`` has the increasing clock times of any origins."""
        features = self.features
        learns = self.learns and head.offers(LearnsOnline)
        after = dict(head.models)
        on_the_way = dict(head.models)
        for lead, model in head.models.items():
            origins = examples[lead]
            if len(origins) == 0 or not (learns or offers(model, WatchesErrors)):
                continue
            X = self.row_model.example_rows(features, origins, [lead])
            y = features.targets(origins, lead)
            times = timing(model, features.rows.times(origins))
            if not learns:
                after[lead] = copy(model)
                on_the_way[lead] = after[lead].observe(X, y, **times)
            elif offers(model, LearnsAlongPath):
                after[lead] = copy(model)  # It replaces its arrays, and never writes into them.
                stops = np.searchsorted(features.rows.arrivals(origins) + lead, now, "right")
                on_the_way[lead] = after[lead].partial_fit_path(X, y, stops, **times)
            else:
                after[lead] = deepcopy(model)
                after[lead].partial_fit(X, y)
                on_the_way[lead] = after[lead]
        return Followed(replace(head, models=after), replace(head, models=on_the_way))

    def observe_all(self, head: Head) -> Followed:
        """Do as `follow` does with every example of the rows, if the regressors watch errors."""
        if not head.offers(WatchesErrors):
            return Followed(head, head)
        examples = {lead: self.features.origins.examples(lead) for lead in head.models}
        return self.follow(head, examples)

    def in_turn(self, head: Head, fresh: Examples, now: np.ndarray) -> Iterator[tuple[slice, Head]]:
        """Yield chunks of increasing clock times, each with the head that forecasts from them."""
        size = len(now)
        if self.learns and head.models and head.offers(LearnsOnline):
            size = _CHUNK if head.offers(LearnsAlongPath) else 1
        arrivals = {k: self.features.rows.arrivals(origins) + k for k, origins in fresh.items()}
        n_done = dict.fromkeys(fresh, 0)
        for first in range(0, len(now), size):
            chunk = slice(first, first + size)
            due = {}
            for lead, origins in fresh.items():
                n_arrived = int(np.searchsorted(arrivals[lead], now[chunk][-1], "right"))
                due[lead] = origins[n_done[lead] : n_arrived]
                n_done[lead] = n_arrived
            head, on_the_way = self.follow(head, due, now[chunk])
            yield chunk, on_the_way
