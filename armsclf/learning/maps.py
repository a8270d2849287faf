"""From a grey-matter map to the row that a learner sees, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from armsclf.arrays import Booleans, Floats, Grid, Volume, in_order
from armsclf.threads import one_thread

_FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))


@dataclass(frozen=True, eq=False)
class MapSpace:
    """The maps' grid, the voxels of it that are used, and how the maps are smoothed and scaled first."""

    grid: Grid
    mask: Booleans
    smoothing: float = 0
    scaling: Literal["none", "global"] = "none"

    def __post_init__(self) -> None:
        if self.mask.dtype != bool or self.mask.shape != self.grid.shape or self.grid.affine.shape != (4, 4):
            raise ValueError("The mask does not match its grid.")

    def volume(self, row: Floats) -> Volume:
        data = np.zeros(self.grid.shape, np.float32)
        data[self.mask] = row
        return Volume(data, self.grid.affine)

    def row(self, volume: Volume, fwhm: float) -> Floats:
        return np.asarray((_smoothed(volume, fwhm) if fwhm else volume.data)[self.mask])

    def features(self, volume: Volume) -> Floats:
        return self.scaled(self.row(volume, self.smoothing), volume)

    def scaled(self, row: Floats, volume: Volume) -> Floats:
        return row / np.float32(volume.total_ml) if self.scaling == "global" else row


def _smoothed(volume: Volume, fwhm: float) -> Floats:
    from scipy.ndimage import gaussian_filter1d

    filters = [
        gaussian_filter1d(np.eye(count, dtype=np.float32), sigma, axis=0)
        for count, sigma in zip(volume.data.shape, fwhm / _FWHM_PER_SIGMA / volume.spacing, strict=True)
    ]
    return along_each_axis(filters, volume.data)


def along_each_axis(matrices: Sequence[Floats], data: Floats | Booleans) -> Floats:
    """A separable filter as three matrix products, which is several times as fast as SciPy's."""
    along_x, along_y, along_z = matrices
    with one_thread():
        planes = along_y @ np.tensordot(along_x, in_order(data, "C"), 1)
        return np.tensordot(planes, along_z.T, 1)
