"""Inputs that are names, such as a holiday's, as columns of 0 and 1."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

#: For each such input its categories as text, the commonest first. An empty cell is "".
Categories = dict[Hashable, list[str]]

# Rarer categories share the column of all that are not the commonest, as unseen ones do.
_MOST_CATEGORIES = 24
_OTHER = "(other)"


def categories_of(X: pd.DataFrame | None) -> Categories:
    found: Categories = {}
    for name, column in () if X is None else X.items():
        if not isinstance(column.dtype, pd.CategoricalDtype):
            if column.dtype.kind != "O":
                continue
            given = column.dropna()
            numbers = pd.to_numeric(given.astype(object), errors="coerce")
            words = given[numbers.isna()]
            if len(words) == 0:
                continue
            # One number among names, such as a 0 for "no holiday", is a name too.
            if 2 * len(words) < len(given) and numbers.nunique() > 1:
                raise ValueError(
                    f"The input {name!r} holds numbers, but {words.iloc[0]!r} at {words.index[0]}. "
                    "Use NaN for a missing value, or astype('category') if all are names."
                )
        counts = _texts(column).value_counts().sort_index()
        found[name] = list(counts.sort_values(ascending=False, kind="stable").index)
    return {name: texts[:_MOST_CATEGORIES] for name, texts in found.items()}


def columns_of(name: Hashable, categories: Categories) -> list[Hashable]:
    """Return an input's columns: one for all but its commonest category, and one for each of them.

    So a category that is rare or new is taken to do what the others do.
    """
    if name not in categories:
        return [name]
    commonest, *others = categories[name]
    own = [f"{name}={text}" for text in others] if len(others) > 1 else []
    return [f"{name}!={commonest}", *own]


def encoded(X: pd.DataFrame, categories: Categories) -> pd.DataFrame:
    """Return the table with numbers for these inputs. An empty cell is a gap if it is new."""
    if not any(name in X for name in categories):
        return X
    columns: dict[Hashable, Any] = {}
    for name, column in X.items():
        if name not in categories:
            columns[name] = column
            continue
        texts = _texts(column).to_numpy()
        known = categories[name]
        gaps = (texts == "") & ("" not in known)
        marks = [texts != known[0], *(texts == text for text in known[1:])]
        for label, mark in zip(columns_of(name, categories), marks, strict=False):
            columns[label] = np.where(gaps, np.nan, mark)
    return pd.DataFrame(columns, X.index)


def decoded(X: pd.DataFrame, inputs: list[Hashable], categories: Categories) -> pd.DataFrame:
    """Undo `encoded`, as far as the columns can tell."""
    columns: dict[Hashable, Any] = {}
    for name in inputs:
        marks = X[columns_of(name, categories)].to_numpy()
        columns[name] = marks[:, 0]
        if known := categories.get(name):
            own = marks[:, -(len(known) - 1) :].T == 1
            cases = [marks[:, 0] == 0, *own[: len(known) - 1], marks[:, 0] == 1]
            columns[name] = pd.Categorical(np.select(cases, [*known, _OTHER], ""))
    return pd.DataFrame(columns, X.index)


def _texts(column: pd.Series) -> pd.Series:
    """Spell each value in one way, whatever its case or type."""
    codes, values = pd.factorize(column)
    texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    return pd.Series(np.array([*(text.strip().casefold() for text in texts), ""])[codes])
