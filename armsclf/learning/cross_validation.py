"""Nested cross-validation of the true labels, and the figures that stand beside it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.design import check_design
from armsclf.learning.folds import Folds, Holdout
from armsclf.learning.metrics import Performance, performance
from armsclf.learning.residuals import Coding
from armsclf.learning.sample import Sample
from armsclf.learning.search import Search
from armsclf.learning.sources import TableSource
from armsclf.learning.svm.grid import Candidate
from armsclf.settings.learning import LearningSettings
from armsclf.threads import one_thread


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Held-out results. Accuracies are balanced; a positive decision value means a pair's second class."""

    folds: Folds
    predicted: Integers
    decision_values: Floats  # (people, pairs)
    scales: Floats  # (folds, pairs)
    calibration: Floats  # (folds, people, pairs): scaled nested values, NaN for a fold's own people
    unseen_levels: Booleans  # whose site or other level had no effect fitted in their training set
    statistics: Floats  # what the permutations test: the accuracy of the whole, then of each pair
    performance: Performance
    choices: list[Candidate]
    final_choice: Candidate
    candidates: list[Candidate]
    candidate_accuracies: Floats  # in the outer folds, so the best of them is no held-out figure
    split_accuracies: Floats  # the first is the headline's
    covariates_accuracy: float | None

    @property
    def fold(self) -> Integers:
        return self.folds.outer

    @property
    def scaled_values(self) -> Floats:
        """Decision values on the scale of `calibration`, comparable between folds."""
        return np.asarray(self.decision_values / self.scales[self.fold])

    @property
    def n_candidates(self) -> int:
        return len(self.candidates)

    @property
    def n_training_sets(self) -> int:
        """The distinct training sets on which one search fits every candidate."""
        return len(self.folds.inner_training_sets)

    @property
    def peak(self) -> tuple[Candidate, float]:
        """The 2009 paper's figure: the best candidate, picked with the test people's labels."""
        best = int(self.candidate_accuracies.argmax())
        return self.candidates[best], float(self.candidate_accuracies[best])

    @property
    def accuracy_by_components(self) -> dict[int | None, float]:
        """The peak for each number of components."""
        peaks: dict[int | None, float] = {}
        for candidate, accuracy in zip(self.candidates, self.candidate_accuracies.tolist(), strict=True):
            peaks[candidate.components] = max(accuracy, peaks.get(candidate.components, 0))
        return peaks


def cross_validate(
    sample: Sample,
    settings: LearningSettings,
    folds: Folds | None = None,
    advance: Callable[[int], object] = lambda steps: None,
    map_repeats: Callable[[Callable[[int], float], range], Iterable[float]] = map,
) -> CrossValidation:
    """Cross-validate the classifier. `advance` is told of each of its `n_steps`.

    `map_repeats` may spread the further splits over processes.
    """
    n_covariates = 0 if sample.covariates is None else sample.covariates.shape[1]
    labels, classes = sample.target.codes, sample.target.names
    design = labels, classes, settings, sample.sites, sample.families
    check_design(*design, n_covariates, sample.source.shape[1])
    folds = folds or Folds.deal(labels, settings, sample.sites, sample.families)

    with one_thread():
        search = Search(sample, settings, folds)
        chosen, values = search.cross_validate()
        statistics = search.statistics(values)[0]
        choices = [search.candidates[index] for index in chosen[:, 0]]
        scales = _scales(search, folds.holdouts, choices)
        unseen_levels = _unseen_levels(search)
        outer_accuracies, final_accuracies = (
            search.scores(each)[:, 0] for each in (folds.outer, folds.groups)
        )
        advance(1)

        calibration = _calibration(search)
        covariates_accuracy = _covariates_accuracy(sample, settings, folds)
        split_accuracies = [float(statistics[0])]
        advance(1)
        portable = replace(sample, source=sample.source.portable())
        for accuracy in map_repeats(
            partial(_split_accuracy, portable, settings), range(1, n_steps(settings) - 1)
        ):
            split_accuracies.append(accuracy)
            advance(1)

    predicted = sample.target.decide(values[0]).astype(np.intp)
    scaled = values[0].T / scales[folds.outer]
    return CrossValidation(
        folds=folds,
        predicted=predicted,
        decision_values=values[0].T,
        scales=scales,
        calibration=calibration,
        unseen_levels=unseen_levels,
        statistics=statistics,
        performance=performance(labels, predicted, scaled, classes, folds),
        choices=choices,
        final_choice=search.candidates[final_accuracies.argmax()],
        candidates=search.candidates,
        candidate_accuracies=outer_accuracies,
        split_accuracies=np.array(split_accuracies),
        covariates_accuracy=covariates_accuracy,
    )


def n_steps(settings: LearningSettings) -> int:
    return 1 + (settings.repeats if settings.validation == "k-fold" else 1)


def _split_accuracy(sample: Sample, settings: LearningSettings, repeat: int) -> float:
    folds = Folds.deal(sample.target.codes, settings, sample.sites, sample.families, repeat)
    return _accuracy(Search(sample, settings, folds))


def _accuracy(search: Search) -> float:
    return float(search.statistics(search.cross_validate()[1])[0, 0])


def _scales(search: Search, holdouts: list[Holdout], choices: list[Candidate]) -> Floats:
    """Shape (holdouts, pairs). Holdouts with the same inner folds share a choice, and so a scale."""
    distinct = {each.inner.tobytes(): (each, choice) for each, choice in zip(holdouts, choices, strict=True)}
    scales = {key: search.scales(*arguments) for key, arguments in distinct.items()}
    return np.array([scales[holdout.inner.tobytes()] for holdout in holdouts])


def _unseen_levels(search: Search) -> Booleans:
    sample = search.sample
    unseen = np.zeros(len(sample), bool)
    for holdout in search.folds.holdouts:
        coding = Coding.fit(sample.columns, holdout.train & search.reference)
        for flags in coding.unseen(sample.columns, len(sample)).values():
            unseen |= flags & holdout.test
    return unseen


def _calibration(search: Search) -> Floats:
    """For each outer fold, its training people's decision values from a nested cross-validation of them."""
    folds, labels = search.folds, search.target.codes
    nested = [folds.nested(holdout, labels, search.settings.seed) for holdout in folds.holdouts]
    distinct = {each.inner.tobytes() + each.train.tobytes(): each for inside in nested for each in inside}
    holdouts = list(distinct.values())
    choices = [search.candidates[index] for index in search.choose(holdouts)[:, 0]]
    scales = _scales(search, holdouts, choices)

    values = {}
    for key, each, choice, scale in zip(distinct, holdouts, choices, scales, strict=True):
        values[key] = search.values(each.train, ~each.train, choice, labels[None])[0].T / scale
    calibration = np.full((len(nested), len(labels), scales.shape[1]), np.nan)
    for fold, inside in enumerate(nested):
        for each in inside:
            found = values[each.inner.tobytes() + each.train.tobytes()]
            calibration[fold, each.test] = found[each.test[~each.train]]
    return calibration


def _covariates_accuracy(sample: Sample, settings: LearningSettings, folds: Folds) -> float | None:
    """The same search on the same folds, with the covariates and the site as its only features."""
    if not sample.columns:
        return None
    coded = Coding.fit(sample.columns, np.ones(len(sample), bool)).encode(sample.columns, len(sample))
    alone = Sample(TableSource(coded), sample.target)
    return _accuracy(
        Search(alone, settings.model_copy(update={"components": "none", "controls": None}), folds)
    )
