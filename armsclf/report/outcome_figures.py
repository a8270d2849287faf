"""Figures of how well a number, or a time to an event, was predicted."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.learning.performance.survival import SurvivalPerformance
from armsclf.learning.targets.survival import RISK_COLUMN
from armsclf.report.content import numbers
from armsclf.report.formats import number
from armsclf.report.measures import amount
from armsclf.report.style import COLOURS, GREY, SINGLE_COLUMN, figure_style, fitted_labels, legend, new_figure

_DASHES = (":", "--", "-")


@figure_style()
def scatter_figure(figures: NumbersPerformance, predictions: pd.DataFrame, target: str) -> Figure:
    true, predicted = numbers(predictions, "true"), numbers(predictions, "predicted")
    figure = new_figure(SINGLE_COLUMN, 3.3)
    axes = figure.subplots()
    axes.plot(true, predicted, "o", markersize=3.5 if len(true) < 300 else 1.8, alpha=0.8, markeredgewidth=0)
    limits = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
    axes.plot(limits, limits, color=GREY, linestyle=":", linewidth=0.8)
    (name,) = fitted_labels([target], width=36, lines=1)
    axes.set(xlim=limits, ylim=limits, xlabel=f"True {name}", ylabel=f"Predicted {name}", aspect=1)
    axes.set_title(f"MAE {amount(figures.mae.value)}, R² {number(figures.r2.value)}")
    return figure


@figure_style()
def kaplan_meier_figure(figures: SurvivalPerformance) -> Figure:
    """The risk of the event in each third of the risk score, over the numbers still followed."""
    figure = new_figure(SINGLE_COLUMN, 3.7)
    axes, table = figure.subplots(2, sharex=True, height_ratios=[5, 1])
    groups, lines = figures.risk_groups, []
    for group, colour, dashes in zip(groups, (COLOURS[0], GREY, COLOURS[1]), _DASHES, strict=False):
        times, risks = np.append(0, group.curve.times), 100 * np.append(0, group.curve.risks)
        lines += axes.step(times, risks, where="post", color=colour, linestyle=dashes)
    axes.axvline(figures.horizon, color=GREY, linewidth=0.6)
    longest = max(group.curve.times[-1] for group in groups)
    axes.set(xlim=(0, longest), ylim=(0, None), ylabel="Risk of the event (%)")
    axes.tick_params(labelbottom=True)
    axes.set_xlabel("Follow-up time")
    names = [group.name.capitalize() for group in groups]
    legend(figure, lines, names, loc="outside upper center", ncols=3, title="Risk score")

    ticks = np.array([tick for tick in axes.get_xticks() if 0 <= tick <= longest])
    for row, group in enumerate(groups):
        for tick, n in zip(ticks, group.curve.followed_at(ticks), strict=True):
            table.text(tick, row, f"{n:.0f}", ha="center", va="center")
    table.set_yticks(range(len(groups)), [group.name for group in groups])
    table.set(ylim=(-0.6, len(groups) - 0.4))
    table.set_title("Number at risk", loc="left")
    table.tick_params(length=0, labelbottom=False, pad=12)
    table.spines[:].set_visible(False)
    return figure


@figure_style()
def risk_calibration_figure(figures: SurvivalPerformance, predictions: pd.DataFrame) -> Figure:
    """Thirds of the risk score, above a histogram of the risks. Censoring rules out a logistic curve."""
    figure = new_figure(SINGLE_COLUMN, 3.3)
    axes = figure.subplots()
    predicted = [group.predicted for group in figures.risk_groups]
    observed = [group.observed for group in figures.risk_groups]
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=0.8)
    axes.vlines(predicted, [each.low for each in observed], [each.high for each in observed], linewidth=0.7)
    axes.plot(predicted, [each.value for each in observed], "o", clip_on=False)
    counts, edges = np.histogram(numbers(predictions, RISK_COLUMN), np.linspace(0, 1, 41))
    axes.stairs(0.12 * counts / counts.max() - 0.16, edges, baseline=-0.16, fill=True, color=GREY)
    axes.set(xlim=(0, 1), ylim=(-0.16, 1), yticks=np.linspace(0, 1, 6), aspect=1)
    axes.set(xlabel=f"Predicted risk by time {figures.horizon:g}", ylabel="Kaplan–Meier risk")
    axes.spines["left"].set_bounds(0, 1)
    return figure
