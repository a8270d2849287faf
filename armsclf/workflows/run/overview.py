"""qc.tsv and report.html of a study, from all that OUT holds, whichever job made it."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from armsclf import report
from armsclf.execution.locks import refreshed
from armsclf.report.page import related_pages
from armsclf.store.files import read_tsv, write_text
from armsclf.store.output import OutputFolder
from armsclf.store.quality import analyses_with_qc, recorded_states
from armsclf.store.results import RECORD_NAME, finished_analyses, results_record
from armsclf.store.scans import ScanState
from armsclf.workflows.participants import refresh_qc
from armsclf.workflows.run.comparisons import compare_analyses

_PAGE = "report.html"
_LINKED_COMMANDS = {
    "predict": "Predictions",
    "risk fit": "Risk model",
    "risk apply": "Risks of new participants",
}


def refresh_overview(
    out: OutputFolder, images: str | None, states: Collection[ScanState], simulated: bool
) -> pd.DataFrame | None:
    """Return the table of quality. `images` is the kind that the cohort has, if any."""
    return refreshed(out.path, _PAGE, lambda: _write_overview(out, images, states, simulated))


def _write_overview(
    out: OutputFolder, images: str | None, states: Collection[ScanState], simulated: bool
) -> pd.DataFrame | None:
    has_scans = images == "scans" or any(recorded_states(out.path))
    quality = refresh_qc(out, states) if has_scans or analyses_with_qc(out.path) else None
    people = read_tsv(out.path / "cohort.tsv") if out.wrote("cohort.tsv") else None
    kind = "scans" if has_scans else images or "features"
    analyses = finished_analyses(out.path)
    content = report.StudyContent(
        kind, people, quality, analyses, simulated, compare_analyses(out.path, analyses)
    )
    with out.draft() as draft:
        write_text(draft / _PAGE, report.study_page(content, out.path, _other_results(out.path)))
    return quality


def _other_results(out: Path) -> dict[str, str]:
    """Links to what other commands have written into folders of OUT."""
    pages = {}
    for folder in sorted(path.parent for path in out.glob(f"*/{RECORD_NAME}")):
        if (record := results_record(folder)) and record.command in _LINKED_COMMANDS:
            pages[f"{_LINKED_COMMANDS[record.command]} ({folder.name})"] = folder / _PAGE
    return related_pages(out, pages)
