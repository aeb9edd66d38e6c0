"""Splitting a forecast into parts that add up to it: Shapley values of the row's groups."""

from dataclasses import replace

import numpy as np

from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._queries import Queries

# Random orders in which the groups are put in, each also taken in reverse.
_N_ORDERS = 32
_NAMES = {"window": "recent change", "cycle": "solar cycle"}


def explained(tier: LeadModels, query: Queries, leads: np.ndarray) -> dict[str, np.ndarray]:
    """Return the parts of one origin's forecast, each with a value for every lead."""
    layout = tier.layout
    groups = list(dict.fromkeys(layout.groups(1)))
    rng = np.random.default_rng(0)
    places = np.array([rng.permutation(len(groups)) for _ in range(_N_ORDERS)])
    places = np.vstack([places, len(groups) - 1 - places])
    # As (order, step, group): whether the group has its real values yet.
    real = places[:, None, :] < np.arange(len(groups) + 1)[:, None]
    mixed = _mixed(tier, query, dict(zip(groups, real.reshape(-1, len(groups)).T, strict=True)))
    forecasts = tier.forecast(mixed, leads)["y_pred"].reshape(*real.shape[:2], len(leads))
    gains = np.take_along_axis(np.diff(forecasts, axis=1), places[..., None], axis=1).mean(axis=0)

    parts = _start(tier, query, leads)
    parts["return to normal"] = forecasts[0, 0] - sum(parts.values())
    for group, gain in zip(groups, gains, strict=True):
        name = _NAMES.get(group, group)
        parts[name] = parts.get(name, 0.0) + gain
    return parts


def _start(tier: LeadModels, query: Queries, leads: np.ndarray) -> dict[str, np.ndarray]:
    """Return what would be forecast if nothing moved but the season and the anchor."""
    layout = tier.layout

    def steady(leads: np.ndarray) -> np.ndarray:
        term, factor = query.on_scale(leads)
        newest = 0.0 if layout.trend else query.shared[0, layout.newest]
        values = np.ravel(term + factor * newest) * np.ones(len(leads))
        return (layout.scale.back(values) if layout.scale else values) + query.offsets

    if layout.trend:
        return {"anchor": steady(leads)}
    last = steady(0 * leads)
    return {"last value": last} | ({"season": steady(leads) - last} if layout.season else {})


def _mixed(tier: LeadModels, query: Queries, real: dict[str, np.ndarray]) -> Queries:
    """Return copies of a query in which each group is real, or what the real ones would suggest.

    Columns are nearly collinear, so fixed stand-ins would give huge parts that cancel.
    """
    layout, copies = tier.layout, query.take(np.zeros(len(real["window"]), dtype=np.int64))
    known = np.array([real[group] for group in layout.shared_groups]).T
    known[:, layout.newest] = True
    shared, ahead = np.where(known, query.shared, np.nan), copies.ahead.copy()
    tier.filler.fill(shared)
    usual = layout.windows(tier.filler.mean[None])[0, :, -1]
    for k, at in enumerate(layout.known_at):
        ahead[~real[str(layout.series_names[at])], :, k] = usual[at]
    return replace(copies, shared=shared, ahead=ahead, recurs=real.get("recurrence", copies.recurs))
