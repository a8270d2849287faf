"""One-against-one SVMs as a learner."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.candidates import Candidate, Predictor
from armsclf.learning.pca import Components
from armsclf.learning.svm.batches import Problems, Solutions, solve_grid
from armsclf.learning.svm.grid import GridLearner, SvmGrid
from armsclf.learning.svm.machines import Machines

SEARCH_TOLERANCE = 1e-3  # LIBSVM's default
FIT_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Svm(GridLearner):
    tolerance: float = SEARCH_TOLERANCE

    def only(self, candidate: Candidate) -> Self:
        return replace(super().only(candidate), tolerance=FIT_TOLERANCE)

    def held_out(self, pca: Components, codes: Integers) -> Floats:
        problems = self._problems(pca, codes)
        parts = [each.values * problems.signs for _, _, each in self._solutions(pca, problems)]
        return np.concatenate([part.reshape(len(part) * part.shape[1], *part.shape[2:]) for part in parts])

    def fit(self, pca: Components, codes: Integers, factors: Floats, weights: Floats) -> Predictor:
        """Linear SVMs collapse into one direction for each pair."""
        problems = self._problems(pca, codes)
        n_pairs, signs = factors.shape[1], problems.signs[0].astype(float)
        linear, pattern = np.zeros((2, n_pairs, len(pca.variances)))
        offset, machines, shares = np.zeros(n_pairs), [], zip(factors, weights, strict=True)
        for grid, count, solved in self._solutions(pca, problems):
            scales = solved.score_scales
            scores, used = pca.scores[pca.train, : len(scales)] / scales, slice(len(scales))
            for (row, gamma), column in product(enumerate(grid.gammas), range(len(grid.costs))):
                factor, weight = next(shares)
                signed = solved.coefficients[row, column, 0] * signs
                offset += factor * (solved.intercepts[row, column, 0] * signs)[:, 0]
                pattern[:, used] += weight[:, None] * scales * _support_vector_differences(scores, signed)
                coefficients, support = factor[:, None] * signed, signed.any(axis=0)
                if gamma is None:
                    linear[:, used] += coefficients @ scores * (2 / solved.squared_distance / scales)
                else:
                    machines.append(
                        Machines(
                            score_scales=scales,
                            support_scores=scores[support],
                            coefficients=np.ascontiguousarray(coefficients[:, support]),
                            gamma=gamma,
                            squared_distance=solved.squared_distance,
                            spans_all=count is None,
                        )
                    )
        return Predictor(linear, offset, pattern, tuple(machines))

    def _problems(self, pca: Components, codes: Integers) -> Problems:
        sides = self.target.responses(codes[:, pca.train])
        # Features that do not vary would leave the rounding of an intercept to decide.
        return Problems.of(sides if len(pca.variances) else np.full(sides.shape, np.nan))

    def _solutions(
        self, pca: Components, problems: Problems
    ) -> Iterator[tuple[SvmGrid, int | None, Solutions]]:
        for grid in self.grids:
            for count, solved in zip(
                grid.components, solve_grid(pca, problems, grid, self.tolerance), strict=True
            ):
                yield grid, count, solved


def _support_vector_differences(scores: Floats, coefficients: Floats) -> Floats:
    return np.array([support_vector_difference(scores[own < 0], scores[own > 0]) for own in coefficients])


def support_vector_difference(first: Floats, second: Floats) -> Floats:
    """Pair each support vector (rows of scores) with the nearest of the other class, and average."""
    if not len(first) or not len(second):
        return np.zeros(first.shape[1])
    distances = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    differences = np.vstack(
        [first - second[distances.argmin(axis=1)], first[distances.argmin(axis=0)] - second]
    )
    return np.asarray(differences.mean(axis=0))
