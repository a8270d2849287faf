"""The report of a risk model."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from armsclf.odds.folds import INNER_FOLDS
from armsclf.odds.graded import TAIL
from armsclf.report.page import render_page
from armsclf.report.risk import findings
from armsclf.report.risk.content import RiskContent
from armsclf.report.risk.tables import page_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def risk_page(
    content: RiskContent, folder: Path | None = None, links: Mapping[str, str] | None = None
) -> str:
    """Given the page's folder, also save each figure in figures/."""
    from armsclf.report.risk.figures import MOST_CURVES, MOST_LINES, MOST_PANELS, MOST_RATIOS, risk_figures
    from armsclf.report.style import publish

    return render_page(
        "risk.html",
        title=findings.title(content),
        simulated=content.metrics.simulated,
        links=links,
        content=content,
        metrics=content.metrics,
        model=content.model,
        sample_line=findings.sample_line(content),
        headline=findings.headline(content),
        qualifications=findings.qualifications(content),
        tables=page_tables(content),
        pictures={
            name: publish(draw(), name, folder, content.metrics.simulated)
            for name, draw in risk_figures(content).items()
        },
        most={"lines": MOST_LINES, "ratios": MOST_RATIOS, "curves": MOST_CURVES, "panels": MOST_PANELS},
        inner_folds=INNER_FOLDS,
        tail=TAIL,
    )


def plot_risk(content: RiskContent, kind: str) -> "Figure":
    from armsclf.report.risk.figures import risk_figures
    from armsclf.report.style import chosen_figure

    return chosen_figure(risk_figures(content), kind)
