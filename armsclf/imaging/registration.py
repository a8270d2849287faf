"""The warp from a segmented brain to the template."""

from armsclf.arrays import Floats, Volume
from armsclf.imaging.affine import AffineFit, brain_weight
from armsclf.imaging.elastic import Level, warp_elastic
from armsclf.imaging.sampling import field_of_view, grid_of
from armsclf.imaging.syn import warp_syn
from armsclf.imaging.template import on_mni_grid
from armsclf.imaging.warp import Warp

STEPS = {4: 15, 2: 40, 1: 15}
RIM = 0.0


def register(brain: Volume, affine: Floats, template: Volume, method: str = "elastic") -> Warp:
    """Warp a brain without skull to a template on the maps' grid, after refitting the affine to it."""
    _, affine = AffineFit(brain, on_mni_grid(template, 4.0)).refine(affine, 20)
    if method == "syn":
        return warp_syn(brain, affine, template)
    levels = []
    for factor, steps in STEPS.items():
        spacing = factor * float(template.spacing[0])
        if spacing <= 8:
            level = on_mni_grid(template, spacing)
            seen = field_of_view(brain, grid_of(level), affine)
            levels.append(Level(level, brain_weight(level, RIM) * seen, steps))
    return warp_elastic(brain, affine, levels)
