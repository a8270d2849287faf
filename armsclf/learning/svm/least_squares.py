"""Least-squares SVMs (Suykens and Vandewalle 1999), for large samples.

An SVM compares every two training people, and each permutation must solve it anew. Here a radial kernel is
spanned by a few of them, the landmarks (Lee and Mangasarian 2001), and one linear system serves every
permutation. As with the ridge classifier, the values have no intercept.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.candidates import Predictor
from armsclf.learning.pca import Components
from armsclf.learning.svm.grid import MOST_LANDMARKS, GridLearner
from armsclf.learning.svm.machines import Machines, apply_kernel

_LANDMARKS_PER_COMPONENT = 16
_JITTER = 1e-4  # Neighbouring landmarks have nearly the same kernel.


class _Fit(NamedTuple):
    """One candidate, whose values are `coefficients @ basis.T`. A linear one has no `machines`."""

    coefficients: Floats  # (vectors × pairs, terms)
    basis: Floats  # (everyone, terms), with the training people first
    centre: Floats  # (terms,) what was taken off the basis
    machines: Machines | None


@dataclass(frozen=True)
class LeastSquaresSvm(GridLearner):
    # Its values follow the classes' probabilities. Judged on everyone alike, that would neglect a rare class.
    balances_merit = True

    def held_out(self, pca: Components, codes: Integers) -> Floats:
        n_train = pca.train.sum()
        values = [fit.coefficients @ fit.basis[n_train:].T for fit in self._fits(pca, codes)]
        shape = len(values), len(codes), self.target.n_outputs, len(pca.train) - n_train
        return np.array(values, np.float32).reshape(shape)

    def fit(self, pca: Components, codes: Integers, factors: Floats, weights: Floats) -> Predictor:
        """Everyone is a support vector, so the pattern is that of the linear learners."""
        scores = pca.scores[pca.train]
        linear, pattern = np.zeros((2, self.target.n_outputs, scores.shape[1]))
        offset, machines = np.zeros(self.target.n_outputs), []
        for fit, factor, weight in zip(self._fits(pca, codes), factors, weights, strict=True):
            values = fit.coefficients @ fit.basis[: len(scores)].T
            lengths = np.linalg.norm(values, axis=1)
            pattern -= (weight / np.where(lengths > 0, lengths, 1))[:, None] * (values @ scores)
            coefficients = factor[:, None] * fit.coefficients
            offset -= coefficients @ fit.centre
            if fit.machines:
                machines.append(fit.machines.model_copy(update={"coefficients": coefficients}))
            else:
                linear[:, : len(fit.centre)] += coefficients
        return Predictor(linear, offset, pattern, tuple(machines))

    def _fits(self, pca: Components, codes: Integers) -> Iterator[_Fit]:
        n_train, order = int(pca.train.sum()), np.argsort(~pca.train, kind="stable")
        contrasts = self.target.contrasts(codes[:, pca.train]).reshape(-1, n_train).astype(np.float32)
        scores, remainders = pca.scores[order], pca.remainders[order]
        for grid in self.grids:
            for count, gamma in product(grid.components, grid.gammas):
                scales = grid.score_scales(pca.variances, count)
                if gamma is None:
                    yield from _linear_fits(scores[:, :count], scales, contrasts, grid.costs)
                else:
                    beyond = remainders if count is None else None
                    yield from _radial_fits(scores[:, :count], scales, beyond, contrasts, gamma, grid.costs)


def _linear_fits(
    scores: Floats, scales: Floats, contrasts: Floats, costs: tuple[float, ...]
) -> Iterator[_Fit]:
    """The components are orthogonal, so each is solved for alone."""
    training = scores[: contrasts.shape[1]]
    products, squares = contrasts @ training, (training**2).sum(axis=0)
    squared_length = (squares / scales**2).sum() / len(training)
    for cost in costs:
        yield _Fit(products / (squares + scales**2 * squared_length / cost), scores, 0 * scales, None)


def _radial_fits(
    scores: Floats,
    scales: Floats,
    remainders: Floats | None,
    contrasts: Floats,
    gamma: float,
    costs: tuple[float, ...],
) -> Iterator[_Fit]:
    """`remainders` add to the distances where the scores span all components."""
    n_train, scaled = contrasts.shape[1], scores / scales
    count = min(_LANDMARKS_PER_COMPONENT * len(scales), MOST_LANDMARKS)
    landmarks = np.random.default_rng(0).permutation(n_train)[:count]
    lengths = (scaled**2).sum(axis=1) + (0 if remainders is None else remainders)
    squared_distance = 2 * float(lengths[:n_train].mean()) or 1.0
    relative = (lengths / squared_distance).astype(np.float32)
    products = (scaled @ (scaled[landmarks].T / squared_distance)).astype(np.float32)
    kernel = apply_kernel(products, relative[:, None] + relative[landmarks], gamma)

    penalty = kernel[landmarks] + _JITTER * np.eye(len(landmarks))
    centre = kernel[:n_train].mean(axis=0)
    kernel -= centre
    training = kernel[:n_train].astype(float)
    squares, with_contrasts = training.T @ training, contrasts @ kernel[:n_train]
    for cost in costs:
        coefficients = np.linalg.solve(squares + penalty / cost, with_contrasts.T).T.astype(np.float32)
        machines = Machines(
            score_scales=scales,
            support_scores=scaled[landmarks],
            coefficients=coefficients,
            gamma=gamma,
            squared_distance=squared_distance,
            spans_all=remainders is not None,
        )
        yield _Fit(coefficients, kernel, centre, machines)
