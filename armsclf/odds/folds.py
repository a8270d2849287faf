"""Dealing people into folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Integers

UNDEALT = -1
# Below this share of people in folds that hold both outcomes, as in leave-one-out, folds are pooled.
_LEAST_COMPARABLE = 0.75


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
    folds = np.full(len(events), UNDEALT) if dealt is None else dealt.copy()
    families = np.arange(len(events)) if families is None else np.unique(families, return_inverse=True)[1]
    fold_of = np.full(families.max() + 1, UNDEALT)
    fold_of[families[folds != UNDEALT]] = folds[folds != UNDEALT]
    members = np.stack([np.bincount(families, weights=side) for side in (events, ~events)], axis=1)
    held = np.zeros((n_folds, 2))
    np.add.at(held, fold_of[fold_of != UNDEALT], members[fold_of != UNDEALT])

    waiting = np.random.default_rng(seed).permutation(np.flatnonzero(fold_of == UNDEALT))
    for family in waiting[np.lexsort(-members[waiting].T[::-1])]:
        fold_of[family] = np.lexsort((held.sum(axis=1), held @ members[family]))[0]
        held[fold_of[family]] += members[family]
    return np.where(folds == UNDEALT, fold_of[families], folds)


def comparable_folds(folds: Integers | None, events: Booleans) -> Integers | None:
    """The folds if an AUC can be averaged over them, or None if people must be pooled."""
    if folds is None or not len(folds):
        return None
    mixed = np.intersect1d(folds[events], folds[~events])
    return folds if np.isin(folds, mixed).mean() >= _LEAST_COMPARABLE else None
