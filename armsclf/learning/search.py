"""The one search behind cross-validation, calibration, permutations, fitted models and the estimator."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.folds import Folds, Holdout, inner_splits
from armsclf.learning.learners import learner_for
from armsclf.learning.pca import Components, principal_components
from armsclf.learning.residuals import Regression
from armsclf.learning.sample import Sample
from armsclf.learning.svm.grid import Candidate
from armsclf.settings.learning import LearningSettings

_KEPT_TRAINING_SETS = 32
_MOST_VALUES = 2**24
_LEAST_SCALE = 1e-3


class Search:
    """Chooses among a learner's candidates for a block of `codes`, of shape (vectors, people).

    The default is the sample's own outcomes. Each vector's results are the same, bit for bit, in any block.
    """

    def __init__(
        self, sample: Sample, settings: LearningSettings, folds: Folds, codes: Integers | None = None
    ) -> None:
        self.sample, self.settings, self.folds, self.target = sample, settings, folds, sample.target
        self.codes = sample.target.codes[None] if codes is None else codes
        self.learner = learner_for(sample, settings, folds)
        self.candidates = self.learner.candidates
        self.reference = np.ones(len(sample), bool)
        if settings.controls is not None:
            self.reference = self.codes[0] == sample.target.names.index(settings.controls)
        self._pca = lru_cache(_KEPT_TRAINING_SETS)(self._find_pca)
        self._held_out = lru_cache(_KEPT_TRAINING_SETS)(self._find_held_out)

    @classmethod
    def in_blocks(
        cls, sample: Sample, settings: LearningSettings, folds: Folds, codes: Integers
    ) -> Iterator["Search"]:
        """Searches that fit in memory. Covariates fitted on controls give each vector its own components."""
        each = len(learner_for(sample, settings, folds).candidates) * sample.target.n_outputs * len(sample)
        size = max(1, _MOST_VALUES // each) if settings.controls is None else 1
        for start in range(0, len(codes), size):
            yield cls(sample, settings, folds, codes[start : start + size])

    def pca(self, train: Booleans) -> Components:
        return self._pca(train.tobytes())

    def _find_pca(self, key: bytes) -> Components:
        train = np.frombuffer(key, bool)
        regression = Regression.fit(self.sample.columns, train, train & self.reference)
        most, scale = self.learner.most_components, self.settings.scale_components
        return principal_components(self.sample.source, regression, most, scale)

    def _find_held_out(self, key: bytes) -> Floats:
        return self.learner.held_out(self._pca(key), self.codes)

    def scores(self, partition: Integers) -> Floats:
        """Every candidate's cross-validated score, of shape (candidates, vectors)."""
        splits = [(train, test) for train, test in inner_splits(partition) if train.any()]
        if not splits:
            return np.zeros((len(self.candidates), len(self.codes)))
        values = [self._held_out(train.tobytes())[..., test[~train]] for train, test in splits]
        codes = np.hstack([self.codes[:, test] for _, test in splits])
        # Rounded, so that equal scores from different counts tie.
        return np.round(self.target.score(np.concatenate(values, axis=-1), codes), 11)

    def choose(self, holdouts: Sequence[Holdout]) -> Integers:
        """The winners of the inner folds as indices into `candidates`, of shape (holdouts, vectors)."""
        partitions = {holdout.inner.tobytes(): holdout.inner for holdout in holdouts}
        winners = {key: self.scores(inner).argmax(axis=0) for key, inner in partitions.items()}
        return np.array([winners[holdout.inner.tobytes()] for holdout in holdouts])

    def values(self, train: Booleans, test: Booleans, candidate: Candidate, codes: Integers) -> Floats:
        """One candidate's values, of shape (vectors, outputs, test people)."""
        return np.asarray(self.learner.only(candidate).held_out(self.pca(train), codes)[0][..., test[~train]])

    def cross_validate(self) -> tuple[Integers, Floats]:
        """The choices, as from `choose`, and held-out values of shape (vectors, outputs, people)."""
        choices = self.choose(self.folds.holdouts)
        values = np.empty((len(self.codes), self.target.n_outputs, len(self.sample)))
        for holdout, chosen in zip(self.folds.holdouts, choices, strict=True):
            of_fold = np.empty((*values.shape[:2], holdout.test.sum()))
            for choice in np.unique(chosen):
                rows = chosen == choice
                of_fold[rows] = self.values(
                    holdout.train, holdout.test, self.candidates[choice], self.codes[rows]
                )
            values[:, :, holdout.test] = of_fold
        return choices, values

    def statistics(self, values: Floats) -> Floats:
        return self.target.statistics(values, self.codes)

    def scales(self, holdout: Holdout, candidate: Candidate) -> Floats:
        """The SD of each pair's decision values for the pair's own people, held out in the inner folds.

        Training people's own values would not do: they sit on the margins whatever the candidate.
        """
        pairs = self.target.pairs
        values = np.full((len(pairs), len(self.sample)), np.nan)
        for train, test in inner_splits(holdout.inner):
            if train.any():
                values[:, test] = self.values(train, test, candidate, self.codes)[0]
        own = [
            row[np.isin(self.codes[0], pair) & ~np.isnan(row)]
            for row, pair in zip(values, pairs, strict=True)
        ]
        return np.array([max(row.std(), _LEAST_SCALE) if len(row) > 1 else 1.0 for row in own])
