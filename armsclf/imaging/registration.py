"""The warp from a segmented brain to the template."""

from typing import Literal

from armsclf.arrays import Floats, Volume
from armsclf.imaging.affine import refine_affine
from armsclf.imaging.elastic import warp_elastic
from armsclf.imaging.icbm import on_mni_grid
from armsclf.imaging.syn import warp_syn
from armsclf.imaging.warp import Warp

_STEPS_BY_SHRINK_FACTOR = {4: 8, 2: 20, 1: 20}
_COARSEST_MM = 8


def register(
    brain: Volume, affine: Floats, template: Volume, method: Literal["elastic", "syn"] = "elastic"
) -> Warp:
    """Warp a brain without skull to a template on the maps' grid, after refitting the affine to it."""
    affine = refine_affine(brain, affine, on_mni_grid(template, 4.0))
    if method == "syn":
        return warp_syn(brain, affine, template)
    spacing = float(template.spacing[0])
    levels = [
        (on_mni_grid(template, factor * spacing), steps)
        for factor, steps in _STEPS_BY_SHRINK_FACTOR.items()
        if factor * spacing <= _COARSEST_MM
    ]
    return warp_elastic(brain, affine, levels, step_sigma=1.2, gain=0.5)
