"""From a scan as it was stored to the image that the steps work on, and back."""

from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

from armsclf.arrays import Floats, Integers, Volume
from armsclf.errors import ScanError
from armsclf.imaging.filters import as_float32, box_mean
from armsclf.imaging.sampling import corners, resample, shrink
from armsclf.imaging.template import atlas, mni_grid

_FINEST_MM = 0.9
_THINNEST_SCAN_MM = 90


def prepare_scan(t1: Volume) -> Volume:
    """Put the axes in RAS order, the background at 0 and tissue at about 1. Voxels under 0.9 mm become 1 mm."""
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
        raise ScanError("The scan is blank, or nearly so.")
    background = min(float(darkest), 0.0)
    bright = float(np.percentile(sample[head], 75)) - background
    return Volume(np.clip((scan.data - background) / bright, 0, 4), scan.affine)


def prepare_mask(mask: Volume) -> Volume:
    """1 inside a user's mask, which may be binary, a probability, labels or a brain without skull."""
    inside = mask.data > (0.5 if mask.data.max() <= 1 else 0)
    if not inside.any():
        raise ScanError("The brain mask is empty.")
    return Volume(as_float32(inside), mask.affine)


def background_noise(t1: Volume) -> float:
    """The SD of the air in the scan's corners, relative to the brightest tissue."""
    size = np.ceil(12 / t1.spacing).astype(int)
    blocks = product(*((slice(n), slice(-n, None)) for n in size))
    noise = np.median([t1.data[block].std() for block in blocks])
    darkest, brightest = np.percentile(t1.data[::3, ::3, ::3], [1, 99])
    return float(noise / max(brightest - darkest, 1e-30))


def _without_empty_slices(scan: Volume) -> Volume:
    """Slices of zeros were never scanned. Without them, a brain that they cut off meets the edge."""
    filled = scan.data != 0
    used = [np.flatnonzero(filled.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if not len(used[0]):
        raise ScanError("The scan is blank.")
    return _crop(scan, np.array([each[0] for each in used]), np.array([each[-1] + 1 for each in used]))


def _crop(scan: Volume, low: Integers, high: Integers) -> Volume:
    block = scan.data[low[0] : high[0], low[1] : high[1], low[2] : high[2]]
    return Volume(block, scan.affine @ from_matvec(np.eye(3), low))


def crop_to_brain(scan: Volume, affine: Floats) -> Volume:
    """Keep the block of voxels around the brain that `affine` (MNI to scan) points to, white matter at 1."""
    directions = np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T.astype(float)
    directions = directions[directions.any(axis=1)]
    box = corners(mni_grid(3.0))
    # A rounded box hugs a tilted brain better than the box's corners do.
    outline = (
        directions / np.linalg.norm(directions, 3, axis=1, keepdims=True) * (np.ptp(box, axis=0) / 2 + 2)
    )
    voxels = apply_affine(np.linalg.solve(scan.affine, affine), box.mean(axis=0) + outline)
    low = np.clip(np.floor(voxels.min(axis=0)), 0, scan.data.shape).astype(int)
    high = np.clip(np.ceil(voxels.max(axis=0)) + 1, 0, scan.data.shape).astype(int)
    if (high - low).min() < 8:
        raise ScanError("No brain was found in the scan.")
    scan = _crop(scan, low, high)
    inside = resample(scan, mni_grid(4.0), affine).data[atlas().at(4.0).data > 0.5]
    if not inside.any():
        raise ScanError("No brain was found in the scan.")
    return Volume(as_float32(scan.data / np.float32(np.percentile(inside[inside > 0], 85))), scan.affine)
