"""Simulated T1 scans of whole heads, with the true tissue fractions of every voxel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from armsclf.arrays import Floats, Integers, Volume
from armsclf.cohort import read_volume
from armsclf.imaging.template_files import icbm_path

AIR, GREY, WHITE, CSF, DURA, BONE, MARROW, MUSCLE, FAT = range(9)
# Signal relative to white matter. Dura and muscle look like grey matter, as they do in real scans.
_SIGNAL = np.array([0.0, 0.62, 1.0, 0.2, 0.55, 0.07, 0.7, 0.55, 1.35], np.float32)
# What lies how many millimetres outside the brain.
_LAYERS = ((2.0, CSF), (3.0, DURA), (6.0, BONE), (8.0, MARROW), (10.0, BONE), (13.0, MUSCLE), (17.0, FAT))
_FIELD_OF_VIEW_MM = np.array([192, 232, 208])
_HEAD_CENTRE_MM = np.array([0.0, -16.0, -4.0])


@dataclass(frozen=True)
class GreyMatterLoss:
    """Within a ball in MNI space, this fraction of the grey matter gives way to fluid."""

    centre: tuple[float, float, float]
    radius: float
    fraction: float


@dataclass(frozen=True, eq=False)
class SimulatedHead:
    """A simulated scan and, on its grid, the fraction of each voxel that each tissue fills."""

    t1: Volume
    grey: Volume
    white: Volume
    csf: Volume


def simulate_head(
    seed: int,
    *,
    spacing: float | tuple[float, float, float] = 2.0,
    losses: Sequence[GreyMatterLoss] = (),
    size: float = 0.9,
    variation: float = 1.0,
    bias: float = 0.15,
    noise: float = 0.03,
    grey_signal: float = float(_SIGNAL[GREY]),
    skull: float = 1.0,
    alter: Callable[[Volume], Integers] | None = None,
) -> SimulatedHead:
    """Scan a head made from the ICBM152 template. The seed alone fixes its shape and pose.

    `size` is the head's length relative to the template's, `variation` scales the random
    differences in shape and pose, `bias` is the SD of the log bias field, and `noise` (Rician)
    and `grey_signal` are relative to white matter. `skull` scales the thickness of all that
    lies around the brain: 0.5 is a young child's. `alter` is given the head's tissue labels
    in MNI space, and returns those to scan instead.
    """
    rng = np.random.default_rng(seed)
    steps = np.broadcast_to(np.asarray(spacing, float), 3)
    shape = tuple(int(n) for n in np.round(_FIELD_OF_VIEW_MM / steps))
    affine = from_matvec(np.diag(steps), -steps * (np.array(shape) - 1) / 2)

    anatomy = _with_losses(losses, skull)
    labels = anatomy.data if alter is None else alter(anatomy)
    to_anatomy = np.linalg.inv(anatomy.affine) @ _random_pose(rng, size, variation) @ affine
    bend = [variation * (2.0 * _field(rng, 6, shape) + 1.0 * _field(rng, 14, shape)) for _ in range(3)]
    fractions = _tissue_fractions(labels, to_anatomy, bend, steps)

    signal = np.where(np.arange(len(_SIGNAL)) == GREY, np.float32(grey_signal), _SIGNAL)
    clean = np.tensordot(signal, fractions, axes=1) * np.exp(bias * _field(rng, 3, shape))
    real, imaginary = noise * rng.standard_normal((2, *shape), np.float32)
    t1 = (1000 * np.hypot(clean + real, imaginary)).astype(np.float32)
    return SimulatedHead(*(Volume(data, affine) for data in (t1, *fractions[[GREY, WHITE, CSF]])))


def simulate_map(seed: int, *, spacing: float = 4.0, losses: Sequence[GreyMatterLoss] = ()) -> Volume:
    """A ready grey-matter map in MNI space, such as the imaging chain would give for a simulated head."""
    rng = np.random.default_rng(seed)
    mean = _mean_map(spacing)
    shape = mean.data.shape
    grey = mean.data * np.exp(0.08 * _field(rng, 8, shape) + 0.15 * _field(rng, 30, shape))
    voxels = np.argwhere(grey > 0)
    for loss in losses:
        grey[tuple(_within(loss, voxels, mean.affine).T)] *= 1 - loss.fraction
    return Volume(grey, mean.affine)


@cache
def _mean_map(spacing: float) -> Volume:
    head, _ = _template_head(1.0)
    shape = tuple(int(length) for length in np.array([180, 216, 180]) // spacing + 1)
    affine = from_matvec(spacing * np.eye(3), [-90, -126, -72])
    blurred = ndimage.gaussian_filter((head.data == GREY).astype(np.float32), spacing / 2)
    to_head = np.linalg.inv(head.affine) @ affine
    return Volume(0.75 * ndimage.affine_transform(blurred, to_head, output_shape=shape, order=1), affine)


def _within(loss: GreyMatterLoss, voxels: Integers, affine: Floats) -> Integers:
    return np.asarray(
        voxels[np.linalg.norm(apply_affine(affine, voxels) - loss.centre, axis=1) <= loss.radius]
    )


@lru_cache(maxsize=2)
def _template_head(skull: float) -> tuple[Volume, Floats]:
    """Tissue labels of a whole head at 1 mm, and the template's T1 on the same grid."""
    margins = ((12, 12), (12, 12), (50, 4))
    images = [read_volume(icbm_path(kind)) for kind in ("t1", "gm", "wm")]
    t1, grey, white = (np.pad(np.ascontiguousarray(image.data), margins) for image in images)
    grey, white = grey / grey.max(), white / white.max()
    affine = images[0].affine @ from_matvec(np.eye(3), [-before for before, _ in margins])

    brain = ndimage.binary_fill_holes(grey + white > 0.5)
    # A coarse, blurred outline keeps the skull from following the sulci, and is quick to measure from.
    outline = ndimage.gaussian_filter((t1 > 0)[::2, ::2, ::2].astype(np.float32), 1.5) > 0.45
    distance = 2 * ndimage.gaussian_filter(ndimage.distance_transform_edt(~outline), 0.7)
    distance = ndimage.affine_transform(
        distance, np.eye(3) / 2, output_shape=t1.shape, order=1, mode="nearest"
    )

    labels = _face_and_neck(t1.shape, affine)
    for depth, tissue in reversed(_LAYERS):
        labels[(distance <= skull * depth) & ((labels != MUSCLE) | (tissue != FAT))] = tissue
    labels[brain] = GREY + np.argmax([grey[brain], white[brain], 1 - grey[brain] - white[brain]], axis=0)
    return Volume(labels, affine), t1


