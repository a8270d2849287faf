"""The one table reader: it finds the header and the column of IDs, and keeps every cell as text."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from armsclf.cohort.tables.cells import is_blank, name_key
from armsclf.cohort.tables.sheets import WORKBOOK_SUFFIXES, Row, check_size, readings
from armsclf.errors import InputError, did_you_mean, listing

Texts = NDArray[np.object_]

ID_NAMES = frozenset(
    {"id", "pid", "eid", "ptid", "recordid", "caseid", "studyid", "srcsubjectid"}
    | {word + end for word in ("participant", "subject", "subj", "sub", "patient") for end in ("", "id")}
)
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

    @property
    def ids(self) -> list[str]:
        return list(self.cells[:, self.id_index])

    def column(self, name: str) -> list[str] | None:
        keys = [name_key(title) for title in self.header]
        return list(self.cells[:, keys.index(name_key(name))]) if name_key(name) in keys else None


def read_table(path: Path, id_columns: Sequence[str] = ("participant_id",)) -> Table:
    """Read a table whose rows are named by the first of `id_columns` it has, or by an obvious ID column."""
    reading, header, body, notes = _find_header(path, id_columns)
    id_index = _id_index(path, header, id_columns)
    rows = _data_rows(path, reading, header, id_index, body, notes)
    cells = np.full((len(rows), len(header)), "", dtype=object)
    for index, (_, row) in enumerate(rows):
        cells[index, : len(row)] = _unguarded(row[: len(header)])
    named = [index for index, name in enumerate(header) if name and not name.startswith("Unnamed: ")]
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
    for reading, rows in readings(path):
        top: list[Row] = []
        failure: list[InputError] = []
        try:
            top.extend(islice(rows, _HEADER_WITHIN))
        except InputError as error:
            failure = [error]
        failures += failure
        ranks = [_header_rank(cells, wanted) for _, cells in top]
        if ranks and (best := max(ranks))[1]:
            start = ranks.index(best)
            found.append((best, reading, top[start][1], chain(top[start + 1 :], rows), failure))
    if not found:
        raise failures[0] if failures else InputError(f"{path.name} is empty.")
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    _, reading, header, body, failure = max(found, key=lambda one: one[0][:1] if is_workbook else one[0])
    if failure:
        raise failure[0]
    while not header[-1]:
        header.pop()
    several = is_workbook and len(found) > 1
    notes = [f"{path.name} has several sheets. Only '{reading}' is read."] if several else []
    return reading, _unguarded(header), body, notes


def _header_rank(cells: list[str], wanted: frozenset[str]) -> tuple[bool, int]:
    names_an_id = any(name_key(cell) in wanted for cell in cells if not cell[:1].isdigit())
    return names_an_id, sum(map(bool, cells))


def _id_index(path: Path, header: list[str], id_columns: Sequence[str]) -> int:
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
    if len(header) == 1:
        raise InputError(
            f"{path.name} has no column '{id_columns[0]}': its first row reads {header[0][:80]!r}. "
            "Separate the columns by tabs, commas or semicolons."
        )
    raise InputError(
        f"{path.name} has no column '{id_columns[0]}'.{did_you_mean(id_columns[0], header)} Its columns are "
        f"{listing(name[:40] for name in header if name)}. Name the column of IDs with --id-column."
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
        notes.append(f"{path.name}: row {listing(footer)} is read as a summary or a remark, not as a person.")

    problems = []
    fewest = max(width, min((len(cells) for _, cells in rows), default=0)) if reading == "," else math.inf
    if long := [number for number, cells in rows if any(cells[width:]) or _split_number(cells, fewest)]:
        problems.append(
            f"{path.name} has more cells than column names in row {listing(long)}. Name every column, and "
            "put quotation marks around cells that hold the separator, such as decimal commas."
        )
    if nameless := [number for number, cells in rows if all(map(is_blank, cells[id_index : id_index + 1]))]:
        problems.append(
            f"{path.name} has no {header[id_index]} in row {listing(nameless)}. "
            "Fill it in, or delete the row if it is not a person."
        )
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
