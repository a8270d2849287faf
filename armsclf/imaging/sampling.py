"""Trilinear resampling through affines and displacement fields.

A displacement field has shape (3, x, y, z) and counts in voxels of its own grid.
"""

from itertools import product
from typing import Any

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from numpy.typing import ArrayLike, NDArray

from armsclf.arrays import Booleans, Floats, Grid, Volume
from armsclf.compiled import kernel
from armsclf.imaging.filters import as_float32, smooth
from armsclf.imaging.trilinear import locate, sample_row, weigh

_NO_DISPLACEMENT = np.zeros((3, 0, 0, 0), np.float32)
_BATCH = 64
_EVERYWHERE = np.zeros((0, 0, 0), bool)


def grid_of(volume: Volume) -> Grid:
    x, y, z = volume.data.shape
    return Grid((x, y, z), volume.affine)


def box_grid(low: ArrayLike, high: ArrayLike, spacing: float) -> Grid:
    """An upright grid that covers the box between two corners, with a voxel centred on the origin."""
    first, last = np.floor(np.divide(low, spacing)), np.ceil(np.divide(high, spacing))
    x, y, z = (int(count) for count in last - first + 1)
    return Grid((x, y, z), from_matvec(spacing * np.eye(3), spacing * first))


def corners(grid: Grid) -> Floats:
    """The centres of the eight corner voxels, in millimetres."""
    return np.asarray(apply_affine(grid.affine, list(product(*((0, n - 1) for n in grid.shape)))))


def block_around(points: Floats, grid: Grid) -> tuple[slice, ...]:
    """The part of a grid that holds these points, given in millimetres."""
    voxels = apply_affine(np.linalg.inv(grid.affine), points)
    low = np.clip(np.floor(voxels.min(axis=0)), 0, grid.shape)
    high = np.clip(np.ceil(voxels.max(axis=0)) + 1, 0, grid.shape)
    return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))


def blur_for(volume: Volume, spacing: float | Floats) -> Volume:
    """Blur an image as if it had been scanned with larger voxels."""
    sigma = 0.42 * np.sqrt(np.maximum(np.square(spacing / volume.spacing) - 1, 0))
    return Volume(smooth(volume.data, sigma), volume.affine)


def resample(
    volume: Volume,
    grid: Grid,
    to_volume: Floats | None = None,
    displacement: Floats = _NO_DISPLACEMENT,
    wanted: Booleans = _EVERYWHERE,
) -> Volume:
    """Sample a volume at each voxel of `grid`, moved by `displacement` and then by the affine `to_volume`.

    Points outside the volume get 0. So may the voxels that are not `wanted`, which saves time.
    """
    to_world = grid.affine if to_volume is None else to_volume @ grid.affine
    to_voxels = as_float32(np.linalg.solve(volume.affine, to_world))
    out = np.zeros(grid.shape, np.float32)
    _pull(as_float32(volume.data), to_voxels, displacement, wanted, out)
    return Volume(out, grid.affine)


def sample(volume: Volume, points: Floats) -> Floats:
    """The values at points of shape (3, ...), given in millimetres. Points outside the volume get 0."""
    row = np.array(points, np.float32, order="C").reshape(3, -1)
    count, to_voxels = row.shape[1], as_float32(np.linalg.inv(volume.affine))
    values = np.empty(count, np.float32)
    sample_row(as_float32(volume.data), to_voxels, row, np.empty(count, np.uint32), count, values)
    return values.reshape(points.shape[1:])


def extent_of(volume: Volume) -> Volume:
    """One voxel of 1 that fills the volume's field of view."""
    one_voxel = from_matvec(np.diag(volume.data.shape), (np.array(volume.data.shape) - 1) / 2)
    return Volume(np.ones((1, 1, 1)), volume.affine @ one_voxel)


def field_of_view(volume: Volume, grid: Grid, to_volume: Floats) -> Floats:
    """1 where the voxels of `grid`, moved by the affine, fall within the volume, and 0 elsewhere."""
    return resample(extent_of(volume), grid, to_volume).data


def shrink(volume: Volume, spacing: float | Floats) -> Volume:
    """Average over voxels at least as large as `spacing` along each array axis, in the same field of view."""
    factors = np.maximum(spacing / volume.spacing, 1)
    data = as_float32(volume.data)
    for count, factor in zip(data.shape, factors, strict=True):
        edges = np.arange(np.ceil(count / factor - 1e-3) + 1) * factor
        overlaps = np.diff(np.clip(edges - np.arange(count)[:, None], 0, 1), axis=1)
        data = np.tensordot(data, as_float32(overlaps / overlaps.sum(axis=0)), (0, 0))
    return Volume(data, volume.affine @ from_matvec(np.diag(factors), (factors - 1) / 2))


def every_2_mm(volume: Volume) -> tuple[slice, ...]:
    """The slices that keep voxels about 2 mm apart, or closer."""
    return tuple(slice(None, None, max(1, int(2.05 / step))) for step in volume.spacing)


