"""One-against-one SVMs on a training set's scores: a whole grid at a time, or one candidate to keep."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.pca import Components
from armsclf.learning.svm.grid import Candidate, SvmGrid
from armsclf.learning.svm.solver import aligned_zeros, padded, solve, workspace
from armsclf.learning.targets.classes import class_pairs

SEARCH_TOLERANCE = 1e-3  # LIBSVM's default
FIT_TOLERANCE = 1e-5


def apply_kernel(products: Floats, lengths: Floats, gamma: float | None) -> Floats:
    """The kernel from inner products and the sums of two squared lengths, over the mean squared distance."""
    return 2 * products if gamma is None else np.exp(gamma * (2 * products - lengths))


@dataclass(frozen=True, eq=False)
class Solutions:
    """The SVMs for one number of components. Leading axes: gammas, costs, label vectors, pairs."""

    values: Floats  # (..., people outside the training set)
    coefficients: Floats  # (..., training people, padded), to be multiplied by `signs`
    intercepts: Floats  # likewise
    signs: Floats  # (label vectors, pairs, 1)
    squared_distance: float


def solve_grid(
    pca: Components, labels: Integers, n_classes: int, grid: SvmGrid, tolerance: float
) -> Iterator[Solutions]:
    """Solve for each count of components in turn, starting from the last. `labels` is (vectors, everyone).

    The arrays of one result are reused for the next.
    """
    train = pca.train
    n_train, n_rest = int(train.sum()), int((~train).sum())
    width = padded(n_train)
    weights, signs = _pair_weights(labels[:, train], n_classes)
    shape = (len(grid.gammas), len(grid.costs), len(weights))
    coefficients, intercepts = aligned_zeros(*shape, width), aligned_zeros(*shape)
    values, work = aligned_zeros(*shape, padded(n_rest)), workspace(width)
    kernel = aligned_zeros(n_train, width + padded(n_rest))
    costs, limit = np.array(grid.costs, np.float32), np.float32(tolerance)
    by_pair = (*shape[:2], *signs.shape[:2])

    for products, lengths, squared_distance in _geometries(pca, grid.components):
        for index, gamma in enumerate(grid.gammas):
            kernel[:] = apply_kernel(products, lengths, gamma)
            solve(kernel, weights, costs, limit, coefficients[index], intercepts[index], values[index], work)
        yield Solutions(
            values[..., :n_rest].reshape(*by_pair, n_rest) * signs,
            coefficients.reshape(*by_pair, width),
            intercepts.reshape(*by_pair, 1),
            signs,
            squared_distance,
        )


def _pair_weights(labels: Integers, n_classes: int) -> tuple[Floats, Floats]:
    """The solver's signed weights, and the signs that make each pair's second class the positive one.

    The solver always gets the first person as positive, so reordering the classes changes no bit. A pair
    that lacks a class gets no weights, and so the decision value 0.
    """
    pairs = np.array(class_pairs(n_classes))
    members = labels[:, None, None, :] == pairs[None, :, :, None]
    sizes = members.sum(axis=3, keepdims=True)
    shares = members * (sizes.mean(axis=2, keepdims=True) / np.maximum(sizes, 1))
    signed = (shares[:, :, 1] - shares[:, :, 0]) * sizes.all(axis=2)
    signs = np.sign(np.take_along_axis(signed, (signed != 0).argmax(axis=2, keepdims=True), axis=2))
    weights = aligned_zeros(len(labels) * len(pairs), padded(labels.shape[1]))
    weights[:, : labels.shape[1]] = (signed * signs).reshape(len(weights), -1)
    return weights, signs.astype(np.float32)


def _geometries(pca: Components, counts: tuple[int | None, ...]) -> Iterator[tuple[Floats, Floats, float]]:
    """For each count: `apply_kernel`'s arguments in the solver's layout, and the mean squared distance."""
    train = pca.train
    n_train, n_rest = int(train.sum()), int((~train).sum())
    columns = np.where(train, train.cumsum(), padded(n_train) + (~train).cumsum()) - 1
    n_columns = padded(n_train) + padded(n_rest)
    scores = np.zeros((pca.scores[:, : counts[-1]].shape[1], n_columns))
    scores[:, columns] = pca.scores[:, : counts[-1]].T
    products, lengths = np.zeros((n_train, n_columns)), np.zeros(n_columns)
    lengths[columns] = pca.remainders
    done: int | None = 0
    for count in counts:
        added, done = scores[done:count], count
        products += np.dot(added[:, :n_train].T, added)
        lengths += (added**2).sum(axis=0)
        squared_distance = 2 * float(lengths[:n_train].sum()) / n_train or 1.0
        relative = (lengths / squared_distance).astype(np.float32)
        yield (
            (products / squared_distance).astype(np.float32),
            relative[:n_train, None] + relative,
            squared_distance,
        )


@dataclass(frozen=True, eq=False)
class Machines:
    """Every pair's SVM. A decision value over its pair's entry of `scales` is comparable between models."""

    n_classes: int
    support_scores: Floats  # (support vectors, components)
    support_classes: Integers
    coefficients: Floats  # (pairs, support vectors), 0 where a pair does not use one
    intercepts: Floats
    scales: Floats
    gamma: float | None  # over `squared_distance`; None for the linear kernel
    squared_distance: float

    @classmethod
    def fit(
        cls, pca: Components, labels: Integers, n_classes: int, candidate: Candidate, scales: Floats
    ) -> "Machines":
        train = pca.train
        solved = next(solve_grid(pca, labels[None], n_classes, SvmGrid.of(candidate), FIT_TOLERANCE))
        coefficients = (solved.coefficients * solved.signs)[0, 0, 0, :, : train.sum()].astype(np.float64)
        support = coefficients.any(axis=0)
        return cls(
            n_classes,
            np.ascontiguousarray(pca.scores[train][support, : candidate.components]),
            labels[train][support],
            np.ascontiguousarray(coefficients[:, support]),
            (solved.intercepts * solved.signs)[0, 0, 0, :, 0].astype(np.float64),
            scales,
            candidate.gamma,
            solved.squared_distance,
        )

    def support_of(self, pair: int) -> tuple[Floats, Floats]:
        """The scores of a pair's support vectors: its first class's, then its second's."""
        coefficients = self.coefficients[pair]
        return self.support_scores[coefficients < 0], self.support_scores[coefficients > 0]

    def decision_values(self, scores: Floats, remainders: Floats) -> Floats:
        """Shape (people, pairs). One person at a time, so that not even rounding depends on the others."""
        values = np.empty((len(scores), len(self.intercepts)))
        support_lengths = (self.support_scores**2).sum(axis=1)
        for person, row in enumerate(scores):
            products = self.support_scores @ row / self.squared_distance
            lengths = (support_lengths + row @ row + remainders[person]) / self.squared_distance
            values[person] = self.coefficients @ apply_kernel(products, lengths, self.gamma) + self.intercepts
        return values
