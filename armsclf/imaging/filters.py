"""Separable filters and morphology on 3-D arrays, several times as fast as SciPy's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from armsclf.arrays import Booleans, Floats
from armsclf.compiled import kernel


def as_float32(data: NDArray[Any]) -> Floats:
    """The one array type that the kernels are compiled for."""
    return np.require(data, np.float32, ["C", "W"])


def smooth(data: NDArray[Any], sigma: ArrayLike) -> Floats:
    """Gaussian filter. `sigma` is in voxels, for all axes or for each. Edge voxels repeat outwards."""
    return _convolve(as_float32(data), *(_gaussian_taps(width) for width in np.broadcast_to(sigma, 3)))


def neighbour_mean(data: Floats, sigma: Floats) -> Floats:
    """The Gaussian mean of each voxel's neighbours, which does not share the voxel's own noise."""
    own = np.prod([_gaussian_taps(width)[0] for width in sigma])
    return np.asarray((smooth(data, sigma) - own * data) / (1 - own))


def box_mean(data: NDArray[Any], radius: int) -> Floats:
    """Mean over the cube of 2 x radius + 1 voxels around each voxel."""
    taps = np.full(radius + 1, 1 / (2 * radius + 1), np.float32)
    return _convolve(as_float32(data), taps, taps, taps)


def _gaussian_taps(sigma: float) -> Floats:
    half = np.exp(-0.5 * (np.arange(int(2.5 * sigma + 0.6) + 1) / max(sigma, 1e-3)) ** 2)
    return np.asarray(half / (2 * half.sum() - half[0]), np.float32)


@kernel
def _convolve(data: Floats, along_x: Floats, along_y: Floats, along_z: Floats) -> Floats:
    """Apply a symmetric filter along each axis, given by its taps from the centre outwards.

    One padded plane at a time stays in the CPU's cache, and is filtered as a single long row.
    """
    nx, ny, nz = data.shape
    pad_y, pad_z = len(along_y) - 1, len(along_z) - 1
    width = nz + 2 * pad_z
    planes = data.reshape(nx, ny * nz)
    plane = np.empty(ny * nz, np.float32)
    padded = np.empty((ny + 2 * pad_y) * width, np.float32)
    rows = np.empty(ny * width, np.float32)
    done = np.empty(ny * width - 2 * pad_z, np.float32)
    out = np.empty_like(data)
    for x in range(nx):
        for t in range(len(along_x)):
            _add_tap(plane, planes[max(x - t, 0)], planes[min(x + t, nx - 1)], along_x, t)
        for y in range(ny + 2 * pad_y):
            source, target = plane[min(max(y - pad_y, 0), ny - 1) * nz :], padded[y * width :]
            _copy(target[pad_z:], source, nz)
            for z in range(pad_z):
                target[z], target[pad_z + nz + z] = source[0], source[nz - 1]
        for t in range(len(along_y)):
            _add_tap(rows, padded[(pad_y - t) * width :], padded[(pad_y + t) * width :], along_y, t)
        for t in range(len(along_z)):
            _add_tap(done, rows[pad_z - t :], rows[pad_z + t :], along_z, t)
        for y in range(ny):
            _copy(out[x, y], done[y * width :], nz)
    return out


@kernel
def _add_tap(total: Floats, before: Floats, after: Floats, taps: Floats, tap: int) -> None:
    weight = taps[tap]
    if tap == 0:
        for i in range(len(total)):
            total[i] = weight * before[i]
    else:
        for i in range(len(total)):
            total[i] += weight * (before[i] + after[i])


@kernel
def _copy(target: Floats, source: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


def distance_to(mask: Booleans, spacing: Floats, reach: float) -> Floats:
    """Euclidean distance to the mask in millimetres. Beyond `reach`, it is only known to exceed it."""
    squared = np.where(mask, np.float32(0), np.float32((reach + 1) ** 2))
    for axis, step in enumerate(spacing):
        lines = squared.reshape(int(np.prod(mask.shape[:axis])), -1)
        stride = int(np.prod(mask.shape[axis + 1 :]))
        squared = _nearest_along(lines, stride, np.float32(step), int(reach / step))
    return np.asarray(np.sqrt(squared).reshape(mask.shape))


@kernel
def _nearest_along(lines: Floats, stride: int, step: np.float32, count: int) -> Floats:
    out = lines.copy()
    for line in range(len(lines)):
        for t in range(1, count + 1):
            cost = np.float32((t * step) ** 2)
            low, high = lines[line], lines[line, t * stride :]
            low_out, high_out = out[line], out[line, t * stride :]
            for i in range(len(high)):
                low_out[i] = min(low_out[i], high[i] + cost)
            for i in range(len(high)):
                high_out[i] = min(high_out[i], low[i] + cost)
    return out


def dilate(mask: Booleans, spacing: Floats, radius: float) -> Booleans:
    return distance_to(mask, spacing, radius) <= radius


def erode(mask: Booleans, spacing: Floats, radius: float) -> Booleans:
    return ~dilate(~mask, spacing, radius)


def largest_part(mask: Booleans) -> Booleans:
    parts, _ = ndimage.label(mask)
    return np.asarray(parts == 1 + np.argmax(np.bincount(parts.ravel(), minlength=2)[1:]))


def fill_holes(mask: Booleans) -> Booleans:
    parts, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return np.asarray(parts[1:-1, 1:-1, 1:-1] != parts[0, 0, 0])
