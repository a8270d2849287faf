"""qc.tsv: one row for each scan in OUT, whichever job processed it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from armsclf.imaging import flag_outliers
from armsclf.store.derivatives import RECORD_ENDING
from armsclf.store.files import write_tsv
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import read_record
from armsclf.store.scans import ScanRecord, ScanState, recorded_state

_DESCRIPTIONS = ["participant_id", "session_id", "status", "stage", "reason"]
_VOLUMES = ["gm_ml", "wm_ml", "csf_ml"]


def write_qc(out: OutputFolder, states: Iterable[ScanState] = ()) -> pd.DataFrame:
    """Write qc.tsv, and return it with each scan's picture in a further column.

    `states` adds what no record tells: that a scan is stale, or was never processed.
    """
    recorded = recorded_states(out.path.resolve())
    scans = {(state.participant_id, state.session_id or ""): state for state in recorded}
    for state in states:
        who = state.participant_id, state.session_id or ""
        if state.stage == "stale" or who not in scans:
            scans[who] = state
    table = _table([scans[who] for who in sorted(scans)])
    with out.draft() as draft:
        write_tsv(draft / "qc.tsv", table.drop(columns="picture").map(_rounded))
    return table


def recorded_states(out: Path) -> Iterator[ScanState]:
    for folders in ("sub-*/anat", "sub-*/ses-*/anat"):
        for path in out.glob(f"{folders}/sub-*_{RECORD_ENDING}"):
            if record := read_record(path, ScanRecord):
                yield recorded_state(record, path.parent)


def _table(scans: list[ScanState]) -> pd.DataFrame:
    table = pd.DataFrame(
        {name: [getattr(scan, name) for scan in scans] for name in _DESCRIPTIONS}, dtype=object
    )
    measures = pd.DataFrame([scan.measures for scan in scans], index=table.index, dtype=float)
    measures = measures.reindex(columns=list(dict.fromkeys([*_VOLUMES, *measures.columns])))

    # Failed scans would widen the range that the others are judged by.
    for row, remark in flag_outliers(measures[table["status"] != "fail"]).items():
        if remark:
            table.loc[row, ["status", "reason"]] = "warn", f"{table.at[row, 'reason']} {remark}".strip()
    return table.join(measures).assign(picture=[scan.picture for scan in scans])


def _rounded(cell: object) -> object:
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell
