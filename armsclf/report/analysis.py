"""The report of one analysis."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from armsclf.report import findings
from armsclf.report.chance_figures import learning_curve_figure, permutation_figure
from armsclf.report.content import AnalysisContent, drawn
from armsclf.report.measures import wording
from armsclf.report.methods.paragraphs import analysis_methods
from armsclf.report.page import render_page
from armsclf.report.pattern_figures import FEATURES_SHOWN, slices_figure, voxelwise_figure, weights_figure
from armsclf.report.performance_figures import components_figure, decision_figure
from armsclf.report.style import chosen_figure, publish
from armsclf.report.subgroup_findings import subgroup_findings
from armsclf.report.subgroups import subgroups_caption, subgroups_figure
from armsclf.report.tables import (
    choice_table,
    comparison_tables,
    group_table,
    people_table,
    performance_tables,
)
from armsclf.report.target_figures import Drawings, target_figures
from armsclf.report.where import pattern_section, voxelwise_section
from armsclf.store.metrics import ClassifierMetrics


def analysis_page(
    content: AnalysisContent, folder: Path | None = None, links: Mapping[str, str] | None = None
) -> str:
    """The report as one HTML page. Given the page's folder, its figures are also saved under figures/."""
    metrics = content.metrics
    classifier = metrics if isinstance(metrics, ClassifierMetrics) else None
    pairs, classes = (classifier.pairs, classifier.classes) if classifier else ([], [])
    return render_page(
        "analysis.html",
        title=f"Analysis: {metrics.name}",
        simulated=metrics.simulated,
        links=links,
        metrics=metrics,
        words=wording(metrics),
        relatively=content.relatively,
        sample=findings.sample_line(metrics),
        headline=findings.headline(metrics),
        qualifications=[*findings.qualifications(metrics), *subgroup_findings(content.subgroups, metrics)],
        subgroups_caption=subgroups_caption(metrics),
        peak=classifier and classifier.peak and findings.peak_line(classifier.peak, metrics.n_candidates),
        groups=None if content.groups is None else group_table(content.groups),
        choices=choice_table(metrics),
        tables=performance_tables(metrics),
        comparisons=comparison_tables(metrics),
        people=people_table(content.predictions, pairs, classes),
        pictures={
            kind: publish(draw(), kind, folder, metrics.simulated) for kind, draw in _figures(content).items()
        },
        patterns=[
            pattern_section(content, part, folder)
            for part in content.parts_in(content.patterns, content.weights)
        ],
        voxelwise=[
            voxelwise_section(content, part, folder)
            for part in content.parts_in(content.voxelwise, content.effects)
        ],
        n_drawn=len(drawn(metrics.contrasts)),
        features_shown=FEATURES_SHOWN,
        methods=analysis_methods(metrics),
    )


def plot_analysis(content: AnalysisContent, kind: str | None = None) -> Figure:
    """One of the report's figures, by default its first."""
    figures = _figures(content)
    if of_tables := content.parts_in(content.weights):
        figures["patterns"] = figures["weights"] = partial(weights_figure, content, of_tables)
    if of_maps := content.parts_in(content.patterns):
        figures["patterns"] = partial(slices_figure, content, of_maps)
    if tested := content.parts_in(content.voxelwise):
        figures["voxelwise"] = partial(voxelwise_figure, content, tested)
    return chosen_figure(figures, kind)


def _figures(content: AnalysisContent) -> Drawings:
    """How to draw each figure that this analysis has the results for, patterns aside."""
    metrics = content.metrics
    figures = target_figures(metrics, content.predictions, metrics.target, metrics.auc_within)
    if content.subgroups is not None and len(content.subgroups):
        figures["subgroups"] = partial(subgroups_figure, content.subgroups, metrics)
    if len(metrics.learning_curve) > 1:
        figures["learning_curve"] = partial(learning_curve_figure, metrics)
    if metrics.n_permutations:
        figures["permutations"] = partial(permutation_figure, metrics, content.permutations)
    if isinstance(metrics, ClassifierMetrics):
        figures["decisions"] = partial(decision_figure, metrics, content.predictions)
        if metrics.peak and len(metrics.by_components) > 1:
            figures["components"] = partial(components_figure, metrics, metrics.peak)
    return figures
