"""Showing why a forecast is what it is: its parts, and the fuzzy rules as text."""

from sktime_bel.engine.explain._explanation import explained
from sktime_bel.engine.explain._rule_text import rules_in_brief, rules_in_full

__all__ = ["explained", "rules_in_brief", "rules_in_full"]
