"""qc.tsv: one row for each scan in OUT, whichever job processed it, and for each ready map or table row."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from armsclf.cohort import id_key, spelling_of
from armsclf.imaging import flag_outliers
from armsclf.imaging.atlas import GLOBAL_VOLUMES
from armsclf.store.derivatives import RECORD_ENDING
from armsclf.store.files import read_tsv, write_tsv
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import read_record
from armsclf.store.results import finished_analyses
from armsclf.store.scans import ScanRecord, ScanState, recorded_state
from armsclf.store.volumes import write_study_volumes

QC_NAME = "qc.tsv"
RANKS = {"fail": 0, "warn": 1, "pass": 2}
_DESCRIPTIONS = ["participant_id", "session_id", "status", "stage", "reason"]


def write_qc(out: OutputFolder, states: Collection[ScanState] = ()) -> pd.DataFrame:
    """Write qc.tsv and volumes.tsv, and return the first with each scan's picture in a further column.

    `states` adds what no record tells: that a scan is stale, or was never processed.
    """
    scans = {_scan_key(state): state for state in recorded_states(out.path.resolve())}
    for state in states:
        if state.stage == "stale" or _scan_key(state) not in scans:
            scans[_scan_key(state)] = state
    others = _of_analyses(out.path)
    # Earlier jobs may have spelt an ID otherwise, and this one's spelling counts.
    judged = (one for table in others for one in table["participant_id"])
    spelt = spelling_of([*judged, *(state.participant_id for state in states)])
    ordered = [replace(scans[who], participant_id=spelt(scans[who].participant_id)) for who in sorted(scans)]
    table = _table(ordered)
    if others:
        rows = pd.concat(others, ignore_index=True)
        table = _worst_of_each_person(table, rows.assign(participant_id=rows["participant_id"].map(spelt)))
    with out.draft() as draft:
        write_tsv(draft / QC_NAME, table.drop(columns="picture", errors="ignore").map(_rounded))
        write_study_volumes(draft, ordered, analyses_with_qc(out.path), spelt)
    return table


def _scan_key(state: ScanState) -> tuple[str, str]:
    return id_key(state.participant_id), state.session_id or ""


def as_written(quality: pd.DataFrame) -> pd.DataFrame:
    """The qc.tsv of ready maps or rows, from a table that is indexed by ID."""
    return _without_sessions(quality.map(_rounded))


def analyses_with_qc(out: Path) -> list[Path]:
    """Ready maps and rows are judged against the cohort of an analysis, which keeps the verdicts."""
    folders = (out / "analyses" / name for name in finished_analyses(out))
    return [folder for folder in folders if (folder / QC_NAME).is_file()]


def _without_sessions(by_id: pd.DataFrame) -> pd.DataFrame:
    """The first columns of every qc.tsv are alike."""
    return by_id.reindex(columns=["session_id", *by_id]).reset_index()


def _of_analyses(out: Path) -> list[pd.DataFrame]:
    folders, tables = analyses_with_qc(out), []
    for folder in folders:
        with suppress(OSError, KeyError, ValueError):  # It was edited, or another job is replacing it.
            cells = read_tsv(folder / QC_NAME).drop(columns="session_id")
            words = cells[["participant_id", "status", "reason"]].fillna("").astype(object)
            if len(folders) > 1:
                words.loc[words["reason"] != "", "reason"] += f" (Analysis {folder.name}.)"
            table = words.join(cells.drop(columns=words.columns).astype(float))
            tables.append(table[table["status"].isin(RANKS)])
    return tables


def _worst_of_each_person(scans: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Each person's measures side by side, with their worst status and its reason."""
    worst_first = others.sort_values("status", key=lambda statuses: statuses.map(RANKS), kind="stable")
    others = worst_first.groupby("participant_id").first()
    if scans.empty:
        return _without_sessions(others)
    table = scans.join(others.drop(columns=scans.columns, errors="ignore"), on="participant_id")
    theirs = others.reindex(table["participant_id"])[["status", "reason"]].set_axis(table.index)
    is_worse = theirs["status"].map(RANKS) < table["status"].map(RANKS)
    table.loc[is_worse, ["status", "reason"]] = theirs[is_worse]
    unscanned = others.drop(index=table["participant_id"], errors="ignore").reset_index()
    return pd.concat([table, unscanned], ignore_index=True) if len(unscanned) else table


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
    measures = measures.reindex(columns=list(dict.fromkeys([*GLOBAL_VOLUMES, *measures.columns])))

    # Failed scans would widen the range that the others are judged by.
    for row, remark in flag_outliers(measures[table["status"] != "fail"]).items():
        if remark:
            table.loc[row, ["status", "reason"]] = "warn", f"{table.at[row, 'reason']} {remark}".strip()
    return table.join(measures).assign(picture=[scan.picture for scan in scans])


def _rounded(cell: object) -> object:
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell
