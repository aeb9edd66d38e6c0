"""Showing users' text without letting it act."""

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