def _face_and_neck(shape: tuple[int, ...], affine: Floats) -> Integers:
    x, y, z = (
        index + start for index, start in zip(np.ogrid[tuple(map(slice, shape))], affine[:3, 3], strict=True)
    )
    face = (x / 68) ** 2 + ((y - 25) / 62) ** 2 + ((z + 65) / 62) ** 2
    neck = (x / 62) ** 2 + ((y + 35) / 62) ** 2 + (np.maximum(z + 50, 0) / 20) ** 2
    reach = np.minimum(face, neck)
    return np.select([reach < 0.85, reach < 1], [MUSCLE, FAT], AIR).astype(np.uint8)


def _with_losses(losses: Sequence[GreyMatterLoss], skull: float) -> Volume:
    head, t1 = _template_head(skull)
    labels = head.data.copy()
    for loss in losses:
        near = _within(loss, np.argwhere(labels == GREY), head.affine)
        # The darkest grey matter borders on fluid, so the cortex thins from the outside.
        outermost = np.argsort(t1[tuple(near.T)], kind="stable")[: round(loss.fraction * len(near))]
        labels[tuple(near[outermost].T)] = CSF
    return Volume(labels, head.affine)


def _random_pose(rng: np.random.Generator, size: float, variation: float) -> Floats:
    """The affine from scanner millimetres to MNI millimetres."""
    turn = Rotation.from_euler("xyz", variation * rng.normal(0, [7, 3, 3]), degrees=True).as_matrix()
    lengths = size * np.exp(variation * rng.normal(0, 0.025, 3))
    shift = _HEAD_CENTRE_MM + variation * rng.normal(0, 3, 3)
    return np.asarray(from_matvec(np.diag(1 / lengths) @ turn, shift))


def _field(rng: np.random.Generator, knots: int, shape: tuple[int, ...]) -> Floats:
    """A smooth random field of unit SD, with about `knots` bumps along each axis."""
    field = rng.standard_normal((knots,) * 3, np.float32)
    for length in shape:
        weights = np.exp(-((np.arange(knots)[:, None] - np.linspace(0, knots - 1, length)) ** 2))
        field = np.tensordot(field, (weights / np.linalg.norm(weights, axis=0)).astype(np.float32), (0, 0))
    return field


def _tissue_fractions(labels: Integers, to_labels: Floats, bend: Sequence[Floats], steps: Floats) -> Floats:
    """Sample the labels at several points in each voxel. Returns shape (tissues, x, y, z)."""
    shape = bend[0].shape
    grid = np.ogrid[tuple(map(slice, shape))]
    centres = [
        (row[0] * grid[0] + row[1] * grid[1] + row[2] * grid[2] + row[3] + shift).astype(np.float32).ravel()
        for row, shift in zip(to_labels[:3], bend, strict=True)
    ]
    points = list(product(*((np.arange(n) + 0.5) / n - 0.5 for n in np.maximum(np.ceil(steps), 2))))
    counts = np.zeros((len(_SIGNAL), len(centres[0])), np.uint8)
    every_voxel = np.arange(len(centres[0]))
    for offsets in np.array(points) @ to_labels[:3, :3].T:
        nearest = [(c + np.float32(o + 0.5)).astype(np.intp) for c, o in zip(centres, offsets, strict=True)]
        counts[labels.ravel()[np.ravel_multi_index(nearest, labels.shape, mode="clip")], every_voxel] += 1
    return (counts / np.float32(len(points))).reshape(-1, *shape)
