"""The elastic warp: greedy, compositive ascent of local correlation, from coarse to fine."""

from collections.abc import Sequence

import numpy as np

from armsclf.arrays import Floats, Volume
from armsclf.compiled import kernel
from armsclf.imaging.correlation import LocalCorrelation
from armsclf.imaging.filters import smooth
from armsclf.imaging.icbm import brain_weight
from armsclf.imaging.sampling import blur_for, compose, field_of_view, grid_of, regrid_field, resample
from armsclf.imaging.warp import Warp, unfold

# In voxels of the current level. Smoothing the field, not only the step, is what makes the warp elastic.
_FIELD_SIGMA = 0.55
_LONGEST_STEP = 0.7


def warp_elastic(
    t1: Volume, affine: Floats, levels: Sequence[tuple[Volume, int]], step_sigma: float, gain: float
) -> Warp:
    """Deform a template, placed in the scan by `affine`, until the two match.

    `levels` holds the template in ever smaller voxels, each with its number of steps. A step is the gradient,
    smoothed by `step_sigma` voxels, times `gain`. Gains well above 1 make maps less repeatable.
    """
    grid = grid_of(levels[0][0])
    field: Floats = np.zeros((3, *grid.shape), np.float32)
    for template, steps in levels:
        field, grid = regrid_field(field, grid, grid_of(template)), grid_of(template)
        moving = blur_for(t1, template.spacing[0] * np.cbrt(abs(np.linalg.det(affine))))
        match = LocalCorrelation(template.data, brain_weight(template) * field_of_view(t1, grid, affine))
        for _ in range(steps):
            _, force = match(resample(moving, grid, affine, field, match.reads).data)
            step = _limit(_smooth_field(force, step_sigma), gain)
            field = _smooth_field(compose(field, step), _FIELD_SIGMA)
    return Warp(grid, unfold(field), affine)


def _smooth_field(field: Floats, sigma: float) -> Floats:
    out = np.empty_like(field)
    for part, smoothed in zip(field, out, strict=True):
        smooth(part, sigma, smoothed)
    return out


@kernel
def _limit(force: Floats, gain: float) -> Floats:
    """Scale forces to steps, in place. Each voxel saturates by itself, so no outlier slows the rest."""
    x, y, z = force[0].ravel(), force[1].ravel(), force[2].ravel()
    scale, softness = np.float32(gain), np.float32((gain / _LONGEST_STEP) ** 2)
    for i in range(len(x)):
        factor = scale / np.sqrt(np.float32(1) + softness * (x[i] * x[i] + y[i] * y[i] + z[i] * z[i]))
        x[i], y[i], z[i] = factor * x[i], factor * y[i], factor * z[i]
    return force
