"""Putting a risk result into its folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from armsclf.cohort import People
from armsclf.execution.locks import locked
from armsclf.execution.progress import step
from armsclf.report.page import related_pages
from armsclf.report.risk import RiskContent, calculator_page, risk_page
from armsclf.store.files import write_json, write_text, write_tsv
from armsclf.store.hashes import content_hash
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import Provenance
from armsclf.store.results import results_folder
from armsclf.store.risk_model import MODEL_NAME
from armsclf.workflows.risk.results import REPORT_NAME

_CALCULATOR_NAME = "calculator.html"


@step("Writing the report")
def write_results(
    out: OutputFolder, content: RiskContent, made: Provenance, origins: Mapping[str, Path | None]
) -> None:
    """Write every file unless this very run has done so before.

    The pages link to the reports in the folders of `origins`.
    """
    links = related_pages(
        out.path, {text: folder / REPORT_NAME for text, folder in origins.items() if folder}
    )
    with locked(out.path, "results"), results_folder(out, made) as results:
        if results.finished:
            return
        if content.is_fit:
            write_json(results.draft / MODEL_NAME, content.model.model_dump(exclude_none=True))
        write_json(results.draft / "metrics.json", content.metrics)
        for name, table in content.tables.items():
            write_tsv(results.draft / f"{name}.tsv", table)
        calculator = calculator_page(
            content.model, content.metrics.simulated, {"Risk report": REPORT_NAME} | links
        )
        write_text(results.draft / _CALCULATOR_NAME, calculator)
        page = risk_page(content, results.draft, {"Calculator for one participant": _CALCULATOR_NAME} | links)
        write_text(results.draft / REPORT_NAME, page)


def table_inputs(table: Path, people: People, columns: Iterable[str | None]) -> dict[str, Path | str]:
    """The file, and a hash of what was read, which also covers a folder's tables and their sidecars."""
    used = [people.column(name) for name in columns if name and people.find(name)]
    cells = content_hash(
        [people.ids, [(one.name, one.cells.tolist(), dict(one.levels), one.units) for one in used]]
    )
    return {f"columns of {table.name}": cells} | ({"table": table} if table.is_file() else {})
