"""Where the atlas expects the brain and its tissues in one scan."""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Floats, Volume
from armsclf.imaging.affine import brain_weight
from armsclf.imaging.elastic import Level, warp_elastic
from armsclf.imaging.sampling import field_of_view, grid_of
from armsclf.imaging.template import atlas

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
    levels = []
    for spacing, steps in _STEPS_BY_SPACING.items():
        template = atlas().at(spacing)
        seen = field_of_view(t1, grid_of(template), affine)
        levels.append(Level(template, brain_weight(template, 0.0) * seen, steps))
    warp = warp_elastic(t1, affine, levels)
    grey, white, reach = (
        warp.to_scan(prior, grid_of(t1)).data for prior in (atlas().grey, atlas().white, atlas().reach)
    )
    return Priors(grey, white, reach - np.float32(atlas().REACH_MM))
