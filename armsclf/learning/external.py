"""Comparing new people with a model's training people, and correcting a new scanner's shift."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from armsclf.arrays import Booleans, Floats
from armsclf.learning import CrossValidation, Direction, Fit, Sample, back_project
from armsclf.learning.svm.machines import Machines

_UNLIKE_P, _UNLIKE_AT_LEAST = 0.001, 0.1
_SHIFT_P, _SHIFT_AT_LEAST = 0.01, 0.1
_MOST_CONTROL_GROUPS = 50


@dataclass(frozen=True)
class Shift:
    """How far a cohort's mean lies from the training mean, in training SDs, less what sampling explains."""

    size: float
    p_value: float

    @property
    def detected(self) -> bool:
        return self.p_value < _SHIFT_P and self.size >= _SHIFT_AT_LEAST


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """What the training people were like, in terms of their residual maps. Rows of `design` arguments are a 1
    and the centred, coded covariates."""

    error_form: Floats  # (design, design): gives the variance of the fitted mean, in units of one person's
    log_distance: Floats  # mean, SD and count of the log distances from the fitted mean
    class_axes: Floats  # (classes - 1, features): orthonormal, spanning the differences between class means
    spread: Floats  # off those axes: total variance, effective dimensions, and degrees of freedom
    class_error: Floats  # (1,): how much more the smallest class's mean varies than the whole mean
    class_scores: Floats  # (classes, components)
    held_out_values: Floats  # (classes, pairs): each class's mean scaled decision value in cross-validation

    @classmethod
    def of(cls, sample: Sample, fit: Fit, cv: CrossValidation) -> "TrainingSummary":
        pca = fit.pca
        to_residuals = np.eye(len(sample)) - pca.regression.design @ pca.regression.estimator
        gram = to_residuals @ sample.source.gram(pca.train) @ to_residuals.T
        # The fit absorbs part of each training person's distance, and all of it for a site of one.
        kept = (to_residuals**2).sum(axis=1)
        informative = (kept > 0.1) & (gram.diagonal() > 0)
        logs = np.log(gram.diagonal()[informative] / kept[informative]) / 2

        members = sample.target.codes == np.arange(len(sample.target.names))[:, None]
        class_means = members / members.sum(axis=1, keepdims=True)
        contrasts = class_means[1:] - class_means[0]
        axes = back_project(sample.source, [Direction(pca.train, w) for w in contrasts @ to_residuals])
        along = gram @ contrasts.T
        off_axes = gram - along @ np.linalg.pinv(contrasts @ along) @ along.T
        return cls(
            error_form=pca.regression.estimator @ pca.regression.estimator.T,
            log_distance=np.array([logs.mean(), logs.std(ddof=1), len(logs)]),
            class_axes=np.linalg.qr(axes.T)[0].T,
            spread=_spread(off_axes, kept.sum() - len(contrasts), sample.source.shape[1] - len(contrasts)),
            class_error=np.array([1 / members.sum(axis=1).min() - 1 / len(sample)]),
            class_scores=class_means @ pca.scores[:, : fit.n_components],
            held_out_values=class_means @ cv.scaled_values,
        )

    def unlikeness(self, distances: Floats, design: Floats) -> Floats:
        """Distances from the fitted mean, over the distance that a new person typically has."""
        return np.asarray(distances / np.sqrt(1 + self._error(design)) / np.exp(self.log_distance[0]))

    def is_unlike(self, unlikeness: Floats) -> Booleans:
        """Too far from the mean or, as an over-smoothed map is, too close to it."""
        _, sd, count = self.log_distance
        limit = stats.t.isf(_UNLIKE_P / 2, count - 1) * sd * np.sqrt(1 + 1 / count)
        return np.asarray(np.abs(np.log(np.maximum(unlikeness, 1e-9))) > max(limit, _UNLIKE_AT_LEAST))

    def shift(self, mean_residual: Floats, design: Floats) -> Shift | None:
        """Box's approximate F test of the mean, off the class axes so that the class mix plays no part."""
        variance, dimensions, freedom = self.spread
        if len(design) < 2 or dimensions < 1:
            return None
        squared = (mean_residual @ mean_residual - ((self.class_axes @ mean_residual) ** 2).sum()) / variance
        # At worst everyone is of the class whose mean the training set knows least well.
        by_chance = 1 / len(design) + (self._error(design.mean(axis=0, keepdims=True)) + self.class_error)[0]
        p_value = stats.f.sf(squared / by_chance, dimensions, dimensions * freedom)
        return Shift(float(np.sqrt(max(squared - by_chance, 0))), float(p_value))

    def corrected_values(
        self, machines: Machines, scores: Floats, remainders: Floats, controls: Booleans, control_class: int
    ) -> Floats:
        """Decision values after moving the local controls on to the training ones. No control moves itself.

        The SVM was fitted to the training controls, so their mean lies deeper on their side than that of new
        controls would, and matching it alone would flatter specificity. The values are therefore also offset,
        until the local controls score as held-out training controls did.
        """

        def corrected(people: Booleans, by: Booleans) -> Floats:
            moved = scores - scores[by].mean(axis=0) + self.class_scores[control_class]
            theirs = machines.decision_values(moved[by], remainders[by]).mean(axis=0)
            offset = self.held_out_values[control_class] * machines.scales - theirs
            return np.asarray(machines.decision_values(moved[people], remainders[people]) + offset)

        values = np.empty((len(scores), len(machines.scales)))
        groups = np.where(controls, controls.cumsum() % _MOST_CONTROL_GROUPS, -1)
        for group in np.unique(groups):
            values[groups == group] = corrected(groups == group, by=controls & (groups != group))
        return values

    def _error(self, design: Floats) -> Floats:
        return np.asarray(((design @ self.error_form) * design).sum(axis=1))


def _spread(gram: Floats, freedom: float, n_features: int) -> Floats:
    """The squared covariance's trace is estimated without bias, after Bai and Saranadasa (1996)."""
    variance = np.trace(gram) / max(freedom, 1)
    if n_features < 1 or freedom < 2 or variance <= 0:
        return np.zeros(3)
    squared = ((gram**2).sum() - freedom * variance**2) / ((freedom + 2) * (freedom - 1))
    dimensions = variance**2 / max(squared, variance**2 / n_features)
    return np.array([variance, max(dimensions, 1), freedom])
