"""The volumes that armsclf measures in images, as further columns of a cohort."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from armsclf.cohort.records import Cohort, Volumes
from armsclf.cohort.tables.cells import matches
from armsclf.cohort.tables.conditions import parse_where
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.prepared import PreparedTable
from armsclf.cohort.tables.reading import Table
from armsclf.errors import InputError
from armsclf.settings.cohort import SelectionSettings

VOLUMES_NAME = "volumes.tsv"
HEAD_SIZE_COLUMN = "tiv_ml"


def with_volumes(
    cohort: Cohort, volumes: Volumes, preferred: Collection[str] = (), withheld: Collection[str] = ()
) -> Cohort:
    """A column of the user's own tables counts before the volume of its name, unless that is `preferred`.

    Volumes that replace awaited ones fill the same columns.
    """
    people = cohort.people
    if cohort.volumes:
        names = [name for name in volumes.table if name in people.measured]
    else:
        free = (name for name in volumes.table if name in preferred or people.find(name) is None)
        names = [name for name in free if name not in withheld]
    values = volumes.table.reindex(people.index, columns=names).to_numpy(float)
    cells = np.column_stack([people.index, np.where(np.isnan(values), "", values.astype(str))]).astype(object)
    rows = list(range(2, len(cells) + 2))
    table = Table(Path(VOLUMES_NAME), ["participant_id", *names], cells, rows, 0, "\t", [])
    measured = people.with_measured(PreparedTable(table, {}, (), precedence=0)) if names else people
    return replace(cohort, people=measured, volumes=volumes)


def asks_for_volumes(people: People, settings: SelectionSettings, volumes: Sequence[str]) -> bool:
    """Whether the settings name one of `volumes`, by a name or pattern that the people's tables lack."""
    return any(
        matches_any(pattern, volumes)
        and people.find(pattern) is None
        and not matches_any(pattern, people.columns)
        for pattern in _named(settings)
    )


def matches_any(pattern: str, names: Iterable[str]) -> bool:
    return any(matches(name, pattern) for name in names)


def _named(settings: SelectionSettings) -> Iterator[str]:
    yield from (*(settings.covariates or ()), *settings.describe, *settings.subgroups)
    for source in settings.sources:
        yield from source.patterns
    for condition in settings.where:
        with suppress(InputError):  # The selection reports it.
            yield parse_where(condition).column
