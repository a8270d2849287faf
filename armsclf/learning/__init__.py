"""Maps to residuals to components to SVMs."""

from importlib import import_module
from typing import TYPE_CHECKING

from armsclf.learning.candidates import Candidate
from armsclf.learning.covariates import SITE, Coding
from armsclf.learning.design import check_design
from armsclf.learning.features import Features, MapFeatures, Matrix, TableFeatures
from armsclf.learning.folds import Folds
from armsclf.learning.intervals import Estimate
from armsclf.learning.metrics import PairPerformance, Performance, Rates, performance
from armsclf.learning.sample import Sample, class_pairs

if TYPE_CHECKING:
    from armsclf.learning.cross_validation import CrossValidation, cross_validate
    from armsclf.learning.estimator import ArmsClassifier
    from armsclf.learning.fitting import Direction, Fit, back_project, build_model, fit_fold
    from armsclf.learning.machines import Machines
    from armsclf.learning.model import Model
    from armsclf.learning.permutations import PermutationTest, p_values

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

# These import numba or scikit-learn, which a dry run should not wait for.
_ON_FIRST_USE = {
    "CrossValidation": "cross_validation",
    "cross_validate": "cross_validation",
    "ArmsClassifier": "estimator",
    "Direction": "fitting",
    "Fit": "fitting",
    "back_project": "fitting",
    "build_model": "fitting",
    "fit_fold": "fitting",
    "Machines": "machines",
    "Model": "model",
    "PermutationTest": "permutations",
    "p_values": "permutations",
}


def __getattr__(name: str) -> object:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
