from .analysis import analysis_page, plot_analysis
from .content import (
    AnalysisContent,
    MapPattern,
    ModelContent,
    PersonContent,
    PredictionContent,
    StudyContent,
    VoxelwiseMaps,
    drawn_parts,
)
from .page import notebook_frame
from .person import person_page
from .prediction import plot_prediction, prediction_page
from .quality_figure import plot_quality
from .study import study_page
from .terminal import analysis_summary, prediction_summary

__all__ = [
    "AnalysisContent",
    "MapPattern",
    "ModelContent",
    "PersonContent",
    "PredictionContent",
    "StudyContent",
    "VoxelwiseMaps",
    "analysis_page",
    "analysis_summary",
    "drawn_parts",
    "notebook_frame",
    "person_page",
    "plot_analysis",
    "plot_prediction",
    "plot_quality",
    "prediction_page",
    "prediction_summary",
    "study_page",
]
