"""Figures of the risk model."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from armsclf.arrays import Booleans
from armsclf.odds import Combinations, CurvePredictor, Ranking, roc_curve
from armsclf.report.calibration_figure import draw_calibration
from armsclf.report.formats import counted, number
from armsclf.report.risk.content import RiskContent
from armsclf.report.style import (
    COLOURS,
    DOUBLE_COLUMN,
    GREY,
    INK,
    LIGHT_GREY,
    MARKERS,
    SINGLE_COLUMN,
    figure_style,
    fitted_labels,
    legend,
    new_figure,
    new_panels,
)

MOST_LINES = 400
MOST_RATIOS = 40
MOST_CURVES = 6
MOST_PANELS = 12
_DASHES = ("--", "-.", ":")


def risk_figures(content: RiskContent) -> dict[str, Callable[[], Figure]]:
    """The figures that this content allows, not yet drawn."""
    figures = {"probabilities": partial(probability_figure, content)}
    if content.events is not None:
        ranking = Ranking.of(content.risks, content.events)
        if content.performance.auc:
            figures["roc"] = partial(roc_figure, content, ranking)
            if content.combinations and len(content.risks.stages) > 1:
                figures["combinations"] = partial(combination_figure, content.combinations, content, ranking)
        figures["calibration"] = partial(calibration_figure, content, content.events)
        figures["decision"] = partial(decision_figure, content)
        if content.is_graded_fit:
            if content.model.informative:
                figures["ratios"] = partial(graded_figure, content)
        elif content.is_fit and content.tables["predictors"]["lr_positive"].notna().any():
            figures["ratios"] = partial(ratio_figure, content)
        if content.is_fit and content.tables["predictors"]["auc"].notna().any():
            figures["predictors"] = partial(predictor_figure, content, content.events)
    return dict(figures)


@figure_style()
def probability_figure(content: RiskContent) -> Figure:
    """One line for each person, from the prior through the stages."""
    risks, events = content.risks, content.events
    paths = np.column_stack([risks.prior, risks.by_stage])
    groups = {"Everyone": paths} if events is None else {"No event": paths[~events], "Event": paths[events]}
    figure = new_figure(DOUBLE_COLUMN, 2.8)
    steps = np.arange(paths.shape[1])
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, (name, members), colour in zip(panels, groups.items(), COLOURS, strict=False):
        shown = members[np.linspace(0, len(members) - 1, min(len(members), MOST_LINES)).astype(int)]
        lines = [np.column_stack([steps, path]) for path in shown]
        opacity = float(np.clip(3 / np.sqrt(len(shown)), 0.15, 0.8))
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.8, alpha=opacity))
        for bound in (risks.low_risk, risks.high_risk):
            axes.axhline(bound, color=GREY, linewidth=0.6, linestyle=":")
        axes.set_xticks(steps, fitted_labels(["prior", *risks.stages], width=max(50 // len(steps), 6)))
        axes.set(
            xlim=(-0.15, steps[-1] + 0.15), ylim=(-0.02, 1.02), title=f"{name} ({counted(len(members))})"
        )
    figure.supxlabel("After the stage", size="medium")
    panels[0].set_ylabel("Cross-validated probability" if content.is_fit else "Probability")
    return figure


@figure_style()
def roc_figure(content: RiskContent, ranking: Ranking) -> Figure:
    risks = content.risks
    figure, axes = _square("1 − specificity", "Sensitivity")
    styles = [*islice(cycle(_DASHES), len(risks.stages) - 1), "-"]
    lines = [
        axes.plot(*ranking.roc(scores), linestyle=style)[0]
        for scores, style in zip(risks.scores, styles, strict=True)
    ]
    names = fitted_labels([risks.stages[0], *(f"+ {name}" for name in risks.stages[1:])], lines=1)
    labels = [
        f"{name}, AUC {number(stage.auc.value)}{_whose(stage.n_with_results, content)}"
        for name, stage in zip(names, content.performance.stages, strict=True)
    ]
    legend(axes, lines, labels, loc="lower right")
    within = ", within sites" if content.performance.within_sites else ""
    axes.set_title(f"All {counted(content.n_assessed)}{within}")
    return figure


@figure_style()
def combination_figure(combinations: Combinations, content: RiskContent, ranking: Ranking) -> Figure:
    """A panel for the single stages, one for the pairs, and so on. Stages go by their numbers."""
    stages = content.risks.stages
    figure, panels = new_panels(len(stages), row_height=2.3)
    scored = list(zip(combinations.each, combinations.scores, strict=True))
    for size, axes in enumerate(panels, 1):
        shown = [(one, scores) for one, scores in scored if len(one.stages) == size][:MOST_CURVES]
        _frame(axes, "1 − specificity", "Sensitivity")
        lines = [axes.plot(*ranking.roc(scores), linewidth=1)[0] for _, scores in shown]
        names = ["+".join(str(stages.index(name) + 1) for name in one.stages) for one, _ in shown]
        if size == 1:
            names = fitted_labels(
                [f"{index} {name}" for index, name in enumerate(stages[:MOST_CURVES], 1)], 16, 1
            )
        labels = [
            f"{name}, AUC {number(one.auc.value)}{_whose(one.n_with_results, content) if size == 1 else ''}"
            for name, (one, _) in zip(names, shown, strict=True)
        ]
        legend(axes, lines, labels, loc="lower right")
        axes.set_title(f"{counted(size, 'stage')}, all {counted(content.n_assessed)}")
    return figure


@figure_style()
def predictor_figure(content: RiskContent, events: Booleans) -> Figure:
    table = content.tables["predictors"].dropna(subset="auc").nlargest(MOST_CURVES, "auc")
    figure, axes = _square("1 − specificity", "Sensitivity")
    curves = [roc_curve(content.candidates[index].values, events) for index in table.index]
    lines = [axes.plot(1 - curve.specificity, curve.sensitivity, linewidth=1)[0] for curve in curves]
    names = fitted_labels(list(table["predictor"]), lines=1)
    labels = [f"{name}, AUC {number(auc)}" for name, auc in zip(names, table["auc"], strict=True)]
    legend(axes, lines, labels, loc="lower right")
    return figure


@figure_style()
def calibration_figure(content: RiskContent, events: Booleans) -> Figure:
    figure, risks = new_figure(SINGLE_COLUMN, 3.5), content.risks
    calibration = content.performance.calibration
    draw_calibration(figure.subplots(), risks.probability, events, calibration, risks.event_weight)
    return figure


@figure_style()
def decision_figure(content: RiskContent) -> Figure:
    curve = content.performance.decision_curve
    figure = new_figure(SINGLE_COLUMN, 3.1)
    axes = figure.subplots()
    lines = [
        *axes.plot(curve.thresholds, curve.net_benefit, zorder=3),
        *axes.plot(curve.thresholds, curve.treat_all, color=GREY, linestyle="--"),
        axes.axhline(0, color=INK, linewidth=0.6),
    ]
    top = max(curve.treat_all[0], *curve.net_benefit, 0.01)
    axes.set(xlim=(0, 1), ylim=(-0.35 * top, 1.1 * top), xlabel="Threshold probability", ylabel="Net benefit")
    legend(axes, lines, ["Act on the model", "Act on everyone", "Act on nobody"], loc="upper right")
    return figure


@figure_style()
def ratio_figure(content: RiskContent) -> Figure:
    table = content.tables["predictors"].dropna(subset="lr_positive")
    table = table.sort_values(["selected", "auc"], ascending=False).head(MOST_RATIOS).sort_index()
    figure = new_figure(DOUBLE_COLUMN, 0.95 + 0.17 * len(table))
    axes = figure.subplots()
    rows, handles = np.arange(len(table)), []
    for key, shift, colour, marker in zip(
        ("lr_positive", "lr_negative"), (-0.13, 0.13), COLOURS[1::-1], MARKERS, strict=False
    ):
        colours = np.where(table["selected"], colour, LIGHT_GREY).tolist()
        axes.hlines(rows + shift, table[f"{key}_low"], table[f"{key}_high"], colors=colours, linewidth=0.9)
        axes.scatter(table[key], rows + shift, c=colours, marker=marker, s=12, zorder=3)
        axes.scatter(
            table[f"used_{key}"].where(table["selected"]), rows + shift, c=INK, marker="|", s=22, zorder=4
        )
        handles += axes.plot([], [], marker=marker, color=colour)
    handles += [*axes.plot([], [], "|", color=INK, markersize=5), *axes.plot([], [], color=LIGHT_GREY)]
    axes.axvline(1, color=GREY, linewidth=0.6, linestyle=":")
    axes.set(xscale="log", ylim=(len(table) - 0.4, -0.6), xlabel="Likelihood ratio")
    axes.set_xlim(_ratio_scale(axes.xaxis))
    axes.set_yticks(
        rows, fitted_labels(list(table["predictor"] + " " + table["positive_result"].map(_condition)), 44, 1)
    )
    legend(
        figure,
        handles,
        ["LR+", "LR−", "As the model uses it", "Not selected"],
        loc="outside upper center",
        ncols=4,
    )
    return figure


@figure_style()
def graded_figure(content: RiskContent) -> Figure:
    """The ratio at each value, for the predictors whose ratios differ most."""
    used = [(one, stage.log_ratios(one)) for stage in content.model.stages for one in stage.informative]
    shown = sorted(used, key=lambda pair: -np.ptp(pair[1]))[:MOST_PANELS]
    figure, panels = new_panels(len(shown), row_height=1.35, sharey=True)
    titles = fitted_labels([one.name for one, _ in shown], 32, 1)
    for axes, (predictor, log_ratios), title in zip(panels, shown, titles, strict=True):
        if isinstance(predictor, CurvePredictor) and predictor.seen:
            points = [value for value, _ in predictor.curve]
            values = [predictor.seen[0], *points, predictor.seen[1]]
            axes.plot(values, np.exp(np.pad(log_ratios, 1, mode="edge")))
            axes.xaxis.set_major_locator(MaxNLocator(5))
        else:
            names = [name for name, _ in predictor.results]
            axes.plot(np.exp(log_ratios), "o")
            axes.set_xticks(range(len(names)), fitted_labels(names, max(32 // len(names), 4)))
            axes.set_xlim(-0.5, len(names) - 0.5)
        axes.axhline(1, color=GREY, linewidth=0.6, linestyle=":")
        axes.set(title=title, yscale="log")
    panels[0].set_ylim(_ratio_scale(panels[0].yaxis))
    figure.supylabel("Likelihood ratio", size="medium")
    return figure


def _ratio_scale(axis: Axis) -> tuple[float, float]:
    """Give a logarithmic axis plain numbers, and return limits that hold at least a half and 2."""
    least, most = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if most / least < 1e3 else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())
    return min(least, 0.45), max(most, 2.2)


def _whose(n_with_results: int, content: RiskContent) -> str:
    return f"\n(only {n_with_results:,} have it)" if n_with_results < content.n_assessed else ""


def _condition(definition: str) -> str:
    return definition if definition[0] in "<>=" else f"= {definition}"


def _square(horizontal: str, vertical: str) -> tuple[Figure, Axes]:
    figure = new_figure(SINGLE_COLUMN, 3.1)
    axes = figure.subplots()
    _frame(axes, horizontal, vertical)
    return figure, axes


def _frame(axes: Axes, horizontal: str, vertical: str) -> None:
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6, linestyle=":")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=horizontal, ylabel=vertical, aspect="equal")
