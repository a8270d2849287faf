"""subgroups.tsv as a forest plot."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from armsclf.arrays import Booleans, Floats
from armsclf.learning.performance.base import FEWEST, Figures
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.report.content import numbers, texts
from armsclf.report.style import COLOURS, DOUBLE_COLUMN, GREY, INK, figure_style, fitted_labels, new_figure
from armsclf.report.subgroup_findings import Panel, panels_of

_MOST_LEVELS = 30
_MOST_PANELS = 6  # With more classes, only the balanced accuracy is drawn.


@figure_style()
def subgroups_figure(table: pd.DataFrame, figures: Figures) -> Figure:
    """`figures` are everyone's. Of a variable with very many levels, the largest are drawn."""
    rank = pd.Series(numbers(table, "n"), table.index).groupby(table["variable"]).rank("first", False)
    table, panels = table[rank <= _MOST_LEVELS], panels_of(figures, partial(fitted_labels, width=16, lines=1))
    panels = panels if len(panels) <= _MOST_PANELS else panels[:1]
    variables = texts(table, "variable")
    is_first = (variables != variables.shift()).to_numpy(bool, na_value=True)
    places = np.arange(len(table)) + 1.3 * is_first.cumsum()

    figure = new_figure(min(DOUBLE_COLUMN, 2.2 + 1.8 * len(panels)), 0.75 + 0.16 * places[-1])
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, panel in zip(row, panels, strict=True):
        _draw(axes, table, places, panel)
        axes.set_title(panel.title if len(panels) < 4 else panel.title.replace(" ", "\n", 1))
        if isinstance(figures, ClassesPerformance):
            axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel="%")
            axes.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
    if isinstance(figures, NumbersPerformance):
        row[0].plot(numbers(table, "mae_of_mean"), places, "x", color=INK, markeredgewidth=0.6)
    row[0].set_xlim(0, None if isinstance(figures, NumbersPerformance) else 1)
    _label_rows(row[0], table, places, is_first)
    return figure


def subgroups_caption(figures: Figures) -> str:
    few = {"balanced_accuracy": "participants of a class", "mae": "participants", "c_index": "events"}[
        figures.measure
    ]
    guessing = "The dotted line is guessing."
    if isinstance(figures, NumbersPerformance):
        guessing = "A cross is the error of always guessing the subgroup’s own mean."
    return (
        f"Each subgroup with its 95% interval. The grey line is everyone’s result. {guessing} A figure is "
        f"left out where it would rest on fewer than {FEWEST} {few}. Among many subgroups, some stand out "
        "by chance. The numbers are in subgroups.tsv."
    )


def _draw(axes: Axes, table: pd.DataFrame, places: Floats, panel: Panel) -> None:
    values, lows, highs = (numbers(table, panel.column + end) for end in ("", "_low", "_high"))
    axes.axvline(panel.overall, color=GREY, linewidth=0.7)
    if panel.guessing is not None:
        axes.axvline(panel.guessing, color=INK, linestyle=":", linewidth=0.8)
    axes.hlines(places, lows, highs, color=COLOURS[0], linewidth=0.9)
    axes.plot(values, places, "s", color=COLOURS[0], clip_on=False)
    for place in places[np.isnan(values)]:
        axes.text(
            0.02, place, "too few", transform=axes.get_yaxis_transform(), va="center", color=GREY, size=6
        )
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0, pad=6)


def _label_rows(axes: Axes, table: pd.DataFrame, places: Floats, is_first: Booleans) -> None:
    headings = fitted_labels(texts(table, "variable")[is_first].tolist(), width=28, lines=1)
    levels = [
        f"{level} (n = {n:,.0f})"
        for _, rows in table.groupby("variable", sort=False)
        for level, n in zip(
            fitted_labels(texts(rows, "level").tolist(), width=22, lines=1), numbers(rows, "n"), strict=True
        )
    ]
    axes.set_yticks([*(places[is_first] - 1), *places], [*headings, *levels])
    for label in axes.get_yticklabels()[: len(headings)]:
        label.set_fontweight("bold")
    axes.set_ylim(places[-1] + 0.7, -0.3)
