"""From a BIDS folder or a manifest to one record for each person. No voxel is read."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from armsclf.cohort.bids import IMAGE_SUFFIX, find_scans
from armsclf.cohort.images import header_warnings
from armsclf.cohort.masks import with_masks
from armsclf.cohort.records import Cohort, ImageKind, Participant
from armsclf.cohort.scan_names import has_contrast_agent, standard_space
from armsclf.cohort.tables.cells import is_placeholder, plain_code
from armsclf.cohort.tables.identifiers import bids_id, file_name_problems, grouped, resolve_ids
from armsclf.cohort.tables.joining import (
    people_of_folder,
    people_of_table,
    read_main_table,
)
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.reading import Table
from armsclf.cohort.tables.rows import one_row_each, rows_of_session
from armsclf.cohort.volumes import asks_for_volumes
from armsclf.errors import InputError, Problems, ScanError, did_you_mean, listing
from armsclf.settings.cohort import CohortSettings
from armsclf.settings.run import RunSettings

_IMAGE_COLUMNS: dict[ImageKind, str] = {"scans": "t1w", "maps": "map"}


def load_cohort(
    path: Path, settings: CohortSettings, with_images: bool = True, where: Sequence[str] = ()
) -> Cohort:
    """Find everyone in a BIDS folder or a manifest.

    In a table with several rows for a person, the conditions of `where` pick one.
    Problems are carried in the result, and raised only if no list of people can be made.
    """
    notes: list[str] = []
    problems, table_problems = Problems(), Problems()
    if path.is_dir():
        kind: ImageKind | None = "scans" if with_images else None
        participants, people = _from_folder(
            path.absolute(), kind, settings, where, notes, problems, table_problems
        )
    else:
        table = _read_manifest(path, settings, where)
        kind = _kind_of(table, problems) if with_images else None
        participants = _from_manifest(table, kind, problems)
        people = people_of_table(table, settings, settings.session_label, where, table_problems)

    if kind == "scans" and "standard-space" not in settings.allow:
        participants = [_unless_in_standard_space(one) for one in participants]
    if settings.brain_masks and kind == "scans":
        with problems.gathering():
            participants = with_masks(participants, settings.brain_masks)
    if kind:
        problems.add(*file_name_problems([bids_id(one.participant_id) for one in participants if one.image]))
    if settings.participant_label:
        with problems.gathering():
            named = resolve_ids(settings.participant_label, people.ids, "--participant-label")
            participants = [one for one in participants if one.participant_id in named]
    problems.add(*_missing_files(participants))
    if not problems.found and all(one.reason for one in participants):
        reasons = listing(f"{one.participant_id} ({one.reason})" for one in participants)
        problems.add(f"There is no image to work on: {reasons}.")
    notes += [*people.notes, *_notes_on_images(participants, kind)]
    return Cohort(
        kind, tuple(participants), people, tuple(notes), (*problems.found,), (*table_problems.found,)
    )


def has_images(cohort: Cohort) -> bool:
    return any(one.image for one in cohort.participants)


def load_cohorts(
    path: Path, analyses: Sequence[RunSettings], volumes: Sequence[str] = ()
) -> tuple[Cohort, list[Cohort]]:
    """The cohort whose images are processed, and that of each analysis, whose --where may pick other rows.

    An analysis of tables gets the images only if it names one of the `volumes` that are measured in them.
    """
    load = cache(partial(load_cohort, path, analyses[0]))

    def cohort_of(settings: RunSettings) -> Cohort:
        cohort = load(any(source.kind != "table" for source in settings.sources), settings.where)
        if not cohort.images and asks_for_volumes(cohort.people, settings, volumes):
            return scanned if has_images(scanned := load(True, settings.where)) else cohort
        return cohort

    cohorts = list(map(cohort_of, analyses))
    with_images = [cohort for cohort in cohorts if cohort.images]
    if len({frozenset(cohort.participants) for cohort in with_images if cohort.images == "scans"}) > 1:
        raise InputError(
            f"The analyses' --where conditions pick different scans of one participant from {path.name}. "
            "Run them one at a time with --name, each into a folder of its own."
        )
    return (with_images or cohorts)[0], cohorts


def notes_on_headers(cohort: Cohort) -> list[str]:
    """What the scans' headers already show, before any voxel is read."""
    people: dict[str, list[str]] = {}
    unreadable = []
    for one in cohort.usable if cohort.images == "scans" else ():
        assert one.image is not None
        try:
            for warning in header_warnings(one.image):
                people.setdefault(warning, []).append(one.participant_id)
        except ScanError as error:
            unreadable.append(str(error).removesuffix("."))
    failures = [f"These scans will fail: {listing(unreadable, most=5)}."] if unreadable else []
    return [*failures, *(f"{listing(ids)}: {warning}" for warning, ids in people.items())]


def _from_folder(
    root: Path,
    kind: ImageKind | None,
    settings: CohortSettings,
    where: Sequence[str],
    notes: list[str],
    problems: Problems,
    table_problems: Problems,
) -> tuple[list[Participant], People]:
    found = find_scans(root, settings, notes, problems) if kind == "scans" else {}
    sessions = {folder: one.session_id or settings.session_label for folder, one in found.items()}
    if kind is None:
        sessions = {folder.name: settings.session_label for folder in root.glob("sub-*") if folder.is_dir()}
    people = people_of_folder(root, sessions, settings, where, table_problems)
    if not people.ids:
        nested = sorted({path.parent for path in root.glob("*/sub-*") if path.is_dir()})
        hint = f" Did you mean {nested[0]}?" if nested else ""
        raise InputError(
            f"{root} is not a BIDS folder: it has no sub-* folders.{hint} Give a BIDS folder or a manifest.",
            *table_problems.found,
        )
    by_id = {one.participant_id: one for one in found.values()}
    if len(by_id) < len(found):
        alike = (" and ".join(group) for group in grouped(found, bids_id).values() if len(group) > 1)
        problems.add(f"These folders name the same participant: {listing(alike)}. Rename one of each.")
    reason = "no T1w scan" if kind == "scans" else ""
    absent = Participant("", reason=reason)
    return [replace(by_id.get(bids_id(one), absent), participant_id=one) for one in people.ids], people


