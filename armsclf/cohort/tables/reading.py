"""The one table reader: it finds the header and the column of IDs, and keeps every cell as text."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from armsclf.cohort.tables.cells import is_blank, is_spreadsheet_error, name_key
from armsclf.cohort.tables.sheets import Row, check_size, splittings
from armsclf.cohort.tables.workbooks import WORKBOOK_SUFFIXES, worksheets
from armsclf.errors import InputError, did_you_mean, listing

Texts = NDArray[np.object_]

ID_NAMES = frozenset(
    {"id", "pid", "eid", "ptid", "recordid", "caseid", "studyid", "srcsubjectid"}
    | {word + end for word in ("participant", "subject", "subj", "sub", "patient") for end in ("", "id")}
)
# FreeSurfer heads its column of subjects by what it measured: lh.aparc.thickness, or Measure:volume.
_FREESURFER_CORNER = re.compile(r"[lr]h\.[\w.+-]+\.\w+|Measure[:.]\w+")
_HEADER_WITHIN = 50
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|gesamt|summe|mittelwert):?", re.I)
# The apostrophe that keeps a spreadsheet from running a cell, and the ="007" that keeps its zeros.
_GUARD = re.compile(r"""^'(?='*[=+\-@\t\r])|^="(.*)"$""")


@dataclass(frozen=True, eq=False)
class Table:
    """Cells of shape (rows, columns), and each row's number in the file."""

    path: Path
    header: list[str]
    cells: Texts
    rows: list[int]
    id_index: int
    separator: str
    notes: list[str]

    @cached_property
    def ids(self) -> list[str]:
        return list(self.cells[:, self.id_index])

    @cached_property
    def keys(self) -> list[str]:
        return list(map(name_key, self.header))

    @property
    def sidecar(self) -> Path:
        return self.path.with_suffix(".json")

    def take(self, positions: list[int]) -> "Table":
        return replace(self, cells=self.cells[positions], rows=[self.rows[index] for index in positions])

    def column(self, name: str) -> list[str] | None:
        key = name_key(name)
        return list(self.cells[:, self.keys.index(key)]) if key in self.keys else None


def read_table(path: Path, id_columns: Sequence[str] = ("participant_id",)) -> Table:
    """Read a table whose rows are named by the first of `id_columns` it has, or by an obvious ID column."""
    reading, header, body, notes = _find_header(path, id_columns)
    if broken := [name for name in header if is_spreadsheet_error(name)]:
        raise InputError(
            f"{path.name} has {listing(broken)} in place of a column's name. Type the name there."
        )
    id_index = id_position(path, header, id_columns)
    rows = _data_rows(path, reading, header, id_index, body, notes)
    cells = np.full((len(rows), len(header)), "", dtype=object)
    for index, (_, row) in enumerate(rows):
        cells[index, : len(row)] = _unguarded(row[: len(header)])
    if _FREESURFER_CORNER.fullmatch(header[id_index]):
        # FreeSurfer repeats each subject's folder as it was typed, as in sub-01/ or /data/sub-01.
        cells[:, id_index] = [PurePosixPath(one).name for one in cells[:, id_index]]
    if not header[id_index]:
        _refuse_row_numbers_as_ids(path, cells[:, id_index], id_columns[0])
    named = [
        index
        for index, name in enumerate(header)
        if index == id_index or (name and not name.startswith("Unnamed: "))
    ]
    names = [header[index] for index in named]
    return Table(
        path, names, cells[:, named], [row[0] for row in rows], named.index(id_index), reading, notes
    )


def _unguarded(cells: list[str]) -> list[str]:
    joined = "".join(cells)
    return [_GUARD.sub(r"\1", cell).strip() for cell in cells] if "'" in joined or '="' in joined else cells


def _find_header(path: Path, id_columns: Sequence[str]) -> tuple[str, list[str], Iterator[Row], list[str]]:
    """The header is the fullest of the first rows that name an ID column. That also tells the separator."""
    wanted = ID_NAMES | {name_key(name) for name in id_columns}
    found, failures = [], []
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    for reading, rows in worksheets(path) if is_workbook else splittings(path):
        top: list[Row] = []
        failure: list[InputError] = []
        try:
            top.extend(islice(rows, _HEADER_WITHIN))
        except InputError as error:
            failure = [error]
        failures += failure
        widths = [_n_named(cells) for _, cells in top]
        if any(widths):
            fullest = sorted(range(len(top)), key=lambda row: -widths[row])
            with_ids = next((row for row in fullest if _names_ids(top[row][1], top, wanted)), None)
            start = fullest[0] if with_ids is None else with_ids
            rank, body = (with_ids is not None, widths[start]), chain(top[start + 1 :], rows)
            found.append((rank, reading, top[start][1], body, failure))
    if not found:
        raise failures[0] if failures else InputError(f"{path.name} is empty.")
    _, reading, header, body, failure = max(found, key=lambda one: one[0][:1] if is_workbook else one[0])
    if failure:
        raise failure[0]
    while not header[-1]:
        header.pop()
    several = is_workbook and len(found) > 1
    notes = [f"{path.name} has several sheets. Only '{reading}' is read."] if several else []
    return reading, _unguarded(header), body, notes


