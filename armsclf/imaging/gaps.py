"""Measures of what was lost between the scanner and the file: slices, and the values of voxels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.imaging.anatomy import Anatomy
from armsclf.imaging.filters import fill_holes, smooth
from armsclf.imaging.icbm import REACH_MM
from armsclf.imaging.sampling import every_2_mm, grid_of, resample, sample, thinned, transform, voxels_of

_BESIDE_MM = 5.0
# The least section of brain in a slice whose change, or whose pattern, is judged.
_SMALL_SECTION_CM2, _LARGE_SECTION_CM2 = 10, 60
_IN_PLANE = np.array([0, 1, 1])


def slice_jump(t1: Volume, anatomy: Anatomy) -> float:
    """How much more two neighbouring slices differ than those around them do, at most. It is about 1."""
    reach = Volume(anatomy.priors.depth + np.float32(REACH_MM), anatomy.scan.affine)
    sagittal = int(np.abs(np.linalg.solve(t1.affine, anatomy.affine)[:3, 0] * t1.spacing).argmax())
    jumps = []
    for axis in range(3):
        slices = _stack(t1, axis)
        depth = resample(reach, grid_of(slices)).data - np.float32(REACH_MM)
        # Fat is clipped, or its thin bright layers would outweigh the rest.
        darkest, white = np.percentile(slices.data[depth > 0], [1, 90])
        clipped = Volume(np.minimum(slices.data, white) / np.float32(white - darkest), slices.affine)
        jumps.append(_jumps_in_signal(clipped, depth))
        if axis == sagittal:
            jumps.append(_jumps_in_pattern(clipped, depth))
    return float(np.concatenate(jumps).max(initial=0))


def _stack(t1: Volume, axis: int) -> Volume:
    """Every slice that was stored along an axis, which becomes the first, with fewer voxels in each."""
    order = [axis, *(other for other in range(3) if other != axis)]
    turned = Volume(t1.data.transpose(order), t1.affine[:, [*order, 3]])
    return thinned(turned, (slice(None), *every_2_mm(turned)[1:]))


def _jumps_in_signal(slices: Volume, depth: Floats) -> Floats:
    # The edge of a zeroed face or skull is no gap.
    head = _in_both((depth > 2 - REACH_MM) & (slices.data != 0))
    steps = np.abs(smooth(np.diff(slices.data, axis=0) * head, 2 * _IN_PLANE / slices.spacing))
    changes = (steps * head).sum(axis=(1, 2)) / np.maximum(head.sum(axis=(1, 2)), 1)
    # Where a stripped brain ends, there is too little on one side to compare with.
    near_an_end = _largest_beside(1.0 * (_sections_cm2(head, slices) < _SMALL_SECTION_CM2), slices) > 0
    judged = (_sections_cm2(head & _in_both(depth > 0), slices) > _SMALL_SECTION_CM2) & ~near_an_end
    return np.asarray(changes / (_largest_beside(changes, slices) + 1e-3))[judged]


def _jumps_in_pattern(slices: Volume, depth: Floats) -> Floats:
    """Across a gap at the midline the hemispheres meet, whose signals are alike but whose folds are not."""
    detail = slices.data - smooth(slices.data, 2 * _IN_PLANE / slices.spacing)
    detail /= np.sqrt(detail**2 + np.float32(1e-3))
    brain = _in_both(depth > 0)
    this, following = detail[:-1] * brain, detail[1:] * brain
    shared, first, second = (
        (a * b).sum(axis=(1, 2)) for a, b in [(this, following), (this, this), (following, following)]
    )
    alike = np.maximum(shared / np.sqrt(first * second + 1e-9), 0) + 0.05
    judged = _sections_cm2(brain, slices) > _LARGE_SECTION_CM2
    return np.asarray(-_largest_beside(-alike, slices) / alike)[judged]


def _in_both(region: Booleans) -> Booleans:
    """For each pair of neighbouring slices, where both lie in the region."""
    return region[1:] & region[:-1]


def _sections_cm2(region: Booleans, slices: Volume) -> Floats:
    return np.asarray(region.sum(axis=(1, 2)) * 10 * slices.voxel_ml / slices.spacing[0])


def _largest_beside(values: Floats, slices: Volume) -> Floats:
    """The mean of the largest values on either side. Resampled scans take uneven steps between slices."""
    count = max(2, round(_BESIDE_MM / slices.spacing[0]))
    largest = sliding_window_view(np.pad(values, count, "reflect"), count).max(axis=1)
    return np.asarray((largest[: len(values)] + largest[count + 1 :]) / 2)


def missing_share(t1: Volume, anatomy: Anatomy, has_skull: bool) -> float:
    """The share of the brain's tissue that lies in NaN voxels, or in blank slices between filled ones."""
    missing = np.zeros(t1.data.shape, bool, "F") if t1.missing is None else t1.missing.copy()
    if t1.missing is not None and not has_skull:
        missing &= fill_holes(~missing)  # Some tools that strip the skull leave NaN around the brain.
    filled = t1.data != 0
    for axis, others in enumerate([(1, 2), (0, 2), (0, 1)]):
        used = filled.any(axis=others)
        between = np.maximum.accumulate(used) & np.maximum.accumulate(used[::-1])[::-1]
        np.moveaxis(missing, axis, 0)[between & ~used] = True
    if not missing.any():
        return 0.0
    priors = anatomy.priors
    tissue = Volume((priors.grey + priors.white) * (priors.depth > 2), anatomy.scan.affine)
    lost = sample(tissue, transform(t1.affine, voxels_of(np.ascontiguousarray(missing))))
    return float(lost.sum(dtype=np.float64)) * t1.voxel_ml / tissue.total_ml
