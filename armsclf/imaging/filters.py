"""Separable filters and morphology on 3-D arrays, several times as fast as SciPy's."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from armsclf.arrays import Booleans, Floats, in_order
from armsclf.compiled import kernel


def as_float32(data: NDArray[Any]) -> Floats:
    """The one array type that the kernels are compiled for."""
    return np.require(in_order(data, "C"), np.float32, ["W"])


def smooth(data: NDArray[Any], sigma: ArrayLike, out: Floats | None = None) -> Floats:
    """Gaussian filter. `sigma` is in voxels, for all axes or for each. Edge voxels repeat outwards.

    The result goes to `out` if that is given, which must not be `data`.
    """
    out = np.empty(data.shape, np.float32) if out is None else out
    x, y, z = (_gaussian_taps(width) for width in np.broadcast_to(sigma, 3))
    return _convolve(as_float32(data), x, y, z, out)


def neighbour_mean(data: Floats, sigma: Floats) -> Floats:
    """The Gaussian mean of each voxel's neighbours, which does not share the voxel's own noise."""
    own = np.prod([_gaussian_taps(width)[0] for width in sigma])
    return np.asarray((smooth(data, sigma) - own * data) / (1 - own))


def box_mean(data: NDArray[Any], radius: int) -> Floats:
    """Mean over the cube of 2 x radius + 1 voxels around each voxel."""
    taps = np.full(radius + 1, 1 / (2 * radius + 1), np.float32)
    return _convolve(as_float32(data), taps, taps, taps, np.empty(data.shape, np.float32))


@lru_cache(maxsize=256)
def _gaussian_taps(sigma: float) -> Floats:
    half = np.exp(-0.5 * (np.arange(int(2.5 * sigma + 0.6) + 1) / max(sigma, 1e-3)) ** 2)
    return np.asarray(half / (2 * half.sum() - half[0]), np.float32)


@kernel
def _convolve(data: Floats, along_x: Floats, along_y: Floats, along_z: Floats, out: Floats) -> Floats:
    """Apply a symmetric filter along each axis, given by its taps from the centre outwards.

    One plane at a time stays in the CPU's cache, and is filtered as a single long row.
    """
    nx, ny, nz = data.shape
    pad_y, pad_z, size = len(along_y) - 1, len(along_z) - 1, ny * nz
    padded, rows = np.empty(size + 2 * pad_y * nz, np.float32), np.zeros(size + 2 * pad_z, np.float32)
    plane, filtered = padded[pad_y * nz :][:size], rows[pad_z:][:size]
    for x in range(nx):
        _filter(data.reshape(-1), x, nx - 1, size, along_x, plane)
        for y in range(pad_y):
            for z in range(nz):
                padded[y * nz + z], padded[(pad_y + ny + y) * nz + z] = plane[z], plane[size - nz + z]
        _filter(padded, pad_y, 2 * pad_y, nz, along_y, filtered)
        _filter(rows, pad_z, 2 * pad_z, 1, along_z, out[x].reshape(-1))
        _filter_ends(filtered.reshape(ny, nz), along_z, out[x])
    return out


@kernel
def _filter_ends(rows: Floats, taps: Floats, out: Floats) -> None:
    """Redo the ends of each row, where the filter of the long row ran into the next."""
    last = rows.shape[1] - 1
    for distance in range(min(len(taps) - 1, last + 1)):
        for z in (distance, last - distance):
            for y in range(len(rows)):
                out[y, z] = taps[0] * rows[y, z]
            for tap in range(1, len(taps)):
                before, after, weight = np.uint64(max(z - tap, 0)), np.uint64(min(z + tap, last)), taps[tap]
                for y in range(len(rows)):
                    out[y, np.uint64(z)] += weight * (rows[y, before] + rows[y, after])


@kernel
def _filter(source: Floats, place: int, last: int, stride: int, taps: Floats, out: Floats) -> None:
    """Sum the rows around `place`, of those that start every `stride` values, two taps at a time."""
    for near in range(1, max(len(taps), 2), 2):
        a, b = _either_side(source, place, last, stride, min(near, len(taps) - 1))
        c, d = _either_side(source, place, last, stride, min(near + 1, len(taps) - 1))
        inner = taps[near] if near < len(taps) else np.float32(0)
        outer = taps[near + 1] if near + 1 < len(taps) else np.float32(0)
        if near == 1:
            centre, own = source[place * stride :], taps[0]
            for i in range(len(out)):
                out[i] = own * centre[i] + inner * (a[i] + b[i]) + outer * (c[i] + d[i])
        else:
            for i in range(len(out)):
                out[i] += inner * (a[i] + b[i]) + outer * (c[i] + d[i])


@kernel
def _either_side(source: Floats, place: int, last: int, stride: int, distance: int) -> tuple[Floats, Floats]:
    return source[max(place - distance, 0) * stride :], source[min(place + distance, last) * stride :]


def distance_to(mask: Booleans, spacing: Floats, reach: float) -> Floats:
    """Euclidean distance to the mask in millimetres. Beyond `reach`, it is only known to exceed it."""
    squared = np.multiply(~mask, np.float32((reach + 1) ** 2), order="C")
    x, y, z = (as_float32((step * np.arange(int(reach / step) + 1)) ** 2) for step in spacing)
    return _distances(squared, x, y, z, np.empty_like(squared))


@kernel
def _distances(squared: Floats, along_x: Floats, along_y: Floats, along_z: Floats, out: Floats) -> Floats:
    """Take the nearest along each axis in turn, given the squared distance of each shift along it."""
    nx, ny, nz = squared.shape
    pad_y, pad_z = len(along_y) - 1, len(along_z) - 1
    width = nz + pad_z
    plane = np.empty((ny, nz), np.float32)
    padded = np.full((ny + 2 * pad_y, width), 1e9, np.float32)
    rows, done = np.full(ny * width + 2 * pad_z, 1e9, np.float32), np.empty((ny, width), np.float32)
    for x in range(nx):
        _nearest(squared.reshape(-1), x, nx - 1, ny * nz, along_x, plane.reshape(-1))
        for y in range(ny):
            for z in range(nz):
                padded[pad_y + y, z] = plane[y, z]
        _nearest(padded.reshape(-1), pad_y, 2 * pad_y, width, along_y, rows[pad_z:][: ny * width])
        _nearest(rows, pad_z, 2 * pad_z, 1, along_z, done.reshape(-1))
        for y in range(ny):
            for z in range(nz):
                out[x, y, z] = np.sqrt(done[y, z])
    return out


@kernel
def _nearest(source: Floats, place: int, last: int, stride: int, costs: Floats, out: Floats) -> None:
    """Like `_filter`, with the least of value plus cost in place of the sum."""
    centre = source[place * stride :]
    for i in range(len(out)):
        out[i] = centre[i]
    for shift in range(1, len(costs)):
        (before, after), cost = _either_side(source, place, last, stride, shift), costs[shift]
        for i in range(len(out)):
            out[i] = min(out[i], min(before[i], after[i]) + cost)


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
