"""Array types, and the image type that every layer passes around."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]


class Grid(NamedTuple):
    """A shape (x, y, z), and the 4 x 4 affine from voxel indices to RAS+ millimetres."""

    shape: tuple[int, int, int]
    affine: Floats

    def matches(self, other: "Grid") -> bool:
        """Whether the voxels lie in the same places, to the precision of a header."""
        return self.shape == other.shape and np.allclose(self.affine, other.affine, rtol=0, atol=1e-3)


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels of shape (x, y, z), and the 4 x 4 affine from voxel indices to RAS+ millimetres.

    `missing` marks the voxels that were NaN or infinite in the image's file, if any were.
    """

    data: NDArray[Any]
    affine: Floats
    missing: Booleans | None = None

    @property
    def spacing(self) -> Floats:
        """Voxel size along each array axis, in millimetres."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def total_ml(self) -> float:
        """The volume that a mask, a probability map or a RAVENS map holds."""
        return float(self.data.sum(dtype=np.float64)) * self.voxel_ml


def in_order(data: NDArray[Any], order: Literal["C", "F"]) -> NDArray[Any]:
    """The array in this memory order. NIfTI files hold "F", and the kernels need "C".

    An image is turned a plane at a time, which stays in the CPU's cache and so takes half as long.
    """
    if data.ndim != 3 or data.flags[order]:
        return np.asarray(data, order=order)
    turned = np.empty_like(data, order=order)
    for y in range(data.shape[1]):
        turned[:, y] = data[:, y]
    return turned
