"""Figures that set the result against chance: the permutation test and the learning curve."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from armsclf.arrays import Floats
from armsclf.report.content import drawn, numbers
from armsclf.report.formats import p_statement
from armsclf.report.measures import wording
from armsclf.report.performance_figures import pair_title
from armsclf.report.style import (
    COLOURS,
    INK,
    LIGHT_GREY,
    draw_chance,
    figure_style,
    legend,
    new_panels,
    zoom_to,
)
from armsclf.store.metrics import AnalysisMetrics, ClassifierMetrics


@figure_style()
def permutation_figure(metrics: AnalysisMetrics, permutations: pd.DataFrame) -> Figure:
    """The scores with permuted outcomes beside the observed one, for the whole and for each pair."""
    tests: list[tuple[str, float, float | None, str]] = [
        ("All classes", metrics.score.value, metrics.p_value, metrics.measure)
    ]
    factor, label = _axis_of(metrics)
    if isinstance(metrics, ClassifierMetrics):
        for pair in drawn(metrics.pairs) if len(metrics.pairs) > 1 else ():
            tests.append((pair_title(metrics, pair), pair.balanced_accuracy.value, pair.p_value, pair.column))
    figure, panels = new_panels(len(tests), row_height=1.7)
    for axes, (title, score, p_value, column) in zip(panels, tests, strict=True):
        null = factor * numbers(permutations, column)
        axes.stairs(*np.histogram(null, _bins(null)), fill=True, color=LIGHT_GREY)
        chance = axes.axvline(float(null.mean()), color=INK, linestyle=":", linewidth=0.9)
        observed = axes.axvline(factor * score, color=COLOURS[1], clip_on=False)
        axes.use_sticky_edges = False
        axes.update_datalim([(factor * score, 0)])
        axes.autoscale_view()
        axes.set(ylim=(0, None), xlabel=label, ylabel="Permutations")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set_title(f"{title}\n{p_statement(p_value)}" if len(tests) > 1 else p_statement(p_value))
    handles = [Patch(color=LIGHT_GREY), chance, observed]
    legend(figure, handles, ["Permuted", "Chance", "Observed"], loc="outside lower center", ncols=3)
    return figure


@figure_style()
def learning_curve_figure(metrics: AnalysisMetrics) -> Figure:
    """The held-out score against the number of people trained on."""
    factor, label = _axis_of(metrics)
    curve = pd.DataFrame(map(dict, metrics.learning_curve))
    mean, least, greatest = (factor * curve[name] for name in ("mean", "least", "greatest"))
    figure, (axes,) = new_panels(1, row_height=2.9)
    handles: dict[str, Artist] = {"Mean of single splits": axes.plot(curve["n_train"], mean, "o-")[0]}
    if (greatest > least).any():
        handles["Their range"] = axes.fill_between(curve["n_train"], least, greatest, alpha=0.2, linewidth=0)
    chance = factor * metrics.chance_level
    handles["Chance" if metrics.n_permutations else "Guessing"] = draw_chance(axes, chance)
    axes.set(xlim=(0, 1.05 * curve["n_train"].max()), xlabel="Participants trained on", ylabel=label)
    zoom_to(axes, [least.min(), greatest.max(), chance], of_percentages=factor == 100)
    legend(figure, list(handles.values()), list(handles), loc="outside lower center", ncols=3)
    return figure


def _axis_of(metrics: AnalysisMetrics) -> tuple[int, str]:
    """The factor of the main measure, and its label."""
    title = wording(metrics).title
    return (100, f"{title} (%)") if isinstance(metrics, ClassifierMetrics) else (1, title)


def _bins(values: Floats) -> Floats:
    """Accuracies come in steps. Bins of a whole number of steps keep false gaps out of the histogram."""
    distinct = np.unique(values.round(6))
    step = float(np.diff(distinct).min()) if len(distinct) > 1 else 2.0
    width = step * np.ceil(np.ptp(distinct) / 20 / step) or step
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width)
