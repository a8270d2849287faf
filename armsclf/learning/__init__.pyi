from .cross_validation import CrossValidation, cross_validate
from .estimators import ArmsClassifier, ArmsRegressor, ArmsSurvival
from .model import Model
from .permutations import PermutationTest
from .sample import Sample
from .sources import MapSource, TableSource
from .targets.classes import Classes
from .targets.numbers import Numbers
from .targets.survival import Survival

__all__ = [
    "ArmsClassifier",
    "ArmsRegressor",
    "ArmsSurvival",
    "Classes",
    "CrossValidation",
    "MapSource",
    "Model",
    "Numbers",
    "PermutationTest",
    "Sample",
    "Survival",
    "TableSource",
    "cross_validate",
]
