"""The SVM as the search sees it."""

from dataclasses import dataclass, replace

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.pca import Components
from armsclf.learning.svm.grid import Candidate, SvmGrid
from armsclf.learning.svm.machines import FIT_TOLERANCE, SEARCH_TOLERANCE, solve_grid


@dataclass(frozen=True)
class Svm:
    grid: SvmGrid
    n_classes: int
    tolerance: float = SEARCH_TOLERANCE

    @property
    def candidates(self) -> list[Candidate]:
        return self.grid.candidates

    @property
    def most_components(self) -> int | None:
        return self.grid.components[-1]

    def only(self, candidate: Candidate) -> "Svm":
        return replace(self, grid=SvmGrid.of(candidate), tolerance=FIT_TOLERANCE)

    def held_out(self, pca: Components, codes: Integers) -> Floats:
        solutions = solve_grid(pca, codes, self.n_classes, self.grid, self.tolerance)
        values = np.array([each.values for each in solutions])
        return values.reshape(-1, *values.shape[3:])