def _n_named(cells: list[str]) -> int:
    """R and pandas leave the name of their first column out, so that one counts too."""
    return len(cells) - cells[1:].count("") if any(cells) else 0


def _names_ids(cells: list[str], rows: list[Row], wanted: frozenset[str]) -> bool:
    return any(map(_FREESURFER_CORNER.fullmatch, cells[:1])) or any(
        name_key(cell) in wanted and not _is_class(cells, index, rows)
        for index, cell in enumerate(cells)
        if not cell[:1].isdigit()
    )


def _is_class(cells: list[str], index: int, rows: list[Row]) -> bool:
    """Whether a cell is the class 'patient', and not a column of that name."""
    same_column = (other[index : index + 1] for _, other in rows if other != cells)
    return name_key(cells[index]) == "patient" and [cells[index]] in same_column


def id_position(path: Path, header: list[str], id_columns: Sequence[str]) -> int:
    keys = [name_key(name) for name in header]
    for name in id_columns:
        with suppress(ValueError):
            return header.index(name) if name in header else keys.index(name_key(name))
    obvious = [index for index, key in enumerate(keys) if key in ID_NAMES]
    if len(obvious) == 1:
        return obvious[0]
    if obvious:
        names = listing(header[index] for index in obvious)
        raise InputError(f"{path.name} has several columns of IDs: {names}. Choose one with --id-column.")
    # R writes its row names, and pandas its index, under no name.
    if len(header) > 1 and (not header[0] or _FREESURFER_CORNER.fullmatch(header[0])):
        return 0
    if len(header) == 1:
        raise InputError(
            f"{path.name} has no column '{id_columns[0]}': its first row reads {header[0][:80]!r}. "
            "Separate the columns by tabs, commas or semicolons."
        )
    raise InputError(
        f"{path.name} has no column '{id_columns[0]}'.{did_you_mean(id_columns[0], header)} Its columns are "
        f"{listing(name[:40] for name in header if name)}. Name the column of IDs with --id-column."
    )


def _refuse_row_numbers_as_ids(path: Path, ids: Texts, wanted: str) -> None:
    if all(one.isdecimal() or not one for one in ids):
        raise InputError(
            f"{path.name} has no column '{wanted}', and its first column has no name. "
            "Name the column of IDs in the table, or with --id-column."
        )


def _data_rows(
    path: Path, reading: str, header: list[str], id_index: int, body: Iterator[Row], notes: list[str]
) -> list[Row]:
    width = len(header)
    rows: list[Row] = []
    for number, cells in body:
        if not all(map(is_blank, cells)) and cells[:width] != header:
            rows.append((number, cells))
            check_size(path, n_rows=len(rows), n_cells=len(rows) * width)
    if footer := _pop_footer(rows, id_index):
        notes.append(
            f"{path.name}: row {listing(footer)} is read as a summary or a remark, not as a participant."
        )

    problems = []
    fewest = max(width, min((len(cells) for _, cells in rows), default=0)) if reading == "," else math.inf
    if long := [number for number, cells in rows if any(cells[width:]) or _split_number(cells, fewest)]:
        problems.append(
            f"{path.name} has more cells than column names in row {listing(long)}. Name every column, and "
            "put quotation marks around cells that hold the separator, such as decimal commas."
        )
    if nameless := [number for number, cells in rows if all(map(is_blank, cells[id_index : id_index + 1]))]:
        problems.append(
            f"{path.name} has no {header[id_index] or 'ID'} in row {listing(nameless)}. "
            "Fill it in, or delete the row if it is not a participant."
        )
    if broken := [
        one for _, cells in rows for one in cells[id_index : id_index + 1] if is_spreadsheet_error(one)
    ]:
        problems.append(f"{path.name} has {listing(broken)} in place of an ID. Type the ID there.")
    if not rows:
        problems.append(f"{path.name} has column names but no rows.")
    if problems:
        raise InputError(*problems)
    short = [number for number, cells in rows if len(cells) < width]
    if short and path.suffix.lower() not in WORKBOOK_SUFFIXES:
        notes.append(f"{path.name}: row {listing(short)} ends early. Its last columns are read as missing.")
    return rows


def _split_number(cells: list[str], usual_width: float) -> bool:
    """Whether a row may be too long because a decimal comma cut a number in two."""
    return len(cells) > usual_width and any(a.isdigit() and b.isdigit() for a, b in pairwise(cells))


def _pop_footer(rows: list[Row], id_index: int) -> list[int]:
    """Take totals and remarks off the end, and return their row numbers."""
    ids_have_spaces = any(" " in "".join(cells[id_index : id_index + 1]) for _, cells in rows[:1])
    footer: list[int] = []
    while len(rows) > 1:
        first, *others = cells = rows[-1][1]
        is_prose = first.startswith(("#", "```")) or (" " in first and not ids_have_spaces)
        is_summary = _SUMMARY.fullmatch("".join(cells[id_index : id_index + 1]) or first)
        if not (is_summary or (is_prose and not any(others))):
            break
        footer.insert(0, rows.pop()[0])
    return footer
