"""Figures of how well a classifier did."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from armsclf.arrays import Floats
from armsclf.learning.pairs import Pair
from armsclf.learning.performance.classes import ClassesPerformance, PairPerformance, pair_roc
from armsclf.learning.targets.classes import probability_column
from armsclf.report.calibration_figure import draw_calibration
from armsclf.report.content import drawn, numbers, texts
from armsclf.report.formats import auc, interval, is_known, percent
from armsclf.report.style import (
    COLOURS,
    GREY,
    INK,
    MARKERS,
    SINGLE_COLUMN,
    draw_chance,
    figure_style,
    fitted_labels,
    legend,
    new_figure,
    new_panels,
    zoom_to,
)
from armsclf.store.metrics import ClassifierMetrics, Peak
from armsclf.store.prediction_metrics import PredictionSummary

_UNKNOWN_CLASS = "class unknown"
_MOST_CLASSES_WITH_SHARES = 7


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
        if size > _MOST_CLASSES_WITH_SHARES:
            text = f"{counts[row, column]:,}" if share else ""
        colour = "white" if share > 0.6 else INK
        axes.text(column, row, text, ha="center", va="center", color=colour, in_layout=False)
    axes.set_xticks(range(size), names, rotation=90 if crowded else 0)
    axes.set_yticks(range(size), names)
    axes.set(xlabel="Predicted class", ylabel="True class", ylim=(size - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


def pairs_with_roc(metrics: ClassesPerformance) -> list[PairPerformance]:
    return [pair for pair in drawn(metrics.pairs) if pair.auc]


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
    best, nested = 100 * curve["balanced_accuracy"], 100 * metrics.balanced_accuracy.value
    handles: dict[str, Artist] = {
        "Nested result": axes.axhline(nested, color=COLOURS[1]),
        "Best candidate (optimistic)": axes.plot(curve["components"], best, ".-", color=GREY, lw=0.8)[0],
    }
    if peak.components:
        (handles["Peak (optimistic)"],) = axes.plot(
            peak.components, 100 * peak.balanced_accuracy, "o", color=INK, fillstyle="none", markersize=6
        )
    if is_known(metrics.chance):
        handles["Chance for the nested result"] = draw_chance(axes, 100 * metrics.chance)
    if curve["components"].max() > 50:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Principal components", ylabel="Balanced accuracy (%)")
    zoom_to(axes, [*best, nested, 100 * metrics.chance_level], of_percentages=True)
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
    ticks = np.array(fitted_labels([*classes, _UNKNOWN_CLASS], width=14))

    pairs = drawn(metrics.pairs)
    figure, panels = new_panels(len(pairs), row_height=2.3)
    for axes, pair in zip(panels, pairs, strict=True):
        values = numbers(predictions, pair.scaled_column)
        negative, positive = classes.index(pair.negative), classes.index(pair.positive)
        shown = np.unique(groups) if everyone else np.array([negative, positive])
        for place, group in enumerate(shown):
            people = groups == group
            size = 3.5 if len(groups) < 300 else 1.8
            axes.plot(place + jitter[people], values[people], markersize=size, **_dots(group, len(classes)))
        _mark_sides(axes, values[np.isin(groups, shown)], names[negative], names[positive])
        is_crowded = len(shown) * max(len(line) for tick in ticks[shown] for line in tick.split("\n")) > 30
        axes.set_xticks(range(len(shown)), ticks[shown], rotation=90 if is_crowded else 0)
        axes.set(xlim=(-0.6, len(shown) - 0.4), xlabel="True class", ylabel="Scaled decision value")
        axes.set_title(pair_title(metrics, pair))
    return figure


@figure_style()
def calibration_figure(metrics: ClassesPerformance, predictions: pd.DataFrame) -> Figure:
    """For each class: the share of people who are in it, against their probability of it."""
    people = predictions[texts(predictions, "true").isin(metrics.classes)]
    classes = drawn(metrics.calibration)
    figure, panels = new_panels(len(classes), row_height=2.6)
    for axes, each in zip(panels, classes, strict=True):
        are_in_it = (texts(people, "true") == each.name).to_numpy(bool)
        draw_calibration(axes, numbers(people, probability_column(each.name)), are_in_it, each)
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