def _read_manifest(path: Path, settings: CohortSettings, where: Sequence[str]) -> Table:
    if not path.exists() and not path.is_symlink():
        hint = did_you_mean(path.name, (other.name for other in path.parent.glob("*")))
        raise InputError(f"{path} does not exist.{hint} Give a BIDS folder or a manifest.")
    if re.search(f"{IMAGE_SUFFIX}$", path.name):
        raise InputError(
            f"{path.name} is an image. List it in a manifest with columns participant_id and t1w."
        )
    table = read_main_table(path, settings)
    if settings.session_label and (sessions := table.column("session_id")):
        table = rows_of_session(table, sessions, settings.session_label)
    return one_row_each(table, settings, settings.session_label, where)


def _kind_of(table: Table, problems: Problems) -> ImageKind | None:
    kinds = [kind for kind, name in _IMAGE_COLUMNS.items() if table.column(name) is not None]
    if len(kinds) > 1:
        problems.add(f"{table.path.name} has both a 't1w' and a 'map' column. Keep the one to analyse.")
    elif not kinds:
        images = [
            name
            for name, cells in zip(table.header, table.cells[:20].T, strict=True)
            if any(re.search(f"{IMAGE_SUFFIX}$", cell) for cell in cells)
        ]
        hint = f" Rename '{images[0]}' if it holds them." if images else ""
        problems.add(
            f"{table.path.name} has neither a 't1w' column of scans nor a 'map' column of grey-matter "
            f"maps.{hint} To classify from its columns ({listing(table.header, most=8)}), "
            "choose them with --features."
        )
    return kinds[0] if kinds else None


def _from_manifest(table: Table, kind: ImageKind | None, problems: Problems) -> list[Participant]:
    def cells(name: str | None) -> list[str]:
        found = table.column(name) if name else None
        return ["" if is_placeholder(cell) else cell for cell in found or [""] * len(table.rows)]

    def paths(name: str | None) -> list[Path | None]:
        # Windows writes backslashes. Links stay unresolved: an annexed file is known by its link's name.
        typed = (os.path.expanduser(cell.replace("\\", "/")) for cell in cells(name))  # noqa: PTH111
        return [table.path.absolute().parent / path if path else None for path in typed]

    column = kind and _IMAGE_COLUMNS[kind]
    sessions = [cell and "ses-" + plain_code(cell).removeprefix("ses-") for cell in cells("session_id")]
    if column:
        problems.add(*file_name_problems(sorted(set(filter(None, sessions)))))
    masks = paths("mask" if kind == "scans" else None)
    return [
        Participant(one, session or None, image, mask, f"empty {column} cell" if column and not image else "")
        for one, session, image, mask in zip(table.ids, sessions, paths(column), masks, strict=True)
    ]


def _unless_in_standard_space(person: Participant) -> Participant:
    if not person.image or not (space := standard_space(person.image)):
        return person
    reason = (
        f"the T1w scan is in space-{space}, so its volumes are not the participant's "
        "(if it was only turned and shifted, add --allow standard-space)"
    )
    return replace(person, image=None, mask=None, reason=reason)


def _missing_files(participants: Sequence[Participant]) -> Iterator[str]:
    dangling, absent = [], []
    for one in participants:
        for path in (one.image, one.mask):
            # Unlike Path's, these tests do not raise for a name that is too long or out of reach.
            if path and not os.path.isfile(path):  # noqa: PTH113
                if os.path.islink(path):  # noqa: PTH114
                    dangling.append(path)
                else:
                    absent.append(f"{path} ({one.participant_id})")
    if dangling:
        yield (
            f"The content of {len(dangling)} of the images is missing: they are links to nothing, such as "
            f"{dangling[0]}. Fetch them with 'datalad get' (or 'git annex get') in the data set's folder, "
            "or name the participants whose scans you have with --participant-label."
        )
    if absent:
        yield (
            f"These files do not exist: {listing(absent, most=5)}. Paths are relative to the manifest. "
            "Correct each path, or empty its cell."
        )


def _notes_on_images(participants: Sequence[Participant], kind: ImageKind | None) -> Iterator[str]:
    images = {one.participant_id: one.image for one in participants if one.image and kind == "scans"}
    if resampled := [who for who, image in images.items() if standard_space(image)]:
        yield f"Overridden by --allow standard-space: {listing(resampled)} are not in native space."
    if enhanced := [who for who, image in images.items() if has_contrast_agent(image)]:
        yield (
            f"The scans of {listing(enhanced)} were made with a contrast agent, which changes the measured "
            "grey matter. Give plain scans, or leave these participants out with --exclude."
        )
    unmasked = [one.participant_id for one in participants if one.image and not one.mask]
    if unmasked and any(one.mask for one in participants):
        yield f"No brain mask is given for {listing(unmasked)}, so the built-in one is used."
