"""Figures of how well a classifier did."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from armsclf.arrays import Floats
from armsclf.learning.pairs import Pair
from armsclf.learning.performance.classes import ClassesPerformance, PairPerformance, pair_roc
from armsclf.report.content import numbers, texts
from armsclf.report.formats import auc, interval, is_known, percent
from armsclf.report.outcome_figures import draw_calibration
from armsclf.report.style import (
    COLOURS,
    GREY,
    INK,
    MARKERS,
    SINGLE_COLUMN,
    figure_style,
    fitted_labels,
    legend,
    new_figure,
    new_panels,
)
from armsclf.store.metrics import ClassifierMetrics, Peak
from armsclf.store.prediction_metrics import PredictionSummary

_UNKNOWN_CLASS = "class unknown"


@figure_style()
def confusion_figure(metrics: ClassesPerformance) -> Figure:
    """Counts of true against predicted class, shaded by their share of the true class."""
    counts = np.array(metrics.confusion)
    totals = counts.sum(axis=1)
    shares = counts / np.maximum(totals, 1)[:, None]
    size = len(counts)
    names = fitted_labels(metrics.classes, width=18)
    crowded = size * max(len(line) for name in names for line in name.split("\n")) > 44

    width, height = (SINGLE_COLUMN, 2.9) if size < 5 else (4.7, 3.8)
    figure = new_figure(width, height + 0.6 * crowded)
    axes = figure.subplots()
    edges = np.arange(size + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for (row, column), share in np.ndenumerate(shares):
        text = f"{counts[row, column]:,}\n({percent(share, 0)})" if totals[row] else "–"
        axes.text(column, row, text, ha="center", va="center", color="white" if share > 0.6 else INK)
    axes.set_xticks(range(size), names, rotation=90 if crowded else 0)
    axes.set_yticks(range(size), names)
    axes.set(xlabel="Predicted class", ylabel="True class", ylim=(size - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


def pairs_with_roc(metrics: ClassesPerformance) -> list[PairPerformance]:
    return [pair for pair in metrics.pairs if pair.auc]


@figure_style()
def roc_figure(metrics: ClassesPerformance, predictions: pd.DataFrame, within: str | None = None) -> Figure:
    """Each pair's ROC curve, from the decision values of the people in its two classes."""
    pairs = pairs_with_roc(metrics)
    figure, panels = new_panels(len(pairs), row_height=2.3)
    for axes, pair in zip(panels, pairs, strict=True):
        axes.plot(*pair_roc(pair, predictions, within), clip_on=False, zorder=3)
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=0.8)
        bounds = interval(pair.auc.bounds)
        area = f"AUC {auc(pair.auc.value)}" + (f" ({bounds})" if bounds else "")
        axes.set(xlim=(-0.02, 1), ylim=(0, 1.02), xlabel="1 − specificity", ylabel="Sensitivity", aspect=1)
        axes.set_title(f"{pair_title(metrics, pair)}\n{area}")
    return figure


@figure_style()
def components_figure(metrics: ClassifierMetrics, peak: Peak) -> Figure:
    """The best held-out accuracy at each number of components, against the nested result."""
    curve = pd.DataFrame(map(dict, metrics.by_components)).dropna()
    figure = new_figure(SINGLE_COLUMN, 2.9)
    axes = figure.subplots()
    handles: dict[str, Artist] = {
        "Nested result": axes.axhline(metrics.balanced_accuracy.value, color=COLOURS[1], clip_on=False),
        "Best candidate (optimistic)": axes.plot(
            curve["components"],
            curve["balanced_accuracy"],
            "o-",
            color=GREY,
            markersize=2,
            linewidth=0.8,
            clip_on=False,
        )[0],
        "Peak (optimistic)": axes.plot(
            peak.components or 0,
            peak.balanced_accuracy,
            "o",
            color=INK,
            fillstyle="none",
            markersize=6,
            clip_on=False,
        )[0],
    }
    if is_known(metrics.chance):
        handles["Chance for the nested result"] = axes.axhline(
            metrics.chance, color=INK, linestyle=":", linewidth=0.9
        )
    if curve["components"].max() > 50:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(ylim=(0, 1), xlabel="Principal components", ylabel="Balanced accuracy (%)")
    axes.yaxis.set_major_formatter(PercentFormatter(1, symbol=""))
    legend(figure, list(handles.values()), list(handles), loc="outside lower center", ncols=2)
    return figure


