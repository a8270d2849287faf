"""One T1 scan to one RAVENS map."""

from dataclasses import dataclass
from functools import lru_cache

from armsclf.arrays import Volume
from armsclf.errors import ScanError
from armsclf.imaging.anatomy import Anatomy, find_anatomy
from armsclf.imaging.icbm import on_mni_grid
from armsclf.imaging.measures import measure_quality
from armsclf.imaging.native import to_native
from armsclf.imaging.prepare import background_noise, prepare_mask
from armsclf.imaging.quality import NOISY_BACKGROUND, Quality, judge
from armsclf.imaging.registration import register
from armsclf.imaging.sampling import grid_of
from armsclf.imaging.template import Template
from armsclf.imaging.warp import Warp, ravens_map
from armsclf.settings.imaging import ImagingSettings
from armsclf.threads import one_thread


@dataclass(frozen=True, eq=False)
class Morphometry:
    """`ravens` is on the template's grid. The other images are on the scan's, in its axis order.

    `labels` are 1 for grey matter, 2 for white matter and 3 for fluid.
    """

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

    `brain_mask`, on any grid, replaces the automatic mask. A scan that fails quality control still gives
    its result. One that gives none raises `ScanError`.
    """
    mask = None if brain_mask is None else prepare_mask(brain_mask)
    with one_thread():
        anatomy = _anatomy_or_cause(t1, mask)
        moving, fixed = _images_to_match(anatomy, template, settings)
        warp = register(moving, anatomy.affine, fixed, settings.registration)
        ravens = ravens_map(anatomy.tissues.grey, warp)
        native = to_native(anatomy.tissues, grid_of(t1), mask)
        measures = measure_quality(t1, anatomy, native, ravens, warp, template.t1)
    quality = judge(measures, own_mask=mask is not None)
    return Morphometry(native.mask, native.labels, native.grey, ravens, warp, quality)


def _anatomy_or_cause(t1: Volume, mask: Volume | None) -> Anatomy:
    try:
        return find_anatomy(t1, mask)
    except ScanError as error:
        if mask is None and background_noise(t1) > NOISY_BACKGROUND.fail:
            raise ScanError(f"{error} {NOISY_BACKGROUND.reason}") from error
        raise


def _images_to_match(
    anatomy: Anatomy, template: Template, settings: ImagingSettings
) -> tuple[Volume, Volume]:
    if settings.register_on == "tissues":
        return anatomy.tissues.as_image(), _tissue_image(template)
    return anatomy.stripped, template.t1


@lru_cache(maxsize=1)
def _tissue_image(template: Template) -> Volume:
    return on_mni_grid(find_anatomy(template.source).tissues.as_image(), template.resolution)
