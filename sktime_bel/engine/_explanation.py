"""Splitting a forecast into parts that add up to it: Shapley values of the row's groups."""

from dataclasses import replace

import numpy as np

from sktime_bel.context import Season
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows

# Random orders in which the groups are put in, each also taken in reverse.
_N_ORDERS = 32


def explained(predictor: Predictor, row: Rows, leads: np.ndarray) -> dict[int | str, np.ndarray]:
    """Return the parts of one origin's forecast, each with a value for every lead.

    An input's part stands under its place among the layout's sources, and any other under a word.
    """
    groups = list(dict.fromkeys(column.group for column in predictor.layout.columns(1)))
    groups += ["guidance"] * (predictor.blend is not None)
    rng = np.random.default_rng(0)
    places = np.array([rng.permutation(len(groups)) for _ in range(_N_ORDERS)])
    places = np.vstack([places, len(groups) - 1 - places])
    # As (order, step, group): whether the group has its real values yet.
    real = places[:, None, :] < np.arange(len(groups) + 1)[:, None]
    mixed = _mixed(predictor, row, dict(zip(groups, real.reshape(-1, len(groups)).T, strict=True)))
    forecasts = predictor.forecast(mixed, leads)["y_pred"].reshape(*real.shape[:2], len(leads))
    gains = np.take_along_axis(np.diff(forecasts, axis=1), places[..., None], axis=1).mean(axis=0)

    parts = _start(mixed.take(np.array([0])) if row.frame.layout.follows else row, leads)
    parts["return to normal"] = forecasts[0, 0] - sum(parts.values())
    for group, gain in zip(groups, gains, strict=True):
        parts[group] = parts.get(group, 0.0) + gain
    return parts


def _start(row: Rows, leads: np.ndarray) -> dict[int | str, np.ndarray]:
    """Return what would be forecast if nothing moved but the season and the anchor."""
    if row.frame.layout.anchor is not None:
        return {"anchor": row.transform(leads).back(0.0)[0]}
    newest = np.full((1, len(leads)), row.shared[0, row.frame.layout.newest])
    last, later = (row.transform(steps).back(newest)[0] for steps in (0 * leads, leads))
    if row.frame.contexts[0].find(Season):
        return {"last value": last, "season": later - last}
    return {"last value": last}


def _mixed(predictor: Predictor, row: Rows, real: dict[int | str, np.ndarray]) -> Rows:
    """Return copies of a row in which each group is real, or what the real ones would suggest.

    Columns are nearly collinear, so fixed stand-ins would give huge parts that cancel.
    """
    layout, gaussian = predictor.layout, predictor.row_model.row
    known = np.array([real[column.group] for column in layout.columns(1)]).T
    known[:, layout.newest] = True
    copies, n_shared = row.take(np.zeros(len(known), dtype=np.int64)), len(layout.shared)
    in_shared, shown, in_ahead = np.split(known, [n_shared, n_shared + row.shown.shape[1]], axis=1)
    shared = np.where(in_shared, row.shared, np.nan)
    gaussian.fill(shared)
    usual = layout.windows(gaussian.mean[None])[0, layout.known_at, -1]
    if layout.follows and row.frame.anchors:  # An input then has no part where it has no effect.
        usual = row.frame.anchors.terms[row.frame.panel.series_at(row.origins)[0], : len(usual), 1]
    ahead = np.where(in_ahead[:, None], copies.ahead, usual)
    trust = copies.trust * real.get("guidance", True)
    return replace(copies, shared=shared, ahead=ahead, shown=shown, trust=trust)
