"""What a model relies on, as a map or as a weight for each column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armsclf.arrays import Floats, Volume
from armsclf.imaging.naming import Atlas
from armsclf.learning.clusters import Voxels, describe_clusters
from armsclf.learning.fitting import SourceFit, back_project
from armsclf.learning.sources import Source

PATTERN_FWHM_MM = 8.0
CLUSTER_THRESHOLD = 0.5
_SMALLEST_CLUSTER_ML = 0.25
_FOLDS_AT_ONCE = 10


@dataclass(frozen=True, eq=False)
class Pattern:
    """For each feature: a weight in [-1, 1], and the share of folds whose own pattern has the same sign.

    Positive means less in a pair's second class, or with a higher number or risk.
    """

    weights: Floats
    consistency: Floats


def source_patterns(
    source: Source,
    final: SourceFit,
    folds: Sequence[Callable[[], SourceFit]],
    smooth: Callable[[Floats], Floats],
) -> list[Pattern]:
    """The final model's pattern for each output. `folds` make the fits that its signs are compared with."""

    def patterns_of(fits: Sequence[SourceFit]) -> Floats:
        """Shape (fits, outputs, features)."""
        rows = back_project(source, [direction for fit in fits for direction in fit.patterns])
        return np.array([smooth(row) for row in rows]).reshape(len(fits), -1, source.shape[1])

    weights = patterns_of([final])[0]
    agreeing = np.zeros(weights.shape, np.float32)
    for start in range(0, len(folds), _FOLDS_AT_ONCE):
        fits = [fit() for fit in folds[start : start + _FOLDS_AT_ONCE]]
        agreeing += (patterns_of(fits) * np.sign(weights) > 0).sum(axis=0)
    return [
        Pattern(row / (np.abs(row).max() or 1), count / len(folds))
        for row, count in zip(weights, agreeing, strict=True)
    ]


def cluster_table(pattern: Volume, consistency: Volume, atlas: Atlas | None = None) -> pd.DataFrame:
    """The connected places where the pattern passes the threshold, strongest peak first."""

    def is_listed(where: Voxels) -> bool:
        is_large = len(where[0]) * pattern.voxel_ml >= _SMALLEST_CLUSTER_ML
        return bool(is_large or np.abs(pattern.data[where]).max() == 1)

    return describe_clusters(
        pattern,
        less=pattern.data >= CLUSTER_THRESHOLD,
        more=pattern.data <= -CLUSTER_THRESHOLD,
        measures={"consistency": lambda where: round(float(consistency.data[where].mean()), 3)},
        atlas=atlas,
        is_listed=is_listed,
    )
