"""One T1 scan to one RAVENS map."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from armsclf.arrays import Volume
from armsclf.imaging.anatomy import find_anatomy
from armsclf.imaging.measures import measure_quality
from armsclf.imaging.quality import Quality, judge
from armsclf.imaging.registration import register
from armsclf.imaging.sampling import grid_of
from armsclf.imaging.template import Template, on_mni_grid
from armsclf.imaging.warp import Warp, ravens_map
from armsclf.settings.imaging import ImagingSettings

# Raise it with any change that alters a map: stored maps of another version are made again.
METHOD_VERSION = 1


@dataclass(frozen=True, eq=False)
class Morphometry:
    """`mask`, `labels` (1 grey, 2 white, 3 fluid) and `grey` are on the scan's grid, `ravens` on the template's."""

    mask: Volume
    labels: Volume
    grey: Volume
    ravens: Volume
    warp: Warp
    quality: Quality


def ravens_from_t1(
    t1: Volume, template: Template, settings: ImagingSettings, brain_mask: Volume | None = None
) -> Morphometry:
    """Turn one T1 scan into a grey-matter map whose sum is the scan's grey-matter volume.

    A scan that fails quality control still gives its result. One that gives none raises `ScanError`.
    """
    with threadpool_limits(1):
        anatomy = find_anatomy(t1, brain_mask)
        if settings.register_on == "tissues":
            moving, fixed = anatomy.tissues.as_image(), _tissue_image(template.source, template.resolution)
        else:
            moving, fixed = anatomy.stripped, template.t1
        warp = register(moving, anatomy.affine, fixed, settings.registration)
        ravens = ravens_map(anatomy.tissues.grey, warp)
        tissues = anatomy.tissues.resampled(grid_of(t1))
        quality = judge(measure_quality(t1, anatomy, tissues, ravens, warp), own_mask=brain_mask is not None)
    labels = tissues.labels
    mask = (labels > 0).astype(np.uint8)
    return Morphometry(
        Volume(mask, t1.affine), Volume(labels, t1.affine), tissues.grey, ravens, warp, quality
    )


@lru_cache(maxsize=1)
def _tissue_image(template: Volume, resolution: float) -> Volume:
    return on_mni_grid(find_anatomy(template).tissues.as_image(), resolution)
