"""Joining tables by ID: a table file or a BIDS folder's own tables, and those that the user adds."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from armsclf.cohort.tables.cells import decimal_marks, is_blank, name_key, plain_code
from armsclf.cohort.tables.columns import Column
from armsclf.cohort.tables.identifiers import bids_id, grouped, id_key, label_key, match_ids, spreadsheet_safe
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.reading import Table, Texts, read_table
from armsclf.cohort.tables.sheets import read_text
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.settings.cohort import TableSettings

# Where namesakes disagree, the scan's own session counts most, and a questionnaire's copy least.
_PHENOTYPE, _MAIN, _SESSION = range(3)
_MEANS_MISSING = re.compile(r"missing( data| value)?|n/a|not (available|assessed|recorded|collected)", re.I)


def read_people(
    path: Path, settings: TableSettings | None = None, session_label: str | None = None
) -> People:
    """Read a table file, or a BIDS folder's tables, and join `settings.table` to it."""
    settings = settings or TableSettings()
    problems = Problems()
    if path.is_dir():
        folders = sorted(folder.name for folder in path.glob("sub-*") if folder.is_dir())
        if not folders and not (path / "participants.tsv").exists():
            raise InputError(f"{path} has neither participants.tsv nor sub-* folders. Give a BIDS folder.")
        people = people_of_folder(path, dict.fromkeys(folders, session_label), settings, problems)
    else:
        table = one_row_each(read_main_table(path, settings), session_label)
        people = people_of_table(table, spreadsheet_safe(table.ids), settings, session_label, problems)
    problems.raise_if_any()
    return people


def read_main_table(path: Path, settings: TableSettings) -> Table:
    return read_table(
        path, [settings.id_column, "participant_id"] if settings.id_column else ["participant_id"]
    )


def people_of_table(
    table: Table, ids: Sequence[str], settings: TableSettings, session: str | None, problems: Problems
) -> People:
    """The people of `table`, whose rows are to be called `ids`."""
    join = _Join(ids, problems)
    join.add(table, _MAIN)
    join.add_extra_tables(settings, [table], session)
    return join.people(table.path.name)


def people_of_folder(
    root: Path, sessions: Mapping[str, str | None], settings: TableSettings, problems: Problems
) -> People:
    """The people with a row in participants.tsv or a folder; `sessions` has the session of each folder."""
    used = {session for session in sessions.values() if session}
    session = used.pop() if len(used) == 1 else None
    folders = [bids_id(folder) for folder in sessions]
    main: list[Table] = []
    id_columns = ["participant_id", settings.id_column or "participant_id"]
    if (path := root / "participants.tsv").exists() or path.is_symlink():
        with problems.gathering():
            main.append(one_row_each(read_table(path, id_columns), session))
    rows = main[0].ids if main else []
    matches = match_ids(rows, folders)
    join = _Join(sorted({*folders, *(bids_id(one) for one in rows if one not in matches)}), problems)
    for table in main:
        join.add(table, _MAIN)
        join.note_unmatched(table)
    join.add_sessions(root, sessions)
    for path in sorted(root.glob("phenotype/[!.]*.tsv")):
        with join.optional():
            join.add(one_row_each(read_table(path), session), _PHENOTYPE)
    join.add_extra_tables(settings, main, session)
    return join.people("participants.tsv" if main else f"{root.resolve().name} (no participants.tsv)")


def one_row_each(table: Table, session: str | None) -> Table:
    """Refuse repeated IDs, after keeping the rows of `session` if the table has several for a person."""
    sessions = table.column("session_id")
    if sessions and session and len(set(map(id_key, table.ids))) < len(table.ids):
        table = rows_of_session(table, sessions, session)
    rows_by_id = grouped(zip(table.ids, table.rows, strict=True), lambda row: id_key(row[0]))
    repeats = [
        f"{rows[0][0]} (rows {listing(number for _, number in rows)})"
        for rows in rows_by_id.values()
        if len(rows) > 1
    ]
    if repeats:
        way_out = ", or choose a session with --session-label" if sessions and not session else ""
        raise InputError(
            f"{table.path.name} has duplicate IDs: {listing(repeats)}. Keep one row for each person{way_out}."
        )
    return table


def rows_of_session(table: Table, sessions: Sequence[str], session: str) -> Table:
    wanted = label_key(session, "ses")
    kept = [index for index, label in enumerate(sessions) if label_key(label, "ses") == wanted]
    if not kept:
        raise InputError(
            f"{table.path.name} has no row of session '{session}'.{did_you_mean(session, sessions)} "
            f"Its sessions are {listing(sorted(set(sessions)))}."
        )
    return replace(table, cells=table.cells[kept], rows=[table.rows[index] for index in kept])


