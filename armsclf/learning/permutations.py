"""The permutation test, as pure work that can be cut into chunks of any size."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.folds import Folds
from armsclf.learning.residuals import SITE, Coding
from armsclf.learning.sample import Sample
from armsclf.learning.search import Search
from armsclf.settings.learning import LearningSettings
from armsclf.stats.permutations import LogLikelihood, Shuffler, equally_likely
from armsclf.stats.standardising import mean_and_sd, standardise
from armsclf.threads import one_thread


class PermutationTest:
    """Tests that the features add nothing to the covariates. Small enough to send to other processes.

    Each permutation repeats the whole search, once for each of the target's sets of movers.
    """

    def __init__(self, sample: Sample, settings: LearningSettings, folds: Folds) -> None:
        self.sample = replace(sample, source=sample.source.portable())
        self.settings, self.folds = settings, folds
        codes = sample.target.codes
        with one_thread():
            likelihood = outcome_likelihood(sample)
        self.shufflers = [
            Shuffler(codes, likelihood, folds.blocks(codes, who), settings.seed)
            for who in sample.target.movers()
        ]

    @property
    def chunk_size(self) -> int:
        """Permutations that share their kernels well and still finish in seconds."""
        problems = len(self.shufflers) * self.sample.target.n_outputs
        return int(np.clip(100_000 // (problems * len(self.sample)), 10, 100))

    def run(self, indices: Iterable[int]) -> Floats:
        """The null statistics of these permutations, of shape (indices, statistics)."""
        indices = list(indices)
        codes = np.array([each.permutation(index) for index in indices for each in self.shufflers])
        found = self.statistics(codes).reshape(len(indices), len(self.shufflers), -1)
        return found[:, 0] if len(self.shufflers) == 1 else found.diagonal(axis1=1, axis2=2)

    def statistics(self, codes: Integers) -> Floats:
        """The statistics that vectors of codes reach, of shape (vectors, statistics)."""
        with one_thread():
            searches = Search.in_blocks(self.sample, self.settings, self.folds, codes)
            return np.vstack([each.statistics(each.cross_validate()[1]) for each in searches])


def outcome_likelihood(sample: Sample, squares: bool = True) -> LogLikelihood:
    """Numbers also enter squared, since groups often differ in their range of ages as well as in the mean."""
    if not set(sample.columns) - {SITE}:  # outcomes move only within a site
        return equally_likely
    coding = Coding.fit(sample.columns, np.ones(len(sample), bool))
    coded = coding.encode(sample.columns, len(sample))
    if squares:
        coded = np.hstack([coded, coded[:, : len(coding.numeric)] ** 2])
    return sample.target.log_likelihood(standardise(coded, mean_and_sd(coded)))
