"""A fitted classifier in terms of its training people, and the way back from there to voxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.candidates import Candidate
from armsclf.learning.features import Features
from armsclf.learning.folds import Holdout
from armsclf.learning.machines import Machines
from armsclf.learning.model import Model
from armsclf.learning.sample import Sample
from armsclf.learning.scores import Projection
from armsclf.learning.search import Search
from armsclf.settings.learning import LearningSettings
from armsclf.threads import one_thread

if TYPE_CHECKING:
    from armsclf.learning.cross_validation import CrossValidation


@dataclass(frozen=True, eq=False)
class Direction:
    """A vector in feature space, held as weights on the training people's rows."""

    train: Booleans
    weights: Floats


@dataclass(frozen=True, eq=False)
class Fit:
    """One training set's classifier, without any array as long as a map."""

    projection: Projection
    candidate: Candidate
    machines: Machines
    rule: str

    @classmethod
    def of(cls, search: Search, holdout: Holdout, candidate: Candidate) -> "Fit":
        projection, scales = search.projection(holdout.train), search.scales(holdout, candidate)
        machines = Machines.fit(projection, search.sample.labels, search.n_classes, candidate, scales)
        return cls(projection, candidate, machines, search.settings.rule)

    @property
    def n_components(self) -> int:
        return int(self.machines.support_scores.shape[1])

    def direction(self, scores: Floats) -> Direction:
        """The difference between two residual maps whose scores differ by `scores`."""
        unscaled = scores * self.projection.scales[: self.n_components]
        with one_thread():
            weights = unscaled @ self.projection.component_weights(self.n_components)
        return Direction(self.projection.train, weights)


def fit_fold(
    sample: Sample, settings: LearningSettings, cv: "CrossValidation", fold: int | None = None
) -> Fit:
    """The classifier that scored an outer fold or, without `fold`, the final one, trained on everyone."""
    with one_thread():
        search = Search(sample, settings, cv.folds)
        if fold is None:
            return Fit.of(search, cv.folds.everyone, cv.final_choice)
        return Fit.of(search, cv.folds.holdouts[fold], cv.choices[fold])


def back_project(features: Features, directions: Sequence[Direction]) -> Floats:
    """Directions as float32 rows of voxels, in one pass over the maps. A table's are in its SDs."""
    weights = np.zeros((len(directions), features.shape[0]))
    passes: dict[bytes | None, list[int]] = {}
    for index, direction in enumerate(directions):
        weights[index, direction.train] = direction.weights
        shared = features.standardisation(direction.train) is None
        passes.setdefault(None if shared else direction.train.tobytes(), []).append(index)

    rows = np.empty((len(directions), features.shape[1]), np.float32)
    with one_thread():
        for indices in passes.values():
            for columns, block in features.blocks(directions[indices[0]].train):
                rows[indices, columns] = weights[indices] @ block
    return rows


def build_model(sample: Sample, fit: Fit) -> Model:
    """Write a fit out in voxels, in one pass over the maps, so that it can score new people."""
    projection, n_features = fit.projection, sample.features.shape[1]
    regression = np.empty((len(projection.estimator), n_features))
    components = np.empty((fit.n_components, n_features), np.float32)
    with one_thread():
        weights = projection.component_weights(fit.n_components)
        for columns, block in sample.features.blocks(projection.train):
            rows = block if projection.train.all() else block[projection.train]
            regression[:, columns] = projection.estimator @ rows
            components[:, columns] = weights @ rows
    return Model(
        classes=sample.classes,
        rule=fit.rule,
        candidate=fit.candidate,
        standardisation=sample.features.standardisation(projection.train),
        coding=projection.coding,
        coded_mean=projection.coded_mean,
        centre=regression[0],
        effects=regression[1:],
        components=components,
        score_scales=projection.scales[: fit.n_components],
        machines=fit.machines,
    )
