"""Dealing people into folds."""

import numpy as np

from armsclf.arrays import Booleans, Integers

UNDEALT = -1
# Below this share of people in folds that hold both outcomes, as in leave-one-out, folds are pooled.
_LEAST_COMPARABLE = 0.75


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
