"""What the search needs of a learner, and which learner serves a target."""

from typing import Protocol

from armsclf.arrays import Floats, Integers
from armsclf.learning.candidates import Candidate, Predictor
from armsclf.learning.linear import Cox, Ridge
from armsclf.learning.pca import Components
from armsclf.learning.svm.grid import plan_grids, uses_least_squares
from armsclf.learning.svm.learner import Svm
from armsclf.learning.svm.least_squares import LeastSquaresSvm
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.learning.targets.survival import Survival
from armsclf.settings.learning import LearningSettings


class Learner(Protocol):
    """Fits a grid of candidates to a batch of `codes`, of shape (vectors, people)."""

    @property
    def candidates(self) -> list[Candidate]:
        """In the order in which they win ties."""

    @property
    def priors(self) -> Floats:
        """Each candidate's weight in an ensemble, before its merit counts."""

    @property
    def balances_merit(self) -> bool:
        """Whether the smaller class counts as much as the larger when its candidates are weighed."""

    def only(self, candidate: Candidate) -> "Learner":
        """A learner of that one candidate."""

    def held_out(self, pca: Components, codes: Integers) -> Floats:
        """Fit on the training people. The others' values have the shape (candidates, vectors, outputs, n)."""

    def fit(self, pca: Components, codes: Integers, factors: Floats, weights: Floats) -> Predictor:
        """For one vector: the candidates' sum by `factors`, with their mean pattern by `weights`.

        Both have the shape (candidates, outputs).
        """


def learner_for(target: Target, settings: LearningSettings, most_components: int) -> Learner:
    if isinstance(target, Classes):
        least_squares = uses_least_squares(settings, len(target.codes))
        grids = plan_grids(settings, most_components, least_squares)
        return LeastSquaresSvm(grids, target) if least_squares else Svm(grids, target)
    count = settings.components if isinstance(settings.components, int) else None
    return Cox(target, count) if isinstance(target, Survival) else Ridge(target, count)
