"""The summary that `risk fit` and `risk apply` print."""

from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from armsclf.report.formats import printable
from armsclf.report.risk import findings
from armsclf.report.risk.content import RiskContent
from armsclf.report.risk.tables import stage_table
from armsclf.report.terminal import heading_text, statement_lines, table_grid


def risk_summary(content: RiskContent, report: Path) -> RenderableType:
    metrics = content.metrics
    stages = [] if content.events is None else [stage_table(content)]
    return Group(
        heading_text(findings.title(content), findings.sample_line(content), metrics.simulated),
        *(
            part
            for table in stages
            for part in (Text(f"{table.title} (95% CI)", "bold"), table_grid(table), Text())
        ),
        *statement_lines(findings.headline(content), findings.qualifications(content), metrics.notes),
        Text(f"\nReport: {printable(str(report))}", overflow="fold"),
    )
