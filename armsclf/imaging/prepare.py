"""From a scan as it was stored to the image that the steps work on."""

from dataclasses import replace
from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

from armsclf.arrays import Floats, Volume
from armsclf.errors import ScanError
from armsclf.imaging.filters import as_float32, box_mean
from armsclf.imaging.icbm import REACH_MM, icbm, mni_grid
from armsclf.imaging.sampling import block_around, grid_of, resample, shrink

NO_BRAIN = "No brain was found in the scan."
_BLANK = "The scan is blank, or nearly so."
_FINEST_MM = 0.85
_THINNEST_SCAN_MM = 90


def undo_overflow(t1: Volume) -> Volume:
    """Restore the bright voxels that became negative when unsigned integers were stored as signed ones.

    They reach as far below 0 as the others reach above it, and the scan is smoother once they are restored.
    """
    lowest, highest = float(t1.data.min()), float(t1.data.max())
    if not 0.8 * highest < -lowest < 1.25 * highest:
        return t1
    # The second cut spares air that is slightly negative.
    restored = [t1.data + (t1.data < cut) * np.float32(highest - lowest) for cut in (0, lowest / 10)]
    return replace(t1, data=min([t1.data, *restored], key=lambda data: np.abs(np.diff(data[::3, ::3])).sum()))


def prepare_scan(t1: Volume) -> Volume:
    """Put the axes in RAS order, air at 0 and tissue at about 1. Voxels under 0.85 mm become 1 mm."""
    scan = _without_empty_slices(t1)
    thickness = min(scan.spacing * scan.data.shape)
    if thickness < _THINNEST_SCAN_MM:
        raise ScanError(f"The scan is a slab only {thickness:.0f} mm thick: it cannot hold the whole brain.")
    turn = io_orientation(scan.affine)
    upright = scan.affine @ inv_ornt_aff(turn, scan.data.shape)
    scan = Volume(as_float32(apply_orientation(scan.data, turn)), upright)
    if scan.spacing.min() < _FINEST_MM:
        scan = shrink(scan, np.where(scan.spacing < _FINEST_MM, 1.0, scan.spacing))

    sample = box_mean(scan.data[::2, ::2, ::2], 1)
    darkest, brightest = np.percentile(sample, [1, 99])
    head = sample > np.clip(sample, darkest, brightest).mean()
    if darkest == brightest:
        raise ScanError(_BLANK)
    # Air is noise around a negative level, or lies just above the darkest voxel of a magnitude image.
    background = float(darkest) if darkest < 0 else max(float(scan.data.min()), 0.0)
    bright = float(np.percentile(sample[head], 75)) - background
    return Volume(np.clip((scan.data - background) / bright, 0, 4), scan.affine)


def prepare_mask(mask: Volume) -> Volume:
    """1 inside a user's mask, which may be binary, a probability, labels or a brain without skull."""
    inside = mask.data > (0.5 if mask.data.max() <= 1 else 0)
    if not inside.any():
        raise ScanError("The brain mask is empty.")
    return Volume(as_float32(inside), mask.affine)


def background_noise(t1: Volume) -> float:
    """The SD of the air in the scan's corners, relative to the range of its signal."""
    size = np.ceil(12 / t1.spacing).astype(int)
    blocks = product(*((slice(n), slice(-n, None)) for n in size))
    noise = np.median([t1.data[block].std() for block in blocks])
    darkest, brightest = np.percentile(t1.data[::3, ::3, ::3], [1, 99])
    return float(noise / max(brightest - darkest, 1e-30))


def crop_to_brain(scan: Volume, affine: Floats) -> Volume:
    """Keep the block of voxels around the brain that `affine` (MNI to scan) points to, white matter at 1."""
    inside = resample(scan, mni_grid(4.0), affine).data[icbm().at(4.0).data > 0.5]
    if not inside.any():
        raise ScanError(NO_BRAIN)
    reach = icbm().reach
    surroundings = apply_affine(affine @ reach.affine, np.argwhere(np.abs(reach.data - (REACH_MM - 9)) < 1))
    scan = _crop(scan, block_around(surroundings, grid_of(scan)))
    return Volume(as_float32(scan.data / np.float32(np.percentile(inside[inside > 0], 85))), scan.affine)


def _without_empty_slices(scan: Volume) -> Volume:
    """Slices of zeros were never scanned. Without them, a brain that they cut off meets the edge."""
    filled = scan.data != 0
    used = [np.flatnonzero(filled.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if not len(used[0]):
        raise ScanError(_BLANK)
    return _crop(scan, tuple(slice(each[0], each[-1] + 1) for each in used))


def _crop(scan: Volume, block: tuple[slice, ...]) -> Volume:
    return Volume(scan.data[block], scan.affine @ from_matvec(np.eye(3), [part.start for part in block]))
