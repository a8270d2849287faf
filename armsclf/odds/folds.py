"""The risk model's folds, which are those of the SVM where there is one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Integers
from armsclf.stats import folds
from armsclf.stats.folds import comparable_folds


@dataclass(frozen=True, eq=False)
class Splits:
    """Each person's fold, and their fold in the SVM's cross-validation, which lies wholly inside it."""

    folds: Integers
    svm_folds: Integers

    @classmethod
    def around(cls, svm_folds: Integers, events: Booleans, n_folds: int, seed: int) -> "Splits":
        """The SVM's folds, merged into `n_folds` if they are too small to hold both outcomes.

        Left out alone, each person tilts their own ratios against their outcome. That would sink the
        clinical AUC, and anything that breaks its ties would seem to help.
        """
        if comparable_folds(svm_folds, events) is not None or len(np.unique(svm_folds)) <= n_folds:
            return cls(svm_folds, svm_folds)
        return cls(deal_folds(events, n_folds, seed, families=svm_folds), svm_folds)

    def __iter__(self) -> Iterator[tuple[int, Booleans, Booleans]]:
        """Each of the SVM's folds, with the people to train on and to test."""
        for svm_fold in np.unique(self.svm_folds):
            tested = self.svm_folds == svm_fold
            yield int(svm_fold), self.folds != self.folds[tested][0], tested


def deal_folds(
    events: Booleans, n_folds: int, seed: int, families: Integers | None = None, dealt: Integers | None = None
) -> Integers:
    """Each person's fold, from 0, with outcomes spread evenly and families kept whole.

    People who have a fold in `dealt` keep it, and their relatives join them.
    """
    families = np.arange(len(events)) if families is None else families
    return folds.deal_folds(n_folds, np.random.default_rng(seed), families, events, dealt=dealt)
