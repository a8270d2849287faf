"""Recognising one image under two names, which would leak across folds.

A fingerprint is a count sketch: 16 sums of the voxels with fixed pseudo-random signs. Unlike a
cryptographic hash it moves only slightly when a program rounds the voxels on saving them.
"""

import hashlib
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np
from nibabel.orientations import apply_orientation, io_orientation

from armsclf.arrays import Booleans, Floats, Integers, Volume

_VERSION = "v1-"  # Saved models hold fingerprints.
_SUMS = 16
_FULL_SCALE = 32767
# Relative distance. Rounding to 16 bits moves an image by about 1e-4; two heads differ by more than 0.1.
_SAME_WITHIN = 1e-3


def image_fingerprint(volume: Volume) -> str:
    """Summarise the voxels, whatever their file format, data type, axis order and intensity scale.

    Lossless copies give equal strings. `duplicate_images` and `is_among` also allow for rounding.
    """
    upright = apply_orientation(volume.data, io_orientation(volume.affine))
    voxels = np.zeros(math.ceil(upright.size / _SUMS) * _SUMS)
    filled = voxels[: upright.size]
    filled.reshape(upright.shape)[:] = upright
    filled -= filled.mean()
    voxels *= _signs(voxels.size)
    sums = voxels.reshape(_SUMS, -1).sum(axis=1)
    direction = sums / (np.linalg.norm(sums) or 1.0)
    return _VERSION + bytes(np.rint(direction * _FULL_SCALE).astype(">i2").data).hex()


def is_among(fingerprint: str, others: Iterable[str]) -> bool:
    """Whether any of `others` is the fingerprint of the same image."""
    return bool(_same(_directions([fingerprint])[0], _directions(others)).any())


def duplicate_images(fingerprints: Mapping[str, str]) -> list[list[str]]:
    """Given a fingerprint for each ID, return the groups of IDs that share an image."""
    ids = list(fingerprints)
    directions = _directions(fingerprints.values())
    order = np.argsort(directions[:, 0], kind="stable")
    directions = directions[order]
    ends = np.searchsorted(directions[:, 0], directions[:, 0] + _SAME_WITHIN, side="right")
    groups, grouped = [], set[int]()
    for start, end in enumerate(ends):
        members = order[start:end][_same(directions[start], directions[start:end])].tolist()
        if len(members) > 1 and not grouped.issuperset(members):
            groups.append(sorted(members))
            grouped.update(members)
    return [[ids[member] for member in group] for group in sorted(groups)]


@lru_cache(maxsize=1)
def _signs(count: int) -> Integers:
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"armsclf").digest(count // 8), np.uint8))
    return np.asarray(1 - 2 * bits.view(np.int8))


def _directions(fingerprints: Iterable[str]) -> Floats:
    content = bytes.fromhex("".join(text.removeprefix(_VERSION) for text in fingerprints))
    return np.frombuffer(content, ">i2").reshape(-1, _SUMS).astype(np.float64) / _FULL_SCALE


def _same(direction: Floats, others: Floats) -> Booleans:
    return np.asarray(np.linalg.norm(others - direction, axis=1) <= _SAME_WITHIN)
