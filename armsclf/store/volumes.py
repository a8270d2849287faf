"""volumes.tsv: each person's global and regional volumes, with a sidecar that says what they count."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from armsclf.cohort import Volumes
from armsclf.cohort.volumes import HEAD_SIZE_COLUMN, VOLUMES_NAME
from armsclf.imaging.atlas import ATLAS_NAME, atlas_regions, volume_columns
from armsclf.store.files import read_tsv, write_json, write_tsv
from armsclf.store.scans import ScanState

_GLOBAL = {
    "tiv_ml": "Total intracranial volume. Where has_skull is 0 in qc.tsv, it is estimated from the brain.",
    "gm_ml": "Grey matter.",
    "wm_ml": "White matter.",
    "csf_ml": "All CSF inside the skull.",
    "ventricles_ml": "The lateral, inferior lateral, third and fourth ventricles.",
}
_COUNTED = {"cortex": "Grey matter", "deep": "All tissue", "ventricle": "CSF"}


def write_volumes(folder: Path, volumes: Volumes) -> None:
    """Columns that are not volumes, such as `session_id`, stay as they are."""
    table, meanings = volumes.table.copy().round(4).rename_axis("participant_id"), _meanings(volumes.are_sums)
    write_tsv(folder / VOLUMES_NAME, table.reset_index())
    described = {name: {"Description": meanings[name], "Units": "ml"} for name in table if name in meanings}
    write_json((folder / VOLUMES_NAME).with_suffix(".json"), described)


def write_study_volumes(
    folder: Path, scans: Sequence[ScanState], analyses: Sequence[Path], spelt: Callable[[str], str]
) -> None:
    """Of the scans or, if there are none, of the analyses' ready maps. A failed scan's row is empty."""
    if scans:
        rows = [{} if scan.status == "fail" else scan.volumes for scan in scans]
        table = pd.DataFrame(rows, [scan.participant_id for scan in scans], volume_columns(), float)
        if table.index.has_duplicates:
            table["session_id"] = [scan.session_id for scan in scans]
        write_volumes(folder, Volumes(table))
        return
    tables = []
    for analysis in analyses:
        with suppress(OSError, KeyError, ValueError):  # It has none, or another job is replacing it.
            tables.append(read_tsv(analysis / VOLUMES_NAME).set_index("participant_id").astype(float))
    if tables:
        table = pd.concat(one for one in tables if list(one) == list(tables[0]))
        write_volumes(folder, Volumes(table.groupby(spelt).first(), HEAD_SIZE_COLUMN not in table))


def _meanings(are_sums: bool) -> dict[str, str]:
    if are_sums:
        places = {"gm_ml": "the brain"} | {
            one.column: f"{ATLAS_NAME}'s {one.name}" for one in atlas_regions()
        }
        return {
            name: f"The map's sum over {place}. It is a volume only if the map is modulated."
            for name, place in places.items()
        }
    return _GLOBAL | {
        one.column: f"{_COUNTED[one.kind]} in {ATLAS_NAME}'s {one.name}." for one in atlas_regions()
    }
