"""The settings that the search chooses among."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from armsclf.learning.pca import most_components
from armsclf.settings.learning import LearningSettings

COSTS = (0.25, 1.0, 4.0, 16.0)
GAMMAS = (0.125, 0.5, 2.0)  # over the training people's mean squared distance; 2 is scikit-learn's "scale"
_EVERY_COUNT_UP_TO = 50
_GEOMETRIC_COUNTS = 12
_MOST_COMPONENTS = 500  # a model holds a whole map for each


@dataclass(frozen=True)
class Candidate:
    """`components` is None without PCA, and `gamma` is None for the linear kernel."""

    components: int | None
    gamma: float | None
    c: float


@dataclass(frozen=True)
class SvmGrid:
    components: tuple[int | None, ...]
    gammas: tuple[float | None, ...]
    costs: tuple[float, ...]

    @classmethod
    def plan(
        cls, settings: LearningSettings, smallest_set: int, n_covariates: int, n_features: int
    ) -> "SvmGrid":
        counts: list[int | None]
        most = max(1, min(most_components(smallest_set, n_covariates, n_features), _MOST_COMPONENTS))
        if settings.components != "search":
            counts = [None if settings.components == "none" else settings.components]
        elif most <= _EVERY_COUNT_UP_TO:
            counts = list(range(1, most + 1))
        else:
            counts = np.unique(np.geomspace(1, most, _GEOMETRIC_COUNTS).round().astype(int)).tolist()
        return cls(tuple(counts), GAMMAS if settings.kernel == "rbf" else (None,), COSTS)

    @classmethod
    def of(cls, candidate: Candidate) -> "SvmGrid":
        return cls((candidate.components,), (candidate.gamma,), (candidate.c,))

    @property
    def candidates(self) -> list[Candidate]:
        """In the order in which they win ties: fewer components, then smaller gamma, then smaller C."""
        return [Candidate(*values) for values in product(self.components, self.gammas, self.costs)]
