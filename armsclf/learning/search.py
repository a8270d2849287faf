"""The one search behind cross-validation, calibration, permutations, fitted models and the estimator."""

from collections.abc import Sequence

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.candidates import Candidate, Grid
from armsclf.learning.folds import Folds, Holdout, inner_splits
from armsclf.learning.machines import FIT_TOLERANCE, SEARCH_TOLERANCE, solve_grid
from armsclf.learning.rules import decide
from armsclf.learning.sample import Sample, class_pairs
from armsclf.learning.scores import Projection, project
from armsclf.settings.learning import LearningSettings

_KEPT_PROJECTIONS = 32


class Search:
    """Chooses and fits SVMs for a block of label vectors, of shape (vectors, people).

    Each vector's results are the same, bit for bit, in any block. Where covariates are fitted on controls,
    scores depend on the labels: such a search serves only the vector `labels`, by default the sample's own.
    """

    def __init__(
        self, sample: Sample, settings: LearningSettings, folds: Folds, labels: Integers | None = None
    ) -> None:
        self.sample, self.settings, self.folds = sample, settings, folds
        self.n_classes = len(sample.classes)
        smallest = min((int(train.sum()) for train in folds.inner_training_sets), default=1)
        self.grid = Grid.plan(settings, smallest, len(sample.columns), sample.features.shape[1])
        self.candidates = self.grid.candidates
        self.reference = np.ones(len(sample), bool)
        if settings.controls is not None:
            labels = sample.labels if labels is None else labels
            self.reference = labels == sample.classes.index(settings.controls)
        self._projections: dict[bytes, Projection] = {}

    def projection(self, train: Booleans) -> Projection:
        key = train.tobytes()
        if key not in self._projections:
            if len(self._projections) == _KEPT_PROJECTIONS:
                del self._projections[next(iter(self._projections))]
            most, scale = self.grid.components[-1], self.settings.scale_components
            self._projections[key] = project(self.sample, train, train & self.reference, most, scale)
        return self._projections[key]

    def accuracies(self, partitions: Sequence[Integers], labels: Integers) -> Floats:
        """Every candidate's cross-validated balanced accuracy, of shape (partitions, vectors, candidates).

        A training set that several partitions share is solved once.
        """
        uses: dict[bytes, list[tuple[int, Booleans]]] = {}
        for index, partition in enumerate(partitions):
            for train, test in inner_splits(partition):
                if train.any():
                    uses.setdefault(train.tobytes(), []).append((index, test))

        is_class = (labels[:, :, None] == np.arange(self.n_classes)).astype(np.float32)
        hits = np.zeros((len(partitions), len(labels), len(self.candidates), self.n_classes), np.float32)
        totals = np.zeros((len(partitions), len(labels), 1, self.n_classes))
        for key, tests in uses.items():
            train = np.frombuffer(key, bool)
            correct = self._correct(train, labels)
            for index, test in tests:
                counted = is_class[:, ~train] * test[~train, None]
                hits[index] += correct @ counted  # whole numbers, so exact in any order
                totals[index] += counted.sum(axis=1, keepdims=True)
        recalls = hits / np.maximum(totals, 1)
        # Rounded, so that equal accuracies from different counts tie.
        return np.asarray(np.round(recalls.sum(axis=3) / np.maximum((totals > 0).sum(axis=3), 1), 11))

    def _correct(self, train: Booleans, labels: Integers) -> Floats:
        """1 where a candidate is right, of shape (vectors, candidates, people outside the training set)."""
        truth = labels[:, ~train].astype(np.int16)
        solutions = solve_grid(self.projection(train), labels, self.n_classes, self.grid, SEARCH_TOLERANCE)
        correct = [decide(each.values, self.n_classes, self.settings.rule) == truth for each in solutions]
        return np.array(correct, np.float32).reshape(-1, *truth.shape).transpose(1, 0, 2)

    def choose(self, holdouts: Sequence[Holdout], labels: Integers) -> Integers:
        """The winners of the inner folds as indices into `candidates`, of shape (holdouts, vectors)."""
        partitions = {holdout.inner.tobytes(): holdout.inner for holdout in holdouts}
        winners = self.accuracies(list(partitions.values()), labels).argmax(axis=2)
        by_partition = dict(zip(partitions, winners, strict=True))
        return np.array([by_partition[holdout.inner.tobytes()] for holdout in holdouts])

    def values(self, train: Booleans, test: Booleans, candidate: Candidate, labels: Integers) -> Floats:
        """One candidate's decision values, of shape (vectors, pairs, test people)."""
        solutions = solve_grid(
            self.projection(train), labels, self.n_classes, Grid.of(candidate), FIT_TOLERANCE
        )
        return np.asarray(next(solutions).values[0, 0][:, :, test[~train]])

    def cross_validate(self, labels: Integers) -> tuple[Integers, Floats]:
        """The choices, as from `choose`, and held-out decision values of shape (vectors, pairs, people)."""
        choices = self.choose(self.folds.holdouts, labels)
        values = np.empty((len(labels), len(class_pairs(self.n_classes)), labels.shape[1]))
        for holdout, chosen in zip(self.folds.holdouts, choices, strict=True):
            of_fold = np.empty((*values.shape[:2], holdout.test.sum()))
            for choice in np.unique(chosen):
                rows = chosen == choice
                of_fold[rows] = self.values(
                    holdout.train, holdout.test, self.candidates[choice], labels[rows]
                )
            values[:, :, holdout.test] = of_fold
        return choices, values

    def statistics(self, labels: Integers, values: Floats) -> Floats:
        """Balanced accuracy of the whole, then of each pair's own SVM: shape (vectors, 1 + pairs)."""

        def recall(right: Booleans, label: int) -> Floats:
            return np.asarray((right & (labels == label)).sum(axis=1) / (labels == label).sum(axis=1))

        right = decide(values, self.n_classes, self.settings.rule) == labels
        columns = [sum(recall(right, label) for label in range(self.n_classes)) / self.n_classes]
        for pair, (first, second) in enumerate(class_pairs(self.n_classes)):
            columns.append((recall(values[:, pair] <= 0, first) + recall(values[:, pair] > 0, second)) / 2)
        return np.column_stack(columns)

    def scales(self, holdout: Holdout, candidate: Candidate) -> Floats:
        """The SD of each pair's decision values for the pair's own people, held out in the inner folds.

        Training people's own values would not do: they sit on the margins whatever the candidate.
        """
        labels, pairs = self.sample.labels, class_pairs(self.n_classes)
        values = np.full((len(pairs), len(labels)), np.nan)
        for train, test in inner_splits(holdout.inner):
            if train.any():
                values[:, test] = self.values(train, test, candidate, labels[None])[0]
        own = [row[np.isin(labels, pair) & ~np.isnan(row)] for row, pair in zip(values, pairs, strict=True)]
        return np.array([max(row.std(), SEARCH_TOLERANCE) if len(row) > 1 else 1.0 for row in own])
