"""Images whose voxels lie in the same places, but are stored in another axis order or cropped."""

from collections.abc import Sequence

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from armsclf.arrays import Grid, Integers, Volume

_TOLERANCE_MM = 0.01


def index_map(grid: Grid, target: Grid) -> Integers | None:
    """The 4 x 4 matrix from a grid's voxel indices to the target's, or None if the voxels do not coincide."""
    matrix = np.rint(np.linalg.solve(target.affine, grid.affine))
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * grid.shape
    error = apply_affine(target.affine @ matrix, corners) - apply_affine(grid.affine, corners)
    only_reorders = (np.abs(matrix[:3, :3]).sum(axis=0) == 1).all()
    return matrix.astype(np.intp) if only_reorders and np.abs(error).max() <= _TOLERANCE_MM else None


def covering(target: Grid, grids: Sequence[Grid]) -> Grid:
    """The target, extended to hold those of the grids whose voxels coincide with its own.

    It grows by at most its own length on each side, so that one wrong origin cannot fill the memory.
    """
    shape = np.array(target.shape)
    boxes = [_box(grid, matrix) for grid in grids if (matrix := index_map(grid, target)) is not None]
    start = np.clip(np.min([start for start, _ in boxes], axis=0), -shape, 0)
    stop = np.clip(np.max([stop for _, stop in boxes], axis=0), shape, 2 * shape)
    x, y, z = map(int, stop - start)
    return Grid((x, y, z), target.affine @ from_matvec(np.eye(3), start))


def moved_to(volume: Volume, target: Grid) -> Volume | None:
    """The same voxels on the target, with 0 where the image has none. None if they need resampling."""
    x, y, z = volume.data.shape
    grid = Grid((x, y, z), volume.affine)
    if grid.matches(target):
        return volume
    if (matrix := index_map(grid, target)) is None:
        return None
    turned = volume.data.transpose(np.abs(matrix[:3, :3]).argmax(axis=1))
    turned = np.flip(turned, tuple(np.flatnonzero(matrix[:3, :3].sum(axis=1) < 0).tolist()))
    start, stop = _box(grid, matrix)
    low, high = np.clip([start, stop], 0, target.shape)
    data = np.zeros(target.shape, volume.data.dtype, order="F")
    data[tuple(map(slice, low, high))] = turned[tuple(map(slice, low - start, high - start))]
    return Volume(data, target.affine)


def _box(grid: Grid, matrix: Integers) -> tuple[Integers, Integers]:
    """Where a grid starts and stops, in the target's indices."""
    ends = np.array([[0, 0, 0], np.array(grid.shape) - 1]) @ matrix[:3, :3].T + matrix[:3, 3]
    return ends.min(axis=0), ends.max(axis=0) + 1
