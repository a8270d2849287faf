"""ICBM152 2009a with its tissue probabilities, which guides segmentation whatever the template is."""

from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from armsclf.arrays import Booleans, Floats, Grid, Volume
from armsclf.cohort.images import read_volume
from armsclf.imaging.filters import box_mean, dilate, distance_to, fill_holes, smooth
from armsclf.imaging.sampling import blur_for, box_grid, field_of_view, grid_of, resample
from armsclf.imaging.template_files import icbm_path, read_brain

# Any brain in MNI space, with a margin for the warp.
_BOX_MM = ((-81, -114, -78), (81, 84, 90))
# MNI templates end 6 mm below this, in the middle of the medulla, where a scan goes on.
_LOWEST_MATCH_MM = -66.0
_PRIOR_SPACING = 2.0
REACH_MM = 16.0


def mni_grid(spacing: float) -> Grid:
    return box_grid(*_BOX_MM, spacing)


def on_mni_grid(volume: Volume, spacing: float) -> Volume:
    return resample(blur_for(volume, spacing), mni_grid(spacing))


@lru_cache(maxsize=8)
def brain_weight(template: Volume, rim: float = 0.0) -> Floats:
    """Where a match with the template counts: its brain, and `rim` millimetres around it."""
    weight = smooth(dilate(fill_holes(template.data > 0.3), template.spacing, rim), 0.5)
    heights = template.affine[2, 3] + template.affine[2, 2] * np.arange(weight.shape[2])
    weight[:, :, heights < _LOWEST_MATCH_MM] = 0
    return weight


def scanned_weight(template: Volume, t1: Volume, affine: Floats) -> Floats:
    """`brain_weight`, less what lies beyond the scan's edge or is blurred by it."""
    return np.asarray(
        brain_weight(template) * (box_mean(field_of_view(t1, grid_of(template), affine), 1) > 0.99)
    )


class Icbm:
    """Each image is made when it is first asked for."""

    def __init__(self) -> None:
        self._levels: dict[float, Volume] = {}

    @cached_property
    def t1(self) -> Volume:
        return read_brain(icbm_path("t1"))

    def at(self, spacing: float) -> Volume:
        """The T1 image in voxels of this size."""
        if spacing not in self._levels:
            self._levels[spacing] = on_mni_grid(self.t1, spacing)
        return self._levels[spacing]

    @cached_property
    def grey(self) -> Volume:
        return _probability("gm")

    @cached_property
    def white(self) -> Volume:
        return _probability("wm")

    @cached_property
    def reach(self) -> Volume:
        """Millimetres inside the brain plus `REACH_MM`, so that far outside, or off the grid, is 0."""
        t1 = self.at(_PRIOR_SPACING)
        brain = fill_holes(t1.data > 0.3)
        outside, inside = (distance_to(side, t1.spacing, REACH_MM) for side in (brain, ~brain))
        depth = np.where(brain, inside - _PRIOR_SPACING / 2, _PRIOR_SPACING / 2 - outside)
        return Volume(smooth(depth + REACH_MM, 0.6), t1.affine)


@cache
def icbm() -> Icbm:
    return Icbm()


def _probability(kind: Literal["gm", "wm"]) -> Volume:
    stored = read_volume(icbm_path(kind))
    return on_mni_grid(Volume(stored.data / stored.data.max(), stored.affine), _PRIOR_SPACING)


def overlap_with_icbm(brain: Volume) -> float:
    """The Dice overlap of a brain in MNI space with the atlas's."""
    inside, expected = on_mni_grid(brain, 4).data > 0.2, icbm().at(4.0).data > 0.2
    return float(2 * (inside & expected).sum() / (inside.sum() + expected.sum()))


def analysis_mask(shape: tuple[int, ...], affine: Floats, template: Path | None = None) -> Booleans:
    """The voxels of any grid in MNI space that the classifier uses: the template's brain, and 3 mm around."""
    brain = on_mni_grid(icbm().t1 if template is None else read_brain(template), 1.5)
    region = dilate(fill_holes(brain.data > 0.15), brain.spacing, 3.1)
    x, y, z = shape
    return resample(Volume(smooth(region, 0.5), brain.affine), Grid((x, y, z), affine)).data > 0.5
