"""Segmentation into fractions of grey matter, white matter and fluid.

A voxel holds one tissue or a mixture of two. Its intensity gives each of the six cases a likelihood, and
the atlas and its neighbours give the prior. The result is the expected fraction of each tissue.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Floats, Integers, Volume
from armsclf.cohort.images import Grid
from armsclf.compiled import kernel
from armsclf.imaging.brain import Brain
from armsclf.imaging.filters import smooth
from armsclf.imaging.intensities import TissueSignals
from armsclf.imaging.priors import Priors
from armsclf.imaging.sampling import resample

GREY, WHITE, CSF = 1, 2, 3
_BINS = 1024
_CASES = np.array(list(combinations_with_replacement(range(3), 2)))
ROUNDS = 3
FLOOR = 0.1
ATLAS_POWER = 0.5
MIX = 2.0
GSPREAD = 1.0
NSIG = 1.0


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
        image = 0.04 * self.csf.data + 0.6 * self.grey.data + self.white.data
        return Volume(image, self.grey.affine)

    def resampled(self, grid: Grid) -> "Tissues":
        """The fractions on another grid, to the nearest 1/1024, which halves a compressed file."""
        moved = [resample(tissue, grid).data for tissue in (self.grey, self.white, self.csf)]
        inside = moved[0] + moved[1] + moved[2] >= 0.5
        for data in moved:
            data *= inside
            data[inside] = np.round(1024 * data[inside]) / 1024
        return Tissues(*(Volume(data, grid.affine) for data in moved))


def segment(t1: Volume, brain: Brain, priors: Priors, signals: TissueSignals) -> Tissues:
    """Estimate tissue fractions in a bias-corrected scan. What is in the mask but not brain counts as fluid."""
    inside = np.flatnonzero(brain.mask)
    grid = np.linspace(signals.csf - 2 * signals.spread, signals.white + 2 * signals.spread, _BINS)
    bins = np.clip((t1.data.ravel()[inside] - grid[0]) / (grid[1] - grid[0]) + 0.5, 0, _BINS - 1).astype(
        np.intp
    )
    likelihood, first_share = _case_tables(grid, signals)
    share = brain.share.ravel()[inside]
    expected = np.stack(
        [(p.ravel()[inside] + FLOOR) ** ATLAS_POWER for p in (priors.grey, priors.white, priors.csf)]
    )

    grey, white = np.zeros((2, *t1.data.shape), np.float32)
    prior = expected
    for remaining in reversed(range(ROUNDS)):
        fractions = _expected_fractions(bins, prior, likelihood, first_share, _CASES)
        grey.ravel()[inside], white.ravel()[inside] = fractions[:2] * share
        if remaining:
            near = [
                smooth(tissue, np.maximum(NSIG / t1.spacing, 0.6)).ravel()[inside] for tissue in (grey, white)
            ]
            prior = expected * (np.stack([*near, 1 - near[0] - near[1]]) + np.float32(0.01))
    csf = np.maximum(brain.mask - grey - white, 0)
    return Tissues(*(Volume(tissue, t1.affine) for tissue in (grey, white, csf)))


def _case_tables(intensities: Floats, signals: TissueSignals) -> tuple[Floats, Floats]:
    """For each intensity and case: the likelihood, and the expected share of the case's first tissue."""
    means = np.array([signals.grey, signals.white, signals.csf])
    shares = (np.arange(64) + 0.5) / 64
    mixed = means[_CASES[:, :1]] * shares + means[_CASES[:, 1:]] * (1 - shares)
    spread = signals.spread * np.array([GSPREAD, 1, 1, 1, 1, 1])[:, None]
    density = np.exp(-0.5 * ((intensities[:, None, None] - mixed) / spread) ** 2) / spread + 1e-20
    # Two different tissues can be drawn in either order.
    ways = np.where(_CASES[:, 0] == _CASES[:, 1], 1, MIX)
    likelihood = ways * density.mean(axis=2)
    return likelihood.astype(np.float32), ((density * shares).sum(2) / density.sum(2)).astype(np.float32)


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
