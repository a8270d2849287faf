"""Where the effect lies: slices of the patterns and of the voxel-wise test, and weights of features."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from armsclf.arrays import Volume
from armsclf.report.brain_pictures import Overlay, draw_slices, red_where_negative
from armsclf.report.content import AnalysisContent, PatternPart, numbers, texts
from armsclf.report.findings import doubt_of_pattern
from armsclf.report.style import COLOURS, DOUBLE_COLUMN, INK, figure_style, fitted_labels, new_figure
from armsclf.stats.significance import ALPHA

FEATURES_SHOWN = 15
_CAUTION = "#9A4A00"


def pattern_overlay(content: AnalysisContent, part: PatternPart) -> Overlay:
    return Overlay(
        content.patterns[part.stem].volume, colormaps["RdBu_r"], 1, content.metrics.cluster_threshold
    )


def t_overlay(content: AnalysisContent, part: PatternPart) -> Overlay:
    maps = content.voxelwise[part.stem]
    significant = Volume((maps.p_fwe.data <= ALPHA).astype(np.float32), maps.t.affine)
    limit = np.ceil(np.abs(numbers(maps.clusters, "peak")).max(initial=1))
    return Overlay(maps.t, red_where_negative(), float(limit), within=significant)


@figure_style()
def slices_figure(content: AnalysisContent, shown: Sequence[PatternPart]) -> Figure:
    """A row of slices for each pattern."""
    figure = new_figure(DOUBLE_COLUMN, 1.6 * len(shown) + 0.1)
    for axes, part in zip(figure.subplots(len(shown), squeeze=False).flat, shown, strict=True):
        draw_slices(axes, pattern_overlay(content, part), content.background)
        _set_title(axes, _colours_in_words(content, part), doubt_of_pattern(content.metrics, part), "left")
    return figure


@figure_style()
def voxelwise_figure(content: AnalysisContent, shown: Sequence[PatternPart]) -> Figure:
    """A row of slices for each contrast, with t where the voxels are significant."""
    figure = new_figure(DOUBLE_COLUMN, 1.6 * len(shown) + 0.1)
    for axes, part in zip(figure.subplots(len(shown), squeeze=False).flat, shown, strict=True):
        draw_slices(axes, t_overlay(content, part), content.background, unit="t")
        found = "Voxels" if len(content.voxelwise[part.stem].clusters) else "No voxels"
        axes.set_title(
            f"{_colours_in_words(content, part)}\n{found} with family-wise p ≤ {ALPHA}", loc="left"
        )
    return figure


@figure_style()
def weights_figure(content: AnalysisContent, shown: Sequence[PatternPart]) -> Figure:
    """For each pair, the features that weigh most, and how many folds agree on their sign."""
    tables = [content.weights[part.stem] for part in shown]
    heights = [1 + 0.13 * min(len(table), FEATURES_SHOWN) for table in tables]
    figure = new_figure(5.5, sum(heights))
    for axes, part, table in zip(figure.subplots(len(shown), squeeze=False).flat, shown, tables, strict=True):
        largest = table.iloc[np.argsort(-np.abs(numbers(table, "weight")), kind="stable")[:FEATURES_SHOWN]]
        weights, places = numbers(largest, "weight"), np.arange(len(largest))
        axes.barh(places, weights, color=[COLOURS[int(weight > 0)] for weight in weights], height=0.7)
        axes.axvline(0, color=INK, linewidth=0.6)
        axes.set_yticks(places, fitted_labels(list(texts(largest, "feature")), width=40, lines=1))
        title, group = fitted_labels([part.title, part.contrast.group], width=54, lines=1)
        axes.set(
            xlim=(-1.05, 1.05),
            xticks=[-1, 0, 1],
            ylim=(len(places) - 0.4, -0.6),
            xlabel=f"Weight (positive: lower in {group})",
        )
        _set_title(axes, title, doubt_of_pattern(content.metrics, part), "center")
        shares = "Folds with this sign"
        for place, share in zip(places, numbers(largest, "consistency"), strict=True):
            axes.text(1.24, place, f"{share:.0%}", ha="right", va="center")
        axes.text(1.3, places.mean(), shares, rotation=90, va="center", size=7.5)
    return figure


def _colours_in_words(content: AnalysisContent, part: PatternPart) -> str:
    title, group = fitted_labels([part.title, part.contrast.group], width=54, lines=1)
    return f"{title}: {content.relatively}less (red) and more (blue) grey matter in {group}"


def _set_title(axes: Axes, title: str, doubt: str, side: Literal["left", "center"]) -> None:
    """The doubt stands on the figure, because its file travels without the page."""
    if not doubt:
        axes.set_title(title, loc=side)
        return
    axes.set_title(title, loc=side, pad=14)
    place = (0 if side == "left" else 0.5, 1)
    axes.annotate(
        doubt,
        place,
        (0, 2),
        "axes fraction",
        "offset points",
        ha=side,
        va="bottom",
        c=_CAUTION,
        weight="bold",
    )
