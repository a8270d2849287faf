"""Who is held out with whom. Folds never depend on the outcomes, so every permutation shares them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armsclf.arrays import Booleans, Integers
from armsclf.learning.residuals import Names
from armsclf.settings.learning import LearningSettings
from armsclf.stats.folds import deal_folds, members

UNUSED = -1


@dataclass(frozen=True, eq=False)
class Holdout:
    """One fitted model. Each row of `inner` holds folds that weigh its candidates, or UNUSED."""

    train: Booleans
    test: Booleans
    inner: Integers  # (partitions, people)

    @cached_property
    def inner_splits(self) -> list[tuple[Booleans, Booleans]]:
        """The training and the test set of each inner fold."""
        return [
            ((folds != UNUSED) & (folds != fold), folds == fold)
            for folds in self.inner
            for fold in np.unique(folds[folds != UNUSED])
        ]

    @cached_property
    def inner_people(self) -> Integers:
        """The test people of one inner fold after another."""
        return np.concatenate([np.flatnonzero(test) for _, test in self.inner_splits])

    def trained_on(self, people: Booleans) -> "Holdout":
        return Holdout(self.train & people, self.test, np.where(people, self.inner, UNUSED))


@dataclass(frozen=True, eq=False)
class Folds:
    """One split: each person's outer fold, group, site and family, all as indices.

    Groups are the k-fold split, whatever the validation. They serve as inner folds.
    """

    validation: str
    outer: Integers
    groups: Integers
    sites: Integers
    families: Integers
    seed: int = 0
    repeat: int = 0

    @cached_property
    def holdouts(self) -> list[Holdout]:
        holdouts = []
        for fold in range(self.outer.max() + 1):
            test = self.outer == fold
            # Leaving out one person's whole group lets everyone in it share a search.
            unused = self.groups == self.groups[test][0] if self.validation == "leave-one-out" else test
            holdouts.append(Holdout(~test, test, np.where(unused, UNUSED, self.groups)[None]))
        return holdouts

    @cached_property
    def inner_training_sets(self) -> list[Booleans]:
        sets = (train for holdout in self.holdouts for train, _ in holdout.inner_splits)
        return list({train.tobytes(): train for train in sets}.values())

    @property
    def smallest_training_set(self) -> int:
        """Of the inner folds. Every split has the same, since families are dealt by size."""
        return min(int(train.sum()) for train in self.inner_training_sets)

    def nested(self, holdout: Holdout) -> list[Holdout]:
        """A cross-validation of a holdout's training people, which sees nothing of its test people."""
        nested = []
        for train, test in holdout.inner_splits:
            inner = np.where(train, holdout.inner, UNUSED)
            if train.any() and len(np.unique(inner[0, train])) < 2:
                rng = _generator(self.seed, 1)
                inner[0, train] = deal_folds(3, rng, self.families[train], sites=self.sites[train])
            nested.append(Holdout(train, test, inner))
        used = holdout.inner[0] != UNUSED
        if (rest := holdout.train & ~used).any():
            nested.append(Holdout(used, rest, holdout.inner))
        return nested

    def thinned(self, share: float) -> Booleans:
        """Whole families that make up about this share of each group. Smaller shares lie within larger."""
        families = members(self.families)
        order = _generator(self.seed, 4, self.repeat).permutation(len(families))
        kept, seen = np.zeros(len(self.groups), bool), np.zeros(self.groups.max() + 1)
        room = share * np.bincount(self.groups)
        for family in (families[index] for index in order):
            group = self.groups[family[0]]
            kept[family] = seen[group] + len(family) / 2 <= room[group]
            seen[group] += len(family)
        return kept


def deal_splits(
    n_people: int, settings: LearningSettings, sites: Names | None = None, families: Names | None = None
) -> list[Folds]:
    """Only k-fold validation has more than one split."""
    site, family = site_indices(sites, n_people), family_indices(families, n_people)
    splits = []
    for repeat in range(settings.n_splits):
        groups = deal_folds(settings.folds, _generator(settings.seed, 0, repeat), family, sites=site)
        outer = {"k-fold": groups, "leave-one-out": family, "leave-one-site-out": site}[settings.validation]
        splits.append(Folds(settings.validation, outer, groups, site, family, settings.seed, repeat))
    return splits


def final_holdout(splits: list[Folds]) -> Holdout:
    """The final model holds nobody out, and the folds of every split weigh its candidates."""
    everyone = np.ones(len(splits[0].groups), bool)
    return Holdout(everyone, ~everyone, np.array([folds.groups for folds in splits]))


def _generator(seed: int, *stream: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))


def site_indices(sites: Names | None, n_people: int) -> Integers:
    """Sites numbered in the sorted order of their names."""
    if sites is None:
        return np.zeros(n_people, np.intp)
    return np.unique(np.array(list(sites), dtype=str), return_inverse=True)[1]


def family_indices(families: Names | None, n_people: int) -> Integers:
    """Families numbered as they first appear. A person without one is a family alone."""
    numbers: dict[object, int] = {}
    keys = [
        (person,) if name is None or str(name) in ("", "nan", "<NA>") else str(name)
        for person, name in enumerate([None] * n_people if families is None else families)
    ]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)
