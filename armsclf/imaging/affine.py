"""Affine alignment: a search over poses finds the brain in the head, then gradient ascent fits it.

Every matrix here takes MNI millimetres to the scan's millimetres.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nibabel.quaternions import angle_axis2mat
from scipy import fft

from armsclf.arrays import Floats, Grid, Volume
from armsclf.imaging.correlation import LocalCorrelation
from armsclf.imaging.filters import smooth
from armsclf.imaging.icbm import brain_weight, icbm, scanned_weight
from armsclf.imaging.sampling import blur_for, box_grid, corners, field_of_view, grid_of, resample, shrink

_SEARCH_SPACING = 7.0
_SEARCH_STEP_DEGREES = 15
_SEARCH_REACH_DEGREES = 62
_SEARCH_SIZES = (0.84, 0.95)
_INNER_SIZES = (0.88, 0.78)
# From the scalp to the brain, the fit moves 10 to 18 mm and its match grows by half or more.
_ANOTHER_FIT_MM = 5.0
_CLEARLY_BETTER = 1.15
_BRAIN_CENTRE = np.array([0.0, -20.0, 10.0])


class Alignment(NamedTuple):
    """`was_on_scalp` marks a small or thin-skulled head, whose scalp the atlas first took for the brain."""

    affine: Floats
    was_on_scalp: bool


def align_affine(t1: Volume) -> Floats:
    """Find the affine from MNI space to a prepared head or brain, tilted by up to 60 degrees."""
    return align_head(t1).affine


def align_head(t1: Volume) -> Alignment:
    """Fit from the best poses of a search, and again from inside the best fit, lest that be the scalp."""
    coarse = shrink(t1, 3.0)
    score, pose = _best_fit(coarse, search_poses(coarse))
    shrunk = [pose @ from_matvec(size * np.eye(3), (1 - size) * _BRAIN_CENTRE) for size in _INNER_SIZES]
    inner_score, inner = _best_fit(coarse, shrunk)
    was_on_scalp = pose_distance(inner, pose) > _ANOTHER_FIT_MM and inner_score > _CLEARLY_BETTER * score
    return Alignment(refine_affine(coarse, inner if was_on_scalp else pose, icbm().at(4.0)), was_on_scalp)


def _best_fit(t1: Volume, starts: list[Floats]) -> tuple[float, Floats]:
    return max((_AffineFit(t1, icbm().at(6.0), start).climb(15) for start in starts), key=lambda fit: fit[0])


def refine_affine(t1: Volume, affine: Floats, template: Volume) -> Floats:
    """Improve an affine that is nearly right, against a template in coarse voxels."""
    return _AffineFit(t1, template, affine).climb(60)[1]


def search_poses(t1: Volume, count: int = 6) -> list[Floats]:
    """The best few of some 600 rotations and sizes, each at its best shift by FFT cross-correlation."""
    extent = corners(grid_of(t1))
    centre = extent.mean(axis=0)
    half = np.minimum(np.ptp(extent, axis=0) / 2 + 14, 220)
    lengths = [fft.next_fast_len(int(max(2 * h, 230) / _SEARCH_SPACING), real=True) for h in half]
    start = -_SEARCH_SPACING * (np.array(lengths) // 2)
    grid = Grid((lengths[0], lengths[1], lengths[2]), from_matvec(_SEARCH_SPACING * np.eye(3), start))
    to_scan = from_matvec(np.eye(3), centre)
    head, seen = resample(blur_for(t1, _SEARCH_SPACING), grid, to_scan).data, field_of_view(t1, grid, to_scan)
    spectrum = fft.rfftn(seen * _local_contrast(head, seen))

    template = blur_for(icbm().at(4.0), _SEARCH_SPACING)
    weight = brain_weight(icbm().at(4.0), 4.0)
    pattern = Volume(weight * _local_contrast(template.data, weight, _SEARCH_SPACING / 4), template.affine)
    small = box_grid(np.full(3, -91), np.full(3, 91), _SEARCH_SPACING)

    found = []
    for turn, size in product(_rotations(), _SEARCH_SIZES):
        to_mni = from_matvec(turn.T / size, _BRAIN_CENTRE)
        posed = resample(pattern, small, to_mni).data
        match = fft.irfftn(spectrum * fft.rfftn(posed, grid.shape).conj(), grid.shape)
        peak = np.array(np.unravel_index(match.argmax(), grid.shape))
        place = centre + apply_affine(grid.affine, (peak + small.shape[0] // 2) % grid.shape)
        found.append((match.max() / size**3, from_matvec(np.eye(3), place) @ np.linalg.inv(to_mni)))
    return _distinct([pose for _, pose in sorted(found, key=lambda each: -each[0])], count)


def _rotations() -> list[Floats]:
    steps = _SEARCH_STEP_DEGREES * np.array(list(product(range(-4, 5), repeat=3)), float)
    angles = np.linalg.norm(steps, axis=1)
    return [
        angle_axis2mat(np.radians(angle), axis) if angle else np.eye(3)
        for angle, axis in zip(angles, steps, strict=True)
        if angle <= _SEARCH_REACH_DEGREES
    ]


def _local_contrast(image: Floats, weight: Floats, sigma: float = 1.0) -> Floats:
    support = smooth(weight, 1.5 * sigma) + np.float32(1e-3)
    detail = image - smooth(weight * image, 1.5 * sigma) / support
    return np.asarray(detail / np.sqrt(smooth(weight * detail**2, 1.5 * sigma) / support + np.float32(2e-3)))


def pose_distance(first: Floats, second: Floats) -> float:
    """How far apart two affines put the brain's surface, in millimetres."""
    landmarks = _BRAIN_CENTRE + 70 * np.vstack([np.eye(3), -np.eye(3)])
    return float(
        np.linalg.norm(apply_affine(first, landmarks) - apply_affine(second, landmarks), axis=1).mean()
    )


