"""Ways to alter a scan, and to compare results, that tests and benchmarks share."""

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from armsclf.arrays import Volume


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def map_correlation(a, b, fwhm=4.0):
    """Correlation of two smoothed maps where either has grey matter, so that the background earns nothing."""
    first, second = (ndimage.gaussian_filter(m.data, fwhm / 2.355 / m.spacing) for m in (a, b))
    inside = first + second > 0.02
    return np.corrcoef(first[inside], second[inside])[0, 1]


def world_coordinates(volume):
    """Shape (x, y, z, 3), in millimetres."""
    return apply_affine(volume.affine, np.moveaxis(np.indices(volume.data.shape, np.float32), 0, -1))


def rigid_motion(volume, degrees, shift=(0, 0, 0)):
    """A turn about the image's centre, given as a rotation vector, and then a shift."""
    turn = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    centre = apply_affine(volume.affine, (np.array(volume.data.shape) - 1) / 2)
    return from_matvec(turn, centre - turn @ centre + shift)


def moved(volume, degrees, shift=(0, 0, 0), order=3, margin=8):
    """The head in another pose, resampled on the same grid with a margin of voxels."""
    affine = volume.affine @ from_matvec(np.eye(3), np.full(3, -margin))
    to_source = np.linalg.inv(rigid_motion(volume, degrees, shift) @ volume.affine) @ affine
    shape = np.add(volume.data.shape, 2 * margin)
    return Volume(ndimage.affine_transform(volume.data, to_source, output_shape=shape, order=order), affine)


def rescanned(t1, white_signal, seed, order=3, noise=0.02):
    """The scan moved by some 6 degrees and 5 mm, with a bias field of about ±20% and added Rician noise."""
    rng = np.random.default_rng(seed)
    again = moved(t1, rng.normal(0, 3.5, 3), rng.normal(0, 3, 3), order)
    knots = rng.normal(0, 0.12, (4, 4, 4))
    for length in again.data.shape:
        knots = np.tensordot(knots, ndimage.zoom(np.eye(4), (1, length / 4), order=3, mode="nearest"), (0, 0))
    real, imaginary = noise * white_signal * rng.standard_normal((2, *again.data.shape), np.float32)
    return Volume(np.hypot(again.data * np.exp(knots) + real, imaginary).astype(np.float32), again.affine)


def with_header(volume, change):
    """The same voxels, which a wrong or tilted header puts elsewhere in the world."""
    return Volume(volume.data, change @ volume.affine)


def with_signals(head, grey, white, csf):
    """A simulated head, scanned with another contrast."""
    fractions = (head.grey.data, head.white.data, head.csf.data)
    brain = 1000 * sum(
        signal * fraction for signal, fraction in zip((grey, white, csf), fractions, strict=True)
    )
    noise = np.random.default_rng(0).normal(0, 20, brain.shape)
    return Volume(
        np.abs(brain + noise + (1 - sum(fractions)) * head.t1.data).astype(np.float32), head.t1.affine
    )


def with_mp2rage_background(t1, white_signal):
    """As in MP2RAGE's uniform image, where air and bone are noise over the whole range of the signal."""
    noise = np.random.default_rng(0).uniform(0, 1.2 * white_signal, t1.data.shape).astype(np.float32)
    return Volume(np.where(t1.data < 0.15 * white_signal, noise, t1.data), t1.affine)


def grey_dice(morphometry, head):
    """Against the voxels of a simulated head whose largest part is grey matter."""
    grey, white = head.grey.data, head.white.data
    return dice(morphometry.labels.data == 1, grey > np.maximum(white, 1 - grey - white))


def white_signal(t1, morphometry):
    return float(np.median(t1.data[morphometry.labels.data == 2]))
