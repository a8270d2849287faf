"""Who is held out with whom, and who may swap labels with whom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armsclf.arrays import Booleans, Integers
from armsclf.learning.residuals import Names
from armsclf.settings.learning import LearningSettings
from armsclf.stats.folds import deal, members

UNUSED = -1


@dataclass(frozen=True, eq=False)
class Holdout:
    """One fitted model. `inner` holds the inner folds that choose its settings, and UNUSED for the rest."""

    train: Booleans
    test: Booleans
    inner: Integers


def inner_splits(inner: Integers) -> list[tuple[Booleans, Booleans]]:
    """The training and the test set of each inner fold."""
    used = inner != UNUSED
    return [(used & (inner != fold), inner == fold) for fold in np.unique(inner[used])]


@dataclass(frozen=True, eq=False)
class Folds:
    """Each person's outer fold, group, site and family, all as indices.

    Groups are the stratified k-fold split, whatever the validation. They serve as inner folds, and labels
    are permuted within them, so that every permutation has the same training sets and the same kernels.
    """

    validation: str
    outer: Integers
    groups: Integers
    sites: Integers
    families: Integers

    @classmethod
    def deal(
        cls,
        labels: Integers,
        settings: LearningSettings,
        sites: Names | None = None,
        families: Names | None = None,
        repeat: int = 0,
    ) -> "Folds":
        site, family = site_indices(sites, len(labels)), family_indices(families, len(labels))
        rng = np.random.default_rng(np.random.SeedSequence(settings.seed, spawn_key=(0, repeat)))
        groups = _deal(labels, site, family, settings.folds, rng)
        outer = {"k-fold": groups, "leave-one-out": family, "leave-one-site-out": site}[settings.validation]
        return cls(settings.validation, outer, groups, site, family)

    @cached_property
    def holdouts(self) -> list[Holdout]:
        holdouts = []
        for fold in range(self.outer.max() + 1):
            test = self.outer == fold
            # Leaving out one person's whole group lets everyone in it share a search.
            unused = self.groups == self.groups[test][0] if self.validation == "leave-one-out" else test
            holdouts.append(Holdout(~test, test, np.where(unused, UNUSED, self.groups)))
        return holdouts

    @property
    def everyone(self) -> Holdout:
        """The final model, which holds nobody out."""
        return Holdout(np.ones(len(self.outer), bool), np.zeros(len(self.outer), bool), self.groups)

    @cached_property
    def inner_training_sets(self) -> list[Booleans]:
        sets = (train for holdout in self.holdouts for train, _ in inner_splits(holdout.inner))
        return list({train.tobytes(): train for train in sets}.values())

    def nested(self, holdout: Holdout, labels: Integers, seed: int) -> list[Holdout]:
        """A cross-validation of a holdout's training people, which sees no label of its test people."""
        nested = []
        for train, test in inner_splits(holdout.inner):
            inner = np.where(train, holdout.inner, UNUSED)
            if len(inner_splits(inner)) < 2:
                rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,)))
                inner[train] = _deal(labels[train], self.sites[train], self.families[train], 3, rng)
            nested.append(Holdout(train, test, inner))
        used = holdout.inner != UNUSED
        if (rest := holdout.train & ~used).any():
            nested.append(Holdout(used, rest, holdout.inner))
        return nested

    def blocks(self, labels: Integers, moving: Booleans) -> list[list[list[Integers]]]:
        """What a permutation may swap: levels, each a list of blocks, each a list of like units of people.

        Whole families swap within a group, if their members match in site and in the labels that are not
        `moving`. Relatives at one site also swap with each other.
        """
        kinds = self.sites * (labels.max() + 2) + np.where(moving, 0, labels + 1)
        between: dict[tuple[int, ...], list[Integers]] = {}
        within: dict[tuple[int, ...], list[Integers]] = {}
        for family in members(self.families):
            kin = family[np.argsort(kinds[family], kind="stable")]
            if moving[kin].any():
                between.setdefault((self.groups[kin[0]], *kinds[kin]), []).append(kin)
            for person in kin[moving[kin]]:
                within.setdefault((self.families[person], self.sites[person]), []).append(np.array([person]))
        levels = [[block for block in level.values() if len(block) > 1] for level in (between, within)]
        return [level for level in levels if level]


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


def _deal(
    labels: Integers, sites: Integers, families: Integers, n: int, rng: np.random.Generator
) -> Integers:
    """Like families are dealt alike, which makes permuting within groups exact.

    The order of the classes plays no part.
    """
    seen: dict[tuple[int, ...], int] = {}

    def turn(family: Integers) -> tuple[int, ...]:
        classes = seen.setdefault(tuple(sorted(labels[family])), len(seen))
        return -len(family), classes, *sorted(sites[family])

    return deal(n, rng, turn, families, labels, sites)
