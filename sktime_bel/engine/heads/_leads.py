"""Which leads get a model, and at which the errors are measured.

A lead's forecast must not depend on which other leads were asked for. So a lead that has no model
of its own is continued through leads that the data alone decide.
"""

from collections.abc import Iterable

import numpy as np

from sktime_bel.engine._sample_sizes import SHORT, PerColumn
from sktime_bel.engine._settings import Settings
from sktime_bel.engine.features import Features

#: By lead, the origins to learn from, in the order in which their targets arrive.
Examples = dict[int, np.ndarray]

#: The leads at which errors are learned. They double, as the errors' size changes ever more slowly.
KNOTS = (1, 2, 3, 6, 12, 24, 48, 96, 192)
#: The knots, and three leads in each doubling, between which a forecast can be interpolated.
LADDER = sorted({*KNOTS, *(round(12 * 2 ** (k / 4)) for k in range(-6, 54))})
#: A year of days, or 45 days of Kp. It bounds the time of a fit.
MOST_MODELS = 366
#: The leads up to this one are always measured, whichever were asked for.
USUAL_HORIZON = 12


def with_examples(features: Features, leads: Iterable[int]) -> Examples:
    """Return the examples of those leads that have enough for a model of their own."""
    fewest = PerColumn.FOR_A_LEAD.needs(features.layout.width + 1)
    found = {}
    for lead in leads:
        origins = features.origins.examples(lead)
        # Examples closer together than the lead say much the same.
        if len(origins) >= max(fewest, 2 * lead):
            found[lead] = origins
    return found


def per_lead_examples(features: Features, settings: Settings) -> tuple[Examples, list[int]]:
    """Return the examples of each lead that gets a regressor, and the waypoints among those."""
    examples = features.origins.examples_by_lead(settings.needed_leads)
    if settings.strategy != "auto":
        return examples, list(examples)
    if features.origins.n_examples < SHORT:
        last = features.layout.policy.last_lead_if_short
        examples |= with_examples(features, range(2, last + 1))
        return examples, list(examples)
    examples |= with_examples(features, settings.leads[:MOST_MODELS])
    if examples.keys() >= set(settings.leads):
        return examples, list(examples)
    # Some leads must be continued. They go through the furthest that can have a model.
    reachable = with_examples(features, [lead for lead in LADDER if lead <= MOST_MODELS])
    furthest = max(reachable, default=1)
    examples |= with_examples(features, [furthest])
    return dict(sorted(examples.items())), sorted({1, furthest})


def measured_leads(settings: Settings, n_rows: int | None = None) -> np.ndarray:
    """Return the leads at which a model for each lead is judged, within series of so many rows."""
    if settings.strategy == "direct":
        return np.array(settings.leads)
    last = np.clip(settings.horizon, USUAL_HORIZON, MOST_MODELS)
    return np.arange(1, last + 1)[:n_rows]


def knots_among(leads: np.ndarray) -> np.ndarray:
    """Return the first of these leads from each knot on, and the last of them."""
    return np.unique(leads.take(np.searchsorted(leads, [*KNOTS, leads[-1]]), mode="clip"))
