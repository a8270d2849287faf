"""The quality measures of one processed scan."""

import numpy as np

from armsclf.arrays import Booleans, Volume
from armsclf.imaging.affine import pose_distance, refine_affine
from armsclf.imaging.anatomy import Anatomy
from armsclf.imaging.artefacts import measure_artefacts
from armsclf.imaging.correlation import LocalCorrelation
from armsclf.imaging.filters import dilate, erode
from armsclf.imaging.gaps import missing_share, slice_jump
from armsclf.imaging.icbm import REACH_MM, brain_weight, icbm, on_mni_grid
from armsclf.imaging.native import NativeTissues
from armsclf.imaging.prepare import background_noise
from armsclf.imaging.sampling import blur_for, grid_of, resample
from armsclf.imaging.skull import Cavity
from armsclf.imaging.warp import Warp


def measure_quality(
    t1: Volume,
    anatomy: Anatomy,
    cavity: Cavity,
    tissues: NativeTissues,
    ravens: Volume,
    warp: Warp,
    template: Volume,
) -> dict[str, float]:
    """`tissues` are on the grid of `t1`, the scan as it was given. `template` is on the maps' grid."""
    signals, brain = anatomy.signals, blur_for(anatomy.stripped, warp.grid.affine[0, 0])
    measures = {
        "has_skull": cavity.has_skull,
        "voxel_mm": t1.spacing.max(),
        "noise": signals.spread / signals.white,
        "contrast": 1 - signals.grey / signals.white,
        "contrast_to_noise": (signals.white - signals.grey) / signals.spread,
        **measure_artefacts(anatomy),
        "slice_jump": slice_jump(t1, anatomy),
        "missing": missing_share(t1, anatomy, cavity.has_skull),
        "bias": _bias(anatomy),
        "background_noise": background_noise(t1),
        "coverage": _coverage(anatomy),
        "cut_cm2": _cut_area(anatomy),
        **_mask_errors(anatomy),
        "affine_fit": _fit(resample(brain, warp.grid, anatomy.affine), icbm().at(4.0)),
        "affine_drift_mm": pose_distance(
            anatomy.affine, refine_affine(brain, anatomy.affine, icbm().at(4.0))
        ),
        "template_fit": _fit(warp.to_template(brain), on_mni_grid(template, 4.0)),
        "stretch": np.linalg.cond(warp.affine[:3, :3]),
        **_warp_measures(warp),
        "volume_error": abs(ravens.total_ml / max(tissues.grey.total_ml, 1e-9) - 1),
    }
    return {name: round(float(value), 5) for name, value in measures.items()}


def _bias(anatomy: Anatomy) -> float:
    """The ratio of the bias field's 99th to its 1st percentile in the brain."""
    inside = (anatomy.priors.depth > 2) & (anatomy.corrected.data > 0)
    low, high = np.percentile(anatomy.scan.data[inside] / anatomy.corrected.data[inside], [1, 99])
    return float(high / low)


def _coverage(anatomy: Anatomy) -> float:
    """The share of the affinely placed atlas's brain, less its outer 3 mm, in which the scan has signal."""
    core = icbm().reach
    signal = resample(anatomy.scan, grid_of(core), anatomy.affine).data > 0
    # Some tools that strip the skull zero the sulci too.
    signal = erode(dilate(signal, core.spacing, 4), core.spacing, 4)
    return float(signal[core.data > REACH_MM + 3].mean())


def _cut_area(anatomy: Anatomy) -> float:
    """The largest area of tissue in one of the scan's six faces. The medulla alone gives about 1.5 cm²."""
    tissue = anatomy.tissues.grey.data + anatomy.tissues.white.data
    voxel_cm2 = 10 * anatomy.scan.voxel_ml / anatomy.scan.spacing
    return max(float(tissue.take(end, axis).sum() * voxel_cm2[axis]) for axis in range(3) for end in (0, -1))


def _mask_errors(anatomy: Anatomy) -> dict[str, float]:
    mask, priors, signals = anatomy.brain.mask, anatomy.priors, anatomy.signals
    tissue = (priors.depth > 1) & (priors.grey + priors.white > 0.5)
    tissue &= anatomy.corrected.data > (signals.csf + signals.grey) / 2
    return {
        "mask_missed": _share(tissue, ~mask),
        "mask_excess": _share(mask, priors.depth < -8),
    }


def _share(region: Booleans, part: Booleans) -> float:
    return float(part[region].mean()) if region.any() else 1.0


def _fit(brain: Volume, template: Volume) -> float:
    """Local correlation with a template at 4 mm, which is one yardstick for every resolution and option."""
    score, _ = LocalCorrelation(template.data, brain_weight(template))(on_mni_grid(brain, 4.0).data)
    return float(np.sqrt(max(score, 0)))


def _warp_measures(warp: Warp) -> dict[str, float]:
    inside = resample(icbm().reach, warp.grid).data > REACH_MM
    return {
        "warp_roughness": float(np.log(np.maximum(warp.jacobian[inside], 0.01)).std()),
        "folded_voxels": int(np.count_nonzero(warp.jacobian <= 0)),
    }
