"""What the search needs of a learner, and which learner serves an analysis."""

from typing import Protocol

from armsclf.arrays import Floats, Integers
from armsclf.learning.folds import Folds
from armsclf.learning.pca import Components
from armsclf.learning.sample import Sample
from armsclf.learning.svm.grid import Candidate, SvmGrid
from armsclf.learning.svm.learner import Svm
from armsclf.settings.learning import LearningSettings


class Learner(Protocol):
    """Fits a grid of candidates to a batch of targets."""

    @property
    def candidates(self) -> list[Candidate]:
        """In the order in which they win ties."""

    @property
    def most_components(self) -> int | None: ...

    def only(self, candidate: Candidate) -> "Learner":
        """A learner of that one candidate, solved finely enough to report."""

    def held_out(self, pca: Components, codes: Integers) -> Floats:
        """Fit on the training people. The others' values have the shape (candidates, vectors, outputs, n)."""


def learner_for(sample: Sample, settings: LearningSettings, folds: Folds) -> Learner:
    smallest = min((int(train.sum()) for train in folds.inner_training_sets), default=1)
    grid = SvmGrid.plan(settings, smallest, len(sample.columns), sample.source.shape[1])
    return Svm(grid, len(sample.target.names))
