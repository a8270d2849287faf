"""A training set's covariate regression and PCA, worked out from the Gram matrix alone.

Both are linear in the features X: the effects are `estimator @ X[train]` and the residuals are
`X - design @ effects`. So the residuals' inner products follow from those of X.
"""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.covariates import Coding
from armsclf.learning.sample import Sample

_ROUNDING = 1e-13  # eigenvalues below this share of the Gram matrix's trace are noise
_COLLINEAR = 1e-8


@dataclass(frozen=True, eq=False)
class Projection:
    """Everyone's place among a training set's principal components."""

    train: Booleans
    coding: Coding
    coded_mean: Floats  # (columns,) the coded covariates' mean in the training set
    design: Floats  # (training people, 1 + columns) ones, then the centred covariates
    estimator: Floats  # (1 + columns, training people) gives the centre, then the effects
    scores: Floats  # (everyone, components), already divided by `scales`
    scales: Floats  # (components,)
    variances: Floats  # (components,) of the unscaled training scores
    remainders: Floats  # (everyone,) without PCA, the squared length that the components miss; otherwise 0

    def component_weights(self, count: int) -> Floats:
        """W of shape (count, training people), such that the first components are `W @ X[train]`."""
        norms = self.scales[:count] / (self.variances[:count] * len(self.design))
        weights = (self.scores[self.train, :count] * norms).T
        return np.asarray(weights - (weights @ self.design) @ self.estimator)


def project(
    sample: Sample, train: Booleans, reference: Booleans, most: int | None, scale: bool
) -> Projection:
    """Remove the covariates' effects, as fitted on `reference`, and take up to `most` components of `train`.

    With `most` None, every component is kept unscaled, and so the features' own geometry.
    """
    n_train = int(train.sum())
    coding = Coding.fit(sample.columns, reference)
    coded = coding.encode(sample.columns, len(sample))
    coded_mean = coded[train].mean(axis=0)
    design = np.column_stack([np.ones(len(sample)), coded - coded_mean])
    estimator = np.zeros((design.shape[1], n_train))
    estimator[0] = 1 / n_train
    if reference.any():
        centred = coded[reference] - coded[reference].mean(axis=0)
        estimator[1:, reference[train]] = np.linalg.pinv(centred, rcond=_COLLINEAR)

    gram = sample.features.gram(train)
    noise = _ROUNDING * np.trace(gram[train])
    with_effects = gram @ estimator.T
    effects_gram = estimator @ with_effects[train]
    gram = gram - design @ (estimator @ gram[train])
    gram -= (gram @ estimator.T) @ design[train].T

    eigenvalues, eigenvectors = np.linalg.eigh(gram[train])
    kept = np.flatnonzero(eigenvalues > noise)[::-1][:most]
    variances = eigenvalues[kept] / n_train
    scales = np.sqrt(variances) if scale and most is not None else np.ones(len(kept))
    scores = gram @ (eigenvectors[:, kept] / (np.sqrt(eigenvalues[kept]) * scales))
    remainders = np.zeros(len(sample))
    if most is None:
        explained = (design * (2 * with_effects - design @ effects_gram)).sum(axis=1)
        lengths = sample.features.squared_lengths(train) - explained
        remainders = np.where(train, 0, np.maximum(lengths - (scores**2).sum(axis=1), 0))
    return Projection(
        train, coding, coded_mean, design[train], estimator, scores, scales, variances, remainders
    )