def _distinct(poses: list[Floats], count: int) -> list[Floats]:
    kept: list[Floats] = []
    for pose in poses:
        if len(kept) < count and all(pose_distance(pose, other) > 20 for other in kept):
            kept.append(pose)
    return kept


class _AffineFit:
    """Maximises the local correlation of a scan with a template, over 12 parameters."""

    def __init__(self, t1: Volume, template: Volume, start: Floats) -> None:
        spacing = float(template.spacing[0])
        self.grid, self.start, self.moving = grid_of(template), start, blur_for(t1, spacing)
        self.match = LocalCorrelation(template.data, scanned_weight(template, t1, start))
        # In these coordinates, a unit change of any parameter moves the brain by about one voxel.
        centre = apply_affine(np.linalg.inv(template.affine), _BRAIN_CENTRE)
        scale = spacing / 40
        self.to_unit = from_matvec(scale * np.eye(3), -scale * centre)
        self.axes = [scale * (np.arange(n) - c) for n, c in zip(self.grid.shape, centre, strict=True)]

    def climb(self, steps: int) -> tuple[float, Floats]:
        """Take Barzilai-Borwein steps. Returns the best match met, and its pose."""
        pose = self.start
        score, slope = self._evaluate(pose)
        best = (score, pose)
        rate = 0.3 / (float(np.linalg.norm(slope)) + 1e-12)
        for _ in range(steps):
            step = rate * slope / max(1.0, 2 * rate * float(np.linalg.norm(slope)))
            nudge = np.eye(4) + np.vstack([step @ self.to_unit, np.zeros(4)])
            pose = pose @ self.grid.affine @ nudge @ np.linalg.inv(self.grid.affine)
            score, new_slope = self._evaluate(pose)
            curvature = -np.sum(step * (new_slope - slope))
            rate = np.sum(step**2) / curvature if curvature > 0 else 2 * rate
            slope = new_slope
            if score > best[0]:
                best = (score, pose)
            if np.linalg.norm(step) < 2e-3:
                break
        return best

    def _evaluate(self, pose: Floats) -> tuple[float, Floats]:
        """The summed match, so that unseen brain earns nothing, and its gradient, (3, 4)."""
        score, force = self.match(resample(self.moving, self.grid, pose, wanted=self.match.reads).data)
        by_xy, by_z = force.sum(axis=3), force.sum(axis=(1, 2))
        profiles = (by_xy.sum(axis=2), by_xy.sum(axis=1), by_z)
        moments = [profile @ axis for profile, axis in zip(profiles, self.axes, strict=True)]
        return score * self.match.total_weight, np.column_stack([*moments, by_z.sum(axis=1)])
