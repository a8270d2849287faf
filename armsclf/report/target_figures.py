"""Which figures show a target's performance, in a cross-validation and in new people alike."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from armsclf.learning.performance.base import Figures
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.learning.performance.survival import SurvivalPerformance
from armsclf.report import outcome_figures, performance_figures

Drawings = dict[str, Callable[[], Figure]]


def target_figures(
    figures: Figures, predictions: pd.DataFrame, target: str, within: str | None = None
) -> Drawings:
    """The first is the main one. ROC curves compare people `within` the values of that column."""
    if isinstance(figures, NumbersPerformance):
        return {"scatter": partial(outcome_figures.scatter_figure, figures, predictions, target)}
    if isinstance(figures, SurvivalPerformance):
        return {
            "survival": partial(outcome_figures.kaplan_meier_figure, figures),
            "calibration": partial(outcome_figures.risk_calibration_figure, figures, predictions),
        }
    assert isinstance(figures, ClassesPerformance)
    drawings: Drawings = {"confusion": partial(performance_figures.confusion_figure, figures)}
    if performance_figures.pairs_with_roc(figures):
        drawings["roc"] = partial(performance_figures.roc_figure, figures, predictions, within)
    if figures.calibration:
        drawings["calibration"] = partial(performance_figures.calibration_figure, figures, predictions)
    return drawings
