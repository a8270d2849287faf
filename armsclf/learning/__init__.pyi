from .candidates import Candidate
from .covariates import SITE, Coding
from .cross_validation import CrossValidation, cross_validate
from .design import check_design
from .estimator import ArmsClassifier
from .features import Features, MapFeatures, Matrix, TableFeatures
from .fitting import Direction, Fit, back_project, build_model, fit_fold
from .folds import Folds
from .intervals import Estimate
from .machines import Machines
from .metrics import PairPerformance, Performance, Rates, performance
from .model import Model
from .permutations import PermutationTest, p_values
from .sample import Sample, class_pairs

__all__ = [
    "SITE",
    "ArmsClassifier",
    "Candidate",
    "Coding",
    "CrossValidation",
    "Direction",
    "Estimate",
    "Features",
    "Fit",
    "Folds",
    "Machines",
    "MapFeatures",
    "Matrix",
    "Model",
    "PairPerformance",
    "Performance",
    "PermutationTest",
    "Rates",
    "Sample",
    "TableFeatures",
    "back_project",
    "build_model",
    "check_design",
    "class_pairs",
    "cross_validate",
    "fit_fold",
    "p_values",
    "performance",
]
