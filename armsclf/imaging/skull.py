"""The inside of the skull, found along rays that leave the brain through the fluid around it.

A T1 scan shows fluid and bone almost alike. So a ray ends at what is surely not fluid: the bright marrow,
muscle or fat beyond the skull's inner table, or bone that is clearly darker. Neither moves with the brain.
"""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.imaging.anatomy import Anatomy
from armsclf.imaging.filters import smooth
from armsclf.imaging.sampling import (
    blur_for,
    extent_of,
    grid_of,
    resample,
    sample,
    shrink,
    transform,
    voxels_of,
)

_RAY_SPACING_MM = 3.0
_STEP_MM = 0.5
_ALONG_MM = np.arange(-6, 14.1, _STEP_MM, dtype=np.float32)
# Every scan is seen at this resolution, at which the dura is too faint to end a ray.
_RESOLUTION_MM = 2.0
# Bright is this far from fluid towards white matter, and this much above the ray's darkest point so far.
_BRIGHT, _RISE = 0.25, 0.05
_BONE_OF_FLUID = 0.72
# How far the cavity ends before what is bright, and before what is dark.
_DURA_AND_INNER_TABLE_MM, _DURA_MM = 3.5, 1.0
# More rays end early, at a vessel or a thick dura, than leave by a sinus or a foramen.
_QUANTILE = 2 / 3
_SURFACE_SIGMA_MM = 10.0
_SCALP_BEYOND_MM = 5.0
_LEAST_SCALP = 0.3
# How far the skull lies outside the atlas's brain, once that is warped to a healthy young adult's.
_USUAL_GAP_MM = 1.0


@dataclass(frozen=True, eq=False)
class Cavity:
    """The share of each voxel that lies within the skull. Without a skull, it is estimated from the brain."""

    share: Volume
    has_skull: bool


def find_cavity(anatomy: Anatomy) -> Cavity:
    scan, tissue = anatomy.scan, anatomy.tissues.grey.data + anatomy.tissues.white.data
    depth = _smooth_depth(anatomy)
    surface = np.abs(depth.data) < _RAY_SPACING_MM / 2
    rays = _rays(depth, surface)
    signal = _signal_along(rays, anatomy)
    past_brain = _millimetres_past(sample(Volume(tissue, scan.affine), rays) > 0.5)

    has_skull = bool(((signal > _BRIGHT) & (past_brain > _SCALP_BEYOND_MM)).any(axis=1).mean() > _LEAST_SCALP)
    gap: Floats | float = _USUAL_GAP_MM
    if has_skull:
        ends = _end_of_fluid(signal, past_brain >= 0, anatomy)
        gap = _smooth_gap(depth, surface, rays, ends)

    within = resample(Volume(depth.data + gap, depth.affine), grid_of(scan)).data
    share = np.clip(within / np.float32(_RAY_SPACING_MM) + 0.5, 0, 1)
    return Cavity(Volume(np.maximum(share, tissue), scan.affine), has_skull)


def _smooth_depth(anatomy: Anatomy) -> Volume:
    """Millimetres inside the warped atlas's brain, on a coarse grid."""
    depth = shrink(Volume(anatomy.priors.depth, anatomy.scan.affine), _RAY_SPACING_MM)
    size = np.float32(np.cbrt(abs(np.linalg.det(anatomy.affine))))
    return Volume(size * smooth(depth.data, _RAY_SPACING_MM / depth.spacing), depth.affine)


def _rays(depth: Volume, surface: Booleans) -> Floats:
    """Points on the outward normal through each voxel of the surface: (3, rays, steps), in millimetres."""
    slope = np.linalg.inv(depth.affine[:3, :3]).T @ [part[surface] for part in np.gradient(depth.data)]
    outward = (-slope / (np.linalg.norm(slope, axis=0) + 1e-9)).astype(np.float32)
    starts = transform(depth.affine, voxels_of(surface)) + outward * depth.data[surface]
    return np.asarray(starts[..., None] + outward[..., None] * _ALONG_MM)


def _signal_along(rays: Floats, anatomy: Anatomy) -> Floats:
    """The signal, with fluid at 0 and white matter at 1, and NaN beyond the scan.

    The bias field is known only in the brain, so each ray keeps the gain of its start.
    """
    start, signals = rays[..., _ALONG_MM < -2], anatomy.signals
    corrected, raw = (
        sample(each, start).sum(axis=1, keepdims=True) for each in (anatomy.corrected, anatomy.scan)
    )
    signal = sample(blur_for(anatomy.scan, _RESOLUTION_MM), rays) * corrected / (raw + 1e-9)
    signal[sample(extent_of(anatomy.scan), rays) == 0] = np.nan
    return np.asarray((signal - signals.csf) / (signals.white - signals.csf))


def _millimetres_past(is_brain: Booleans) -> Floats:
    """How far each point lies beyond its ray's last point of brain."""
    last = np.where(is_brain, _ALONG_MM, _ALONG_MM[0]).max(axis=1, keepdims=True)
    return np.asarray(_ALONG_MM - last)


def _end_of_fluid(signal: Floats, outside: Booleans, anatomy: Anatomy) -> Floats:
    """Millimetres along each ray to the skull, or infinity if it meets none."""
    signal = np.where(outside, signal, np.nan)
    darkest = np.fmin.accumulate(signal, axis=1)
    bright = _first_positive(signal - np.maximum(_BRIGHT, darkest + _RISE))
    fluid, white = anatomy.signals.csf, anatomy.signals.white
    bone = _first_positive((_BONE_OF_FLUID - 1) * fluid / (white - fluid) - signal)
    return np.asarray(np.minimum(bright - _DURA_AND_INNER_TABLE_MM, bone - _DURA_MM))


def _first_positive(values: Floats) -> Floats:
    """Where along each ray the values first rise through 0, between the steps."""
    rays, first = np.arange(len(values)), (values > 0).argmax(axis=1)
    before, after = values[rays, np.maximum(first - 1, 0)], values[rays, first]
    overshoot = np.divide(after, after - before, out=np.zeros_like(after), where=before < after)
    return np.where(after > 0, _ALONG_MM[first] - _STEP_MM * overshoot, np.inf)


def _smooth_gap(depth: Volume, surface: Booleans, rays: Floats, ends: Floats) -> Floats:
    """A local quantile of how far outside the atlas's brain the rays end, at each voxel near the surface."""
    found = np.isfinite(ends)
    direction = (rays[..., 1] - rays[..., 0]) / _STEP_MM
    gaps = -sample(depth, rays[..., 0] + direction * (np.where(found, ends, 0) - _ALONG_MM[0]))

    def local_sum(values: Floats) -> Floats:
        spread = np.zeros_like(depth.data)
        spread[surface] = values
        return smooth(spread, _SURFACE_SIGMA_MM / depth.spacing)

    # Reweighted means converge on the quantile.
    gap = np.full_like(depth.data, np.median(gaps[found]))
    for _ in range(4):
        errors = gaps - gap[surface]
        weights = found * np.where(errors > 0, _QUANTILE, 1 - _QUANTILE) / np.maximum(np.abs(errors), 0.7)
        gap = local_sum(weights * gaps) / (local_sum(weights) + np.float32(1e-9))
    return gap
