"""Solving a whole grid of SVMs, for many label vectors, on one training set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Floats
from armsclf.learning.pca import Components
from armsclf.learning.svm.grid import SvmGrid
from armsclf.learning.svm.machines import apply_kernel
from armsclf.learning.svm.solver import aligned_zeros, padded, solve, workspace


@dataclass(frozen=True, eq=False)
class Problems:
    """The solver's signed weights, and the signs that make each pair's second class the positive one.

    The solver always gets the first person as positive, so reordering the classes changes no bit. A pair
    that lacks a class gets no weights, and so the decision value 0.
    """

    weights: Floats  # (vectors × pairs, training people, padded)
    signs: Floats  # (vectors, pairs, 1)

    @classmethod
    def of(cls, sides: Floats) -> "Problems":
        """`sides` (vectors, pairs, training people) is −1 or 1 for a pair's classes, and NaN for others."""
        first, second = sides < 0, sides > 0
        n_first, n_second = first.sum(axis=2, keepdims=True), second.sum(axis=2, keepdims=True)
        leader = np.take_along_axis(sides, (first | second).argmax(axis=2, keepdims=True), axis=2)
        signs = np.where((n_first > 0) & (n_second > 0), leader, 0)
        half = signs * (n_first + n_second) / 2
        signed = second * (half / np.maximum(n_second, 1)) - first * (half / np.maximum(n_first, 1))
        weights = aligned_zeros(signs.size, padded(sides.shape[2]))
        weights[:, : sides.shape[2]] = signed.reshape(len(weights), -1)
        return cls(weights, signs.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Solutions:
    """The SVMs for one count of components, to be multiplied by the problems' signs.

    Leading axes: gammas, costs, label vectors, pairs.
    """

    values: Floats  # (..., people outside the training set)
    coefficients: Floats  # (..., training people)
    intercepts: Floats  # (..., 1)
    score_scales: Floats
    squared_distance: float


def solve_grid(pca: Components, problems: Problems, grid: SvmGrid, tolerance: float) -> Iterator[Solutions]:
    """Solve for each count of components in turn, starting from the last. Each result reuses the arrays."""
    n_train, n_rest = int(pca.train.sum()), int((~pca.train).sum())
    width, weights = padded(n_train), problems.weights
    shape = (len(grid.gammas), len(grid.costs), len(weights))
    coefficients, intercepts = aligned_zeros(*shape, width), aligned_zeros(*shape)
    values, work = aligned_zeros(*shape, padded(n_rest)), workspace(width)
    kernel = aligned_zeros(n_train, width + padded(n_rest))
    costs, limit = np.array(grid.costs, np.float32), np.float32(tolerance)
    by_pair = (*shape[:2], *problems.signs.shape[:2], -1)

    most = grid.components[-1]
    scales = np.sqrt(pca.variances[:most]) if grid.scaled and most else np.ones(len(pca.variances[:most]))
    geometries = _geometries(pca, scales, grid.components)
    for count, (products, lengths, squared_distance) in zip(grid.components, geometries, strict=True):
        for index, gamma in enumerate(grid.gammas):
            kernel[:] = apply_kernel(products, lengths, gamma)
            solve(kernel, weights, costs, limit, coefficients[index], intercepts[index], values[index], work)
        yield Solutions(
            values.reshape(*by_pair[:-1], padded(n_rest))[..., :n_rest],
            coefficients.reshape(by_pair)[..., :n_train],
            intercepts.reshape(by_pair),
            scales[:count],
            squared_distance,
        )


def _geometries(
    pca: Components, scales: Floats, counts: tuple[int | None, ...]
) -> Iterator[tuple[Floats, Floats, float]]:
    """For each count: `apply_kernel`'s arguments in the solver's layout, and the mean squared distance."""
    train = pca.train
    n_train, n_rest = int(train.sum()), int((~train).sum())
    columns = np.where(train, train.cumsum(), padded(n_train) + (~train).cumsum()) - 1
    n_columns = padded(n_train) + padded(n_rest)
    scores = np.zeros((len(scales), n_columns))
    scores[:, columns] = (pca.scores[:, : len(scales)] / scales).T
    products, lengths = np.zeros((n_train, n_columns)), np.zeros(n_columns)
    if counts[-1] is None:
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
