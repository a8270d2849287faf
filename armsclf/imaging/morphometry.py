"""One T1 scan to one RAVENS map, its volumes and its quality."""

from dataclasses import dataclass
from functools import lru_cache

from armsclf.arrays import Volume
from armsclf.errors import ScanError
from armsclf.imaging.anatomy import Anatomy, find_anatomy
from armsclf.imaging.atlas import GLOBAL_VOLUMES, atlas_regions
from armsclf.imaging.icbm import icbm, on_mni_grid
from armsclf.imaging.measures import measure_quality
from armsclf.imaging.native import NativeTissues, labels_to_native, to_native
from armsclf.imaging.prepare import background_noise, prepare_mask, undo_overflow
from armsclf.imaging.quality import NOISY_BACKGROUND, Quality, judge
from armsclf.imaging.regions import find_regions
from armsclf.imaging.registration import register
from armsclf.imaging.sampling import grid_of
from armsclf.imaging.skull import Cavity, find_cavity
from armsclf.imaging.template import Template
from armsclf.imaging.warp import Warp, ravens_map
from armsclf.settings.imaging import ImagingSettings
from armsclf.threads import one_thread


@dataclass(frozen=True, eq=False)
class Morphometry:
    """`ravens` is on the template's grid. The other images are on the scan's, in its axis order.

    `labels` are 1 for grey matter, 2 for white matter and 3 for fluid, and `regions` are the atlas's.
    `volumes` are millilitres, in the order of `volume_columns()`. `intracranial` is the share of each voxel
    that `tiv_ml` counts, on a grid of its own. Unless the scan `has_skull`, it is estimated from the brain.
    """

    mask: Volume
    labels: Volume
    grey: Volume
    ravens: Volume
    warp: Warp
    quality: Quality
    regions: Volume
    volumes: dict[str, float]
    intracranial: Volume
    has_skull: bool


def ravens_from_t1(
    t1: Volume, template: Template, settings: ImagingSettings, brain_mask: Volume | None = None
) -> Morphometry:
    """Turn one T1 scan into a grey-matter map whose sum is the scan's grey-matter volume.

    `brain_mask`, on any grid, replaces the automatic mask. A scan that fails quality control still gives
    its result. One that gives none raises `ScanError`.
    """
    t1 = undo_overflow(t1)
    mask = None if brain_mask is None else prepare_mask(brain_mask)
    with one_thread():
        anatomy = _anatomy_or_cause(t1, mask)
        moving, fixed = _images_to_match(anatomy, template, settings)
        warp = register(moving, anatomy.affine, fixed, settings.registration)
        ravens = ravens_map(anatomy.tissues.grey, warp)
        native = to_native(anatomy.tissues, grid_of(t1), mask)
        cavity = find_cavity(anatomy)
        regions, regional_ml = find_regions(anatomy, _warp_to_atlas(anatomy, settings, warp))
        regions = labels_to_native(regions, grid_of(t1))
        global_ml = _global_volumes(cavity, native, regional_ml)
        measures = global_ml | measure_quality(t1, anatomy, cavity, native, ravens, warp, template.t1)
    quality = judge(measures, own_mask=mask is not None)
    volumes = global_ml | regional_ml
    images = native.mask, native.labels, native.grey, ravens
    return Morphometry(*images, warp, quality, regions, volumes, cavity.share, cavity.has_skull)


def _warp_to_atlas(anatomy: Anatomy, settings: ImagingSettings, warp: Warp) -> Warp:
    """Regions always come through the default warp, so that no option for the maps changes a volume."""
    default = ImagingSettings()
    if settings.part(ImagingSettings) == default:
        return warp
    return register(anatomy.stripped, anatomy.affine, icbm().at(default.resolution))


def _global_volumes(
    cavity: Cavity, tissues: NativeTissues, regional_ml: dict[str, float]
) -> dict[str, float]:
    tiv, grey, white = cavity.share.total_ml, tissues.grey.total_ml, tissues.white_ml
    ventricles = sum(regional_ml[region.column] for region in atlas_regions() if region.kind == "ventricle")
    return dict(zip(GLOBAL_VOLUMES, (tiv, grey, white, tiv - grey - white, ventricles), strict=True))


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
