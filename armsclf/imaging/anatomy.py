"""The steps in a scan's own space: from a whole head to tissue fractions."""

from dataclasses import dataclass

from armsclf.arrays import Floats, Volume
from armsclf.imaging.affine import align_affine
from armsclf.imaging.bias import correct_bias
from armsclf.imaging.brain import Brain, extract_brain
from armsclf.imaging.intensities import TissueSignals, measure_signals
from armsclf.imaging.prepare import crop_to_brain, prepare_mask, prepare_scan
from armsclf.imaging.priors import Priors, warp_priors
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

    @property
    def stripped(self) -> Volume:
        """The bias-corrected brain, with nothing around it."""
        return Volume(self.corrected.data * self.brain.share, self.corrected.affine)


def find_anatomy(t1: Volume, brain_mask: Volume | None = None) -> Anatomy:
    """Find the brain and its tissues in a T1 scan. `brain_mask`, on any grid, replaces the automatic mask."""
    mask = None if brain_mask is None else prepare_mask(brain_mask)
    head = prepare_scan(t1)
    affine = align_affine(head, mask)
    scan = crop_to_brain(head, affine)
    priors = warp_priors(scan, affine)
    corrected = correct_bias(scan, priors)
    signals = measure_signals(corrected, priors)
    brain = extract_brain(corrected, priors, signals, mask)
    tissues = segment(corrected, brain, priors, signals)
    return Anatomy(scan, affine, priors, corrected, signals, brain, tissues)
