"""Putting the values of several pairs of classes on one scale, so that the largest of them can decide.

A pair's SVMs never saw the other classes, and may give their people any value. With three classes in a row,
an old person's widest margin would be "middle-aged, not young".
"""

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.targets.classes import Classes

_LEAST_SHRINKAGE = 0.1


def couple_pairs(values: Floats, codes: Integers, target: Classes, times_each: int) -> tuple[Floats, Floats]:
    """The matrix and intercept that turn all pairs' values into each pair's log likelihood ratio.

    This is a linear discriminant analysis of held-out `values`, (vectors, pairs, people), in which everyone
    stands `times_each`. The shapes are (vectors, pairs, pairs) and (vectors, pairs). A pair with a class
    that has nobody gives 0.
    """
    n_pairs, n_people = values.shape[1:]
    members = (codes[:, None] == np.arange(len(target.names))[:, None]).astype(float)
    sizes = members.sum(axis=2)
    means = values @ members.mT / np.maximum(sizes, 1)[:, None]  # (vectors, pairs, classes)
    residuals = values - means @ members
    shrinkage = _LEAST_SHRINKAGE + n_pairs * times_each / n_people
    weights = np.linalg.solve(residuals @ residuals.mT / n_people + shrinkage * np.eye(n_pairs), means).mT
    offsets = -(weights * means.mT).sum(axis=2) / 2

    first, second = np.transpose(target.pairs)
    has_both = (sizes[:, first] > 0) & (sizes[:, second] > 0)
    matrix, intercept = weights[:, second] - weights[:, first], offsets[:, second] - offsets[:, first]
    return matrix * has_both[..., None], intercept * has_both
