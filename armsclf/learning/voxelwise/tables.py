"""The same test for regions or a table's columns, with effect sizes in the place of clusters."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from armsclf.arrays import Floats
from armsclf.learning.voxelwise.contrasts import Contrast
from armsclf.learning.voxelwise.permutations import Permutations, family_wise_p
from armsclf.learning.voxelwise.regression import Fit, fits
from armsclf.stats.estimates import TAIL, Z, family_inflation
from armsclf.threads import one_thread


class TableTest:
    """`table` is (people, columns), with NaN in empty cells. Each column is tested in those who have it."""

    def __init__(self, table: Floats, contrasts: Sequence[Contrast]) -> None:
        self._table = table
        self.permutations = Permutations(contrasts, partial(_largest, table))

    def results(self, null: Floats) -> list[pd.DataFrame]:
        """For each contrast a row for each column, from the stacked rows that `permutations.run` gave.

        The columns are n; `cohens_d` for a pair or else `partial_r`, with `_low` and `_high`; t, p and p_fwe.
        All but n are NaN for a column that cannot be tested, such as a constant one, and p_fwe is NaN
        without permutations.
        """
        with one_thread():
            return [self._result(*each) for each in zip(self.permutations.contrasts, null.T, strict=True)]

    def _result(self, contrast: Contrast, null: Floats) -> pd.DataFrame:
        observed = np.concatenate(list(fits(contrast, contrast.observed(), self._table)), axis=2)[:, 0]
        tested = np.flatnonzero(Fit(*observed).degrees_of_freedom)
        fit, inflation = Fit(*observed[:, tested]), family_inflation(contrast.families)
        if contrast.is_pair:
            name, effects = "cohens_d", _cohens_d(fit, contrast.length, inflation)
        else:
            name, effects = "partial_r", _partial_r(fit, inflation)
        columns = {
            **dict(zip([name, f"{name}_low", f"{name}_high"], effects, strict=True)),
            "t": fit.t,
            "p": 2 * stdtr(fit.degrees_of_freedom / inflation, -np.abs(fit.t) / np.sqrt(inflation)),
            "p_fwe": family_wise_p(_on_one_scale(fit), null) if len(null) else np.nan,
        }
        counts = pd.DataFrame({"n": (~np.isnan(self._table))[contrast.people].sum(axis=0)})
        return counts.join(pd.DataFrame(columns, index=tested))


def _largest(table: Floats, contrast: Contrast, designs: Floats) -> Floats:
    """Among the columns that can be tested. One that a class lacks would cost the others power."""
    largest = np.zeros(len(designs))
    for fit in fits(contrast, np.vstack([contrast.observed(), designs]), table):
        is_tested = fit.degrees_of_freedom[0] > 0
        largest = np.maximum(largest, _on_one_scale(fit)[1:].max(axis=1, where=is_tested, initial=0))
    return largest


def _on_one_scale(fit: Fit) -> Floats:
    """Nearly the |z| with the same p as t, lest columns with few people give every largest value."""
    freedom = np.maximum(fit.degrees_of_freedom, 1)
    return np.asarray(np.sqrt((freedom - 0.5) * np.log1p(fit.t**2 / freedom)))


def _cohens_d(fit: Fit, length: float, inflation: float) -> list[Floats]:
    """The adjusted difference over the residual SD, and its limits.

    They take the noncentral t as normal, shrunk so that they leave out 0 exactly where p is below 0.05.
    """
    t, freedom = fit.t / np.sqrt(inflation), fit.degrees_of_freedom / inflation
    critical = stdtrit(freedom, 1 - TAIL)
    centre = t * Z * np.sqrt(1 / critical**2 + 1 / (2 * freedom))
    margin = Z * np.sqrt(1 + t**2 / (2 * freedom))
    d_per_t = 2 * np.sqrt(inflation / fit.information) / length  # the classes lie 2 apart
    return [d_per_t * each for each in (t, centre - margin, centre + margin)]


def _partial_r(fit: Fit, inflation: float) -> list[Floats]:
    """The partial correlation, and its limits by Fisher's z."""
    z = np.arcsinh(fit.t / np.sqrt(fit.degrees_of_freedom))
    with np.errstate(divide="ignore"):  # with one degree of freedom they are -1 and 1
        margin = Z * np.sqrt(inflation / (fit.degrees_of_freedom - 1))
    return [np.tanh(each) for each in (z, z - margin, z + margin)]