class _Join:
    """Gathers columns, each lined up with `ids`."""

    def __init__(self, ids: Sequence[str], problems: Problems) -> None:
        self.problems = problems
        self.ids = list(ids)
        self.position = {one: index for index, one in enumerate(ids)}
        self.columns: list[Column] = []
        self.notes: list[str] = []
        self.extra_names: list[str] = []

    def people(self, source: str) -> People:
        joined = f" (with {listing(self.extra_names)})" if self.extra_names else ""
        return People(self.ids, self.columns, source + joined, self.notes)

    @contextmanager
    def optional(self) -> Iterator[None]:
        """A table that the user did not ask for must not stop the work."""
        try:
            yield
        except InputError as error:
            self.notes.append(f"A table is not used. {error.problems[0]}")

    def add(self, table: Table, precedence: int, places: Sequence[str] = ()) -> None:
        matches = match_ids(table.ids, self.ids)
        rows = [index for index, one in enumerate(table.ids) if one in matches]
        positions = [self.position[matches[one]] for one in table.ids if one in matches]
        places = places or [
            f"{table.path.name} row {row}, {one}" for row, one in zip(table.rows, table.ids, strict=True)
        ]
        cells: Texts = np.full((len(self.ids), len(table.header) + 1), "", dtype=object, order="F")
        cells[positions, :-1] = table.cells[rows]
        cells[positions, -1] = [places[row] for row in rows]
        sidecar = {}
        with nullcontext() if precedence == _PHENOTYPE else self.problems.gathering():
            sidecar = _read_sidecar(table.path.with_suffix(".json"))
        levels = [_levels(sidecar.get(name_key(name))) for name in table.header]
        usual_mark, place = _usual_mark(table), cells[:, -1]
        for index, listed in enumerate(levels):
            if unknown := {code for code, level in listed.items() if _MEANS_MISSING.fullmatch(level)}:
                cells[[plain_code(cell) in unknown for cell in cells[:, index]], index] = "n/a"
        self.notes += table.notes
        self.columns += [
            Column(name, table.path.name, cells[:, index], place, levels[index], usual_mark, precedence)
            for index, name in enumerate(table.header)
            if index != table.id_index
        ]

    def note_unmatched(self, table: Table) -> None:
        matches = match_ids(table.ids, self.ids)
        found = set(matches.values())
        if strangers := [one for one in table.ids if one not in matches]:
            self.notes.append(f"{table.path.name} has IDs that the input does not: {listing(strangers)}.")
        if absent := [one for one in self.ids if one not in found]:
            self.notes.append(f"{table.path.name} has no row for {listing(absent)}.")

    def add_extra_tables(self, settings: TableSettings, main: Sequence[Table], session: str | None) -> None:
        tables = list(main)
        for path in settings.table:
            with self.problems.gathering():
                tables.append(table := read_main_table(path, settings))
                table = one_row_each(table, session)
                if self.ids and not match_ids(table.ids, self.ids):
                    raise InputError(
                        f"No ID of {path.name} ({listing(table.ids, most=3)}) matches one of the input "
                        f"({listing(self.ids, most=3)}). Name the right column with --id-column."
                    )
                self.add(table, _MAIN)
                self.note_unmatched(table)
                self.extra_names.append(path.name)
        wanted = settings.id_column
        if wanted and tables and all(table.column(wanted) is None for table in tables):
            hint = did_you_mean(wanted, [name for table in tables for name in table.header])
            self.problems.add(f"--id-column names '{wanted}', which no table has.{hint}")

    def add_sessions(self, root: Path, sessions: Mapping[str, str | None]) -> None:
        """Stack the row of each person's session, from their own sessions.tsv, into one table."""
        records, places, undecided, failures = [], [], [], []
        for folder, session in sessions.items():
            if not (path := root / folder / f"{folder}_sessions.tsv").exists():
                continue
            try:
                table = read_table(path, ["session_id"])
                table = rows_of_session(table, table.ids, session) if session else table
            except InputError as error:
                failures.append(error.problems[0])
                continue
            if len(table.rows) > 1:
                undecided.append(folder)
                continue
            records.append({**dict(zip(table.header, table.cells[0], strict=True)), "participant_id": folder})
            places.append(f"{path.name} row {table.rows[0]}")
        if failures:
            self.notes.append(f"{len(failures)} sessions.tsv files are not used. The first: {failures[0]}")
        if undecided:
            self.notes.append(f"sessions.tsv is not used for {listing(undecided)}: no one session is chosen.")
        if records:
            header = list(dict.fromkeys(name for record in records for name in record))
            cells = np.array([[record.get(name, "") for name in header] for record in records], dtype=object)
            stacked = Table(
                root / "sessions.tsv", header, cells, [], header.index("participant_id"), "\t", []
            )
            self.add(stacked, _SESSION, places)


def _usual_mark(table: Table) -> Callable[[str], bool]:
    """Whether a mark that a column leaves in doubt is the decimal mark, to judge by the whole table."""

    @cache
    def marks() -> set[str]:
        with_commas = any("," in "".join(row) for row in table.cells.tolist())
        return decimal_marks(table.cells.ravel().tolist()) if with_commas else set()

    def is_usual(mark: str) -> bool:
        if mark == ".":
            return marks() != {","}
        return marks() == {","} or (not marks() and table.separator == ";")

    return is_usual


def _read_sidecar(path: Path) -> dict[str, object]:
    """What a table's JSON sidecar, if it has one, says of each column, by `name_key`."""
    try:
        sidecar = json.loads(read_text(path).strip() or "{}") if path.is_file() else {}
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Mend it or remove it.") from error
    return {name_key(name): entry for name, entry in sidecar.items()} if isinstance(sidecar, dict) else {}


def _levels(entry: object) -> dict[str, str]:
    listed = entry.get("Levels") if isinstance(entry, dict) else None
    return {
        plain_code(code): str(level.get("Description", code) if isinstance(level, dict) else level).strip()
        for code, level in (listed.items() if isinstance(listed, dict) else ())
        if not is_blank(code)
    }
