"""The structural anchor's report as the table that ``anchor_`` is."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_bel.anchor import StructuralAnchor, report
from sktime_bel.forecasters._fitted import Fitted

_SCALES = np.array(["logarithm", "root", "plain"])


def anchor_table(fitted: Fitted) -> pd.DataFrame | None:
    anchor = fitted.reduction.state.tracks[0].anchor
    if not isinstance(anchor, StructuralAnchor):
        return None
    rows = fitted.reduction.screened(fitted.recent().dated().rows).rows
    found = report(anchor.run(rows))
    nearest = _SCALES[np.round(2 * found.powers).astype(np.int64)]
    parts: list[tuple[Any, Any, np.ndarray]] = [
        ("scale", nearest, found.powers),
        ("level", "level", found.levels),
    ]
    parts += [(name, "season", sizes) for name, sizes in found.seasons.items()]
    for column, (usual, step, effects) in found.inputs.items():
        parts.append(
            (rows.schema.names[column], f"from {usual:.4g} to {usual + step:.4g}", effects)
        )

    names, kinds, sizes = zip(*parts, strict=True)
    table = pd.DataFrame(
        {
            "is": np.column_stack([np.broadcast_to(kind, rows.n_series) for kind in kinds]).ravel(),
            "size": np.column_stack(sizes).ravel(),
        },
        index=pd.Index(names * rows.n_series, name="part", tupleize_cols=False),
    )
    if fitted.index.levels is None:
        return table
    keys = fitted.index.keys.repeat(len(parts))
    outer = [keys.get_level_values(level) for level in range(keys.nlevels)]
    levels = [*fitted.index.levels[:-1], "part"]
    return table.set_axis(pd.MultiIndex.from_arrays([*outer, table.index], names=levels))
