"""A fitted classifier in terms of its training people, and the way back from there to voxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.folds import Holdout
from armsclf.learning.model import Model
from armsclf.learning.pca import Components
from armsclf.learning.sample import Sample
from armsclf.learning.search import Search
from armsclf.learning.sources import Source
from armsclf.learning.svm.grid import Candidate
from armsclf.learning.svm.machines import Machines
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

    pca: Components
    candidate: Candidate
    machines: Machines
    rule: str

    @classmethod
    def of(cls, search: Search, holdout: Holdout, candidate: Candidate) -> "Fit":
        pca, scales = search.pca(holdout.train), search.scales(holdout, candidate)
        machines = Machines.fit(pca, search.target.codes, len(search.target.names), candidate, scales)
        return cls(pca, candidate, machines, search.target.rule)

    @property
    def n_components(self) -> int:
        return int(self.machines.support_scores.shape[1])

    def direction(self, scores: Floats) -> Direction:
        """The difference between two residual maps whose scores differ by `scores`."""
        unscaled = scores * self.pca.scales[: self.n_components]
        with one_thread():
            weights = unscaled @ self.pca.component_weights(self.n_components)
        return Direction(self.pca.train, weights)


def fit_fold(
    sample: Sample, settings: LearningSettings, cv: "CrossValidation", fold: int | None = None
) -> Fit:
    """The classifier that scored an outer fold or, without `fold`, the final one, trained on everyone."""
    with one_thread():
        search = Search(sample, settings, cv.folds)
        if fold is None:
            return Fit.of(search, cv.folds.everyone, cv.final_choice)
        return Fit.of(search, cv.folds.holdouts[fold], cv.choices[fold])


def back_project(features: Source, directions: Sequence[Direction]) -> Floats:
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
    pca, n_features = fit.pca, sample.source.shape[1]
    regression = np.empty((len(pca.regression.estimator), n_features))
    components = np.empty((fit.n_components, n_features), np.float32)
    with one_thread():
        weights = pca.component_weights(fit.n_components)
        for columns, block in sample.source.blocks(pca.train):
            rows = block if pca.train.all() else block[pca.train]
            regression[:, columns] = pca.regression.estimator @ rows
            components[:, columns] = weights @ rows
    return Model(
        classes=sample.target.names,
        rule=fit.rule,
        candidate=fit.candidate,
        standardisation=sample.source.standardisation(pca.train),
        coding=pca.regression.coding,
        coded_mean=pca.regression.coded_mean,
        centre=regression[0],
        effects=regression[1:],
        components=components,
        score_scales=pca.scales[: fit.n_components],
        machines=fit.machines,
    )
