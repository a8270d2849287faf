"""The figures of whichever target."""

from collections.abc import Mapping

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.performance.base import Figures
from armsclf.learning.performance.classes import classes_performance
from armsclf.learning.performance.numbers import numbers_performance
from armsclf.learning.performance.survival import survival_performance
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import RISK_COLUMN, Survival

_SHUFFLES = 200


def figures_of(
    target: Target,
    values: Floats,
    scaled: Floats,
    columns: Mapping[str, Floats],
    inflation: float = 1,
    strata: Integers | None = None,
) -> Figures:
    """`columns` are those of the readout. A classifier's AUCs compare people within `strata`, the sites."""
    if isinstance(target, Survival):
        return survival_performance(target, values, columns[RISK_COLUMN], inflation)
    figures: Figures
    if isinstance(target, Numbers):
        figures = numbers_performance(target, values, inflation)
    else:
        assert isinstance(target, Classes)
        probabilities = np.array(list(columns.values())) if columns else None
        figures = classes_performance(target, values, scaled, probabilities, inflation, strata)
    if strata is None or len(set(strata)) < 2 or np.isnan(figures.score.value):
        return figures
    return figures.model_copy(update={"site_chance": _shuffled_score(target, values, strata)})


def _shuffled_score(target: Target, values: Floats, sites: Integers) -> float:
    order = np.argsort(sites)
    lots = sites[order] + np.random.default_rng(0).random((_SHUFFLES, len(sites)))
    codes = target.codes[order][lots.argsort(axis=1)]
    return abs(float(target.score(values[None][..., order], codes).mean()))
