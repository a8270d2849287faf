"""The quality page's distributions, as a figure for a paper's supplement."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from armsclf.errors import InputError
from armsclf.report.study import STATUS_COLOURS, STATUSES, histograms
from armsclf.report.style import figure_style, legend, new_panels

_HATCHES = ("xxxx", "////", "")  # fail, warn, pass


@figure_style()
def plot_quality(quality: pd.DataFrame) -> Figure:
    """Histograms of the main measures of qc.tsv, stacked by status."""
    measures = histograms(quality)
    if not measures:
        raise InputError("A figure of quality needs the measures of two scans or more.")
    figure, panels = new_panels(len(measures), row_height=1.6)
    for axes, histogram in zip(panels, measures, strict=True):
        edges = np.linspace(histogram.low, histogram.high, histogram.counts.shape[1] + 1)
        tops = histogram.counts.cumsum(axis=0)
        layers = [
            axes.stairs(top, edges, baseline=top - counts, fill=True, facecolor=colour, hatch=hatch)
            for top, counts, colour, hatch in zip(
                tops, histogram.counts, STATUS_COLOURS.values(), _HATCHES, strict=True
            )
        ]
        axes.set(xlabel=histogram.measure.label, ylabel="Scans")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    legend(figure, layers, STATUSES, loc="outside lower center", ncols=3)
    return figure
