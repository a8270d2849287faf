"""The elastic warp: greedy, compositive ascent of local correlation, from coarse to fine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armsclf.arrays import Floats, Volume
from armsclf.compiled import kernel
from armsclf.imaging.correlation import LocalCorrelation
from armsclf.imaging.filters import smooth
from armsclf.imaging.sampling import blur_for, compose, grid_of, regrid_field, resample
from armsclf.imaging.warp import Warp, unfold

GAIN = 0.8
UPDATE_SIGMA = 1.7
FIELD_SIGMA = 0.55
_LONGEST_STEP = 0.7


class Level(NamedTuple):
    """The template at one voxel size, the weight of each voxel's match, and the number of steps."""

    template: Volume
    weight: Floats
    steps: int


def warp_elastic(t1: Volume, affine: Floats, levels: Sequence[Level]) -> Warp:
    """Deform the template, placed in the scan by `affine`, until the two match."""
    grid = grid_of(levels[0].template)
    field: Floats = np.zeros((3, *grid.shape), np.float32)
    for template, weight, steps in levels:
        field, grid = regrid_field(field, grid, grid_of(template)), grid_of(template)
        moving = blur_for(t1, template.spacing[0] * np.cbrt(abs(np.linalg.det(affine))))
        match = LocalCorrelation(template.data, weight)
        for _ in range(steps):
            _, force = match(resample(moving, grid, affine, field).data)
            step = _limit(_smooth_field(force, UPDATE_SIGMA), GAIN)
            field = _smooth_field(compose(field, step), FIELD_SIGMA)
    return Warp(grid, unfold(field), affine)


def _smooth_field(field: Floats, sigma: float) -> Floats:
    for part in field:
        part[...] = smooth(part, sigma)
    return field


@kernel
def _limit(force: Floats, gain: float) -> Floats:
    """Scale forces to steps, in place. Each voxel saturates by itself, so no outlier slows the rest."""
    x, y, z = force[0].ravel(), force[1].ravel(), force[2].ravel()
    scale, softness = np.float32(gain), np.float32((gain / _LONGEST_STEP) ** 2)
    for i in range(len(x)):
        factor = scale / np.sqrt(np.float32(1) + softness * (x[i] * x[i] + y[i] * y[i] + z[i] * z[i]))
        x[i], y[i], z[i] = factor * x[i], factor * y[i], factor * z[i]
    return force
