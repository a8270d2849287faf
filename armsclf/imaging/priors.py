"""Where the atlas expects the brain and its tissues in one scan."""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Floats, Volume
from armsclf.imaging.elastic import warp_elastic
from armsclf.imaging.icbm import REACH_MM, icbm
from armsclf.imaging.sampling import grid_of

_STEPS_BY_SPACING = {6.0: 20, 4.0: 20, 2.0: 8}


@dataclass(frozen=True, eq=False)
class Priors:
    """Probabilities on the scan's grid. `depth` is millimetres inside the atlas's brain, negative outside."""

    grey: Floats
    white: Floats
    depth: Floats

    @property
    def csf(self) -> Floats:
        return np.maximum(1 - self.grey - self.white, 0)


def warp_priors(t1: Volume, affine: Floats) -> Priors:
    """Warp the atlas to a head that still has its skull and its bias field."""
    levels = [(icbm().at(spacing), steps) for spacing, steps in _STEPS_BY_SPACING.items()]
    warp = warp_elastic(t1, affine, levels, step_sigma=1.7, gain=0.8)
    maps = (icbm().grey, icbm().white, icbm().reach)
    grey, white, reach = (warp.to_scan(each, grid_of(t1)).data for each in maps)
    return Priors(grey, white, reach - np.float32(REACH_MM))
