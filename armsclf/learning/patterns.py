"""What a model relies on, as a map or as a weight for each column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage

from armsclf.arrays import Floats, Volume
from armsclf.imaging.naming import Atlas
from armsclf.learning.fitting import SourceFit, back_project
from armsclf.learning.sources import Source

PATTERN_FWHM_MM = 8.0
CLUSTER_THRESHOLD = 0.5
_SMALLEST_CLUSTER_ML = 0.25
_FOLDS_AT_ONCE = 10
_CLUSTER_COLUMNS = ["sign", "size_ml", "peak", "x", "y", "z", "consistency", "region"]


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
    rows = []
    for sign, word in ((1, "less"), (-1, "more")):
        clusters, _ = ndimage.label(sign * pattern.data >= CLUSTER_THRESHOLD)
        for where in ndimage.value_indices(clusters, ignore_value=0).values():
            values, size_ml = pattern.data[where], len(where[0]) * pattern.voxel_ml
            if size_ml >= _SMALLEST_CLUSTER_ML or np.abs(values).max() == 1:
                points, top = apply_affine(pattern.affine, np.transpose(where)), np.abs(values).argmax()
                numbers = (size_ml, values[top], *points[top], consistency.data[where].mean())
                region = atlas.name(points) if atlas else ""
                rows.append([word, *(round(float(number), 3) for number in numbers), region])
    table = pd.DataFrame(rows, columns=_CLUSTER_COLUMNS)
    table = table.sort_values("peak", key=abs, ascending=False, kind="stable", ignore_index=True)
    table.insert(0, "cluster", table.index + 1)
    return table
