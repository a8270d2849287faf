"""Z-scores of columns that may have empty cells."""

import numpy as np

from armsclf.arrays import Floats


def mean_and_sd(rows: Floats) -> Floats:
    """Each column's mean and SD over its filled cells. The SD of a constant or empty column is 0."""
    empty = np.isnan(rows)
    # Sums with a mask take several times as long.
    filled, count = (
        (~empty, np.maximum((~empty).sum(axis=0), 1)) if empty.any() else (True, max(len(rows), 1))
    )
    mean = rows.sum(axis=0, where=filled) / count
    sd = np.sqrt(((rows - mean) ** 2).sum(axis=0, where=filled) / count)
    return np.stack([mean, np.where(sd > 1e-12 * np.abs(mean), sd, 0)])


def standardise(rows: Floats, standardisation: Floats) -> Floats:
    """Z-scores, with 0 for empty cells and for columns that did not vary."""
    mean, sd = standardisation
    scores = np.subtract(rows, mean, dtype=float)
    scores /= np.where(sd > 0, sd, np.nan)
    scores[np.isnan(scores)] = 0
    return np.asarray(scores)
