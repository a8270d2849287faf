"""A table made ready for use: its codes for missing values emptied, and its ages in years."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.cohort.tables.cells import matches, name_key
from armsclf.cohort.tables.columns import Column
from armsclf.cohort.tables.counters import row_counters
from armsclf.cohort.tables.numbers import decimal_marks, number_readings, plain_numbers
from armsclf.cohort.tables.quantities import AGE, quantity_of
from armsclf.cohort.tables.reading import Table, Texts
from armsclf.cohort.tables.sidecars import Legend, Sidecar
from armsclf.errors import listing

NO_ROW = -1
_MEANS_MISSING = re.compile(r"missing( data| value)?|n/a|not (available|assessed|recorded|collected)", re.I)
_COLUMNS_THAT_SHOW_A_HABIT = 5
_CELLS_THAT_SHOW_A_HABIT = 500_000
_NO_LEGEND = Legend()


class PreparedTable:
    """`cells` and `places` end with an empty row, which is that of anyone whose row is `NO_ROW`.

    Where two tables have a column of one name, that of higher `precedence` counts.
    """

    def __init__(
        self,
        table: Table,
        sidecar: Sidecar,
        missing: Sequence[str],
        precedence: int,
        places: Sequence[str] = (),
    ) -> None:
        self.name, self.header, self.id_index = table.path.name, table.header, table.id_index
        self.ids, self.separator, self.precedence = table.ids, table.separator, precedence
        self.cells: Texts = np.vstack([table.cells, np.full(len(self.header), "", dtype=object)])
        places = places or [
            f"{self.name} row {row}, {one}" for row, one in zip(table.rows, self.ids, strict=True)
        ]
        self.places: Texts = np.array([*places, ""], dtype=object)
        self.legends = {index: sidecar[key] for index, key in enumerate(table.keys) if key in sidecar}
        self.notes = list(table.notes)
        self._empty_typed_codes(missing)
        for index, legend in list(self.legends.items()):
            if codes := [code for code, level in legend.levels.items() if _MEANS_MISSING.fullmatch(level)]:
                self._empty(codes, [index])
            if quantity_of(self.header[index]) is AGE and AGE.size_of(legend.units) not in (None, 1):
                self._convert_to_years(index)

    def column(self, index: int, rows: Integers | slice) -> Column:
        levels, units = self.legends.get(index, _NO_LEGEND)
        cells, places = self.cells[rows, index], self.places[rows]
        return Column(
            self.header[index], self.name, cells, places, levels, units, self.is_usual, self.precedence
        )

    @cached_property
    def tidy(self) -> tuple[Booleans, Floats]:
        """Which columns hold nothing but plain numbers, and the values of those."""
        is_tidy, numbers = np.zeros(len(self.header), dtype=bool), np.full(self.cells.T.shape, np.nan)
        for index, cells in enumerate(self.cells[:NO_ROW].T):
            is_coded = index in self.legends and self.legends[index].levels
            if not is_coded and (found := plain_numbers(cells.tolist(), self.is_usual)) is not None:
                is_tidy[index], numbers[index, :NO_ROW] = True, found
        return is_tidy, numbers.T

    @cached_property
    def row_counters(self) -> set[str]:
        return row_counters(self.tidy[1][:NO_ROW], self.header, self.ids)

    def is_usual(self, mark: str) -> bool:
        """Whether a mark that a column leaves in doubt is the decimal mark, to judge by the whole table."""
        return mark in self._usual_marks

    @cached_property
    def _usual_marks(self) -> set[str]:
        n_rows = max(_CELLS_THAT_SHOW_A_HABIT // len(self.header), 1)
        cells = np.delete(self.cells[:n_rows], self.id_index, axis=1)
        if marks := decimal_marks(cells.ravel().tolist()):
            return marks if marks == {","} else {"."}
        if self.separator != ";":
            return {"."}
        # Semicolons go with decimal commas, and so with 1.250 for 1250, unless many columns have such points.
        with_points = sum("." in cell and bool(number_readings(cell)) for cell in cells[0])
        return {",", "."} if with_points >= _COLUMNS_THAT_SHOW_A_HABIT else {","}

    def _empty_typed_codes(self, missing: Sequence[str]) -> None:
        """Each of `missing` is CODE for every column, or COLUMN=CODE."""
        codes_by_pattern: dict[str, list[str]] = {}
        for typed in missing:
            pattern, _, code = typed.rpartition("=")
            codes_by_pattern.setdefault(pattern.strip() or "*", []).append(code.strip())
        counts = np.zeros(len(self.header), dtype=int)
        for pattern, codes in codes_by_pattern.items():
            key = name_key(pattern)
            columns = [
                index
                for index, name in enumerate(self.header)
                if index != self.id_index and (matches(name, pattern) or name_key(name) == key)
            ]
            counts[columns] += self._empty(codes, columns)
        if counts.any():
            emptied = listing(f"{self.header[index]} ({counts[index]})" for index in np.flatnonzero(counts))
            self.notes.append(f"--missing makes these cells of {self.name} missing: {emptied}.")

    def _empty(self, codes: Iterable[str], columns: list[int]) -> Integers:
        """Write n/a for the codes, and return their number in each of the columns."""
        spellings = {spelling for code in codes for spelling in _spellings(code)} - {"", "n/a"}
        cells = self.cells[:, columns]
        is_code = np.array(np.frompyfunc(spellings.__contains__, 1, 1)(cells), dtype=bool)
        self.cells[:, columns] = np.where(is_code, "n/a", cells)
        return np.asarray(is_code.sum(axis=0))

    def _convert_to_years(self, index: int) -> None:
        column = self.column(index, slice(None))
        self.cells[:, index] = column.converted(AGE.unit).cells
        self.legends[index] = Legend(column.levels, AGE.unit)
        self.notes.append(f"Column '{column.name}' of {self.name} is converted from {column.units} to years.")


def _spellings(code: str) -> set[str]:
    """The ways in which programs write a code: -999, -999.0, -999,00 or -9.990000e+02; unknown or Unknown."""
    spellings = {code, code.lower(), code.upper(), code.capitalize(), code.title()}
    if readings := number_readings(code):
        value = min(readings.values(), key=abs)
        written = {format(value, f".{digits}{form}") for digits in range(19) for form in "feE"}
        spellings |= {text for text in written if float(text) == value}
        spellings |= {text.replace(".", ",") for text in spellings}
        spellings |= {text.replace("-", "−") for text in spellings}
    return spellings
