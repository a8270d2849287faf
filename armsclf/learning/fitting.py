"""A fitted model in terms of its training people, and the way back from there to voxels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.candidates import Predictor
from armsclf.learning.model import Model, SourceModel
from armsclf.learning.pca import Components
from armsclf.learning.search import Combination, Search
from armsclf.learning.sources import Source
from armsclf.learning.targets import Readout
from armsclf.threads import one_thread

# Over this many features, rounding errors average out, and a model is stored in half the bits.
_MANY_FEATURES = 100_000


@dataclass(frozen=True, eq=False)
class Direction:
    """A vector in feature space, held as weights on the training people's rows."""

    train: Booleans
    weights: Floats


@dataclass(frozen=True, eq=False)
class SourceFit:
    """One source's part of a training set's model, without any array as long as a map."""

    pca: Components
    predictor: Predictor

    @classmethod
    def of(cls, search: Search, name: str, train: Booleans, combination: Combination) -> "SourceFit":
        source = search.sources[name]
        with one_thread():
            return cls(source.pca(train), source.predictor(train, combination.blends[name]))

    @property
    def n_components(self) -> int:
        return max((len(machines.score_scales) for machines in self.predictor.machines), default=0)

    @property
    def axes(self) -> Floats:
        """The model's axes among the components: those that its SVMs use, then its linear members."""
        linear = self.predictor.linear if self.predictor.linear.any() else self.predictor.linear[:0]
        width = len(self.pca.variances)
        return np.vstack(
            [np.eye(self.n_components, width), np.pad(linear, [(0, 0), (0, width - linear.shape[1])])]
        )

    @property
    def patterns(self) -> list[Direction]:
        with one_thread():
            return [
                Direction(self.pca.train, weights) for weights in self.pca.weights(self.predictor.pattern)
            ]


def back_project(source: Source, directions: Sequence[Direction]) -> Floats:
    """Directions as float32 rows of voxels, in one pass over the maps. A table's are in its SDs."""
    weights = np.zeros((len(directions), source.shape[0]))
    passes: dict[bytes | None, list[int]] = {}
    is_shared = source.standardisation(source.present) is None
    for index, direction in enumerate(directions):
        weights[index, direction.train] = direction.weights
        passes.setdefault(None if is_shared else direction.train.tobytes(), []).append(index)

    rows = np.empty((len(directions), source.shape[1]), np.float32)
    with one_thread():
        for indices in passes.values():
            for columns, block in source.blocks(directions[indices[0]].train):
                rows[indices, columns] = weights[indices] @ block
    return rows


def fit_sources(search: Search, train: Booleans, combination: Combination) -> dict[str, SourceFit]:
    return {name: SourceFit.of(search, name, train, combination) for name in search.sources}


def build_model(
    search: Search, fits: dict[str, SourceFit], combination: Combination, readout: Readout
) -> Model:
    """Write the fits out in voxels, so that they can score new people."""
    coupling = None if combination.coupling is None else combination.coupling[0]
    sources = {name: _source_model(search.sample.sources[name], fit, coupling) for name, fit in fits.items()}
    parts = {"intercept": combination.intercept[0], "scales": combination.scales[0], "readout": readout}
    return Model.model_validate({"sources": sources, **parts})


def compact(n_features: int) -> tuple[type[np.floating], type[np.floating]]:
    """The types in which a model stores maps, and unit vectors."""
    return (np.float32, np.float16) if n_features > _MANY_FEATURES else (np.float64, np.float32)


def _source_model(source: Source, fit: SourceFit, coupling: Floats | None) -> SourceModel:
    regression = fit.pca.regression
    train = fit.pca.train
    n_features = source.shape[1]
    count = fit.n_components
    of_maps, of_unit_vectors = compact(n_features)
    with one_thread():
        weights = fit.pca.weights(fit.axes)
        effects = np.empty((len(regression.estimator), n_features), of_maps)
        components = np.empty((count, n_features), of_unit_vectors)
        linear = np.empty((len(weights) - count, n_features), np.float32)
        for columns, block in source.blocks(train):
            rows = block if train.all() else block[train]
            effects[:, columns] = regression.estimator @ rows
            components[:, columns], linear[:, columns] = np.split(weights @ rows, [count])
    return SourceModel(
        standardisation=source.standardisation(train),
        coding=regression.coding,
        coded_mean=regression.coded_mean,
        centre=effects[0],
        effects=effects[1:],
        components=components,
        linear=linear,
        machines=list(fit.predictor.machines),
        offset=fit.predictor.offset,
        coupling=coupling,
    )
