"""The permutation test, as pure work that can be cut into chunks of any size."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.folds import Folds
from armsclf.learning.sample import Sample, class_pairs
from armsclf.learning.search import Search
from armsclf.learning.shuffling import Shuffler, label_log_likelihoods
from armsclf.settings.learning import LearningSettings
from armsclf.threads import one_thread

_TIE = 1e-9


class PermutationTest:
    """Tests that the features add nothing to the covariates. Small enough to send to other processes.

    Each permutation repeats the whole search. With three classes or more it does so again for each pair,
    moving that pair's labels alone: the other classes may truly differ.
    """

    def __init__(self, sample: Sample, settings: LearningSettings, folds: Folds) -> None:
        self.sample = replace(sample, features=sample.features.portable())
        self.settings, self.folds = settings, folds
        pairs = class_pairs(len(sample.classes))
        moving = [np.ones(len(sample), bool)]
        if len(pairs) > 1:
            moving += [np.isin(sample.labels, pair) for pair in pairs]
        with one_thread():
            likelihoods = label_log_likelihoods(sample)
        self.shufflers = [Shuffler(sample.labels, likelihoods, folds, who, settings.seed) for who in moving]

    @property
    def chunk_size(self) -> int:
        """Permutations that share their kernels well and still finish in seconds."""
        problems = len(self.shufflers) * len(class_pairs(len(self.sample.classes)))
        return int(np.clip(100_000 // (problems * len(self.sample)), 10, 100))

    def run(self, indices: Iterable[int]) -> Floats:
        """The null balanced accuracies of these permutations, of shape (indices, 1 + pairs)."""
        indices = list(indices)
        null = np.empty((len(indices), 1 + len(class_pairs(len(self.sample.classes)))))
        for start in range(0, len(indices), self.chunk_size):
            chunk = indices[start : start + self.chunk_size]
            labels = np.array([each.permutation(index) for index in chunk for each in self.shufflers])
            found = self.statistics(labels).reshape(len(chunk), len(self.shufflers), -1)
            own = found[:, 0] if len(self.shufflers) == 1 else found.diagonal(axis1=1, axis2=2)
            null[start : start + len(chunk)] = own
        return null

    def statistics(self, labels: Integers) -> Floats:
        """The balanced accuracies that label vectors of shape (vectors, people) reach."""
        found = []
        with one_thread():
            for block in [labels] if self.settings.controls is None else labels[:, None]:
                search = Search(self.sample, self.settings, self.folds, block[0])
                found.append(search.statistics(block, search.cross_validate(block)[1]))
        return np.vstack(found)


def p_values(observed: Floats, null: Floats) -> Floats:
    """(b + 1) / (n + 1) for each statistic, where b permutations of n did at least as well."""
    return np.asarray(((null >= observed - _TIE).sum(axis=0) + 1) / (len(null) + 1))
