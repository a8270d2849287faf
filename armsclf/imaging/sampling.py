"""Trilinear resampling through affines and displacement fields.

A displacement field has shape (3, x, y, z) and counts in voxels of its own grid.
"""

from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from numpy.typing import ArrayLike

from armsclf.arrays import Floats, Grid, Volume
from armsclf.compiled import kernel
from armsclf.imaging.filters import as_float32, smooth

_NO_DISPLACEMENT = np.zeros((3, 0, 0, 0), np.float32)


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
    volume: Volume, grid: Grid, to_volume: Floats | None = None, displacement: Floats = _NO_DISPLACEMENT
) -> Volume:
    """Sample a volume at each voxel of `grid`, moved by `displacement` and then by the affine `to_volume`.

    Points outside the volume get 0.
    """
    to_world = grid.affine if to_volume is None else to_volume @ grid.affine
    out = np.empty(grid.shape, np.float32)
    _pull(as_float32(volume.data), as_float32(np.linalg.solve(volume.affine, to_world)), displacement, out)
    return Volume(out, grid.affine)


def field_of_view(volume: Volume, grid: Grid, to_volume: Floats) -> Floats:
    """1 where the voxels of `grid`, moved by the affine, fall within the volume, and 0 elsewhere."""
    one_voxel = from_matvec(np.diag(volume.data.shape), (np.array(volume.data.shape) - 1) / 2)
    return resample(Volume(np.ones((1, 1, 1)), volume.affine @ one_voxel), grid, to_volume).data


def shrink(volume: Volume, spacing: float | Floats) -> Volume:
    """Average over voxels at least as large as `spacing` along each array axis, in the same field of view."""
    factors = np.maximum(spacing / volume.spacing, 1)
    data = as_float32(volume.data)
    for count, factor in zip(data.shape, factors, strict=True):
        edges = np.arange(np.ceil(count / factor - 1e-3) + 1) * factor
        overlaps = np.diff(np.clip(edges - np.arange(count)[:, None], 0, 1), axis=1)
        data = np.tensordot(data, as_float32(overlaps / overlaps.sum(axis=0)), (0, 0))
    return Volume(data, volume.affine @ from_matvec(np.diag(factors), (factors - 1) / 2))


def regrid_field(field: Floats, source: Grid, target: Grid) -> Floats:
    """The same displacement on another upright grid of the same box."""
    padded = source.affine @ from_matvec(np.eye(3), np.full(3, -2))
    ratio = source.affine[0, 0] / target.affine[0, 0]
    return np.stack([resample(Volume(np.pad(ratio * c, 2, "edge"), padded), target).data for c in field])


@kernel
def _cell(position: np.float32, count: int) -> tuple[np.uint64, np.uint64, np.float32]:
    """The voxels on either side of a position along one axis, and the share of the second."""
    inside = min(max(position, np.float32(0)), np.float32(count - 1))
    below = int(inside)
    return np.uint64(below), np.uint64(min(below + 1, count - 1)), inside - np.float32(below)


@kernel
def interpolate(data: Floats, x: np.float32, y: np.float32, z: np.float32) -> np.float32:
    """The trilinear value at a point in voxel coordinates. Edge voxels repeat outwards."""
    x0, x1, s = _cell(x, data.shape[0])
    y0, y1, t = _cell(y, data.shape[1])
    z0, z1, u = _cell(z, data.shape[2])
    a = data[x0, y0, z0] + u * (data[x0, y0, z1] - data[x0, y0, z0])
    b = data[x0, y1, z0] + u * (data[x0, y1, z1] - data[x0, y1, z0])
    c = data[x1, y0, z0] + u * (data[x1, y0, z1] - data[x1, y0, z0])
    d = data[x1, y1, z0] + u * (data[x1, y1, z1] - data[x1, y1, z0])
    near, far = a + t * (b - a), c + t * (d - c)
    return np.float32(near + s * (far - near))


@kernel
def _pull(data: Floats, matrix: Floats, displacement: Floats, out: Floats) -> None:
    displaced = displacement.size > 0
    m, (nx, ny, nz) = matrix, data.shape
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                a, b, c = np.float32(i), np.float32(j), np.float32(k)
                if displaced:
                    a += displacement[0, i, j, k]
                    b += displacement[1, i, j, k]
                    c += displacement[2, i, j, k]
                x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
                y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
                z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
                inside = -0.5 <= x <= nx - 0.5 and -0.5 <= y <= ny - 0.5 and -0.5 <= z <= nz - 0.5
                out[i, j, k] = interpolate(data, x, y, z) if inside else np.float32(0)


@kernel
def compose(field: Floats, step: Floats) -> Floats:
    """The displacement of moving by `step` first and by `field` from there."""
    out = np.empty_like(field)
    along_x, along_y, along_z = field[0], field[1], field[2]
    for i in range(field.shape[1]):
        for j in range(field.shape[2]):
            for k in range(field.shape[3]):
                a, b, c = step[0, i, j, k], step[1, i, j, k], step[2, i, j, k]
                x, y, z = np.float32(i) + a, np.float32(j) + b, np.float32(k) + c
                out[0, i, j, k] = a + interpolate(along_x, x, y, z)
                out[1, i, j, k] = b + interpolate(along_y, x, y, z)
                out[2, i, j, k] = c + interpolate(along_z, x, y, z)
    return out


def invert(field: Floats) -> Floats:
    """The inverse displacement. Damping lets the fixed point converge where volume changes severalfold."""
    inverse = -field
    for _ in range(12):
        inverse -= np.float32(0.6) * compose(field, inverse)
    return inverse
