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


def neighbours_in(mask: Booleans) -> Integers:
    """For each voxel of the mask, the six that share a face. The number of voxels stands for none."""
    count = np.count_nonzero(mask)
    inside = np.pad(mask, 1)
    numbers = np.full(inside.shape, count, np.uint32)
    numbers[inside] = np.arange(count)
    return np.column_stack([np.roll(numbers, step, axis)[inside] for axis in range(3) for step in (-1, 1)])


def enhance(t: Floats, neighbours: Integers) -> Floats:
    """The enhanced values, with the signs of `t`. Only voxels of one sign form a cluster."""
    # Each array ends with an entry for no voxel, whose height and value are 0.
    levels = np.rint(np.append(np.minimum(np.abs(t), _HIGHEST), np.float32(0)) / _STEP).astype(np.uint16)
    lowest_first = np.argsort(levels[:-1], kind="stable").astype(np.uint32)
    extents, successors = _grow_clusters(t > 0, lowest_first[::-1], neighbours)
    integrals = np.square(levels * _STEP) * levels * (_STEP / 3)
    values = np.append(np.sqrt(extents) * (integrals[:-1] - integrals.take(successors)), 0)
    _add_successors(values, lowest_first, successors)
    return np.asarray(np.copysign(values[:-1], t))


@exact_kernel
def _grow_clusters(positive: Booleans, order: Integers, neighbours: Integers) -> tuple[Integers, Integers]:
    """For each voxel, the size of its cluster once it has joined, and the next voxel to join that cluster."""
    count = len(order)
    signs = np.zeros(count + 1, np.uint32)  # 0 until a voxel is added
    leaders = np.empty(count, np.uint32)  # followed upwards, these end at one voxel for each cluster
    newest = np.empty(count, np.uint32)  # of each such voxel's cluster
    extents, successors = np.empty(count, np.uint32), np.empty(count, np.uint32)
    touching = np.empty(_FACES, np.uint32)
    for voxel in order:
        sign, n_touching = 1 + positive[voxel], 0
        for face in range(_FACES):  # without a branch, which the processor could not predict
            touching[n_touching] = neighbours[voxel, face]
            n_touching += signs[neighbours[voxel, face]] == sign
        own, extent = voxel, 1
        leaders[voxel] = voxel
        for face in range(n_touching):
            other = leaders[leaders[touching[face]]]
            while leaders[other] != other:
                other = leaders[other]
            leaders[touching[face]] = other
            if other != own:
                successors[newest[other]], added = voxel, extents[newest[other]]
                if added >= extent:
                    own, other = other, own
                leaders[other] = own
                extent += added
        signs[voxel], extents[voxel], successors[voxel], newest[own] = sign, extent, count, voxel
    return extents, successors


@exact_kernel
def _add_successors(values: Floats, order: Integers, successors: Integers) -> None:
    """Below its successor's height, a voxel lies in the same clusters as its successor."""
    for voxel in order:
        values[voxel] += values[successors[voxel]]
