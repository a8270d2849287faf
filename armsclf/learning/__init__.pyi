from .cross_validation import CrossValidation, cross_validate
from .design import check_design
from .estimator import ArmsClassifier
from .fitting import Direction, Fit, back_project, build_model, fit_fold
from .folds import Folds
from .metrics import Performance, performance
from .model import Model
from .permutations import PermutationTest
from .sample import Sample
from .sources import MapSource, Source, TableSource
from .targets.classes import Classes, class_pairs

__all__ = [
    "ArmsClassifier",
    "Classes",
    "CrossValidation",
    "Direction",
    "Fit",
    "Folds",
    "MapSource",
    "Model",
    "Performance",
    "PermutationTest",
    "Sample",
    "Source",
    "TableSource",
    "back_project",
    "build_model",
    "check_design",
    "class_pairs",
    "cross_validate",
    "fit_fold",
    "performance",
]
