"""The summaries that `run` and `predict` print. All text is `Text`, so none is read as markup."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from armsclf.report import findings, prediction_findings
from armsclf.report.content import AnalysisContent, PredictionContent
from armsclf.report.findings import Statement
from armsclf.report.formats import counted, percent, printable, with_interval
from armsclf.report.subgroup_findings import subgroup_findings
from armsclf.report.tables import Cell, TextTable, comparison_tables, performance_tables
from armsclf.store.metrics import ClassifierMetrics

_COLUMNS_IN_80_CHARACTERS = 3


def analysis_summary(content: AnalysisContent) -> RenderableType:
    metrics = content.metrics
    statements = [*findings.qualifications(metrics), *subgroup_findings(content.subgroups, metrics)]
    if isinstance(metrics, ClassifierMetrics):
        statements.append(Statement("Plain accuracy", f"{with_interval(metrics.accuracy, percent)}."))
        if metrics.peak and metrics.settings.selection == "best":
            statements.append(findings.peak_line(metrics.peak, metrics.n_candidates))
    return Group(
        heading_text(f"Analysis {metrics.name}", findings.sample_line(metrics), metrics.simulated),
        *_tables([*performance_tables(metrics), *comparison_tables(metrics)]),
        *statement_lines(findings.headline(metrics), statements, metrics.notes),
    )


def prediction_summary(content: PredictionContent) -> RenderableType:
    summary = content.summary
    return Group(
        heading_text("Predictions", counted(summary.n), summary.simulated),
        *_tables(performance_tables(content.validation) if content.validation else []),
        *statement_lines(
            prediction_findings.headline(content),
            prediction_findings.qualifications(content),
            summary.notes,
        ),
    )


def heading_text(title: str, sample: str, simulated: bool) -> Text:
    return Text.assemble(
        (printable(title), "bold"),
        (" (simulated data)" if simulated else "", "yellow"),
        "\n",
        printable(sample),
        "\n",
    )


def statement_lines(headline: Statement, others: Iterable[Statement], notes: Iterable[str]) -> Iterator[Text]:
    yield _line(headline) + "\n"
    yield from map(_line, [*others, *(Statement("Note", note) for note in notes)])


def _line(statement: Statement) -> Text:
    mark, style = ("Caution. ", "bold yellow") if statement.caution else ("", "bold")
    return Text.assemble((f"{mark}{statement.topic}: ", style), printable(statement.text))


def _tables(tables: list[TextTable]) -> Iterator[RenderableType]:
    for table in tables:
        for part in table.parts(_COLUMNS_IN_80_CHARACTERS):
            yield Text(f"{part.title} (95% CI)", "bold")
            yield table_grid(part)
            yield Text()


def table_grid(table: TextTable) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    grid.add_column(max_width=20, overflow="fold")
    for name in table.columns:
        grid.add_column(Text(printable(name)), max_width=18, overflow="fold")
    for label, cells in table.rows:
        grid.add_row(Text(printable(label)), *map(_cell, cells))
    return grid


def _cell(cell: Cell) -> Text:
    bounds = f" ({cell.interval.replace(' to ', '–')})" if cell.interval else ""
    return Text.assemble(cell.value, (bounds, "dim"))
