"""Are there enough rows to fit a kind of model? Every answer to that is given here.

Least squares on n rows and p columns adds about p / (n - p) to the squared error, so most needs are
stated in examples for each column.
"""

from enum import IntEnum

import numpy as np

#: No regressor can be fitted to fewer examples.
FEWEST_EXAMPLES = 2
#: No size of errors is estimated from fewer.
FEWEST_ERRORS = 4
#: Cross-validation over 12 runs needs four rows in each.
FEWEST_TO_VALIDATE = 48
#: A series with fewer examples is short: five folds of them cannot tell rules from chance.
SHORT = 150
#: From here on a series is long: half of it fits nearly as well as all, and threads pay.
LONG = 5000


class PerColumn(IntEnum):
    """How many examples for each column a purpose needs."""

    #: Any fewer fit too closely to show whether anything has been learned.
    TO_JUDGE_A_FIT = 2
    #: A lead's own model, which must only beat the linear continuation.
    FOR_A_LEAD = 3
    #: A nowcast, which must beat filling a gap from its own row.
    TO_NOWCAST = 5
    #: A regressor with no anchor under it.
    WITHOUT_ANCHOR = 8
    #: Columns that could be done without. They then add a ninth to the squared error at most.
    FOR_MORE_COLUMNS = 10

    def needs(self, n_columns: int) -> int:
        return self.value * n_columns


def sample(rows: np.ndarray, most: int) -> np.ndarray:
    """Thin too many rows evenly, but by no fixed stride, which could meet one phase only."""
    if len(rows) <= most:
        return rows
    edges = np.arange(most + 1) * len(rows) // most
    return rows[np.random.default_rng(0).integers(edges[:-1], edges[1:])]