def thinned(volume: Volume, every: tuple[slice, ...]) -> Volume:
    steps = [part.step or 1 for part in every]
    return Volume(as_float32(volume.data[every]), volume.affine @ from_matvec(np.diag(steps)))


def regrid_field(field: Floats, source: Grid, target: Grid) -> Floats:
    """The same displacement on another upright grid of the same box."""
    padded = source.affine @ from_matvec(np.eye(3), np.full(3, -2))
    ratio = source.affine[0, 0] / target.affine[0, 0]
    return np.stack([resample(Volume(np.pad(ratio * c, 2, "edge"), padded), target).data for c in field])


@kernel
def _pull(data: Floats, matrix: Floats, displacement: Floats, wanted: Booleans, out: Floats) -> None:
    nx, ny, nz = out.shape
    points, cells = np.empty((3, nz), np.float32), np.empty(nz, np.uint32)
    for i in range(nx):
        for j in range(ny):
            start, count = _span(wanted[i, j]) if wanted.size else (0, nz)
            _place_row(i, j, start, count, displacement, points)
            sample_row(data, matrix, points, cells, count, out[i, j, start:])


@kernel
def _span(row: Booleans) -> tuple[int, int]:
    """The start and length of the part of a row that holds all its true values."""
    start, stop = 0, len(row)
    while start < stop and not row[start]:
        start += 1
    while start < stop and not row[stop - 1]:
        stop -= 1
    return start, stop - start


@kernel
def _place_row(i: int, j: int, start: int, count: int, displacement: Floats, points: Floats) -> None:
    for n in range(count):
        points[0, n], points[1, n], points[2, n] = i, j, np.int32(start + n)
    for axis in range(3 if displacement.size else 0):
        shifts = displacement[axis, i, j, start:]
        for n in range(count):
            points[axis, n] += shifts[n]


def compose(field: Floats, step: Floats) -> Floats:
    """The displacement of moving by `step` first and by `field` from there."""
    out = field.copy()
    _compose(field, step, out)
    return out


@kernel
def _compose(field: Floats, step: Floats, out: Floats) -> None:
    _, nx, ny, nz = field.shape
    points, cells, moves = np.empty((3, nz), np.float32), np.empty(nz, np.uint32), np.empty(nz, np.bool_)
    for i in range(nx):
        for j in range(ny):
            for k in range(nz):
                moves[k] = (step[0, i, j, k] != 0) | (step[1, i, j, k] != 0) | (step[2, i, j, k] != 0)
            start, count = _span(moves)
            _place_row(i, j, start, count, step, points)
            locate(points, (nx, ny, nz), cells, count)
            for axis in range(3):
                row, shifts = out[axis, i, j, start:], step[axis, i, j, start:]
                row[:count] = 1
                weigh(field[axis], cells, points, count, row)
                for n in range(count):
                    row[n] += shifts[n]


def invert(field: Floats) -> Floats:
    """The inverse displacement."""
    voxels = np.indices(field.shape[1:], np.float32).reshape(3, -1)
    return (undo(field, voxels, 1e-3) - voxels).reshape(field.shape)


@kernel
def undo(field: Floats, targets: Floats, tolerance: float) -> Floats:
    """The points that a displacement takes to `targets`, (3, n) in voxels.

    Damping lets the fixed point converge where volume changes severalfold.
    """
    _, nx, ny, nz = field.shape
    found = targets.copy()
    points, cells = np.empty((3, _BATCH), np.float32), np.empty(_BATCH, np.uint32)
    shifts = np.empty(_BATCH, np.float32)
    for start in range(0, targets.shape[1], _BATCH):
        count = min(_BATCH, targets.shape[1] - start)
        for done in range(13):
            damping, unsettled = np.float32(0.6 if done else 1), 0
            for axis in range(3):
                for n in range(count):
                    points[axis, n] = found[axis, start + n]
            locate(points, (nx, ny, nz), cells, count)
            for axis in range(3):
                shifts[:] = 1
                weigh(field[axis], cells, points, count, shifts)
                guess, target = found[axis, start:], targets[axis, start:]
                for n in range(count):
                    error = guess[n] + shifts[n] - target[n]
                    guess[n] -= damping * error
                    unsettled += abs(error) > tolerance
            if not unsettled:
                break
    return found


def transform(affine: Floats, points: NDArray[Any]) -> Floats:
    """Apply an affine to points of shape (3, n)."""
    moved = as_float32(affine[:3, :3]) @ as_float32(points)
    moved += as_float32(affine[:3, 3:])
    return moved


@kernel
def voxels_of(mask: Booleans) -> Floats:
    """The indices of a mask's voxels, (3, n), in the order of `image[mask]`."""
    voxels, found = np.empty((3, np.count_nonzero(mask)), np.float32), 0
    for i, j, k in np.ndindex(mask.shape):
        if mask[i, j, k]:
            voxels[0, found], voxels[1, found], voxels[2, found] = i, j, k
            found += 1
    return voxels
