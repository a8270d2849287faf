"""The SVMs that the search weighs or chooses among."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from armsclf.arrays import Floats
from armsclf.learning.candidates import Candidate
from armsclf.learning.targets.classes import Classes
from armsclf.settings.learning import LearningSettings

# Gamma is over the training people's mean squared distance, so that 2 is scikit-learn's "scale".
COSTS, GAMMAS = (0.25, 1.0, 4.0, 16.0), (0.125, 0.5, 2.0)
ENSEMBLE_COSTS, ENSEMBLE_GAMMAS = (1.0,), (0.5, 2.0)
LINEAR_COSTS = (0.0625, 0.25, 1.0, 4.0)
MOST_PEOPLE_FOR_HINGE_LOSS, MOST_LANDMARKS = 500, 256
_LEAST_SQUARES_COSTS = (4.0,)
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

    def score_scales(self, variances: Floats, count: int | None) -> Floats:
        """What the first `count` components' scores are divided by."""
        return np.sqrt(variances[:count]) if self.scaled and count else np.ones(len(variances[:count]))


@dataclass(frozen=True)
class GridLearner:
    """What the two ways of fitting SVMs share."""

    grids: tuple[SvmGrid, ...]
    target: Classes

    balances_merit = False

    @property
    def candidates(self) -> list[Candidate]:
        return [candidate for grid in self.grids for candidate in grid.candidates]

    @property
    def priors(self) -> Floats:
        """Each grid weighs the same."""
        sizes = np.array([len(grid.candidates) for grid in self.grids])
        return np.repeat(1 / sizes, sizes)

    def only(self, candidate: Candidate) -> Self:
        grid = SvmGrid((candidate.components,), (candidate.gamma,), (candidate.c,), self.grids[0].scaled)
        return replace(self, grids=(grid,))


def uses_least_squares(settings: LearningSettings, n_people: int) -> bool:
    """By the size of the whole sample, so that every fold has the same kind of model."""
    return settings.selection == "ensemble" and n_people > MOST_PEOPLE_FOR_HINGE_LOSS


def plan_grids(
    settings: LearningSettings, most_components: int, least_squares: bool = False
) -> tuple[SvmGrid, ...]:
    """One grid to choose from or, for an ensemble, a small one with linear SVMs beside it."""
    counts, scaled = _counts(settings, max(1, most_components)), settings.scale_components
    is_rbf = settings.kernel == "rbf"
    if settings.selection == "best":
        return (SvmGrid(counts, GAMMAS if is_rbf else (None,), COSTS, scaled),)
    linear = SvmGrid((None,) if settings.components == "search" else counts, (None,), LINEAR_COSTS, scaled)
    if not is_rbf and settings.components != "search":
        return (linear,)
    costs = _LEAST_SQUARES_COSTS if least_squares else ENSEMBLE_COSTS
    return SvmGrid(counts, ENSEMBLE_GAMMAS if is_rbf else (None,), costs, scaled), linear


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
