"""What separates two classes: the mean difference between their nearest support vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage
from scipy.spatial.distance import cdist

from armsclf.arrays import Floats, Volume
from armsclf.imaging.naming import Atlas
from armsclf.learning import Fit, Source, back_project

PATTERN_FWHM_MM = 8.0
CLUSTER_THRESHOLD = 0.5
_SMALLEST_CLUSTER_ML = 0.25
_FOLDS_AT_ONCE = 10
_CLUSTER_COLUMNS = ["sign", "size_ml", "peak", "x", "y", "z", "consistency", "region"]


@dataclass(frozen=True, eq=False)
class Pattern:
    """For each feature: a weight in [-1, 1], positive where the pair's second class has less, and the
    share of folds whose own pattern has the same sign."""

    weights: Floats
    consistency: Floats


def support_vector_difference(first: Floats, second: Floats) -> Floats:
    """Pair each support vector (rows of scores) with the nearest of the other class, and average."""
    distances = cdist(first, second)
    differences = np.vstack(
        [first - second[distances.argmin(axis=1)], first[distances.argmin(axis=0)] - second]
    )
    return np.asarray(differences.mean(axis=0))


def pair_patterns(
    features: Source, final: Fit, folds: Sequence[Callable[[], Fit]], smooth: Callable[[Floats], Floats]
) -> list[Pattern]:
    """The final model's pattern for each pair. `folds` make the fits that its signs are compared with."""

    def patterns_of(fits: Sequence[Fit]) -> Floats:
        """Shape (fits, pairs, features)."""
        directions = [
            fit.direction(support_vector_difference(*fit.machines.support_of(pair)))
            for fit in fits
            for pair in range(len(fit.machines.intercepts))
        ]
        smoothed = np.array([smooth(row) for row in back_project(features, directions)])
        return smoothed.reshape(len(fits), -1, smoothed.shape[1])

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
