"""Tables with a row for each day, and a column for each of its hours or three-hour intervals."""

import re
from collections.abc import Iterable

from sktime_bel.datasets._names import names_quantity, words

# A label is a stem and a number, as in Kp1, dst_00, 03:00, "Kp 00-03 UT" and 21h.
_LABEL = re.compile(r"(.*?)_?(?<!\d)(\d\d?)(?:_?00)*(?:_\d\d?(?:_?00)*)?_?(?:h|utc?)?")
_ONLY_HOURS = ("", "h", "hr", "hour", "he", "ut", "utc")
_BY_THE_CLOCK = [list(range(first, first + 24, step)) for step in (1, 3) for first in (0, step)]
_BY_NUMBER = [list(range(first, first + 8)) for first in (0, 1)]


def find_days(labels: Iterable[str]) -> dict[str, list[str]]:
    """Return each stem whose columns span a day, with their labels in the day's order.

    >>> find_days(["sum", *(f"Kp{k}" for k in range(1, 9)), *(f"x{k}" for k in range(1, 9))])
    {'kp': ['Kp1', 'Kp2', 'Kp3', 'Kp4', 'Kp5', 'Kp6', 'Kp7', 'Kp8']}
    """
    families: dict[str, list[tuple[int, str, str]]] = {}
    for label in labels:
        if match := _LABEL.fullmatch(words(label)):
            stem = re.sub(rf"(^|_)({'|'.join(_ONLY_HOURS)})$", "", match[1])
            families.setdefault(stem, []).append((int(match[2]), match[2], label))
    days = {}
    for stem, members in families.items():
        numbers, spelled, ordered = map(list, zip(*sorted(members), strict=True))
        # Numbered sensors are no hours: it takes a known index, no stem, or a first hour of "00".
        known = names_quantity(stem) and stem not in ("b", "speed", "density", "pressure")
        timed = numbers in _BY_THE_CLOCK and (known or not stem or spelled[0] == "00")
        if timed or (known and numbers in _BY_NUMBER):
            days[stem] = ordered
    return days
