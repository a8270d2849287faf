"""Smoothing maps, and moving between their grid and the coarser one that smoothed maps allow."""

import numpy as np

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.learning.maps import MapSpace, along_each_axis

FWHM_MM = 8.0
# At this spacing, what is too fine to be sampled has been damped to 6% or less.
_WIDEST_SPACING_MM = 4.5


def smoothed_row(space: MapSpace, volume: Volume) -> Floats:
    """The masked voxels of a map as it was read, smoothed by 8 mm, or by `space.smoothing` if larger.

    It is scaled as the classifier's maps are.
    """
    return space.scaled(space.row(volume, max(FWHM_MM, space.smoothing)), volume)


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
        totals, weights = (along_each_axis(tents, each)[self._fine] for each in (box, self.mask))
        return np.asarray(np.divide(totals, weights, out=np.zeros(len(totals)), where=weights > 0))
