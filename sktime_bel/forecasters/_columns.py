"""How the columns of the user's ``y`` and ``X`` become those of a panel."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from sktime_bel.forecasters._categories import Categories, categories_of, columns_of, encoded
from sktime_bel.panels import Schema, guidance_columns


@dataclass
class Columns:
    schema: Schema
    #: Those of the inputs that are names, each of which has several of the panel's columns.
    categories: Categories

    @classmethod
    def of(cls, target: Hashable, X: pd.DataFrame | None) -> Self:
        categories = categories_of(X)
        names = [c for name in ([] if X is None else X) for c in columns_of(name, categories)]
        if len(set(names)) < len(names):
            raise ValueError(f"X has duplicate column names: {names}.")
        return cls(Schema([target, *names]), categories)

    @property
    def target(self) -> Hashable:
        return self.schema.names[0]

    @cached_property
    def owners(self) -> list[Hashable]:
        """For each of the panel's columns, the target or the column of X that it comes from."""
        owner = {c: name for name in self.categories for c in columns_of(name, self.categories)}
        return [self.target, *(owner.get(name, name) for name in self.schema.names[1:])]

    @property
    def inputs(self) -> list[Hashable]:
        """The columns of X."""
        return list(dict.fromkeys(self.owners[1:]))

    def owners_of(self, columns: list[int]) -> list[Hashable]:
        return list(dict.fromkeys(self.owners[column] for column in columns))

    def select(self, X: pd.DataFrame | None, columns: list[int]) -> pd.DataFrame:
        """Return these of the panel's columns from X, or raise if it lacks any."""
        names = [self.schema.names[column] for column in columns]
        missing = columns
        if X is not None:
            X = encoded(X, self.categories)
            if absent := [
                self.schema.names[c] for c in self.schema.dummies if self.schema.names[c] not in X
            ]:
                X = X.reindex(columns=[*X.columns, *absent], fill_value=0.0)
            missing = [c for c, name in zip(columns, names, strict=True) if name not in X.columns]
            # Other issues may reach less far than those that were fitted, or lack a quantity.
            if missing and set(missing) <= self.schema.guidance_columns and guidance_columns(X):
                return X.reindex(columns=names)
        if X is None or missing:
            raise ValueError(
                f"X lacks {self.owners_of(missing)}, which the forecaster was fitted with. "
                "Where an input is out, pass its column with NaN."
            )
        return X if list(X.columns) == names else X[names]
