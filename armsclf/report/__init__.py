"""Figures, HTML pages and terminal summaries. Names load on first use: only figures need matplotlib."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armsclf.report.analysis import analysis_page, plot_analysis
    from armsclf.report.content import AnalysisContent, MapPattern, PredictionContent, StudyContent
    from armsclf.report.page import notebook_frame
    from armsclf.report.prediction import plot_prediction, prediction_page
    from armsclf.report.quality_figure import plot_quality
    from armsclf.report.study import study_page
    from armsclf.report.terminal import analysis_summary, prediction_summary

__all__ = [
    "AnalysisContent",
    "MapPattern",
    "PredictionContent",
    "StudyContent",
    "analysis_page",
    "analysis_summary",
    "notebook_frame",
    "plot_analysis",
    "plot_prediction",
    "plot_quality",
    "prediction_page",
    "prediction_summary",
    "study_page",
]

_LIGHTEST_FIRST = ("content", "page", "study", "terminal", "quality_figure", "prediction", "analysis")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _LIGHTEST_FIRST)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
