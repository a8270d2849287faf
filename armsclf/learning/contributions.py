"""What each feature adds to one person's values, by integrated gradients (Sundararajan et al. 2017).

The path runs straight from the average person, whose residuals are 0, to this one. The contributions
therefore sum to the difference between their values, also with Gaussian kernels.
"""

from math import ceil, log2

import numpy as np

from armsclf.arrays import Floats
from armsclf.learning.model import SourceModel
from armsclf.learning.svm.machines import Machines

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_WIDTHS_IN_FIRST_STRETCH = 4


def average_values(model: SourceModel) -> Floats:
    """The source's part in each output, for someone who is just as their covariates predict."""
    return model.values(np.zeros((1, len(model.axes))), np.zeros(1))[:, 0]


def deviations(model: SourceModel, residuals: Floats) -> Floats:
    """How one person differs from the average person, once any scanner's shift is taken off."""
    return residuals if model.shift is None else residuals - model.shift


def contributions(model: SourceModel, residuals: Floats) -> Floats:
    """Of shape (outputs, features), from one person's residuals."""
    (scores,), (remainder,) = model.project(residuals[None])
    n_outputs, n_components = len(model.offset), len(model.components)
    by_scores, by_remainder = np.zeros((n_outputs, len(scores))), np.zeros(n_outputs)
    by_scores[:, n_components:] = np.eye(n_outputs, len(model.linear))
    for machines in model.machines:
        for place, weight in zip(*_path(machines, scores, remainder), strict=True):
            of_scores, of_remainder = machines.gradients(place * scores, place**2 * remainder)
            by_scores[:, : of_scores.shape[1]] += weight * of_scores
            by_remainder += weight * 2 * place * of_remainder

    found = (by_scores.astype(np.float32) @ model.axes) * deviations(model, residuals)
    if by_remainder.any():
        components = model.axes[:n_components]
        beyond = residuals - (components @ residuals.astype(np.float32)) @ components
        found += np.outer(by_remainder, residuals * beyond)
    return model.coupled(found)


def _path(machines: Machines, scores: Floats, remainder: float) -> tuple[Floats, Floats]:
    """Places from 0 to 1 and their weights, by Gauss and Legendre's rule.

    The kernels fade close to the start of a far person's path, so its stretches halve toward there.
    """
    halvings = ceil(log2(max(machines.widths_from_centre(scores, remainder) / _WIDTHS_IN_FIRST_STRETCH, 1)))
    ends = 0.5 ** np.arange(halvings, -1, -1)[:, None]
    halves = np.diff(ends, axis=0, prepend=0) / 2
    return (ends + halves * (_NODES - 1)).ravel(), (halves * _WEIGHTS).ravel()
