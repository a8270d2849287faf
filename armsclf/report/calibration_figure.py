"""The calibration plot, for any model that gives probabilities."""

import numpy as np
from matplotlib.axes import Axes

from armsclf.arrays import Booleans, Floats
from armsclf.report.style import COLOURS, GREY, INK
from armsclf.stats.calibration import Calibration, calibration_curve

_BARS = np.linspace(0, 1, 41)
# The histogram stands on this line below the plot, and its bars reach this far up and down.
_BASE, _REACH = -0.14, 0.1


def draw_calibration(
    axes: Axes, probability: Floats, events: Booleans, calibration: Calibration, event_weight: float = 1
) -> None:
    """The groups of `calibration` with their intervals, a smooth curve, and a histogram of each outcome."""
    predicted = [group.predicted for group in calibration.bins]
    shares, lows, highs = np.transpose(
        [(group.observed.value, group.observed.low, group.observed.high) for group in calibration.bins]
    )
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, linestyle=":")
    axes.vlines(predicted, lows, highs, color=GREY, linewidth=0.6)
    axes.plot(predicted, shares, "o", color=INK, markersize=3)
    axes.plot(*calibration_curve(probability, events, event_weight), color=COLOURS[0], gid="smooth curve")
    _draw_histogram(axes, probability, events)
    axes.set(xlim=(-0.02, 1.02), ylim=(_BASE - _REACH - 0.02, 1.02), aspect="equal")
    axes.set(xlabel="Predicted probability", ylabel="Share with the event")
    axes.set_yticks(np.linspace(0, 1, 6))
    axes.spines["left"].set_bounds(0, 1)


def _draw_histogram(axes: Axes, probability: Floats, events: Booleans) -> None:
    with_event, without = (np.histogram(probability[side], _BARS)[0] for side in (events, ~events))
    scale = _REACH / max(with_event.max(), without.max())
    for counts, sign, colour, name in ((with_event, 1, COLOURS[1], "yes"), (without, -1, COLOURS[0], "no")):
        axes.stairs(_BASE + sign * scale * counts, _BARS, baseline=_BASE, fill=True, color=colour)
        axes.text(-0.04, _BASE + sign * _REACH / 2, name, ha="right", va="center")
    axes.hlines(_BASE, 0, 1, color=INK, linewidth=0.4)
