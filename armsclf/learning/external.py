"""Comparing new people with a model's training people."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import fdtrc, stdtrit

from armsclf.arrays import Booleans, Floats
from armsclf.learning.sources import Source
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.stats.records import Array, Record

if TYPE_CHECKING:
    from armsclf.learning.fitting import SourceFit

_UNLIKE_P, _UNLIKE_AT_LEAST = 0.001, 0.1
_SHIFT_P, _SHIFT_AT_LEAST = 0.01, 0.1


@dataclass(frozen=True)
class Shift:
    """How far a cohort's mean lies from the training mean, in training SDs, less what sampling explains."""

    size: float
    p_value: float

    @property
    def detected(self) -> bool:
        return self.p_value < _SHIFT_P and self.size >= _SHIFT_AT_LEAST


class TrainingSummary(Record):
    """What the training people were like, in terms of one source's residuals.

    Rows of `design` arguments are a 1 and the centred, coded covariates.
    """

    error_form: Array  # (design, design): gives the variance of the fitted mean, in units of one person's
    log_distance: Array  # mean, SD and count of the log distances from the fitted mean
    class_axes: Array  # (axes, features): orthonormal, spanning how the features follow the target
    spread: Array  # off those axes: total variance, effective dimensions, and degrees of freedom
    class_error: Array  # (1,): how much more the smallest class's mean varies than the whole mean
    class_scores: Array  # (classes, scores): each class's mean; no rows for other targets

    @classmethod
    def of(cls, source: Source, fit: "SourceFit", target: Target) -> "TrainingSummary":
        from armsclf.learning.fitting import Direction, back_project, compact

        regression, train = fit.pca.regression, fit.pca.train
        scores, target = fit.pca.scores[train], target.take(train)
        lengths = (scores**2).sum(axis=1)
        # The fit absorbs part of each training person's distance, and all of it for a site of one.
        kept = regression.kept_shares()
        informative = (kept > 0.1) & (lengths > 0)
        logs = np.log(lengths[informative] / kept[informative]) / 2 if informative.sum() > 1 else np.zeros(2)

        if isinstance(target, Classes):
            members = target.codes == np.arange(len(target.names))[:, None]
            class_means = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
            contrasts, class_error = class_means[1:] - class_means[0], class_means.max() - 1 / len(scores)
        else:
            contrasts, class_error = target.responses(target.codes[None])[0], 0.0
            class_means = contrasts[:0]
        axes = back_project(source, [Direction(train, w) for w in regression.feature_weights(contrasts)])
        along = contrasts @ scores
        off_axes = scores - scores @ along.T @ np.linalg.pinv(along @ along.T) @ along
        return cls(
            error_form=regression.estimator @ regression.estimator.T,
            log_distance=np.array([logs.mean(), logs.std(ddof=1), len(logs)]),
            class_axes=np.linalg.qr(axes.T)[0].T.astype(compact(source.shape[1])[1]),
            spread=_spread(
                off_axes.T @ off_axes, float(kept.sum()) - len(contrasts), source.shape[1] - len(contrasts)
            ),
            class_error=np.array([class_error]),
            class_scores=class_means @ scores @ fit.axes.T,
        )

    def unlikeness(self, distances: Floats, design: Floats) -> Floats:
        """Distances from the fitted mean, over the distance that a new person typically has."""
        return np.asarray(distances / np.sqrt(1 + self._error(design)) / np.exp(self.log_distance[0]))

    def is_unlike(self, unlikeness: Floats) -> Booleans:
        """Too far from the mean or, as an over-smoothed map is, too close to it."""
        _, sd, count = self.log_distance
        limit = stdtrit(count - 1, 1 - _UNLIKE_P / 2) * sd * np.sqrt(1 + 1 / count)
        return np.asarray(np.abs(np.log(np.maximum(unlikeness, 1e-9))) > max(limit, _UNLIKE_AT_LEAST))

    def shift(self, mean_residual: Floats, design: Floats) -> Shift | None:
        """Box's approximate F test of the mean, off the class axes so that the class mix plays no part."""
        variance, dimensions, freedom = self.spread
        if len(design) < 2 or dimensions < 1:
            return None
        squared = (mean_residual @ mean_residual - ((self.class_axes @ mean_residual) ** 2).sum()) / variance
        # At worst everyone is of the class whose mean the training set knows least well.
        by_chance = 1 / len(design) + (self._error(design.mean(axis=0, keepdims=True)) + self.class_error)[0]
        p_value = fdtrc(dimensions, dimensions * freedom, max(squared, 0) / by_chance)
        return Shift(float(np.sqrt(max(squared - by_chance, 0))), float(p_value))

    def _error(self, design: Floats) -> Floats:
        return np.asarray(((design @ self.error_form) * design).sum(axis=1))


def _spread(products: Floats, freedom: float, n_features: int) -> Floats:
    """The squared covariance's trace is estimated without bias, after Bai and Saranadasa (1996)."""
    variance = np.trace(products) / max(freedom, 1)
    if n_features < 1 or freedom < 2 or variance <= 0:
        return np.zeros(3)
    squared = ((products**2).sum() - freedom * variance**2) / ((freedom + 2) * (freedom - 1))
    dimensions = variance**2 / max(squared, variance**2 / n_features)
    return np.array([variance, max(dimensions, 1), freedom])
