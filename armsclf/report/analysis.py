"""The report of one analysis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from armsclf.learning.metrics import PairPerformance
from armsclf.report import findings
from armsclf.report import performance_figures as draw
from armsclf.report.content import AnalysisContent
from armsclf.report.methods import analysis_methods
from armsclf.report.page import Picture, render_page
from armsclf.report.pattern_figures import FEATURES_SHOWN, slices_figure, viewer_page, weights_figure
from armsclf.report.style import chosen_figure, publish
from armsclf.report.tables import (
    choice_table,
    class_table,
    cluster_table,
    group_table,
    pair_table,
    people_table,
)
from armsclf.stats.significance import is_significant

_CLUSTERS_SHOWN = 10


@dataclass(frozen=True)
class _PatternSection:
    pair: PairPerformance
    picture: Picture
    clusters: pd.DataFrame | None = None
    viewer: str | None = None


def analysis_page(content: AnalysisContent, folder: Path | None = None) -> str:
    """The report as one HTML page. Given the page's folder, its figures are also saved under figures/."""
    metrics = content.metrics
    pictures = {
        kind: publish(figure(), kind, folder, metrics.simulated) for kind, figure in _figures(content).items()
    }
    return render_page(
        "analysis.html",
        title=f"Analysis: {metrics.name}",
        simulated=metrics.simulated,
        metrics=metrics,
        sample=findings.sample_line(metrics),
        headline=findings.headline(metrics),
        qualifications=findings.qualifications(metrics),
        covariates=metrics.removed_columns,
        peak=findings.peak_line(metrics),
        groups=None if content.groups is None else group_table(content.groups),
        choices=choice_table(metrics),
        class_table=class_table(metrics),
        pair_table=pair_table(metrics),
        people=people_table(metrics, content.predictions),
        pictures=pictures,
        patterns=[_pattern_section(content, pair, folder) for pair in _pairs_with_patterns(content)],
        clusters_shown=_CLUSTERS_SHOWN,
        features_shown=FEATURES_SHOWN,
        methods=analysis_methods(metrics),
        is_significant=is_significant,
    )


def plot_analysis(content: AnalysisContent, kind: str = "confusion") -> Figure:
    """One of the report's figures: confusion, roc, permutations, components, decisions or patterns."""
    figures = _figures(content)
    if pairs := _pairs_with_patterns(content):
        figures["patterns"] = partial(slices_figure if content.patterns else weights_figure, content, pairs)
    return chosen_figure(figures, kind)


def _figures(content: AnalysisContent) -> dict[str, Callable[[], Figure]]:
    """How to draw each figure that this analysis has the results for, patterns aside."""
    metrics = content.metrics
    figures: dict[str, Callable[[], Figure]] = {
        "confusion": partial(draw.confusion_figure, metrics),
        "roc": partial(
            draw.roc_figure, metrics, content.predictions, metrics.settings.validation != "leave-one-out"
        ),
        "decisions": partial(draw.decision_figure, metrics, content.predictions),
    }
    if metrics.n_permutations:
        figures["permutations"] = partial(draw.permutation_figure, metrics, content.permutations)
    if len(metrics.by_components) > 1:
        figures["components"] = partial(draw.components_figure, metrics)
    return figures


def _pairs_with_patterns(content: AnalysisContent) -> list[PairPerformance]:
    return [pair for pair in content.metrics.pairs if pair.pattern in {*content.patterns, *content.weights}]


def _pattern_section(content: AnalysisContent, pair: PairPerformance, folder: Path | None) -> _PatternSection:
    name = f"{pair.pattern}_pattern"
    if content.weights:
        return _PatternSection(
            pair, publish(weights_figure(content, [pair]), name, folder, content.metrics.simulated)
        )
    pattern = content.patterns[pair.pattern]
    # Every viewer carries its own copy of the brain, so many viewers get coarser voxels.
    spacing = 2 if len(content.patterns) <= 3 else 3
    return _PatternSection(
        pair,
        publish(slices_figure(content, [pair]), name, folder, content.metrics.simulated),
        cluster_table(pattern.clusters),
        viewer_page(pattern.volume, content.background, content.metrics.cluster_threshold, spacing),
    )
