"""The voxel-wise test: a t-map, and family-wise p-values for its cluster enhancement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from armsclf.arrays import Floats, Volume
from armsclf.imaging.naming import Atlas
from armsclf.learning.clusters import describe_clusters
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import Matrix
from armsclf.learning.voxelwise.contrasts import Contrast
from armsclf.learning.voxelwise.grids import CoarseGrid
from armsclf.learning.voxelwise.permutations import Permutations, family_wise_p
from armsclf.learning.voxelwise.regression import t_values
from armsclf.learning.voxelwise.tfce import Enhancer
from armsclf.stats.significance import ALPHA
from armsclf.threads import one_thread

_BLOCK_CELLS = 2**24


@dataclass(frozen=True, eq=False)
class MapResult:
    """On the maps' grid. t is positive where higher values of the contrast go with more grey matter.

    Outside the mask, and where nothing can be tested, t is 0 and p is 1.
    """

    t: Volume
    p_fwe: Volume

    def clusters(self, atlas: Atlas | None = None) -> pd.DataFrame:
        """The connected places of significant voxels, each with its most extreme t and its smallest p."""
        significant, t = self.p_fwe.data <= ALPHA, self.t.data
        return describe_clusters(
            self.t,
            less=significant & (t < 0),
            more=significant & (t > 0),
            measures={"p_fwe": lambda where: float(f"{self.p_fwe.data[where].min():.3g}")},
            atlas=atlas,
        )


class MapTest:
    """`matrix` holds a `smoothed_row` for each person. It is read once, and only its nodes are kept."""

    def __init__(self, matrix: Matrix, space: MapSpace, contrasts: Sequence[Contrast]) -> None:
        self._space, self._grid = space, CoarseGrid(space)
        self._is_node, self._enhancer = self._grid.nodes, Enhancer(self._grid.mask)
        self._t = np.empty((len(contrasts), matrix.shape[1]), np.float32)
        at_nodes = []
        width = max(1, _BLOCK_CELLS // matrix.shape[0])
        with one_thread():
            for start in range(0, matrix.shape[1], width):
                columns = slice(start, start + width)
                block = matrix[:, columns]
                at_nodes.append(block.compress(self._is_node[columns], axis=1))
                for t, contrast in zip(self._t, contrasts, strict=True):
                    t[columns] = t_values(contrast, contrast.observed(), block)[0]
        self.permutations = Permutations(contrasts, partial(_largest, np.hstack(at_nodes), self._enhancer))

    def results(self, null: Floats) -> Iterator[MapResult]:
        """For each contrast, from the stacked rows that `permutations.run` gave."""
        return (self._result(t, largest) for t, largest in zip(self._t, null.T, strict=True))

    def _result(self, t: Floats, null: Floats) -> MapResult:
        # No weighted mean of nodes exceeds the largest of them, so the family-wise error stays as it is.
        with one_thread():
            enhanced = self._grid.interpolate(self._enhancer.enhance(t[self._is_node]))
        p_fwe = self._space.volume(family_wise_p(np.where(enhanced * t > 0, enhanced, 0), null))
        p_fwe.data[~self._space.mask] = 1
        return MapResult(self._space.volume(t), p_fwe)


def _largest(at_nodes: Floats, enhancer: Enhancer, contrast: Contrast, designs: Floats) -> Floats:
    return np.array([np.abs(enhancer.enhance(t)).max() for t in t_values(contrast, designs, at_nodes)])