@figure_style()
def decision_figure(
    metrics: ClassesPerformance | PredictionSummary, predictions: pd.DataFrame, everyone: bool = False
) -> Figure:
    """One dot a person for each pair's SVM: the people of its two classes or, if asked, everyone."""
    classes = list(metrics.classes)
    true = texts(predictions, "true")
    # People of no known class come after the classes.
    groups = np.array([classes.index(name) if name in classes else len(classes) for name in true])
    names = fitted_labels([*classes, _UNKNOWN_CLASS], width=24, lines=1)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(groups)) * (len(groups) > 1)

    figure, panels = new_panels(len(metrics.pairs), row_height=2.1)
    for axes, pair in zip(panels, metrics.pairs, strict=True):
        values = numbers(predictions, pair.scaled_column)
        negative, positive = classes.index(pair.negative), classes.index(pair.positive)
        shown = np.unique(groups) if everyone else np.array([negative, positive])
        for place, group in enumerate(shown):
            people = groups == group
            size = 3.5 if len(groups) < 300 else 1.8
            axes.plot(place + jitter[people], values[people], markersize=size, **_dots(group, len(classes)))
        _mark_sides(axes, values[np.isin(groups, shown)], names[negative], names[positive])
        axes.set(xlim=(-0.6, len(shown) - 0.4), xticks=[], ylabel="Scaled decision value")
        axes.set_title(pair_title(metrics, pair))
    present = np.unique(groups)
    handles = [Line2D([], [], **_dots(group, len(classes))) for group in present]
    labels = [names[group] for group in present]
    legend(figure, handles, labels, loc="outside lower center", ncols=2 if len(panels) == 1 else 4)
    return figure


@figure_style()
def calibration_figure(metrics: ClassesPerformance) -> Figure:
    """For each class: the share of people who are in it, against their mean probability of it."""
    figure, panels = new_panels(len(metrics.calibration), row_height=2.3)
    for axes, each in zip(panels, metrics.calibration, strict=True):
        draw_calibration(axes, [(one.predicted, one.observed) for one in each.bins])
        name = class_label(metrics, each.name)
        axes.set(xlabel=f"Probability of {name}", ylabel=f"Share in {name}")
    return figure


def class_label(metrics: ClassesPerformance | PredictionSummary, name: str) -> str:
    classes = list(metrics.classes)
    return fitted_labels(classes, width=26, lines=1)[classes.index(name)]


def pair_title(metrics: ClassesPerformance | PredictionSummary, pair: Pair) -> str:
    first, second = class_label(metrics, pair.negative), class_label(metrics, pair.positive)
    return f"{first} vs {second}" if len(first + second) <= 28 else f"{first} vs\n{second}"


def _dots(group: int, n_classes: int) -> dict[str, Any]:
    colour = GREY if group == n_classes else COLOURS[group % len(COLOURS)]
    marker = "X" if group == n_classes else MARKERS[(group + group // len(COLOURS)) % len(MARKERS)]
    return {"color": colour, "marker": marker, "linestyle": "none", "alpha": 0.8, "markeredgewidth": 0}


def _mark_sides(axes: Axes, values: Floats, below: str, above: str) -> None:
    reach = 1.35 * max(1.0, float(np.abs(values).max()))
    axes.set_ylim(-reach, reach)
    axes.axhline(0, color=INK, linewidth=0.6)
    for height, side, text in (
        (0.99, "top", f"↑ classed as {above}"),
        (0.02, "bottom", f"↓ classed as {below}"),
    ):
        axes.text(0.02, height, text, transform=axes.transAxes, va=side, color=GREY, size=6, in_layout=False)
