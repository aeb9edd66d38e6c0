"""Which columns of someone's table are their forecast, its intervals and its probability."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

from sktime_bel.datasets import DataError
from sktime_bel.datasets.toolkit import find, standard_name, words
from sktime_bel.quantities import quantity

# What may follow a quantity's name on the column of its central forecast. The names are `words`.
_CENTRAL = r"_?([pq]_?(50|0_50?)|median|mean|forecast|pred(icted|iction)?|hat)$"
_END = re.compile(r"(?P<stem>.*?)_?(?<![a-z])(?P<end>lo|low|lower|hi|high|upper)_?(?P<level>\d\d)?")
_QUANTILE = re.compile(
    r"(?P<stem>.*?)_?(?<![a-z])(?:(?:q|p|quantile)_?|(?<!\d)(?=0_))(?P<level>\d\d?(?:_\d+)?)"
)
_PROBABILITY = re.compile(r"(.*_)?(prob(ability)?|chance)(_.*)?")
# These say nothing about the forecast.
_BESIDE = re.compile(r"|lead|horizon|step|h|index|unnamed_0|unique_id|crps")


@dataclass
class Columns:
    value: Hashable
    #: The lower and the upper end, by their coverage. None is one that the names do not tell.
    intervals: dict[float | None, tuple[Hashable, Hashable]]
    probability: Hashable | None
    others: list[Hashable]

    @classmethod
    def among(cls, labels: list[Hashable], target: Hashable, given: str | None) -> Self:
        labels = [label for label in labels if not _BESIDE.fullmatch(words(label))]
        chances = [label for label in labels if _PROBABILITY.fullmatch(words(label))]
        central = [label for label in labels if label not in chances and not _end_of(label)]
        value = find(given, labels) if given else _value_column(central, target)
        stems = {"", "y", "yhat", "y_pred", "forecast", words(value), _family(value)}
        ends = {}
        for label in labels:
            if (end := _end_of(label)) and {end[0], standard_name(end[0])} & stems:
                ends[end[1:]] = label
        intervals = {
            coverage: (label, ends[coverage, True])
            for (coverage, is_upper), label in ends.items()
            if not is_upper and (coverage, True) in ends
        }
        # Of several probabilities, none is plainly that of the threshold.
        probability = chances[0] if len(chances) == 1 else None
        return cls(value, intervals, probability, [label for label in labels if label != value])


def _end_of(label: Hashable) -> tuple[str, float | None, bool] | None:
    """Return what a column is an interval's end of, the coverage, and whether it is the upper.

    >>> [_end_of(label) for label in ("AutoETS-lo-80", "f107_p95", "0.1", "upper", "p50")]
    [('autoets', 0.8, False), ('f107', 0.9, True), ('', 0.8, False), ('', None, True), None]
    """
    if found := _END.fullmatch(words(label).replace("_bound", "")):
        coverage = int(found["level"]) / 100 if found["level"] else None
        return found["stem"], coverage, found["end"][0] in "hu"
    if found := _QUANTILE.fullmatch(words(label)):
        level = float(found["level"].replace("_", "."))
        level /= 100 if level >= 1 else 1
        if level != 0.5:
            return found["stem"], round(abs(2 * level - 1), 4), level > 0.5
    return None


def _family(label: Hashable) -> str:
    return standard_name(re.sub(_CENTRAL + "|_?value$|^0_50?$", "", words(label)))


def _value_column(labels: list[Hashable], target: Hashable) -> Hashable:
    own = standard_name(target)
    families = own, re.sub(r"_(observed|smoothed|daily)$", "", own), "", "y"
    # Beside a column that says it is a forecast, the target's bare name is the observation.
    marked = [label for label in labels if re.search(_CENTRAL, words(label))]
    for among in marked, labels:
        for wanted in families:
            if len(found := [label for label in among if _family(label) == wanted]) == 1:
                return found[0]
    if len(labels) == 1 and not quantity(_family(labels[0])).solar:
        return labels[0]
    raise DataError(
        f"None of {', '.join(map(str, labels)) or 'its columns'} is plainly the forecast of "
        f"{target}. Name it with against_column= (--against-column)."
    )
