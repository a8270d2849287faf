"""The SVMs that the search weighs or chooses among."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from armsclf.learning.candidates import Candidate
from armsclf.settings.learning import LearningSettings

# Gamma is over the training people's mean squared distance, so that 2 is scikit-learn's "scale".
COSTS, GAMMAS = (0.25, 1.0, 4.0, 16.0), (0.125, 0.5, 2.0)
ENSEMBLE_COSTS, ENSEMBLE_GAMMAS = (1.0,), (0.5, 2.0)
LINEAR_COSTS = (0.0625, 0.25, 1.0, 4.0)
_ENSEMBLE_COUNTS = (2, 4, 8, 16)
_COUNTS_OF_LARGE_SAMPLES = (32, 64)  # a model holds a whole map for each component
_EVERY_COUNT_UP_TO = 50
_GEOMETRIC_COUNTS = 12
_MOST_COMPONENTS = 500


@dataclass(frozen=True)
class SvmGrid:
    """Every combination. `scaled` says whether a count of components is scaled to unit variance."""

    components: tuple[int | None, ...]
    gammas: tuple[float | None, ...]
    costs: tuple[float, ...]
    scaled: bool = True

    @property
    def candidates(self) -> list[Candidate]:
        """In the order in which they win ties: fewer components, then smaller gamma, then smaller C."""
        return [Candidate(*values) for values in product(self.components, self.gammas, self.costs)]


def plan_grids(settings: LearningSettings, most_components: int) -> tuple[SvmGrid, ...]:
    """One grid to choose from or, for an ensemble, a small one with linear SVMs beside it."""
    counts, scaled = _counts(settings, max(1, most_components)), settings.scale_components
    is_rbf = settings.kernel == "rbf"
    if settings.selection == "best":
        return (SvmGrid(counts, GAMMAS if is_rbf else (None,), COSTS, scaled),)
    linear = SvmGrid((None,) if settings.components == "search" else counts, (None,), LINEAR_COSTS, scaled)
    if not is_rbf and settings.components != "search":
        return (linear,)
    return SvmGrid(counts, ENSEMBLE_GAMMAS if is_rbf else (None,), ENSEMBLE_COSTS, scaled), linear


def _counts(settings: LearningSettings, most: int) -> tuple[int | None, ...]:
    if settings.components != "search":
        return (None if settings.components == "none" else settings.components,)
    if settings.selection == "ensemble":
        counts = [*_ENSEMBLE_COUNTS, *(count for count in _COUNTS_OF_LARGE_SAMPLES if 4 * count <= most)]
        return tuple(dict.fromkeys(min(count, most) for count in counts))
    if most <= _EVERY_COUNT_UP_TO:
        return tuple(range(1, most + 1))
    steps = np.geomspace(1, min(most, _MOST_COMPONENTS), _GEOMETRIC_COUNTS)
    return tuple(np.unique(steps.round().astype(int)).tolist())
