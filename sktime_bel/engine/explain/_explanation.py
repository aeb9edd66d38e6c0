"""Splitting a forecast into parts that add up to it: Shapley values of the row's groups."""

from dataclasses import replace

import numpy as np

from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine.row_model import Rows

# Random orders in which the groups are put in, each also taken in reverse.
_N_ORDERS = 32

#: An input, by its place among the layout's sources, or anything else by a word.
Group = int | str


def explained(predictor: Predictor, row: Rows, leads: np.ndarray) -> dict[Group, np.ndarray]:
    """Return the parts of one origin's forecast, each with a value for every lead."""
    groups = list(dict.fromkeys(column.group for column in predictor.layout.columns(1)))
    if predictor.blend is not None:
        groups.append("guidance")
    rng = np.random.default_rng(0)
    places = np.array([rng.permutation(len(groups)) for _ in range(_N_ORDERS)])
    places = np.vstack([places, len(groups) - 1 - places])
    # As (order, step, group): whether the group has its real values yet.
    is_real = places[:, None, :] < np.arange(len(groups) + 1)[:, None]
    by_group = dict(zip(groups, is_real.reshape(-1, len(groups)).T, strict=True))
    mixed = _mixed(predictor, row, by_group)
    forecasts = predictor.forecast(mixed, leads)["y_pred"].reshape(*is_real.shape[:2], len(leads))
    gains = np.take_along_axis(np.diff(forecasts, axis=1), places[..., None], axis=1).mean(axis=0)

    parts = _start(row, mixed.take(np.array([0])), leads)
    parts["return to normal"] = forecasts[0, 0] - sum(parts.values())
    for group, gain in zip(groups, gains, strict=True):
        parts[group] = parts.get(group, 0.0) + gain
    return parts


def _start(row: Rows, neutral: Rows, leads: np.ndarray) -> dict[Group, np.ndarray]:
    """Return what would be forecast if nothing moved but the season and the anchor."""
    anchor = row.features.state.anchor
    if anchor.has_level:
        return {"anchor": neutral.baseline(leads).alone()[0]}
    newest = np.full((1, len(leads)), row.common[0, row.layout.newest])
    last = row.baseline(np.zeros_like(leads)).back(newest)[0]
    if anchor.has_season:
        return {"last value": last, "season": row.baseline(leads).back(newest)[0] - last}
    return {"last value": last}


def _mixed(predictor: Predictor, row: Rows, is_real: dict[Group, np.ndarray]) -> Rows:
    """Return copies of a row in which each group is real, or what the real ones would suggest.

    Columns are nearly collinear, so fixed stand-ins would give huge parts that cancel.
    """
    layout = predictor.layout
    gaussian = predictor.row_model.row
    by_column = np.array([is_real[column.group] for column in layout.columns(1)]).T
    by_column[:, layout.newest] = True
    ends = np.cumsum([len(layout.common), layout.n_piece_columns])
    in_common, of_pieces, of_known = np.split(by_column, ends, axis=1)
    common = np.where(in_common, row.common, np.nan)
    gaussian.fill(common)
    usual = layout.windows(gaussian.mean[None])[0, layout.known_windows, -1]
    neutral = row.features.anchor.neutral_inputs(usual)
    return replace(
        row.take(np.zeros(len(common), dtype=np.int64)),
        common=common,
        known_ahead=np.where(of_known[:, None], row.known_ahead, neutral),
        pieces_shown=of_pieces,
        guidance_shown=is_real.get("guidance", 1.0),
        past_shown=is_real["recent change"],
    )
