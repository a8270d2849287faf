"""From a grey-matter map to the row that a learner sees, and back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from armsclf.arrays import Booleans, Floats, Grid, Volume

FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))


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
        from scipy.ndimage import gaussian_filter

        sigma = fwhm / FWHM_PER_SIGMA / volume.spacing
        return np.asarray((gaussian_filter(volume.data, sigma) if fwhm else volume.data)[self.mask])

    def features(self, volume: Volume) -> Floats:
        return self.scaled(self.row(volume, self.smoothing), volume)

    def scaled(self, row: Floats, volume: Volume) -> Floats:
        return row / np.float32(volume.total_ml) if self.scaling == "global" else row
