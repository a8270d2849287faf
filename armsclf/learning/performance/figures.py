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


def figures_of(
    target: Target,
    values: Floats,
    scaled: Floats,
    columns: Mapping[str, Floats],
    inflation: float = 1,
    strata: Integers | None = None,
) -> Figures:
    """`columns` are those of the readout. A classifier's AUCs compare people within `strata`."""
    if isinstance(target, Numbers):
        return numbers_performance(target, values, inflation)
    if isinstance(target, Survival):
        return survival_performance(target, values, columns[RISK_COLUMN], inflation)
    assert isinstance(target, Classes)
    probabilities = np.array(list(columns.values())) if columns else None
    return classes_performance(target, values, scaled, probabilities, inflation, strata)
