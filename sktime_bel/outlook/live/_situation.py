"""The facts of one issue, from which its state, its words and its page are made."""

from dataclasses import dataclass, field

import pandas as pd

from sktime_bel.outlook.live._feeds import Reply
from sktime_bel.outlook.live._guidance import Guidance
from sktime_bel.outlook.live._index_outlook import IndexOutlook
from sktime_bel.outlook.live._wind import HOUR, Shock


@dataclass
class Situation:
    """What has been observed and is forecast at one time."""

    issued: pd.Timestamp
    replay: bool
    outlooks: list[IndexOutlook]
    sources: list[Reply]
    #: The observations behind it: all by the hour, and the wind of the last days by the minute.
    hours: pd.DataFrame
    minutes: pd.DataFrame
    guidance: Guidance
    #: Whether the models have learned from SWPC's past forecasts, and so weigh its present one.
    guided: bool = False
    shocks: list[Shock] = field(default_factory=list)
    #: The RMSE of earlier issues, beside that of persistence.
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: How far the observations show the computer's clock to be behind. ``issued`` is their time.
    clock_behind: pd.Timedelta = 0 * HOUR

    @property
    def reaches_ahead(self) -> bool:
        """Whether any forecast reaches past the time of issue."""
        return any(len(outlook.rows) for outlook in self.outlooks)
