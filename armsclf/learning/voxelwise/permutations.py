"""The largest statistic of each permutation, against which every voxel or column is judged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from armsclf.arrays import Floats
from armsclf.learning.voxelwise.contrasts import Contrast
from armsclf.threads import one_thread

MOST_PERMUTATIONS = 1000
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Permutations:
    """Pure work for other processes. A permutation depends only on the contrast's seed and its index."""

    contrasts: Sequence[Contrast]
    largest: Callable[[Contrast, Floats], Floats]  # for each of a contrast's designs
    chunk_size: ClassVar[int] = 125

    def run(self, indices: Iterable[int]) -> Floats:
        """The null statistics of these permutations, of shape (indices, contrasts)."""
        indices = list(indices)
        null = np.zeros((len(indices), len(self.contrasts)))
        with one_thread():
            for column, contrast in zip(null.T, self.contrasts, strict=True):
                if indices and contrast.degrees_of_freedom:
                    column[:] = self.largest(contrast, contrast.permuted(indices))
        return null


def family_wise_p(statistics: Floats, null: Floats) -> Floats:
    """(b + 1) / (n + 1) for each statistic, where b permutations of n reached one as large."""
    smaller = np.searchsorted(np.sort(null), np.abs(statistics) * (1 - _TIE))
    return np.asarray((len(null) - smaller + 1) / (len(null) + 1))
