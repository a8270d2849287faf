"""A table with one row for each person, and typed access to its columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from armsclf.cohort.tables.cells import SEX_NAMES, is_blank, name_key
from armsclf.cohort.tables.columns import Column, merge, qualified_name
from armsclf.errors import InputError, Problems, did_you_mean, listing


class People:
    """Columns from one or more files, joined by ID. Series are indexed by ID.

    A column is found by its name in any case, and `sex` and `gender` stand in for each other.
    """

    def __init__(
        self, ids: Sequence[str], columns: Sequence[Column], source: str, notes: Sequence[str]
    ) -> None:
        self.ids = list(ids)
        self.source = source
        self.notes = list(notes)
        self.index = pd.Index(self.ids, name="participant_id", dtype=object)
        self._all = list(columns)
        self._namesakes: dict[str, list[Column]] = defaultdict(list)
        self._names_by_key: dict[str, list[str]] = defaultdict(list)
        for column in columns:
            names = self._names_by_key[name_key(column.name)]
            # Age and age are one column if they come from two files, and two if from one.
            elsewhere = (name for name in names if self._namesakes[name][0].source != column.source)
            name = column.name if column.name in names else next(elsewhere, column.name)
            if name not in names:
                names.append(name)
            self._namesakes[name].append(column)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def columns(self) -> list[str]:
        return list(self._namesakes)

    @property
    def listed(self) -> set[str]:
        """The people who have a row in some table."""
        places = {id(column.places): column.places for column in self._all}.values()
        return {one for place in places for one in self.index[place != ""]}

    def take(self, ids: Iterable[str]) -> "People":
        ids = list(ids)
        positions = self.index.get_indexer(ids)
        if (positions < 0).any():
            raise KeyError(ids[positions.argmin()])
        return People(ids, [column.take(positions) for column in self._all], self.source, self.notes)

    def find(self, name: str) -> str | None:
        """The column's name as the table spells it, or None if there is no such column or it is ambiguous."""
        if name in self._namesakes:
            return name
        key = name_key(name)
        for candidate in (key, *(SEX_NAMES if key in SEX_NAMES else ())):
            if names := self._names_by_key.get(candidate):
                return names[0] if len(names) == 1 else None
        return name if self._qualified(name) else None

    def resolve(self, name: str, flag: str | None = None) -> str:
        """Like `find`, but an unknown column is an error that says which `flag` chooses another."""
        if (found := self.find(name)) is not None:
            return found
        containing = [column for column in self.columns if name_key(column).startswith(name_key(name))]
        hint = did_you_mean(name, self.columns) or (f" Did you mean '{containing[0]}'?" if containing else "")
        columns = f"Its columns are {listing(self.columns, most=20)}" if self.columns else "It has only IDs"
        way_out = f" Choose one with {flag}, or add a table that has it with --table." if flag else ""
        raise InputError(f"{self.source} has no column '{name}'.{hint} {columns}.{way_out}")

    def matching(self, patterns: Iterable[str], flag: str) -> list[str]:
        """The columns that names or shell-style patterns match, each once."""
        problems = Problems()
        names: list[str] = []
        for pattern in patterns:
            if (found := self.find(pattern)) is not None:
                names.append(found)
            elif matches := [name for name in self.columns if fnmatchcase(name.lower(), pattern.lower())]:
                names += matches
            else:
                with problems.gathering():
                    self.resolve(pattern, flag)
        problems.raise_if_any()
        return list(dict.fromkeys(names))

    def column(self, name: str) -> Column:
        name = self.resolve(name)
        return merge(self._namesakes.get(name) or self._qualified(name))

    def text(self, name: str) -> pd.Series:
        """The cells as read, with NA where a cell is empty or n/a."""
        return self._series([None if is_blank(cell) else cell for cell in self.column(name).cells], name)

    def is_numeric(self, name: str) -> bool:
        return self.column(name).is_numeric

    def numbers(self, name: str) -> pd.Series:
        return pd.Series(self.column(name).numbers(), index=self.index, name=name, dtype=np.float64)

    def categories(self, name: str) -> pd.Series:
        """Text with NA where missing. Codes are decoded by the sidecar's Levels, and sexes are M and F."""
        return self._series(self.column(name).categories(), name)

    def values(self, name: str) -> pd.Series:
        return self.numbers(name) if self.is_numeric(name) else self.categories(name)

    def category(self, name: str, typed: str, flag: str) -> str:
        """The value of `categories(name)` that a user means by `typed`."""
        return self.column(name).category(typed, flag)

    def _series(self, values: Sequence[str | None], name: str) -> pd.Series:
        return pd.Series(values, index=self.index, name=name, dtype="string")

    def _qualified(self, name: str) -> list[Column]:
        if "." not in name:
            return []
        return [column for column in self._all if name_key(qualified_name(column)) == name_key(name)]
