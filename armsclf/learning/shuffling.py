"""The conditional permutation test's labels (Berrett, Wang, Barber and Samworth 2020).

Labels swap with the odds that the covariates give them, so each permutation depends on the covariates as
the true labels do. A reversible chain runs from the true labels to a hub, and from the hub afresh for each
permutation, which makes all of them exchangeable however well the chain mixes.
"""

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.covariates import SITE, Coding
from armsclf.learning.features import mean_and_sd, standardise
from armsclf.learning.folds import Folds
from armsclf.learning.sample import Sample

_SWEEPS = 20


def label_log_likelihoods(sample: Sample, squares: bool = True) -> Floats:
    """Log probabilities of shape (people, classes), by ridge logistic regression on the covariates.

    Numbers also enter squared, since classes often differ in their range of ages as well as in the mean.
    """
    if not set(sample.columns) - {SITE}:  # labels move only within a site
        return np.zeros((len(sample), len(sample.classes)))
    from sklearn.linear_model import LogisticRegression

    coding = Coding.fit(sample.columns, np.ones(len(sample), bool))
    coded = coding.encode(sample.columns, len(sample))
    if squares:
        coded = np.hstack([coded, coded[:, : len(coding.numeric)] ** 2])
    coded = standardise(coded, mean_and_sd(coded))
    return np.asarray(LogisticRegression(max_iter=1000).fit(coded, sample.labels).predict_log_proba(coded))


class _Level:
    """Blocks of like units, laid out so that one sweep proposes disjoint swaps in all of them."""

    def __init__(self, blocks: list[list[Integers]], nobody: int) -> None:
        units = [unit for block in blocks for unit in block]
        self.members = np.full((len(units), max(map(len, units))), nobody)
        for row, unit in zip(self.members, units, strict=True):
            row[: len(unit)] = unit
        sizes = np.array([len(block) for block in blocks])
        self.block = np.repeat(np.arange(len(blocks)), sizes)
        starts = sizes.cumsum() - sizes
        self.left = np.concatenate([at + np.arange(0, n - 1, 2) for at, n in zip(starts, sizes, strict=True)])

    def sweep(self, labels: Integers, log_likelihoods: Floats, rng: np.random.Generator) -> None:
        order = np.argsort(self.block + rng.random(len(self.block)) / 2)
        a, b = self.members[order[self.left]], self.members[order[self.left + 1]]
        of_a, of_b = labels[a], labels[b]
        after = log_likelihoods[a, of_b] + log_likelihoods[b, of_a]
        before = log_likelihoods[a, of_a] + log_likelihoods[b, of_b]
        swap = rng.logistic(size=len(a)) < (after - before).sum(axis=1)
        labels[a[swap]], labels[b[swap]] = of_b[swap], of_a[swap]


class Shuffler:
    """Permutes the labels of the people who are `moving`. A permutation depends on the seed and its index."""

    def __init__(
        self, labels: Integers, log_likelihoods: Floats, folds: Folds, moving: Booleans, seed: int
    ) -> None:
        # One more person, who never changes, fills the rows of smaller families.
        self._log_likelihoods = np.vstack([log_likelihoods, np.zeros(log_likelihoods.shape[1])])
        self._levels = [_Level(blocks, len(labels)) for blocks in folds.blocks(labels, moving)]
        self._seed = seed
        self._hub = self._walk(np.append(labels, 0), (2,))

    def permutation(self, index: int) -> Integers:
        return self._walk(self._hub, (3, index))[:-1]

    def _walk(self, start: Integers, stream: tuple[int, ...]) -> Integers:
        rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=stream))
        labels = start.copy()
        # Levels in random order, as a fixed order would not be reversible.
        for draw in rng.random(_SWEEPS * len(self._levels)):
            self._levels[int(draw * len(self._levels))].sweep(labels, self._log_likelihoods, rng)
        return labels
