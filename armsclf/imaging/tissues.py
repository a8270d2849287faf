"""Segmentation into fractions of grey matter, white matter and fluid.

A voxel holds one tissue, or grey matter mixed with another. Its intensity gives each of these five cases a
likelihood, and the atlas and its neighbours give the prior. The result is each tissue's expected fraction.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Floats, Integers, Volume
from armsclf.compiled import kernel
from armsclf.imaging.brain import Brain
from armsclf.imaging.filters import smooth
from armsclf.imaging.intensities import TissueSignals
from armsclf.imaging.priors import Priors

GREY, WHITE, CSF = 1, 2, 3
# The two tissues of each case, as rows of (grey, white, fluid).
_CASES = np.array([(0, 0), (1, 1), (2, 2), (0, 1), (0, 2)])
# Where two tissues are equally likely, the odds of their mixture against either alone. At this value, added
# noise neither adds grey matter to real scans nor takes it away.
_MIXTURE_ODDS = 9.0
_ROUNDS = 3
_INTENSITY_BINS = 1024


@dataclass(frozen=True, eq=False)
class Tissues:
    """The fraction of each voxel that each tissue fills. The three sum to 1 in the brain mask."""

    grey: Volume
    white: Volume
    csf: Volume

    @property
    def labels(self) -> NDArray[np.uint8]:
        """The largest tissue of each voxel: 1 grey, 2 white, 3 fluid; 0 outside the mask."""
        grey, white, csf = self.grey.data, self.white.data, self.csf.data
        labels = np.where(grey >= white, np.uint8(GREY), np.uint8(WHITE))
        labels[csf > np.maximum(grey, white)] = CSF
        labels[grey + white + csf < 0.5] = 0
        return labels

    def as_image(self) -> Volume:
        """The 2009 paper's image for registration, fluid 10, grey 150 and white 250, divided by 250."""
        return Volume(0.04 * self.csf.data + 0.6 * self.grey.data + self.white.data, self.grey.affine)


def segment(t1: Volume, brain: Brain, priors: Priors, signals: TissueSignals) -> Tissues:
    """Estimate tissue fractions in a bias-corrected scan. Dura and vessels in the mask count as fluid."""
    inside = np.flatnonzero(brain.mask)
    levels = np.linspace(
        signals.csf - 2 * signals.spread, signals.white + 2 * signals.spread, _INTENSITY_BINS
    )
    nearest_level = np.rint((t1.data.take(inside) - levels[0]) / (levels[1] - levels[0]))
    bins = np.clip(nearest_level, 0, _INTENSITY_BINS - 1).astype(np.intp)
    likelihood, first_share = _case_tables(levels, signals)
    # The atlas only tips the balance: it must not put back the grey matter that a patient has lost.
    by_atlas = np.sqrt(np.stack([p.take(inside) for p in (priors.grey, priors.white, priors.csf)]) + 0.1)

    grey, white = np.zeros((2, *t1.data.shape), np.float32)
    for done in range(_ROUNDS):
        prior = by_atlas * _neighbours(grey, white, inside, t1.spacing) if done else by_atlas
        fractions = _expected_fractions(bins, prior, likelihood, first_share, _CASES)
        grey.ravel()[inside], white.ravel()[inside] = fractions[:2] * brain.share.take(inside)

    # Away from the atlas's grey matter, as around the ventricles, what looks grey is white matter and fluid.
    false_grey = grey * np.clip((0.35 - smooth(priors.grey, 2.0 / t1.spacing)) / 0.2, 0, 1)
    grey -= false_grey
    white += false_grey * ((signals.grey - signals.csf) / (signals.white - signals.csf))
    csf = np.maximum(brain.mask - grey - white, 0)
    return Tissues(*(Volume(tissue, t1.affine) for tissue in (grey, white, csf)))


def _neighbours(grey: Floats, white: Floats, inside: Integers, spacing: Floats) -> Floats:
    """The share of each tissue around each voxel, (3, voxels), which is never quite 0."""
    near_grey, near_white = (
        smooth(each, np.maximum(1 / spacing, 0.6)).take(inside) for each in (grey, white)
    )
    return np.stack([near_grey, near_white, 1 - near_grey - near_white]) + np.float32(0.01)


def _case_tables(levels: Floats, signals: TissueSignals) -> tuple[Floats, Floats]:
    """For each intensity and case: the likelihood, and the expected share of the case's first tissue."""
    means = np.array([signals.grey, signals.white, signals.csf])
    shares = (np.arange(64) + 0.5) / 64
    mixed = means[_CASES[:, :1]] * shares + means[_CASES[:, 1:]] * (1 - shares)
    density = np.exp(-0.5 * ((levels[:, None, None] - mixed) / signals.spread) ** 2) + 1e-20
    likelihood = np.where(_CASES[:, 0] == _CASES[:, 1], 1, _MIXTURE_ODDS) * density.mean(axis=2)
    first_share = (density * shares).sum(axis=2) / density.sum(axis=2)
    return likelihood.astype(np.float32), first_share.astype(np.float32)


@kernel
def _expected_fractions(
    bins: Integers, prior: Floats, likelihood: Floats, first_share: Floats, cases: Integers
) -> Floats:
    """Posterior mean fractions, (3, voxels), where a case's prior is the product of its tissues' priors."""
    fractions = np.zeros_like(prior)
    for voxel, level in enumerate(bins):
        total = np.float32(0)
        for case in range(len(cases)):
            first, second = cases[case, 0], cases[case, 1]
            weight = likelihood[level, case] * prior[first, voxel] * prior[second, voxel]
            fractions[first, voxel] += weight * first_share[level, case]
            fractions[second, voxel] += weight - weight * first_share[level, case]
            total += weight
        for tissue in range(3):
            fractions[tissue, voxel] /= total
    return fractions
