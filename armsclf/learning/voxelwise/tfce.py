"""Threshold-free cluster enhancement (Smith and Nichols 2009), in one pass over the voxels.

A voxel's value is the integral, from 0 to its |t|, of height squared times the root of the number of voxels
in its cluster at that height. Voxels are added from the highest down, and clusters merge as they meet.
"""

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.compiled import exact_kernel

# Heights are rounded to this step, since NumPy sorts small whole numbers by counting.
_STEP = 0.01
_HIGHEST = 100
_FACES = 6
_NONE = np.uint32(0)


class Enhancer:
    """For maps that are rows of a mask's voxels. Voxels of one sign that share a face form a cluster."""

    def __init__(self, mask: Booleans) -> None:
        box = np.pad(np.ascontiguousarray(mask), 1)
        self._cells, self._n_cells = np.flatnonzero(box).astype(np.uint32), box.size
        self._steps = np.outer(box.strides, [-1, 1]).ravel()

    def enhance(self, t: Floats) -> Floats:
        """The enhanced values, with the signs of `t`."""
        levels = np.rint(np.clip(t, -_HIGHEST, _HIGHEST) / _STEP).astype(np.int16)
        order = np.argsort(levels, kind="stable")
        negative, positive = order[: np.count_nonzero(levels < 0)], order[np.count_nonzero(levels <= 0) :]
        values = np.zeros(len(t))
        for voxels in (negative, positive[::-1].copy()):
            clusters = np.zeros(self._n_cells, np.uint32)
            extents, successors = _grow_clusters(self._cells.take(voxels), self._steps, clusters)
            _integrate(voxels, levels.take(voxels), extents, successors, values)
        return values


@exact_kernel
def _grow_clusters(cells: Integers, steps: Integers, clusters: Integers) -> tuple[Integers, Integers]:
    """Add the cells in turn. For each turn: its cluster's size, and the next turn that adds to that cluster.

    `clusters` is the box, and takes each added cell's cluster, numbered from 1.
    """
    count, n_clusters = len(cells), _NONE
    extents, successors = np.empty(count, np.uint32), np.empty(count, np.uint32)
    merged_into, last_turn = np.zeros(count + 1, np.uint32), np.empty(count + 1, np.uint32)
    for turn in range(count):
        cell = cells[turn]
        # Most cells touch just one cluster. Finding that out takes no branch, which could not be predicted.
        own, lowest = _NONE, np.uint32(count)
        for face in range(_FACES):
            touched = merged_into[clusters[np.uint64(cell + steps[face])]]
            own, lowest = max(own, touched), min(lowest, np.uint32(touched - 1))
        if own == _NONE:
            own = n_clusters = np.uint32(n_clusters + 1)
            merged_into[own], extent = own, 1
        else:
            is_only = own == lowest + 1 and merged_into[own] == own
            own = own if is_only else _present_cluster(merged_into, own)
            successors[last_turn[own]], extent = turn, extents[last_turn[own]] + 1
            for face in range(0 if is_only else _FACES):
                other = _present_cluster(merged_into, clusters[np.uint64(cell + steps[face])])
                if other != own and other != _NONE:
                    successors[last_turn[other]] = turn
                    extent += extents[last_turn[other]]
                    own, younger = min(own, other), max(own, other)
                    merged_into[younger] = own
        clusters[cell], last_turn[own], extents[turn], successors[turn] = own, turn, extent, count
    return extents, successors


@exact_kernel
def _present_cluster(merged_into: Integers, cluster: np.uint32) -> np.uint32:
    """What a cluster has become through all mergers, which is noted for the next time."""
    present: np.uint32 = merged_into[cluster]
    while merged_into[present] != present:
        present = merged_into[present]
    merged_into[cluster] = present
    return present


@exact_kernel
def _integrate(
    voxels: Integers, levels: Integers, extents: Integers, successors: Integers, out: Floats
) -> None:
    """Below its successor's height, a voxel lies in the same clusters as its successor."""
    cubes, values = np.zeros(len(voxels) + 1), np.zeros(len(voxels) + 1)
    for turn in range(len(voxels) - 1, -1, -1):
        height, successor = levels[turn] * _STEP, successors[turn]
        cubes[turn] = height * height * height / 3
        values[turn] = values[successor] + np.sqrt(extents[turn]) * (cubes[turn] - cubes[successor])
        out[voxels[turn]] = values[turn]
