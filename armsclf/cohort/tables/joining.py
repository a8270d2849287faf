"""Joining tables by ID: a table file or a BIDS folder's own tables, and those that the user adds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armsclf.arrays import Integers
from armsclf.cohort.tables.identifiers import bids_id, grouped, match_ids
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.prepared import NO_ROW, PreparedTable
from armsclf.cohort.tables.reading import Table, read_table
from armsclf.cohort.tables.rows import one_row_each, rows_of_session
from armsclf.cohort.tables.sidecars import Sidecar, read_sidecar
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.settings.cohort import TableSettings

# Where namesakes disagree, the scan's own session counts most, and a questionnaire's copy least.
_PHENOTYPE, _MAIN, _SESSION = range(3)
# The folders of FreeSurfer and other pipelines: sub-01_T1w, sub-01_ses-1 or sub-01_ses-1.long.sub-01.
_NAMED_AFTER_A_SCAN = re.compile(r"(?P<id>.+?)(?:_ses-(?P<session>[^_.]+).*|_T1w.*)")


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
        people = people_of_folder(path, dict.fromkeys(folders, session_label), settings, None, problems)
    else:
        table = one_row_each(read_main_table(path, settings), settings, session_label, None)
        people = people_of_table(table, settings, session_label, None, problems)
    problems.raise_if_any()
    return people


def read_main_table(path: Path, settings: TableSettings) -> Table:
    return read_table(
        path, [settings.id_column, "participant_id"] if settings.id_column else ["participant_id"]
    )


def people_of_table(
    table: Table,
    settings: TableSettings,
    session: str | None,
    where: Sequence[str] | None,
    problems: Problems,
) -> People:
    join = _Join(table.ids, settings, problems)
    join.add(table, _MAIN)
    join.add_extra_tables([table], session, where)
    return join.people(table.path.name)


def people_of_folder(
    root: Path,
    sessions: Mapping[str, str | None],
    settings: TableSettings,
    where: Sequence[str] | None,
    problems: Problems,
) -> People:
    """The people with a row in participants.tsv or a folder; `sessions` has the session of each folder."""
    used = {session for session in sessions.values() if session}
    session = used.pop() if len(used) == 1 else None
    folders = [bids_id(folder) for folder in sessions]
    main: list[Table] = []
    id_columns = ["participant_id", settings.id_column or "participant_id"]
    if (path := root / "participants.tsv").exists() or path.is_symlink():
        with problems.gathering():
            main.append(one_row_each(read_table(path, id_columns), settings, session, where))
    join = _Join(_ids_of_folder(main[0].ids if main else [], folders), settings, problems)
    for table in main:
        join.add(table, _MAIN)
        join.note_unmatched(table)
    join.add_sessions(root, sessions)
    for path in sorted(root.glob("phenotype/[!.]*.tsv")):
        with join.optional():
            join.add(one_row_each(read_table(path), settings, session, where), _PHENOTYPE)
    join.add_extra_tables(main, session, where)
    return join.people("participants.tsv" if main else f"{root.resolve().name} (no participants.tsv)")


def _ids_of_folder(rows: Sequence[str], folders: Sequence[str]) -> list[str]:
    """As participants.tsv spells them, unless it has lost what the folders' names have, such as zeros."""
    matches = match_ids(rows, folders)
    ids = sorted({*folders, *(bids_id(one) for one in rows if one not in matches)})
    spelt = {bids_id(one): one for one in rows}
    return [spelt.get(one, one) for one in ids] if spelt.keys() <= set(ids) else ids


class _SessionRow(NamedTuple):
    cells: dict[str, str]
    place: str
    sidecar: Sidecar


