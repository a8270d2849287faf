"""Linear learners with a ridge penalty, on unscaled components: least squares, and Cox's model.

Their values have no intercept, so they say nothing of a training set's mean or event rate.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.candidates import Candidate, Predictor
from armsclf.learning.pca import Components
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.learning.targets.survival import Survival
from armsclf.stats.cox import cox_paths

_COX_TOLERANCE = 1e-3  # twice the log-likelihood that is still to be gained, roughly


@dataclass(frozen=True)
class _Linear(ABC):
    """The penalty is the training people's mean squared length over each of `costs`."""

    target: Target
    components: int | None = None
    costs: tuple[float, ...] = ()

    balances_merit = False

    @property
    def candidates(self) -> list[Candidate]:
        return [Candidate(self.components, None, cost) for cost in self.costs]

    @property
    def priors(self) -> Floats:
        return np.ones(len(self.costs))

    def only(self, candidate: Candidate) -> Self:
        return replace(self, costs=(candidate.c,))

    @abstractmethod
    def coefficients(self, scores: Floats, penalties: Floats, codes: Integers) -> Floats:
        """Of shape (candidates, vectors, outputs, components), from the training people alone."""

    def _fitted(self, pca: Components, codes: Integers) -> Floats:
        penalties = (pca.variances[: self.components].sum() or 1) / np.array(self.costs)
        return self.coefficients(pca.scores[pca.train, : self.components], penalties, codes[:, pca.train])

    def held_out(self, pca: Components, codes: Integers) -> Floats:
        fitted, scores = self._fitted(pca, codes), pca.scores[~pca.train, : self.components]
        rows = fitted.reshape(int(np.prod(fitted.shape[:3])), scores.shape[1])
        return np.asarray(rows @ scores.T).reshape(*fitted.shape[:3], len(scores))

    def fit(self, pca: Components, codes: Integers, factors: Floats, weights: Floats) -> Predictor:
        """The pattern is the features' covariance with the value (Haufe et al. 2014), negated."""
        fitted = self._fitted(pca, codes)[:, 0]
        lengths = np.linalg.norm(fitted * np.sqrt(pca.variances[: self.components]), axis=2)
        mean = np.einsum("co,cok->ok", weights / np.where(lengths > 0, lengths, 1), fitted)
        linear = np.einsum("co,cok->ok", factors, fitted)
        return Predictor(linear, np.zeros(len(linear)), -mean * pca.variances[: self.components])


@dataclass(frozen=True)
class Ridge(_Linear):
    """For classes, this is the ridge classifier, with each class weighted by its inverse size."""

    costs: tuple[float, ...] = (0.1, 0.3, 1, 3, 10, 100)

    def coefficients(self, scores: Floats, penalties: Floats, codes: Integers) -> Floats:
        target = self.target
        responses = target.contrasts(codes) if isinstance(target, Classes) else target.responses(codes)
        products = (responses.reshape(-1, len(scores)) @ scores).reshape(
            *responses.shape[:2], scores.shape[1]
        )
        # The components are orthogonal, so each is solved for alone.
        return np.asarray(products / ((scores**2).sum(axis=0) + penalties[:, None, None, None]))


@dataclass(frozen=True)
class Cox(_Linear):
    target: Survival
    costs: tuple[float, ...] = (0.06, 0.25, 1, 4)

    def coefficients(self, scores: Floats, penalties: Floats, codes: Integers) -> Floats:
        times, events = np.take(self.target.times, codes), np.take(self.target.events, codes)
        return cox_paths(np.ascontiguousarray(scores.T), times, events, penalties, _COX_TOLERANCE)[:, :, None]
