"""Writing images."""

from pathlib import Path

import nibabel as nib
import numpy as np

from armsclf.arrays import Volume, in_order
from armsclf.store.files import replacing

# A power of two, so that a probability of 1 is read back as exactly 1.
_PROBABILITY_STEP = 2.0**-10


def write_volume(path: Path, volume: Volume, *, in_template: bool = False, step: float | None = None) -> None:
    """Write a NIfTI with both forms set. With `step`, voxels are stored as 16-bit multiples of it."""
    data = volume.data if step is None else np.rint(volume.data / step).astype(np.int16)
    image = nib.Nifti1Image(in_order(data, "F"), volume.affine)
    image.set_qform(volume.affine, "mni" if in_template else "scanner")
    image.set_sform(volume.affine, "mni" if in_template else "scanner")
    image.header.set_xyzt_units("mm")
    if step is not None:
        image.header.set_slope_inter(step, 0)
    write_nifti(path, image)


def write_probabilities(path: Path, volume: Volume) -> None:
    write_volume(path, volume, step=_PROBABILITY_STEP)


def write_nifti(path: Path, image: nib.Nifti1Image) -> None:
    with replacing(path) as draft:
        image.to_filename(draft)
