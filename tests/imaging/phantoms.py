"""Ways to alter a scan, and to compare results, that tests and benchmarks share."""

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from armsclf.arrays import Volume
from armsclf.imaging.filters import as_float32
from armsclf.imaging.sampling import grid_of, resample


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


def with_motion(t1, seed, mm, degrees, kind="jerks", axis=1):
    """The scan acquired plane by plane of k-space along `axis`, while the head moves between planes.

    `mm` and `degrees` are the SDs of a move along and about each axis. "jerks" are a few lasting moves,
    "drift" is a steady one, and "nods" are frequent and brief.
    """
    rng = np.random.default_rng(seed)
    frequencies = [fft.fftfreq(count, step) for count, step in zip(t1.data.shape, t1.spacing, strict=True)]
    # The moves fall below 0.25 cycles a millimetre, where they do harm.
    when = np.clip(0.5 + 2 * frequencies[axis], 0, 1)
    poses = rng.standard_normal((7, 6)) * np.repeat([degrees, mm], 3)
    if kind == "drift":
        poses, pose_of_plane = np.outer(np.linspace(-3, 3, 7), poses[0]), np.rint(6 * when).astype(int)
    elif kind == "jerks":
        pose_of_plane = np.searchsorted(np.sort(rng.normal(0.5, 0.2, rng.integers(2, 7))), when)
    else:
        pose_of_plane = rng.integers(1, 4, len(when)) * (rng.random(len(when)) < 0.35)
    poses = poses - poses[pose_of_plane[0]]

    still = Volume(as_float32(t1.data), t1.affine)
    spectrum = np.zeros(t1.data.shape, np.complex64)
    for pose in np.unique(pose_of_plane):
        turn, shift = np.split(poses[pose], 2)
        moved_spectrum = fft.fftn(resample(still, grid_of(t1), rigid_motion(t1, turn)).data)
        for along, length in zip(np.ix_(*frequencies), shift, strict=True):
            moved_spectrum *= np.exp(-2j * np.pi * along * length).astype(np.complex64)
        planes = (slice(None),) * axis + (pose_of_plane == pose,)
        spectrum[planes] = moved_spectrum[planes]
    return Volume(np.abs(fft.ifftn(spectrum)), t1.affine)


def blurred(t1, fwhm):
    """`fwhm` is in millimetres, for all axes or for each."""
    return Volume(ndimage.gaussian_filter(t1.data, np.divide(fwhm, 2.355 * t1.spacing)), t1.affine)


def without_slices(t1, axis, start, count):
    """As when files of a series are lost before conversion: the other slices close ranks."""
    return Volume(np.delete(t1.data, range(start, start + count), axis), t1.affine)


def folded(t1, axis, start, stop):
    """A field of view of only these slices: what lies beyond each end wraps around to the other."""
    slices = np.moveaxis(t1.data, axis, 0)
    seen = np.zeros_like(slices[start:stop])
    np.add.at(seen, (np.arange(len(slices)) - start) % len(seen), slices)
    return Volume(np.moveaxis(seen, 0, axis), t1.affine @ from_matvec(np.eye(3), start * np.eye(3)[axis]))
