"""The volumes of a cohort's images: those of scans, or the regional sums of another program's maps."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from armsclf.cohort import Cohort, Volumes, read_map, with_volumes
from armsclf.errors import ScanError
from armsclf.execution.workers import Workers
from armsclf.imaging.atlas import region_columns, volume_columns
from armsclf.store.scans import ScanState, sidecar_of
from armsclf.workflows.map_files import map_sums


def expected_volumes(cohort: Cohort, wants_sums: bool) -> Volumes | None:
    """As far as no voxel is needed: the volumes beside armsclf's own maps, or else only the columns."""
    if cohort.images == "scans":
        return Volumes(_table({}, are_sums=False))
    return _in_sidecars(cohort) or (sums_table({}) if cohort.images and wants_sums else None)


def with_measured_volumes(
    cohort: Cohort,
    maps: Mapping[str, Path],
    states: Mapping[str, ScanState],
    failed: Mapping[str, str],
    workers: Workers,
) -> tuple[Cohort, dict[str, str]]:
    """Fill in the expected volumes of those who have not `failed`, and add whose maps cannot be read."""
    assert cohort.volumes is not None
    if not cohort.volumes.are_sums:
        rows = {who: {} if who in failed else state.volumes for who, state in states.items()}
        volumes = _volumes(rows, {who: state.measures for who, state in states.items()})
        return with_volumes(cohort, volumes), dict(failed)
    usable = {who: path.absolute() for who, path in maps.items() if who not in failed}
    results = workers.map(_sums_in, list(usable.values()), "Regional sums", in_order=True)
    rows, failures = {who: {} for who in maps}, dict(failed)
    for who, (_, result) in zip(usable, results, strict=True):
        if isinstance(result, ScanError):
            failures[who] = f"failed: {result}"
        else:
            rows[who] = result
    return with_volumes(cohort, sums_table(rows)), failures


def sums_table(rows: Mapping[str, Mapping[str, float]]) -> Volumes:
    return Volumes(_table(rows, are_sums=True), are_sums=True)


def _in_sidecars(cohort: Cohort) -> Volumes | None:
    sidecars = {
        one.participant_id: each for one in cohort.usable if one.image and (each := sidecar_of(one.image))
    }
    if not sidecars or not all(each.volumes for each in sidecars.values()):
        return None
    measures = {who: each.quality.measures for who, each in sidecars.items() if each.quality}
    return _volumes({who: each.volumes for who, each in sidecars.items()}, measures)


def _sums_in(path: Path) -> dict[str, float] | ScanError:
    try:
        return map_sums(read_map(path))
    except ScanError as error:
        return error


def _volumes(rows: Mapping[str, Mapping[str, float]], measures: Mapping[str, Mapping[str, float]]) -> Volumes:
    without_skull = frozenset(who for who, each in measures.items() if each.get("has_skull") == 0)
    return Volumes(_table(rows, are_sums=False), without_skull=without_skull)


def _table(rows: Mapping[str, Mapping[str, float]], are_sums: bool) -> pd.DataFrame:
    columns = ["gm_ml", *region_columns()] if are_sums else volume_columns()
    return pd.DataFrame(list(rows.values()), list(rows), columns, float)
