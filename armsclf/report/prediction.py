"""The report of a saved model applied to new people."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import quote

from matplotlib.figure import Figure

from armsclf.report import prediction_findings
from armsclf.report.content import PredictionContent, texts
from armsclf.report.methods.paragraphs import prediction_methods
from armsclf.report.page import render_page
from armsclf.report.performance_figures import decision_figure
from armsclf.report.style import chosen_figure, publish
from armsclf.report.subgroups import subgroups_caption, subgroups_figure
from armsclf.report.tables import people_table, performance_tables
from armsclf.report.target_figures import Drawings, target_figures
from armsclf.store.people import PEOPLE_FOLDER


def prediction_page(
    content: PredictionContent, folder: Path | None = None, links: Mapping[str, str] | None = None
) -> str:
    """The report as one HTML page. Given the page's folder, its figures are also saved under figures/."""
    summary, metrics = content.summary, content.validation
    return render_page(
        "prediction.html",
        title="External validation" if metrics else "Predictions",
        simulated=summary.simulated,
        links=links,
        summary=summary,
        subject=prediction_findings.subject(summary),
        metrics=metrics,
        methods=prediction_methods(content),
        headline=prediction_findings.headline(content),
        qualifications=prediction_findings.qualifications(content),
        tables=performance_tables(metrics) if metrics else [],
        subgroups_caption=metrics and subgroups_caption(metrics),
        pages={who: quote(f"{PEOPLE_FOLDER}/{stem}.html") for who, stem in summary.explained.items()},
        people=people_table(content.predictions, summary.pairs, summary.classes),
        pictures={
            kind: publish(figure(), kind, folder, content.summary.simulated)
            for kind, figure in _figures(content).items()
        },
    )


def plot_prediction(content: PredictionContent, kind: str | None = None) -> Figure:
    """One of the report's figures, by default its first."""
    return chosen_figure(_figures(content), kind)


def _figures(content: PredictionContent) -> Drawings:
    summary, people, metrics = content.summary, content.predictions, content.validation
    if metrics:  # People whom the model was trained on would flatter the figures.
        people = people[texts(people, "in_training").str.lower() != "true"]
    figures: Drawings = {}
    if summary.classes:
        figures["decisions"] = partial(decision_figure, summary, people, everyone=True)
    if metrics:
        figures |= target_figures(metrics, people, summary.target, "site" if "site" in people else None)
    if (
        metrics
        and content.subgroups is not None
        and content.subgroups.filter(regex="_low$").notna().any(axis=None)
    ):
        figures["subgroups"] = partial(subgroups_figure, content.subgroups, metrics)
    return figures
