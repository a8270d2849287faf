"""Measures of what went wrong in the scanner: motion, blur and wrap-around."""

import numpy as np

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.imaging.anatomy import Anatomy
from armsclf.imaging.filters import smooth
from armsclf.imaging.sampling import blur_for, every_2_mm, thinned

# Every scan is judged at this resolution, so that one limit serves all voxel sizes.
_RESOLUTION_MM = 2.0
# Makes `motion` about 1 in a good 1 mm scan.
_MOTION_SCALE = 78
_SD_PER_MAD, _SDS_TO_90TH_PERCENTILE = 1.4826, 1.2816


def measure_artefacts(anatomy: Anatomy) -> dict[str, float]:
    every = every_2_mm(anatomy.scan)
    signal = thinned(blur_for(anatomy.corrected, _RESOLUTION_MM), every)
    depth = anatomy.priors.depth[every]
    ringing = _ringing(signal, (anatomy.priors.white[every] > 0.85) & (depth > 4), anatomy)
    blur = _blur(signal, depth > 8)
    return {
        "ringing": ringing,
        "blur": blur,
        # Of the powers tried, these best predict how far simulated motion and blur change a map.
        "motion": _MOTION_SCALE * ringing * blur**2,
        "too_bright_ml": _too_bright(signal, depth > 3, anatomy),
    }


def _ringing(signal: Volume, white: Booleans, anatomy: Anatomy) -> float:
    """The SD of white matter beyond its noise, as a share of its difference from grey matter.

    Lesions and partial volume darken white matter, so only its bright side counts. Noise is what alternates
    along all three axes at once, which neither ghosts nor anatomy do.
    """
    median, bright = np.percentile(signal.data[white], [50, 90])
    spread = (bright - median) / _SDS_TO_90TH_PERCENTILE
    alternating = np.diff(np.diff(np.diff(signal.data, axis=0), axis=1), axis=2) / np.sqrt(8)
    noise = _SD_PER_MAD * np.median(np.abs(alternating[white[1:, 1:, 1:]]))
    return float(np.sqrt(max(spread**2 - noise**2, 0)) / (anatomy.signals.white - anatomy.signals.grey))


def _blur(signal: Volume, inside: Booleans) -> float:
    """The share of the edges' steepness that outlasts smoothing with an SD of 3 mm."""

    def steepness(data: Floats) -> float:
        squared = sum(np.asarray(part)[inside] ** 2 for part in np.gradient(data, *signal.spacing))
        return float(np.sqrt(np.percentile(squared, 75)))

    return steepness(smooth(signal.data, 3 / signal.spacing)) / max(steepness(signal.data), 1e-9)


def _too_bright(signal: Volume, inside: Booleans, anatomy: Anatomy) -> float:
    """The volume of brain that is far brighter than white matter, as where two parts of a head add up."""
    limit = anatomy.signals.white + 0.2 * (anatomy.signals.white - anatomy.signals.csf)
    return Volume(inside & (smooth(signal.data, 1.3 / signal.spacing) > limit), signal.affine).total_ml
