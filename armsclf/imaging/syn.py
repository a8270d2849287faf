"""ANTs' SyN, as an alternative to the elastic warp."""

import os
import tempfile
from pathlib import Path

import numpy as np

from armsclf.arrays import Floats, Volume
from armsclf.imaging.filters import as_float32
from armsclf.imaging.sampling import blur_for, grid_of, resample
from armsclf.imaging.warp import Warp, unfold


def warp_syn(t1: Volume, affine: Floats, template: Volume) -> Warp:
    """Run SyN at antspyx's defaults, starting from `affine`."""
    # ANTs repeats its results only if both are set before its first call.
    os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", ANTS_RANDOM_SEED="1")
    import ants

    grid = grid_of(template)
    aligned = resample(blur_for(t1, template.spacing[0]), grid, affine)
    # Both images are on one grid of unit voxels, so the field comes back in voxels.
    fixed, moving = ants.from_numpy(template.data), ants.from_numpy(aligned.data)
    with tempfile.TemporaryDirectory(prefix="armsclf") as folder:
        prefix = str(Path(folder, "syn"))
        ants.registration(fixed, moving, "SyNOnly", initial_transform="Identity", outprefix=prefix)
        field = ants.image_read(f"{prefix}1Warp.nii.gz").numpy()
    return Warp(grid, unfold(as_float32(np.moveaxis(field, -1, 0))), affine)
