"""Trilinear interpolation of one row of points at a time, which lets most of it use vector instructions.

Points have shape (3, n) and count in voxels. Only the first `count` of them are used.
"""

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.compiled import kernel


@kernel
def sample_row(
    data: Floats, matrix: Floats, points: Floats, cells: Integers, count: int, out: Floats
) -> None:
    """The values at the points, moved by an affine, and 0 outside `data`. Overwrites `points` and `cells`."""
    nx, ny, nz = data.shape
    m00, m01, m02, m03 = matrix[0, 0], matrix[0, 1], matrix[0, 2], matrix[0, 3]
    m10, m11, m12, m13 = matrix[1, 0], matrix[1, 1], matrix[1, 2], matrix[1, 3]
    m20, m21, m22, m23 = matrix[2, 0], matrix[2, 1], matrix[2, 2], matrix[2, 3]
    for n in range(count):
        a, b, c = points[0, n], points[1, n], points[2, n]
        x = m00 * a + m01 * b + m02 * c + m03
        y = m10 * a + m11 * b + m12 * c + m13
        z = m20 * a + m21 * b + m22 * c + m23
        points[0, n], points[1, n], points[2, n] = x, y, z
        out[n] = _within(x, nx) & _within(y, ny) & _within(z, nz)
    locate(points, (nx, ny, nz), cells, count)
    weigh(data, cells, points, count, out)


@kernel
def _within(position: np.float32, length: int) -> np.bool_:
    return (position >= np.float32(-0.5)) & (position <= np.float32(length - 0.5))


@kernel
def locate(points: Floats, shape: tuple[int, int, int], cells: Integers, count: int) -> None:
    """Give each point the flat index of its cell's first corner, and make it relative to that corner.

    Edge voxels repeat outwards.
    """
    nx, ny, nz = shape
    for n in range(count):
        i, points[0, n] = _split(points[0, n], nx)
        j, points[1, n] = _split(points[1, n], ny)
        k, points[2, n] = _split(points[2, n], nz)
        cells[n] = (i * np.int32(ny) + j) * np.int32(nz) + k


@kernel
def _split(position: np.float32, length: int) -> tuple[np.int32, np.float32]:
    inside = min(max(position, np.float32(0)), np.float32(length - 1))
    # The bounds are taken again as integers, so that not even NaN can point outside the array.
    below = max(min(np.int32(inside), np.int32(length - 2)), np.int32(0))
    return below, inside - np.float32(below)


@kernel
def weigh(data: Floats, cells: Integers, shares: Floats, count: int, out: Floats) -> None:
    """Multiply `out` by the values at points that `locate` has placed."""
    nx, ny, nz = data.shape
    flat = data.reshape(-1)
    dx, dy, dz = np.uint64(ny * nz * (nx > 1)), np.uint64(nz * (ny > 1)), np.uint64(nz > 1)
    for n in range(count):
        p, s, t, u = np.uint64(cells[n]), shares[0, n], shares[1, n], shares[2, n]
        a = flat[p] + u * (flat[p + dz] - flat[p])
        b = flat[p + dy] + u * (flat[p + dy + dz] - flat[p + dy])
        c = flat[p + dx] + u * (flat[p + dx + dz] - flat[p + dx])
        d = flat[p + dx + dy] + u * (flat[p + dx + dy + dz] - flat[p + dx + dy])
        near, far = a + t * (b - a), c + t * (d - c)
        out[n] *= near + s * (far - near)