class _Join:
    """Gathers tables, each with the row that each of `ids` has in it."""

    def __init__(self, ids: Sequence[str], settings: TableSettings, problems: Problems) -> None:
        self.ids, self.settings, self.problems = list(ids), settings, problems
        self.tables: list[tuple[PreparedTable, Integers]] = []
        self.notes: list[str] = []
        self.extra_names: list[str] = []

    def people(self, source: str) -> People:
        joined = f" (with {listing(self.extra_names)})" if self.extra_names else ""
        notes = list(dict.fromkeys(self.notes))
        people = People(self.ids, self.tables, source + joined, notes, self.settings.allow)
        for typed in self.settings.missing:
            if pattern := typed.rpartition("=")[0].strip():
                try:
                    people.matching([pattern], "--missing")
                except InputError:  # A study file's codes may be for another command's tables.
                    notes.append(
                        f"--missing {typed} matches no column.{did_you_mean(pattern, people.columns)}"
                    )
        return people

    @contextmanager
    def optional(self) -> Iterator[None]:
        """A table that the user did not ask for must not stop the work."""
        try:
            yield
        except InputError as error:
            self.notes.append(f"A table is not used. {error.problems[0]}")

    def add(self, table: Table, precedence: int) -> None:
        sidecar = read_sidecar(table.sidecar) if precedence == _PHENOTYPE else self._sidecar(table.sidecar)
        self._line_up(PreparedTable(table, sidecar, self.settings.missing, precedence))

    def _sidecar(self, path: Path) -> Sidecar:
        """A broken sidecar is a problem, but the list of people is still made."""
        with self.problems.gathering():
            return read_sidecar(path)
        return {}

    def _line_up(self, table: PreparedTable) -> None:
        matches = match_ids(table.ids, self.ids)
        row_of = {matches[one]: row for row, one in enumerate(table.ids) if one in matches}
        self.tables.append((table, np.array([row_of.get(one, NO_ROW) for one in self.ids], dtype=np.intp)))
        self.notes += table.notes

    def note_unmatched(self, table: Table) -> None:
        matches = match_ids(table.ids, self.ids)
        found = set(matches.values())
        if strangers := [one for one in table.ids if one not in matches]:
            self.notes.append(f"{table.path.name} has IDs that the input does not: {listing(strangers)}.")
        if absent := [one for one in self.ids if one not in found]:
            self.notes.append(f"{table.path.name} has no row for {listing(absent)}.")

    def add_extra_tables(
        self, main: Sequence[Table], session: str | None, where: Sequence[str] | None
    ) -> None:
        tables, settings = list(main), self.settings
        for path in settings.table:
            with self.problems.gathering():
                tables.append(table := read_main_table(path, settings))
                if not match_ids(table.ids, self.ids):
                    table = _by_person(table, session)
                table = one_row_each(table, settings, session, where)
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
        """Stack the row of each person's session, from their own sessions.tsv, into tables."""
        inherited = self._sidecar(root / "sessions.json")
        rows, undecided, failures = [], [], []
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
            cells = {**dict(zip(table.header, table.cells[0], strict=True)), "participant_id": folder}
            sidecar = {**inherited, **self._sidecar(table.sidecar)}
            rows.append(_SessionRow(cells, f"{path.name} row {table.rows[0]}", sidecar))
        if failures:
            self.notes.append(f"{len(failures)} sessions.tsv files are not used. The first: {failures[0]}")
        if undecided:
            self.notes.append(f"sessions.tsv is not used for {listing(undecided)}: no one session is chosen.")
        for alike in grouped(rows, lambda row: repr(row.sidecar)).values():
            self._stack(root / "sessions.tsv", alike)

    def _stack(self, path: Path, rows: Sequence[_SessionRow]) -> None:
        """Add rows whose sidecars say the same as one table."""
        header = list(dict.fromkeys(name for row in rows for name in row.cells))
        cells = np.array([[row.cells.get(name, "") for name in header] for row in rows], dtype=object)
        table = Table(path, header, cells, [], header.index("participant_id"), "\t", [])
        places = [row.place for row in rows]
        self._line_up(PreparedTable(table, rows[0].sidecar, self.settings.missing, _SESSION, places))


def _by_person(table: Table, session: str | None) -> Table:
    """A table whose IDs are names of scans, with the people's IDs in their place."""
    names = [found for one in table.ids if (found := _NAMED_AFTER_A_SCAN.fullmatch(one))]
    if len(names) < len(table.ids):
        return table
    cells = table.cells.copy()
    cells[:, table.id_index] = [found["id"] for found in names]
    sessions = [found["session"] or "" for found in names]
    table = replace(table, cells=cells)
    if not any(sessions):
        return table
    if session:
        return rows_of_session(table, sessions, session)
    if len(set(sessions)) > 1:
        raise InputError(
            f"{table.path.name} has the sessions {listing(sorted(set(sessions)))} in its IDs. "
            "Choose one with --session-label."
        )
    return table
