"""Dealing people into folds."""

import numpy as np

from armsclf.arrays import Booleans, Integers

UNDEALT = -1
# Below this share of people in folds that hold both outcomes, as in leave-one-out, folds are pooled.
_LEAST_COMPARABLE = 0.75


def deal_folds(
    n_folds: int,
    rng: np.random.Generator,
    families: Integers,
    events: Booleans | None = None,
    sites: Integers | None = None,
    dealt: Integers | None = None,
) -> Integers:
    """Each person's fold, from 0. Whole families are dealt to balance any `events`, then sites and sizes.

    People who have a fold in `dealt` keep it, and their relatives join them.
    """
    labels = np.zeros(len(families), np.intp) if events is None else events.astype(np.intp)
    sites = np.zeros(len(labels), np.intp) if sites is None else sites
    folds = np.full(len(labels), UNDEALT) if dealt is None else dealt.copy()
    counts = np.zeros((n_folds, labels.max() + 1, sites.max() + 1), np.intp)

    def place(family: Integers, fold: int) -> None:
        folds[family[folds[family] == UNDEALT]] = fold
        np.add.at(counts[fold], (labels[family], sites[family]), 1)

    def turn(family: Integers) -> tuple[int, ...]:
        return -int(labels[family].sum()), -len(family), *sorted(sites[family])

    waiting = []
    for family in members(families):
        if (fold := int(folds[family].max())) == UNDEALT:
            waiting.append(family)
        else:
            place(family, fold)
    for family in sorted((waiting[index] for index in rng.permutation(len(waiting))), key=turn):
        of_label = counts[:, labels[family]].sum(axis=(1, 2))
        of_label_and_site = counts[:, labels[family], sites[family]].sum(axis=1)
        place(family, np.lexsort((counts.sum(axis=(1, 2)), of_label_and_site, of_label))[0])
    return folds


def members(families: Integers) -> list[Integers]:
    """The people of each family, in the order of the families' numbers."""
    order = np.argsort(families, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(families[order])) + 1)


def comparable_folds(folds: Integers | None, events: Booleans) -> Integers | None:
    """The folds if an AUC can be averaged over them, or None if people must be pooled."""
    if folds is None or not len(folds):
        return None
    mixed = np.intersect1d(folds[events], folds[~events])
    return folds if np.isin(folds, mixed).mean() >= _LEAST_COMPARABLE else None
