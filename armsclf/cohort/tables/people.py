"""A table with one row for each person, and typed access to its columns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy

import numpy as np
import pandas as pd

from armsclf.arrays import Floats, Integers
from armsclf.cohort.tables.cells import SEX_NAMES, is_blank, matches, name_key
from armsclf.cohort.tables.codes import Range, void_shares
from armsclf.cohort.tables.columns import Column
from armsclf.cohort.tables.merging import merge, qualified_name
from armsclf.cohort.tables.plausibility import Doubt, about_labels, about_numbers
from armsclf.cohort.tables.prepared import NO_ROW, PreparedTable
from armsclf.errors import InputError, Problems, did_you_mean, listing

_MOST_PROBLEMS = 10
_MOSTLY, _NEARLY_ALL = 0.5, 0.9
# A column's place: the index of its table, and its index there.
_Place = tuple[int, int]


class People:
    """Columns from one or more files, joined by ID. Series are indexed by ID.

    Each table comes with the row that each of `ids` has in it. A column is found by its name in any case,
    and `sex` and `gender` stand in for each other. Doubts that `allow` overrules are added to `notes`.
    The `measured` columns are the volumes that armsclf found in the people's images.
    """

    def __init__(
        self,
        ids: Sequence[str],
        tables: Sequence[tuple[PreparedTable, Integers]],
        source: str,
        notes: list[str],
        allow: Collection[str],
    ) -> None:
        self.index = pd.Index(ids, name="participant_id", dtype=object)
        self.ids, self.source, self.notes, self.allow = list(ids), source, notes, allow
        self.measured: frozenset[str] = frozenset()
        self._failed: set[str] = set()
        self._tables = [table for table, _ in tables]
        self._rows = [rows for _, rows in tables]
        self._namesakes: dict[str, list[_Place]] = {}
        self._names_by_key: dict[str, list[str]] = defaultdict(list)
        for number, table in enumerate(self._tables):
            for index, name in enumerate(table.header):
                if index != table.id_index:
                    self._register(name, (number, index))

    def _register(self, name: str, place: _Place) -> None:
        names = self._names_by_key[name_key(name)]
        if names and name not in names:
            # Age and age are one column if they come from two files, and two if from one.
            name = next((other for other in names if self._namesakes[other][0][0] != place[0]), name)
        if name not in names:
            names.append(name)
        self._namesakes.setdefault(name, []).append(place)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def columns(self) -> list[str]:
        return list(self._namesakes)

    @property
    def listed(self) -> set[str]:
        """The people who have a row in some table."""
        given = self._rows[:-1] if self.measured else self._rows
        return {one for rows in given for one in self.index[rows != NO_ROW]}

    @property
    def row_counters(self) -> set[str]:
        """The columns that count the rows of their table."""
        return {name for table in self._tables for name in table.row_counters}

    def take(self, ids: Iterable[str]) -> "People":
        """Some of the people, who share these notes."""
        some = copy(self)
        some.ids = list(ids)
        positions = self.index.get_indexer(some.ids)
        if (positions < 0).any():
            raise KeyError(some.ids[positions.argmin()])
        some.index, some._rows = self.index[positions], [rows[positions] for rows in self._rows]
        return some

    def with_measured(self, table: PreparedTable) -> "People":
        """Add a table with a row for each person, in order. Its columns hide any others of their names."""
        more, number = copy(self), len(self._tables) - bool(self.measured)
        places = {
            name: [(number, index)] for index, name in enumerate(table.header) if index != table.id_index
        }
        more._tables = [*self._tables[:number], table]
        more._rows = [*self._rows[:number], np.arange(len(self))]
        more._namesakes = {
            name: at for name, at in self._namesakes.items() if name not in self.measured
        } | places
        more._names_by_key = {
            key: names for key, names in self._names_by_key.items() if self.measured.isdisjoint(names)
        }
        more._names_by_key |= {name_key(name): [name] for name in places}
        more.measured = frozenset(places)
        return more

    def noting_in(self, notes: list[str]) -> "People":
        """The same people with other notes, for one of several analyses."""
        same = copy(self)
        same.notes, same._failed = notes, set()
        return same

    def judge(self, doubts: Iterable[Doubt]) -> None:
        """Refuse for each doubt, unless --allow overrules it."""
        problems = Problems()
        for check, finding, way_out in doubts:
            if check not in self.allow:
                problems.add(f"{finding} {way_out} To use the values as they are, add --allow {check}.")
            elif (note := f"Overridden by --allow {check}: {finding}") not in self.notes:
                self.notes.append(note)
        problems.raise_if_any()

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
        own = [column for column in self.columns if column not in self.measured]
        columns = f"Its columns are {listing(own, most=20)}" if own else "It has only IDs"
        way_out = f" Choose one with {flag}, or add a table that has it with --table." if flag else ""
        raise InputError(f"{self.source} has no column '{name}'.{hint} {columns}.{way_out}")

    def matching(self, patterns: Iterable[str], flag: str) -> list[str]:
        """The columns that names or shell-style patterns match, each once.

        A pattern takes measured volumes only if it matches nothing else, so that '*' needs no image.
        """
        problems = Problems()
        names: list[str] = []
        for pattern in patterns:
            if (found := self.find(pattern)) is not None:
                names.append(found)
            elif matched := [name for name in self.columns if matches(name, pattern)]:
                names += [name for name in matched if name not in self.measured] or matched
            else:
                with problems.gathering():
                    self.resolve(pattern, flag)
        problems.raise_if_any()
        return list(dict.fromkeys(names))

    def title(self, name: str) -> str:
        """The column's own name, without that of its file."""
        number, index = self._places(name)[0]
        return self._tables[number].header[index]

    def column(self, name: str) -> Column:
        return merge(
            [self._tables[number].column(index, self._rows[number]) for number, index in self._places(name)]
        )

    def text(self, name: str) -> pd.Series:
        """The cells as read, with NA where a cell is empty or n/a."""
        return self._series([None if is_blank(cell) else cell for cell in self.column(name).cells], name)

    def is_numeric(self, name: str) -> bool:
        return name in self.measured or self._tidy_place(name) is not None or self.column(name).is_numeric

    def numbers(self, name: str, seen: Range | None = None) -> pd.Series:
        """Refuses likely codes and impossible values. `seen` is the range that a saved model expects."""
        table = self.column(name).numbers()[:, None].copy()
        excused = self.index.isin(self._failed)
        self.judge(about_numbers(table, [name], self.column, {name: seen} if seen else {}, excused))
        return pd.Series(table[:, 0], index=self.index, name=name)

    def features(self, names: Sequence[str], seen: Mapping[str, Range]) -> pd.DataFrame:
        """Like `numbers`, except that a row of mostly codes or zeros is left to quality control.

        Where nearly all of a row is such, so are the person's numbers that are read later, like head size.
        """
        table = self._as_written(names)
        never_zero = np.array([name in seen and seen[name][0] > 0 for name in names], dtype=bool)
        shares = void_shares(table, never_zero)
        self._failed.update(self.index[shares >= _NEARLY_ALL])
        self.judge(about_numbers(table, names, self.column, seen, excused=shares > _MOSTLY))
        return pd.DataFrame(table, index=self.index, columns=list(names), copy=False)

    def categories(self, name: str, named: Collection[str] = ()) -> pd.Series:
        """Text with NA where missing. Codes are decoded by the sidecar's Levels, and sexes are M and F."""
        return self._series(self.column(name).categories(named=named), name)

    def refuse_codes_as_categories(self, name: str, meant: Collection[str] = ()) -> None:
        """A category such as -99 or 'unknown' must not count as a finding, unless it is `meant`."""
        self.judge(about_labels(self.column(name), meant))

    def values(self, name: str) -> pd.Series:
        return self.numbers(name) if self.is_numeric(name) else self.categories(name)

    def category(self, name: str, typed: str, flag: str) -> str:
        """The value of `categories(name)` that a user means by `typed`."""
        return self.column(name).category(typed, flag)

    def _as_written(self, names: Sequence[str]) -> Floats:
        """Numbers of shape (people, names). Tidy columns are copied from their tables in one go."""
        table = np.empty((len(self), len(names)))
        tidy: dict[int, dict[int, int]] = defaultdict(dict)
        problems = Problems()
        for position, name in enumerate(names):
            if place := self._tidy_place(name):
                tidy[place[0]][position] = place[1]
            elif len(problems.found) < _MOST_PROBLEMS:
                with problems.gathering():
                    table[:, position] = self.column(name).numbers()
        problems.raise_if_any()
        for number, indices in tidy.items():
            _, numbers = self._tables[number].tidy
            table[:, list(indices)] = numbers[:, list(indices.values())][self._rows[number]]
        return table

    def _series(self, values: Sequence[str | None], name: str) -> pd.Series:
        return pd.Series(values, index=self.index, name=name, dtype="string")

    def _places(self, name: str) -> list[_Place]:
        return self._namesakes.get(name) or self._namesakes.get(self.resolve(name)) or self._qualified(name)

    def _tidy_place(self, name: str) -> _Place | None:
        """Where the column is, if only one table has it and it holds nothing but plain numbers."""
        places = self._places(name)
        number, index = places[0]
        return places[0] if len(places) == 1 and self._tables[number].tidy[0][index] else None

    def _qualified(self, name: str) -> list[_Place]:
        key = name_key(name)
        return [
            place
            for number, table in enumerate(self._tables)
            if key.startswith(prefix := name_key(qualified_name(table.name, "")))
            for title in self._names_by_key.get(key.removeprefix(prefix), ())
            for place in self._namesakes[title]
            if place[0] == number
        ]
