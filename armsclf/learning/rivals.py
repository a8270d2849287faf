"""What a model is compared with, on its own folds: simpler models, fewer sources, fewer people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.folds import Folds
from armsclf.learning.linear import Ridge
from armsclf.learning.residuals import coded_covariates
from armsclf.learning.sample import Sample
from armsclf.learning.search import Search
from armsclf.learning.sources import TableSource
from armsclf.learning.targets.classes import Classes
from armsclf.settings.learning import LearningSettings

_CURVE_SHARES = (0.25, 0.5, 0.75)
_FEWEST_FOR_A_CURVE = 12


@dataclass(frozen=True, eq=False)
class Rival:
    """Another `sample` of the same people, the ridge classifier, or just some of the `sources`."""

    sample: Sample | None = None
    is_ridge: bool = False
    sources: tuple[str, ...] = ()

    def can_score(self, own: Sample) -> Booleans:
        sources = (self.sample or own).sources
        return np.asarray(np.any([sources[name].present for name in self.sources or sources], axis=0))

    def search(self, own: Search, settings: LearningSettings, folds: Folds) -> Search:
        if self.sources:
            return own
        default = LearningSettings(controls=settings.controls)
        if self.is_ridge:
            return Search(own.sample, default, folds, learner=Ridge(own.target))
        return Search(self.sample or own.sample, default, folds)


def baselines(sample: Sample, tables: Mapping[str, Floats]) -> dict[str, Rival]:
    """The covariates alone, each of `tables` alone with the covariates removed, and for classes, ridge."""
    rivals = {}
    if sample.columns:
        coded = TableSource(coded_covariates(sample.columns, len(sample)))
        rivals["covariates"] = Rival(Sample({"covariates": coded}, sample.target))
    for name, table in tables.items():
        source = TableSource(table, present=np.isfinite(table).sum(axis=1) > 0)
        rivals[name] = Rival(replace(sample, sources={name: source}))
    if isinstance(sample.target, Classes):
        rivals["ridge"] = Rival(is_ridge=True)
    return rivals


def source_rivals(sample: Sample) -> dict[str, Rival]:
    """With several sources: each alone, and all but each."""
    rivals = {}
    for name in sample.sources if len(sample.sources) > 1 else ():
        rivals[alone(name)] = Rival(sources=(name,))
        rivals[without(name)] = Rival(sources=tuple(other for other in sample.sources if other != name))
    return rivals


def alone(source: str) -> str:
    return f"only {source}"


def without(source: str) -> str:
    return f"without {source}"


def learning_curve(search: Search, folds: Folds, values: Floats) -> list[tuple[float, float]]:
    """The mean size of the training sets and the score, as ever more of their people are kept.

    Everyone is tested at each size. `values` are those of the whole training sets.
    """
    points = []
    for share in (*_CURVE_SHARES, 1):
        if share == 1 or share * len(search.sample) >= _FEWEST_FOR_A_CURVE:
            kept = folds.thinned(share)
            holdouts = [holdout.trained_on(kept) for holdout in folds.holdouts]
            found = values if share == 1 else search.held_out(holdouts)[0]
            size = float(np.mean([holdout.train.sum() for holdout in holdouts]))
            points.append((size, search.target.estimate(found).value))
    return points
