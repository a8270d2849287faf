"""The report of a risk model, and its calculator."""

from pathlib import Path
from typing import TYPE_CHECKING

from armsclf.odds import RiskModel
from armsclf.odds.bayes import DECIMALS, LARGEST_LOG_ODDS
from armsclf.odds.fitting import INNER_FOLDS
from armsclf.odds.imaging import LARGEST_Z
from armsclf.report.page import render_page
from armsclf.report.risk import findings
from armsclf.report.risk.content import RiskContent
from armsclf.report.risk.tables import page_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def risk_page(content: RiskContent, folder: Path | None = None) -> str:
    """Given the page's folder, also save each figure in figures/."""
    from armsclf.report.risk.figures import MOST_CURVES, MOST_LINES, MOST_RATIOS, risk_figures
    from armsclf.report.style import publish

    return render_page(
        "risk.html",
        title=findings.title(content),
        simulated=content.metrics.simulated,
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
        most={"lines": MOST_LINES, "ratios": MOST_RATIOS, "curves": MOST_CURVES},
        inner_folds=INNER_FOLDS,
    )


def plot_risk(content: RiskContent, kind: str) -> "Figure":
    from armsclf.report.risk.figures import risk_figures
    from armsclf.report.style import chosen_figure

    return chosen_figure(risk_figures(content), kind)


def calculator_page(model: RiskModel, simulated: bool = False) -> str:
    """A page that gives one person's probability, offline. It shows only the findings that count."""
    stages = [
        {
            "name": stage.name,
            "findings": [
                one.model_dump() | {"definition": one.definition, "logRatios": stage.log_ratios(one).tolist()}
                for one in stage.informative
            ],
        }
        for stage in model.stages
    ]
    imaging = None
    if model.imaging and model.imaging.extremes.any():
        imaging = model.imaging.model_dump() | {"logRatios": model.imaging.extremes.tolist()}
    limits = {"z": LARGEST_Z, "logOdds": LARGEST_LOG_ODDS, "decimals": DECIMALS}
    data = {
        "stages": stages,
        "imaging": imaging,
        "low": model.low_risk,
        "high": model.high_risk,
        "limits": limits,
    }
    return render_page(
        "risk_calculator.html", title="Risk calculator", simulated=simulated, model=model, data=data
    )
