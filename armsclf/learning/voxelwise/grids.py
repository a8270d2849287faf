"""Smoothing maps, and moving between their grid and the coarser one that smoothed maps allow."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.learning.maps import FWHM_PER_SIGMA, MapSpace

FWHM_MM = 8.0
# At this spacing, what is too fine to be sampled has been damped to 6% or less.
_WIDEST_SPACING_MM = 4.5


def smoothed_row(space: MapSpace, volume: Volume) -> Floats:
    """The masked voxels of a map as it was read, smoothed by 8 mm, or by `space.smoothing` if larger.

    It is scaled as the classifier's maps are.
    """
    sigmas = max(FWHM_MM, space.smoothing) / FWHM_PER_SIGMA / volume.spacing
    filters = [
        gaussian_filter1d(np.eye(count, dtype=np.float32), sigma, axis=0)
        for count, sigma in zip(volume.data.shape, sigmas, strict=True)
    ]
    return space.scaled(np.asarray(_along_each_axis(filters, volume.data)[space.mask], np.float32), volume)


class CoarseGrid:
    """Every so many voxels along each axis. Those in the mask are its nodes."""

    def __init__(self, space: MapSpace) -> None:
        self._fine = space.mask
        spacing = Volume(space.mask, space.grid.affine).spacing
        self.strides = np.maximum((_WIDEST_SPACING_MM + 1e-3) // spacing, 1).astype(int)
        self._taken = tuple(slice(None, None, stride) for stride in self.strides)
        self.mask = space.mask[self._taken]

    @property
    def nodes(self) -> Booleans:
        """Which of the maps' masked voxels are nodes."""
        taken = np.zeros(self._fine.shape, bool)
        taken[self._taken] = True
        return np.asarray(taken[self._fine])

    def interpolate(self, values: Floats) -> Floats:
        """For each masked voxel of the maps, a weighted mean of the nodes around it, or else 0."""
        tents = [
            np.maximum(1 - np.abs(np.arange(count)[:, None] - np.arange(0, count, stride)) / stride, 0)
            for count, stride in zip(self._fine.shape, self.strides, strict=True)
        ]
        box = np.zeros(self.mask.shape)
        box[self.mask] = values
        totals, weights = (_along_each_axis(tents, each)[self._fine] for each in (box, self.mask))
        return np.asarray(np.divide(totals, weights, out=np.zeros(len(totals)), where=weights > 0))


def _along_each_axis(matrices: Sequence[Floats], data: Floats | Booleans) -> Floats:
    """A separable filter as three matrix products, which is several times as fast as SciPy's."""
    along_x, along_y, along_z = matrices
    planes = along_y @ np.tensordot(along_x, data, 1)
    return np.tensordot(planes, along_z.T, 1)
