"""The permutation test as a figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from armsclf.arrays import Floats
from armsclf.report.content import numbers
from armsclf.report.formats import p_statement
from armsclf.report.measures import wording
from armsclf.report.performance_figures import pair_title
from armsclf.report.style import COLOURS, INK, LIGHT_GREY, figure_style, legend, new_panels
from armsclf.store.metrics import AnalysisMetrics, ClassifierMetrics


@figure_style()
def permutation_figure(metrics: AnalysisMetrics, permutations: pd.DataFrame) -> Figure:
    """The scores with permuted outcomes beside the observed one, for the whole and for each pair."""
    tests: list[tuple[str, float, float | None, str]] = [
        ("All classes", metrics.score.value, metrics.p_value, metrics.measure)
    ]
    factor, label = 1, wording(metrics).title
    if isinstance(metrics, ClassifierMetrics):
        factor, label = 100, f"{label} (%)"
        for pair in metrics.pairs if len(metrics.pairs) > 1 else ():
            tests.append((pair_title(metrics, pair), pair.balanced_accuracy.value, pair.p_value, pair.column))
    figure, panels = new_panels(len(tests), row_height=1.7)
    for axes, (title, score, p_value, column) in zip(panels, tests, strict=True):
        null = factor * numbers(permutations, column)
        axes.stairs(*np.histogram(null, _bins(null)), fill=True, color=LIGHT_GREY)
        chance = axes.axvline(null.mean(), color=INK, linestyle=":", linewidth=0.9)
        observed = axes.axvline(factor * score, color=COLOURS[1], clip_on=False)
        axes.set(xlabel=label, ylabel="Permutations")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set_title(f"{title}\n{p_statement(p_value)}" if len(tests) > 1 else p_statement(p_value))
    handles = [Patch(color=LIGHT_GREY), chance, observed]
    legend(figure, handles, ["Permuted", "Chance", "Observed"], loc="outside lower center", ncols=3)
    return figure


def _bins(values: Floats) -> Floats:
    """Accuracies come in steps. Bins of a whole number of steps keep false gaps out of the histogram."""
    distinct = np.unique(values.round(6))
    step = float(np.diff(distinct).min()) if len(distinct) > 1 else 2.0
    width = step * np.ceil(np.ptp(distinct) / 20 / step) or step
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width)
