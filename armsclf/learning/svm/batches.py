"""Solving a whole grid of SVMs, for many label vectors, on one training set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.pca import Components
from armsclf.learning.svm.grid import SvmGrid
from armsclf.learning.svm.machines import apply_kernel
from armsclf.learning.svm.solver import aligned_zeros, padded, solve, workspace

_BLOCK_CELLS = 2**15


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
    kernels = aligned_zeros(len(grid.gammas), n_train, width + padded(n_rest))
    costs, limit = np.array(grid.costs, np.float32), np.float32(tolerance)
    by_pair = (*shape[:2], *problems.signs.shape[:2], -1)

    scales = grid.score_scales(pca.variances, grid.components[-1])
    scores, remainders = _in_layout(pca.train, pca.scores[:, : len(scales)] / scales, pca.remainders)
    for count in grid.components:
        lengths = (scores[:count] ** 2).sum(axis=0) + (remainders if count is None else 0)
        squared_distance = _write_kernels(kernels, scores[:count], lengths, grid.gammas)
        for index, kernel in enumerate(kernels):
            solve(kernel, weights, costs, limit, coefficients[index], intercepts[index], values[index], work)
        yield Solutions(
            values.reshape(*by_pair[:-1], padded(n_rest))[..., :n_rest],
            coefficients.reshape(by_pair)[..., :n_train],
            intercepts.reshape(by_pair),
            scales[:count],
            squared_distance,
        )


def _in_layout(train: Booleans, scores: Floats, remainders: Floats) -> tuple[Floats, Floats]:
    """With a column for each person, as the solver has them: the training people, then the rest, padded."""
    n_train, n_rest = int(train.sum()), int((~train).sum())
    columns = np.where(train, train.cumsum(), padded(n_train) + (~train).cumsum()) - 1
    laid_out = np.zeros((scores.shape[1] + 1, padded(n_train) + padded(n_rest)))
    laid_out[:-1, columns], laid_out[-1, columns] = scores.T, remainders
    return laid_out[:-1], laid_out[-1]


def _write_kernels(
    kernels: Floats, scores: Floats, lengths: Floats, gammas: tuple[float | None, ...]
) -> float:
    """Fill in each gamma's kernel, and return the mean squared distance.

    A few rows at a time stay in the processor's cache, which is several times quicker for a large cohort.
    """
    _, n_train, n_columns = kernels.shape
    squared_distance = 2 * float(lengths[:n_train].sum()) / n_train or 1.0
    relative = (lengths / squared_distance).astype(np.float32)
    height = max(_BLOCK_CELLS // n_columns, len(scores), 1)
    for start in range(0, n_train, height):
        rows = slice(start, min(start + height, n_train))
        products = np.dot(scores[:, rows].T / squared_distance, scores).astype(np.float32)
        sums = relative[rows, None] + relative
        for kernel, gamma in zip(kernels, gammas, strict=True):
            kernel[rows] = apply_kernel(products, sums, gamma)
    return squared_distance
