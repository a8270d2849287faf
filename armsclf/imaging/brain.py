"""Brain extraction: what can be reached from white matter without crossing a dark gap is brain."""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.compiled import kernel
from armsclf.imaging.filters import as_float32, dilate, erode, fill_holes, largest_part, smooth
from armsclf.imaging.intensities import TissueSignals
from armsclf.imaging.priors import Priors
from armsclf.imaging.sampling import grid_of, resample

# In units where fluid is 0 and grey matter is 1.
_HEADROOM = 0.15
_SOFTNESS = 0.2
_DECAY_PER_MM = 0.15
_CLOSING_MM = 5.05
_RIM_MM = 2.1
_PEEL_MM = 3.1


@dataclass(frozen=True, eq=False)
class Brain:
    """`mask` holds the brain and the fluid next to it. `share` is near 0 for dura, sinuses and marrow."""

    mask: Booleans
    share: Floats


def extract_brain(t1: Volume, priors: Priors, signals: TissueSignals, given: Volume | None = None) -> Brain:
    """Find the brain in a bias-corrected scan. A given mask is kept as it is.

    From white matter outwards the signal only falls: through cortex, to fluid or bone. Each voxel gets a
    ceiling, the darkest point on the best path to it, and is not brain if it is brighter than that. The
    ceiling also sinks with each millimetre through places where the atlas has no tissue.
    """
    level = (smooth(t1.data, 0.6 / t1.spacing) - signals.csf) / (signals.grey - signals.csf)
    tissue = priors.grey + priors.white
    sure = (priors.depth > 3) & ((priors.white > 0.5) | (tissue > 0.9))
    decay = _DECAY_PER_MM * np.maximum(1 - 2 * tissue, 0) * (1 + np.maximum(-priors.depth, 0) / 3)
    ceiling = np.where(sure, level + _HEADROOM, np.float32(-10))
    for _ in range(3):
        _spread(ceiling, level + _HEADROOM, decay, as_float32(t1.spacing))
    share = np.clip(1 - (level - ceiling) / _SOFTNESS, 0, 1)
    if given is not None:
        mask = resample(given, grid_of(t1)).data > 0.5
    else:
        solid = largest_part((share > 0.5) & (level > 0.5) & (priors.depth > -8))
        widened = fill_holes(dilate(solid | (priors.depth > 6), t1.spacing, _CLOSING_MM))
        mask = erode(widened, t1.spacing, _CLOSING_MM - _RIM_MM)
    return Brain(mask, share * mask)


def inside_scalp(t1: Volume, priors: Priors, signals: TissueSignals) -> Booleans:
    """The brain and what is darker around it, by shape: a thin scalp's layers vanish when they are peeled."""
    signal = smooth(t1.data, 0.6 / t1.spacing)
    dark = signal < signals.csf + 0.75 * (signals.grey - signals.csf)
    fat = signal > 2 * signals.white - signals.grey
    like_brain = (~dark & ~fat & (priors.depth > -10)) | (priors.depth > 10)
    core = largest_part(erode(like_brain, t1.spacing, _PEEL_MM))
    widened = fill_holes(dilate(core, t1.spacing, _PEEL_MM + _CLOSING_MM))
    brain = erode(widened, t1.spacing, _CLOSING_MM)
    return brain | (dilate(brain, t1.spacing, _RIM_MM) & (signal < signals.grey))


@kernel
def _spread(ceiling: Floats, limit: Floats, decay: Floats, spacing: Floats) -> None:
    """Sweep forwards and backwards, raising ceilings to their neighbours' less the decay, up to a limit."""
    nx, ny, nz = ceiling.shape
    for way in (1, -1):
        for i in range(0 if way > 0 else nx - 1, nx if way > 0 else -1, way):
            before_i = min(max(i - way, 0), nx - 1)
            for j in range(0 if way > 0 else ny - 1, ny if way > 0 else -1, way):
                before_j = min(max(j - way, 0), ny - 1)
                previous = np.float32(-10)
                for k in range(0 if way > 0 else nz - 1, nz if way > 0 else -1, way):
                    loss = decay[i, j, k]
                    offered = max(
                        ceiling[before_i, j, k] - loss * spacing[0],
                        ceiling[i, before_j, k] - loss * spacing[1],
                        previous - loss * spacing[2],
                    )
                    previous = max(ceiling[i, j, k], min(offered, limit[i, j, k]))
                    ceiling[i, j, k] = previous
