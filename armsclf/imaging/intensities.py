"""The signal of each pure tissue in a scan, measured where the atlas is sure of the tissue."""

from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.errors import ScanError
from armsclf.imaging.filters import neighbour_mean, smooth
from armsclf.imaging.prepare import NO_BRAIN
from armsclf.imaging.priors import Priors

_FEWEST_VOXELS = 30
_FLUID_ML = 2.0


@dataclass(frozen=True)
class TissueSignals:
    """The typical intensity of each tissue, and the SD of white matter about its own."""

    csf: float
    grey: float
    white: float
    spread: float


def measure_signals(t1: Volume, priors: Priors) -> TissueSignals:
    """Find the three peaks of a bias-corrected scan. Raises `ScanError` unless they are in T1 order."""
    calm = smooth(t1.data, 0.7 / t1.spacing)
    regions = (
        (priors.csf > 0.7) & (priors.depth > 12),
        (priors.grey > 0.8) & (priors.depth > 2),
        priors.white > 0.85,
    )
    csf, grey, white = (calm[region & (t1.data > 0)] for region in regions)
    if min(len(csf), len(grey), len(white)) < _FEWEST_VOXELS:
        raise ScanError(NO_BRAIN)
    medians = [float(np.median(values)) for values in (csf, grey, white)]
    _require_t1_order(*medians)
    contrast = medians[2] - medians[1]
    peaks = [
        _darkest_fluid(t1, regions[0]),
        _peak(grey, medians[1], 0.4 * contrast),
        _peak(white, medians[2], 0.2 * contrast),
    ]
    _require_t1_order(*peaks)
    # Partial volume darkens white matter, so only its bright half shows the noise.
    brighter = t1.data[regions[2]] - peaks[2]
    spread = 1.4826 * float(np.median(brighter[brighter >= 0]))
    return TissueSignals(peaks[0], peaks[1], peaks[2], max(spread, 0.02 * contrast))


def _require_t1_order(csf: float, grey: float, white: float) -> None:
    if not (csf < 0.97 * grey and grey < 0.97 * white):
        raise ScanError(
            "The scan is not T1-weighted, or no brain was found in it: where the template has CSF, grey "
            f"and white matter, its signals are {csf:.2f}, {grey:.2f} and {white:.2f}, which should rise."
        )


def _darkest_fluid(t1: Volume, region: Booleans) -> float:
    """The signal at the heart of the ventricles. Neighbours choose the voxels, so that noise cannot."""
    region = region & (t1.data > 0)
    around = neighbour_mean(t1.data, np.maximum(1.2 / t1.spacing, 0.6))[region]
    return float(t1.data[region][np.argsort(around)[: round(_FLUID_ML / t1.voxel_ml)]].mean())


def _peak(values: Floats, start: float, width: float) -> float:
    """The nearest mode of the values, by mean shift."""
    counts, edges = np.histogram(values, 1024)
    centres, mode = (edges[1:] + edges[:-1]) / 2, start
    for _ in range(30):
        weights = counts * np.exp(-0.5 * ((centres - mode) / width) ** 2) + 1e-12
        mode = float(np.sum(weights * centres) / weights.sum())
    return mode
