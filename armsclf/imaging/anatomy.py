"""The steps in a scan's own space: from a whole head to tissue fractions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.imaging.affine import align_head, refine_affine
from armsclf.imaging.bias import correct_bias
from armsclf.imaging.brain import Brain, extract_brain, inside_scalp
from armsclf.imaging.icbm import icbm
from armsclf.imaging.intensities import TissueSignals, measure_signals
from armsclf.imaging.prepare import background_noise, crop_to_brain, prepare_scan
from armsclf.imaging.priors import Priors, warp_priors
from armsclf.imaging.quality import NOISY_BACKGROUND
from armsclf.imaging.sampling import grid_of, resample
from armsclf.imaging.tissues import Tissues, segment


@dataclass(frozen=True, eq=False)
class Anatomy:
    """What the steps found. All images are on the grid of `scan`, which is cropped to the brain."""

    scan: Volume
    affine: Floats
    priors: Priors
    corrected: Volume
    signals: TissueSignals
    brain: Brain
    tissues: Tissues

    @cached_property
    def stripped(self) -> Volume:
        """The bias-corrected brain, with fluid in place of dura and vessels, and nothing around it."""
        signal, brain = self.corrected.data, self.brain
        fluid = np.minimum(signal, np.float32(self.signals.csf))
        return Volume(brain.share * signal + (brain.mask - brain.share) * fluid, self.corrected.affine)


def find_anatomy(t1: Volume, mask: Volume | None = None) -> Anatomy:
    """Find the brain and tissues of a T1 scan. A binary `mask`, on any grid, replaces the automatic one."""
    head = prepare_scan(t1)
    if mask is not None and background_noise(t1) > NOISY_BACKGROUND.warn:
        # Otherwise the mask plays no part in alignment, so that a wrong one shows.
        head = Volume(head.data * resample(mask, grid_of(head)).data, head.affine)
    affine, was_on_scalp = align_head(head)
    scan = crop_to_brain(head, affine)
    anatomy = _find_tissues(scan, affine, mask)
    if not was_on_scalp:
        return anatomy
    # A scalp that drew the affine draws the priors too. They are placed again, without it.
    kept = inside_scalp(anatomy.corrected, anatomy.priors, anatomy.signals)
    affine = refine_affine(Volume(scan.data * kept, scan.affine), affine, icbm().at(4.0))
    return _find_tissues(scan, affine, mask, kept)


def _find_tissues(scan: Volume, affine: Floats, mask: Volume | None, kept: Booleans | bool = True) -> Anatomy:
    """Only what is `kept` of the scan can be brain."""
    priors = warp_priors(Volume(scan.data * kept, scan.affine), affine)
    corrected = correct_bias(scan, priors)
    signals = measure_signals(corrected, priors)
    found = extract_brain(Volume(corrected.data * kept, scan.affine), priors, signals, mask)
    brain = Brain(found.mask, found.share * kept)
    tissues = segment(corrected, brain, priors, signals)
    return Anatomy(scan, affine, priors, corrected, signals, brain, tissues)
