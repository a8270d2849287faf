"""Bias correction: the smooth field that makes white matter, and grey matter, equally bright everywhere."""

import numpy as np
from numpy.polynomial.legendre import legvander

from armsclf.arrays import Floats, Volume
from armsclf.errors import ScanError
from armsclf.imaging.filters import smooth
from armsclf.imaging.prepare import NO_BRAIN
from armsclf.imaging.priors import Priors

_DEGREE = 7
_RIDGE = 1e-5
# For each round, how far from a tissue's signal a voxel may be and still count, in grey-white differences.
_TOLERANCES = (np.inf, 1.0, 0.7, 0.5, 0.5, 0.5)
_SAMPLE_MM = 2.0


def correct_bias(t1: Volume, priors: Priors) -> Volume:
    """Divide a scan by its bias field, which leaves white matter at about 1."""
    return Volume(t1.data / bias_field(t1, priors), t1.affine)


def bias_field(t1: Volume, priors: Priors) -> Floats:
    """Fit the log field, a polynomial, by robust regression on the voxels that look like a pure tissue.

    Polynomials of one total degree are the same family in every pose of the head.
    """
    every = tuple(slice(None, None, max(1, round(_SAMPLE_MM / step))) for step in t1.spacing)
    signal = smooth(t1.data, 0.7 / t1.spacing)[every]
    usable = (priors.depth[every] > 2) & (signal > 0.02)
    if usable.sum() < 1000:
        raise ScanError(NO_BRAIN)
    log_signal = np.log(np.maximum(signal, 0.02))
    trust = (usable * priors.white[every] ** 2, usable * priors.grey[every] ** 4)
    bases = [legvander(np.linspace(-1, 1, n), _DEGREE).astype(np.float32) for n in t1.data.shape]
    sampled = [basis[part] for basis, part in zip(bases, every, strict=True)]

    field = np.zeros_like(log_signal)
    weights = trust
    for tolerance in _TOLERANCES:
        flat = log_signal - field
        white, grey = (np.sum(w * flat) / (np.sum(w) + 1e-6) for w in weights)
        width = np.float32(tolerance * max(abs(white - grey), 0.1))
        weights = (
            trust[0] * np.exp(-0.5 * np.minimum(((flat - white) / width) ** 2, 50)),
            trust[1] * np.exp(-0.5 * np.minimum(((flat - grey) / width) ** 2, 50)),
        )
        residual = weights[0] * (log_signal - white) + weights[1] * (log_signal - grey)
        coefficients = _fit(sampled, weights[0] + weights[1], residual)
        field = _evaluate(sampled, coefficients)

    # A polynomial runs wild outside the brain.
    limits = np.percentile(field[usable], [0.1, 99.9]) + np.array([-0.1, 0.1])
    return np.asarray(np.exp(np.clip(_evaluate(bases, coefficients), *limits.astype(np.float32)) + white))


def _fit(bases: list[Floats], weight: Floats, weighted_target: Floats) -> Floats:
    """Weighted least squares on a product basis, with a penalty that grows with the degree."""
    size = _DEGREE + 1
    pairs = [(basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1) for basis in bases]
    products = _evaluate([pair.T for pair in pairs], weight).reshape((size,) * 6)
    normal = products.transpose(0, 2, 4, 1, 3, 5).reshape(size**3, -1).astype(np.float64)
    right = _evaluate([basis.T for basis in bases], weighted_target).ravel()
    degrees = np.indices((size,) * 3).sum(axis=0).ravel()
    kept = degrees <= _DEGREE
    penalty = _RIDGE * (normal[0, 0] + 1) * (degrees[kept] ** 2 + 1e-3)
    coefficients = np.zeros(size**3, np.float32)
    coefficients[kept] = np.linalg.solve(normal[np.ix_(kept, kept)] + np.diag(penalty), right[kept])
    return coefficients.reshape((size,) * 3)


def _evaluate(bases: list[Floats], coefficients: Floats) -> Floats:
    for basis in bases:
        coefficients = np.tensordot(coefficients, basis, (0, 1))
    return coefficients
