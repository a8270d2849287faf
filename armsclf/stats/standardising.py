"""Z-scores of columns that may have empty cells."""

import numpy as np

from armsclf.arrays import Floats


def mean_and_sd(rows: Floats) -> Floats:
    """Each column's mean and SD over its filled cells. The SD of a constant or empty column is 0."""
    filled = ~np.isnan(rows)
    count = np.maximum(filled.sum(axis=0), 1)
    mean = rows.sum(axis=0, where=filled) / count
    sd = np.sqrt(((rows - mean) ** 2).sum(axis=0, where=filled) / count)
    return np.stack([mean, np.where(sd > 1e-12 * np.abs(mean), sd, 0)])


def standardise(rows: Floats, standardisation: Floats) -> Floats:
    """Z-scores, with 0 for empty cells and for columns that did not vary."""
    mean, sd = standardisation
    return np.asarray(np.divide(rows - mean, sd, out=np.zeros(rows.shape), where=(sd > 0) & ~np.isnan(rows)))
