"""The report of a saved model applied to new people."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from armsclf.report import performance_figures as draw
from armsclf.report import prediction_findings
from armsclf.report.content import PredictionContent, texts
from armsclf.report.methods import prediction_methods
from armsclf.report.page import render_page
from armsclf.report.style import chosen_figure, publish
from armsclf.report.tables import class_table, pair_table, people_table


def prediction_page(content: PredictionContent, folder: Path | None = None) -> str:
    """The report as one HTML page. Given the page's folder, its figures are also saved under figures/."""
    summary, metrics = content.summary, content.validation
    return render_page(
        "prediction.html",
        title="External validation" if metrics else "Predictions",
        simulated=summary.simulated,
        summary=summary,
        metrics=metrics,
        methods=prediction_methods(content),
        headline=prediction_findings.headline(content),
        qualifications=prediction_findings.qualifications(content),
        class_table=class_table(metrics) if metrics else None,
        pair_table=pair_table(metrics) if metrics else None,
        people=people_table(summary, content.predictions),
        pictures={
            kind: publish(figure(), kind, folder, content.summary.simulated)
            for kind, figure in _figures(content).items()
        },
    )


def plot_prediction(content: PredictionContent, kind: str = "decisions") -> Figure:
    """One of the report's figures: decisions and, where true classes are known, confusion or roc."""
    return chosen_figure(_figures(content), kind)


def _figures(content: PredictionContent) -> dict[str, Callable[[], Figure]]:
    predictions, metrics = content.predictions, content.validation
    if metrics is None:
        return {"decisions": partial(draw.decision_figure, content.summary, predictions, everyone=True)}
    # People whom the model was trained on would flatter the figures.
    new = predictions[texts(predictions, "in_training").str.lower() != "true"]
    figures: dict[str, Callable[[], Figure]] = {
        "decisions": partial(draw.decision_figure, content.summary, new, everyone=True),
        "confusion": partial(draw.confusion_figure, metrics),
    }
    if draw.pairs_with_roc(metrics):
        figures["roc"] = partial(draw.roc_figure, metrics, new)
    return figures
