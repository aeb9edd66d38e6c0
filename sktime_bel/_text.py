"""Users' text in messages: kept short, and kept from acting."""

import re

# Control characters but the line break, those that reverse the text, and those that XML forbids.
_UNPRINTABLE = re.compile(
    "[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object) -> str:
    r"""Spell out the characters that a terminal would obey, or that would break an SVG.

    >>> print(printable("load\x1b[2J"))
    load\x1b[2J
    """
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], str(text))


def listed(items: list[str], most: int) -> str:
    """Join the first few items, and count the others.

    >>> listed(["a", "b", "c", "d"], 2)
    'a, b, and 2 more'
    """
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return ", ".join(items[:most] + more)


def as_text(cell: object) -> object:
    """Keep a spreadsheet from taking a cell of text for a formula.

    >>> as_text("=1+1"), as_text("north"), as_text(-1)
    ("'=1+1", 'north', -1)
    """
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]", cell) else cell
