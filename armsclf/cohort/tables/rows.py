"""Choosing one row for each person, in a table that has one for each session or visit."""

from collections.abc import Sequence

import numpy as np

from armsclf.cohort.tables.cells import name_key
from armsclf.cohort.tables.conditions import failing, parse_where
from armsclf.cohort.tables.identifiers import grouped, id_key, label_key
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.prepared import PreparedTable
from armsclf.cohort.tables.reading import Table
from armsclf.cohort.tables.sidecars import read_sidecar
from armsclf.errors import InputError, did_you_mean, listing
from armsclf.settings.cohort import TableSettings

_VISIT_WORDS = ("event", "visit", "time", "wave", "session")


def one_row_each(
    table: Table, settings: TableSettings, session: str | None, where: Sequence[str] | None
) -> Table:
    """Refuse repeated IDs, unless `session` or `where` picks a row. `where` is None without such a flag."""
    sessions = table.column("session_id")
    if sessions and session and _repeats(table):
        table = rows_of_session(table, sessions, session)
    if where and _repeats(table):
        table = _rows_that_meet(table, settings, where)
    if repeats := _repeats(table):
        cited = (
            f"{table.ids[rows[0]]} (rows {listing(table.rows[row] for row in rows)})" for rows in repeats
        )
        if sessions and not session:
            way_out = ", or choose a session with --session-label"
        else:
            way_out = "" if where is None else f", or pick the rows with --where{_example(table, repeats[0])}"
        raise InputError(
            f"{table.path.name} has duplicate IDs: {listing(cited)}. "
            f"Keep one row for each participant{way_out}."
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
    return table.take(kept)


def _rows_by_person(table: Table) -> list[list[int]]:
    return list(grouped(range(len(table.ids)), lambda row: id_key(table.ids[row])).values())


def _repeats(table: Table) -> list[list[int]]:
    return [rows for rows in _rows_by_person(table) if len(rows) > 1]


def _rows_that_meet(table: Table, settings: TableSettings, where: Sequence[str]) -> Table:
    """Someone without such a row keeps their first, and is later left out by the same conditions."""
    prepared = PreparedTable(table, read_sidecar(table.sidecar), settings.missing, precedence=0)
    positions = np.arange(len(table.ids))
    each_row = People(list(map(str, positions)), [(prepared, positions)], table.path.name, [], settings.allow)
    conditions = [typed for typed in where if each_row.find(parse_where(typed).column)]
    failed = {int(row) for typed in conditions for row in failing(each_row, typed)}
    kept = ([row for row in rows if row not in failed] or rows[:1] for rows in _rows_by_person(table))
    return table.take(sorted(row for rows in kept for row in rows))


def _example(table: Table, rows: list[int]) -> str:
    """A condition that would tell one person's rows apart."""
    for name, cells in zip(table.header, table.cells[rows].T, strict=True):
        if any(word in name_key(name) for word in _VISIT_WORDS) and len(set(cells)) > 1 and cells[0]:
            return f" '{name}={cells[0]}'"
    return ""
