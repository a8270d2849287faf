"""Measuring a grey-matter map in MNI space as it was stored: before any smoothing or scaling."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine

from armsclf.arrays import Booleans, Floats, Grid, Integers, Volume
from armsclf.screening.columns import evenly_spaced

_CELL_MM = 8.0
_SKETCH_LENGTH = 128
_MOST_SAMPLED_VOXELS = 20_000
_GREY_ABOVE, _EMPTY_BELOW = 0.5, 0.02
# For smoothed white noise, this times the ratio of first to second differences is the FWHM in voxels.
_FWHM_PER_RATIO = 2.3548 * math.sqrt(1.5)


@dataclass(frozen=True, eq=False)
class MapMeasures:
    """Only `gm_ml` depends on the unit of the voxels."""

    gm_ml: float
    in_brain: float  # the share of the map that lies in the analysis's mask
    grey_matter_fit: float  # the correlation with the template's grey matter
    empty_brain: float  # the share of the template's grey matter where the map has nothing
    smoothness_mm: float
    asymmetry: Integers  # the sign of each local difference between left and right
    sketch: Floats  # sums with fixed pseudo-random signs, which keep the distances between maps


@dataclass(frozen=True, eq=False)
class MapGauge:
    """Cubes of 8 mm that cover the brain on one grid, and the template's grey matter in each.

    Voxels are indexed in the order of a NIfTI file.
    """

    voxels: Integers  # cube by cube
    starts: Integers  # of each cube in `voxels`
    grey: Floats
    mirrored: Integers  # (4, n): cubes and those in front of them, on the right and then on the left
    sampled: Integers  # (axes, 3, n): voxels of grey matter between their two neighbours along each axis

    @classmethod
    def on(cls, grid: Grid, mask: Booleans, grey: Volume) -> "MapGauge":
        """`grey` is the template's grey matter, from 0 to 1, blurred to about the size of a cube."""
        voxels = np.flatnonzero(mask.ravel("F"))
        indices = np.column_stack(np.unravel_index(voxels, grid.shape, order="F"))
        # Rounded first, since headers differ in their last digits.
        places = np.rint(apply_affine(grid.affine, indices).round(2) / _CELL_MM).astype(np.intp)
        keys = _keys(places)
        order = np.argsort(keys, kind="stable")
        _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        cubes = places[order[starts]]
        in_cubes = _values_at(grey, cubes * _CELL_MM)

        is_inner = ((indices > 0) & (indices < np.array(grid.shape) - 1)).all(axis=1)[order]
        is_grey = np.repeat(in_cubes > _GREY_ABOVE, counts)
        centres = np.sort(evenly_spaced(voxels[order][is_inner & is_grey], _MOST_SAMPLED_VOXELS))
        strides = np.cumprod([1, *grid.shape[:2]])
        sampled = centres + np.multiply.outer(strides, [-1, 0, 1])[..., None]
        return cls(voxels[order], starts, in_cubes, _mirrored(cubes), sampled)

    def measure(self, volume: Volume) -> MapMeasures:
        values, total_ml = volume.data.ravel("F"), volume.total_ml
        sums = np.add.reduceat(values[self.voxels], self.starts).astype(np.float64)
        cubes = sums / np.diff(self.starts, append=len(self.voxels))
        cubes /= np.abs(cubes).mean() or 1
        right, right_front, left, left_front = cubes[self.mirrored]
        return MapMeasures(
            total_ml,
            float(sums.sum() * volume.voxel_ml / (total_ml or 1)),
            _correlation(cubes, self.grey),
            _mean(cubes[self.grey > _GREY_ABOVE] < _EMPTY_BELOW),
            _smoothness(values[self.sampled], volume.spacing),
            # A ratio of ratios, which a loss of grey matter on one side leaves as it is.
            np.sign(right * left_front - left * right_front).astype(np.int8),
            _sketch(cubes),
        )


def share_beyond(grids: Sequence[Grid], grey: Volume) -> Floats:
    """For each grid, the share of the template's grey matter that lies outside it, as after a tight crop."""
    points = apply_affine(grey.affine, 2 * np.argwhere(grey.data[::2, ::2, ::2] > _GREY_ABOVE))
    shares = np.empty(len(grids))
    for row, (shape, affine) in enumerate(grids):
        indices = apply_affine(np.linalg.inv(affine), points)
        shares[row] = _mean(((indices < -0.5) | (indices > np.array(shape) - 0.5)).any(axis=1))
    return shares


def _keys(places: Integers) -> Integers:
    return np.asarray(places @ [1 << 40, 1 << 20, 1])


def _values_at(volume: Volume, points: Floats) -> Floats:
    from scipy.ndimage import map_coordinates

    return np.asarray(
        map_coordinates(volume.data, apply_affine(np.linalg.inv(volume.affine), points).T, order=1)
    )


def _mirrored(cubes: Integers) -> Integers:
    """`cubes` are in the order of their keys."""
    right = cubes[cubes[:, 0] > 0]
    pair = [right, right + np.array([0, 1, 0])]
    wanted = _keys(np.array([*pair, *(side * [-1, 1, 1] for side in pair)]))
    return np.searchsorted(_keys(cubes), wanted[:, np.isin(wanted, _keys(cubes)).all(axis=0)])


def _smoothness(triples: Floats, spacing: Floats) -> float:
    first, second = (
        np.abs(np.diff(triples, order, axis=1)).sum(axis=(1, 2), dtype=float) for order in (1, 2)
    )
    if not second.all():
        return math.nan
    return float(_FWHM_PER_RATIO * np.prod(spacing * first / 2 / second) ** (1 / 3))


def _sketch(cubes: Floats) -> Floats:
    """Saved models hold sketches, so the signs come from a hash and not from NumPy's generators."""
    draws = np.frombuffer(hashlib.shake_128(b"armsclf sketch").digest(len(cubes)), np.uint8)
    sums = np.bincount(draws, cubes, minlength=2 * _SKETCH_LENGTH)
    return np.asarray(sums[:_SKETCH_LENGTH] - sums[_SKETCH_LENGTH:])


def _correlation(a: Floats, b: Floats) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1))


def _mean(flags: Booleans) -> float:
    return float(flags.sum() / max(len(flags), 1))
