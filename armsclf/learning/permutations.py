"""The permutation test, as pure work that can be cut into chunks of any size."""

from collections.abc import Iterable, Sequence

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.folds import Folds
from armsclf.learning.residuals import SITE, coded_covariates
from armsclf.learning.sample import Sample
from armsclf.learning.search import Search
from armsclf.learning.svm.grid import uses_least_squares
from armsclf.learning.targets import Hypothesis
from armsclf.settings.learning import LearningSettings
from armsclf.stats.permutations import LogLikelihood, Shuffler, equally_likely, exchangeable
from armsclf.stats.standardising import mean_and_sd, standardise
from armsclf.threads import one_thread


class PermutationTest:
    """Tests that the features add nothing to the covariates. Small enough to send to other processes.

    Each permutation repeats the whole analysis, on every split, once for each of the target's hypotheses.
    Outcomes move only between people of one site who have the same sources.
    """

    def __init__(self, sample: Sample, settings: LearningSettings, splits: list[Folds]) -> None:
        self.sample, self.settings, self.splits = sample.portable(), settings, splits
        self.hypotheses = sample.target.hypotheses()
        codes, families = sample.target.codes, splits[0].families
        kinds = np.column_stack([splits[0].sites, *(source.present for source in sample.sources.values())])
        strata = np.unique(kinds, axis=0, return_inverse=True)[1]
        with one_thread():
            likelihood = outcome_likelihood(sample)
        self.shufflers = [
            Shuffler(codes, likelihood, exchangeable(strata, families, each.movers, codes), settings.seed)
            for each in self.hypotheses
        ]

    @property
    def chunk_size(self) -> int:
        """Permutations that share their kernels well and still finish in seconds."""
        if self.settings.controls is not None:
            return 10
        problems = len(self.hypotheses) * self.sample.target.n_outputs
        budget = 1_000_000 if uses_least_squares(self.settings, len(self.sample)) else 100_000
        return int(np.clip(budget // (problems * len(self.sample)), 25, 500))

    def run(self, indices: Iterable[int]) -> Floats:
        """The null statistics of these permutations, of shape (indices, hypotheses)."""
        indices = list(indices)
        codes = [shuffler.permutations(indices) for shuffler in self.shufflers]
        return np.column_stack(self.statistics(self.hypotheses, codes))

    def statistics(self, hypotheses: Sequence[Hypothesis], codes: Sequence[Integers]) -> list[Floats]:
        """What each hypothesis's vectors of codes reach, with values averaged over the splits."""
        everything = np.vstack(codes)
        total = np.zeros((len(everything), self.sample.target.n_outputs, len(self.sample)))
        with one_thread():
            for folds in self.splits:
                searches = Search.in_blocks(self.sample, self.settings, folds, everything)
                total += np.vstack([search.held_out(folds.holdouts) for search in searches])
        means = np.split(total / len(self.splits), np.cumsum([len(rows) for rows in codes])[:-1])
        return [each.statistic(own, rows) for each, own, rows in zip(hypotheses, means, codes, strict=True)]


def outcome_likelihood(sample: Sample, squares: bool = True) -> LogLikelihood:
    """Numbers also enter squared, since groups often differ in their range of ages as well as in the mean."""
    if not set(sample.columns) - {SITE}:  # outcomes move only within a site
        return equally_likely
    coded = coded_covariates(sample.columns, len(sample))
    n_numeric = sum(column.dtype.kind == "f" for column in sample.columns.values()) if squares else 0
    lacking = [~source.present for source in sample.sources.values() if not source.present.all()]
    terms = np.column_stack([coded, coded[:, :n_numeric] ** 2, *lacking])
    return sample.target.log_likelihood(standardise(terms, mean_and_sd(terms)))
