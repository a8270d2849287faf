"""The segmentation, back on the grid that the scan was stored on."""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import from_matvec

from armsclf.arrays import Grid, Volume
from armsclf.imaging.atlas import labels_at
from armsclf.imaging.sampling import block_around, corners, grid_of, resample, voxels_of
from armsclf.imaging.tissues import CSF, Tissues


@dataclass(frozen=True, eq=False)
class NativeTissues:
    mask: Volume
    labels: Volume
    grey: Volume
    white_ml: float


def to_native(tissues: Tissues, grid: Grid, given_mask: Volume | None = None) -> NativeTissues:
    """Resample the tissues on the scan's own grid. A mask that the user gave comes back voxel for voxel."""
    block, small = _block_of(tissues.grey, grid)
    moved = Tissues(*(resample(tissue, small) for tissue in (tissues.grey, tissues.white, tissues.csf)))

    labels, grey = np.zeros(grid.shape, np.uint8), np.zeros(grid.shape, np.float32)
    labels[block] = moved.labels
    if given_mask is not None:
        labels[labels == 0] = CSF
        labels *= resample(given_mask, grid).data > 0.5
    inside = labels[block] > 0
    # Steps of 1/1024 halve the compressed file.
    grey[block] = np.round(1024 * moved.grey.data) / 1024 * inside
    white_ml = Volume(moved.white.data * inside, small.affine).total_ml
    mask = (labels > 0).view(np.uint8)
    return NativeTissues(
        Volume(mask, grid.affine), Volume(labels, grid.affine), Volume(grey, grid.affine), white_ml
    )


def labels_to_native(labels: Volume, grid: Grid) -> Volume:
    """The nearest label to each voxel of the scan's own grid."""
    block, small = _block_of(labels, grid)
    labelled = resample(Volume(labels.data > 0, labels.affine), small).data > 0.01
    native = np.zeros(grid.shape, np.uint8)
    native[block][labelled] = labels_at(labels, voxels_of(labelled), small.affine)
    return Volume(native, grid.affine)


def _block_of(image: Volume, grid: Grid) -> tuple[tuple[slice, ...], Grid]:
    """The part of the grid that an image covers. Only that is resampled: at 0.5 mm the whole takes 0.4 GB."""
    block = block_around(corners(grid_of(image)), grid)
    x, y, z = (part.stop - part.start for part in block)
    return block, Grid((x, y, z), grid.affine @ from_matvec(np.eye(3), [part.start for part in block]))
