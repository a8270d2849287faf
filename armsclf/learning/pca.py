"""A training set's principal components, from its Gram matrix or, if they are fewer, from its columns."""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.residuals import Columns, Regression
from armsclf.learning.sources import Source

_ROUNDING = 1e-13  # eigenvalues below this share of the features' sum of squares are noise
_KEPT_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class Components:
    """Everyone's place among all the principal components of a training set's residuals."""

    regression: Regression
    scores: Floats  # (everyone, components)
    variances: Floats  # (components,) of the training people's scores
    remainders: Floats  # (everyone,) the squared length that the components miss

    @property
    def train(self) -> Booleans:
        return self.regression.train

    def weights(self, directions: Floats) -> Floats:
        """W such that `W @ X[train]` are these (n, first components) directions in the features' space."""
        count = directions.shape[1]
        on_residuals = self.scores[self.train, :count] / (self.variances[:count] * self.train.sum())
        return self.regression.feature_weights(directions @ on_residuals.T)


def principal_components(source: Source, regression: Regression) -> Components:
    train = regression.train
    if source.shape[1] < train.sum():
        columns = np.hstack([block for _, block in source.blocks(train)])
        residuals = regression.residuals(columns)
        eigenvalues, axes = _largest_first(
            residuals[train].T @ residuals[train], float((columns[train] ** 2).sum())
        )
        scores, lengths = residuals @ axes, (residuals**2).sum(axis=1)
    else:
        gram, lengths = source.gram(train)
        residual_gram = regression.residual_gram(gram)
        eigenvalues, axes = _largest_first(residual_gram[train], float(lengths[train].sum()))
        scores = residual_gram @ (axes / np.sqrt(eigenvalues))
        lengths = lengths - regression.explained_lengths(gram)
    remainders = np.where(train, 0, np.maximum(lengths - (scores**2).sum(axis=1), 0))
    return Components(regression, scores, eigenvalues / train.sum(), remainders)


def _largest_first(products: Floats, sum_of_squares: float) -> tuple[Floats, Floats]:
    eigenvalues, eigenvectors = np.linalg.eigh(products)
    kept = np.flatnonzero(eigenvalues > _ROUNDING * sum_of_squares)[::-1]
    return eigenvalues[kept], eigenvectors[:, kept]


class Decompositions:
    """The components of one source's training sets. The latest are kept, for other searches to share."""

    def __init__(self, source: Source, columns: Columns) -> None:
        self.source, self._columns = source, columns
        self._kept: dict[bytes, Components] = {}
        self._most = max(1, _KEPT_BYTES // (8 * source.shape[0] * (min(source.shape) + 50)))

    def of(self, train: Booleans, reference: Booleans) -> Components:
        """The covariates' effects are fitted on the training people among `reference`."""
        key = train.tobytes() + (train & reference).tobytes()
        if key not in self._kept:
            if len(self._kept) == self._most:
                del self._kept[next(iter(self._kept))]
            regression = Regression.fit(self._columns, train, train & reference)
            self._kept[key] = principal_components(self.source, regression)
        return self._kept[key]


def most_components(n_train: int, n_covariates: int, n_features: int) -> int:
    """The mean and each covariate use up a dimension. A training set with fewer still uses all it has."""
    return min(n_train - 1 - n_covariates, n_features)
