"""A training set's principal components, worked out from the Gram matrix alone."""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.residuals import Regression
from armsclf.learning.sources import Source

_ROUNDING = 1e-13  # eigenvalues below this share of the Gram matrix's trace are noise


@dataclass(frozen=True, eq=False)
class Components:
    """Everyone's place among the principal components of a training set's residuals."""

    regression: Regression
    scores: Floats  # (everyone, components), already divided by `scales`
    scales: Floats  # (components,)
    variances: Floats  # (components,) of the unscaled training scores
    remainders: Floats  # (everyone,) without PCA, the squared length that the components miss; otherwise 0

    @property
    def train(self) -> Booleans:
        return self.regression.train

    def component_weights(self, count: int) -> Floats:
        """W of shape (count, training people), such that the first components are `W @ X[train]`."""
        norms = self.scales[:count] / (self.variances[:count] * self.train.sum())
        return self.regression.feature_weights((self.scores[self.train, :count] * norms).T)


def principal_components(source: Source, regression: Regression, most: int | None, scale: bool) -> Components:
    """Up to `most` components. With None, every one is kept unscaled, and so the features' own geometry."""
    train = regression.train
    gram = source.gram(train)
    residual_gram = regression.residual_gram(gram)
    eigenvalues, eigenvectors = np.linalg.eigh(residual_gram[train])
    kept = np.flatnonzero(eigenvalues > _ROUNDING * np.trace(gram[train]))[::-1][:most]
    variances = eigenvalues[kept] / train.sum()
    scales = np.sqrt(variances) if scale and most is not None else np.ones(len(kept))
    scores = residual_gram @ (eigenvectors[:, kept] / (np.sqrt(eigenvalues[kept]) * scales))
    remainders = np.zeros(len(train))
    if most is None:
        lengths = source.squared_lengths(train) - regression.explained_lengths(gram)
        remainders = np.where(train, 0, np.maximum(lengths - (scores**2).sum(axis=1), 0))
    return Components(regression, scores, scales, variances, remainders)


def most_components(n_train: int, n_covariates: int, n_features: int) -> int:
    """The mean and each covariate use up a dimension. A training set with fewer still uses all it has."""
    return min(n_train - 1 - n_covariates, n_features)
