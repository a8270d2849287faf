"""The t of a contrast in many columns, under many permutations at once.

`designs` are a `Contrast`'s observed or permuted terms, of shape (designs, terms, people).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.compiled import kernel
from armsclf.learning.voxelwise.contrasts import Contrast

_BLOCK_COLUMNS = 1024
_MOST_PRODUCTS = 2**20
# Shares of a sum of squares: below the first it is only rounding error, and below the second a term is lost.
_ROUNDING = 1e-20
_NEGLIGIBLE = 1e-10


class Fit(NamedTuple):
    """Each of shape (designs, columns). Where nothing can be tested, t and its degrees of freedom are 0."""

    t: Floats
    degrees_of_freedom: Floats
    information: Floats  # the share of the contrast's sum of squares that the column's filled cells keep


def fits(contrast: Contrast, designs: Floats, columns: Floats) -> Iterator[Fit]:
    """Fit one block of `columns` after another. They have a row for everyone, and NaN in empty cells."""
    for start in range(0, columns.shape[1], _BLOCK_COLUMNS):
        block = columns[contrast.people, start : start + _BLOCK_COLUMNS].astype(np.float64, copy=False)
        if not contrast.degrees_of_freedom:
            yield Fit(*np.zeros((3, len(designs), block.shape[1])))
        elif np.isnan(block).any():
            yield _fit_filled_cells(contrast, designs, block)
        else:
            yield _fit_whole_columns(contrast, designs, block)


def t_values(contrast: Contrast, designs: Floats, columns: Floats) -> Floats:
    """Of shape (designs, columns)."""
    t = np.empty((len(designs), columns.shape[1]), np.float32)
    for block, fit in enumerate(fits(contrast, designs, columns)):
        t[:, block * _BLOCK_COLUMNS : (block + 1) * _BLOCK_COLUMNS] = fit.t
    return t


def _fit_whole_columns(contrast: Contrast, designs: Floats, block: Floats) -> Fit:
    """Permuted terms stay orthonormal, so one matrix product fits them all."""
    nuisance = contrast.nuisance
    residuals, varies = _of_length_one(block - nuisance @ (nuisance.T @ block), block)
    freedom = np.where(varies, float(contrast.degrees_of_freedom), 0)
    return Fit(*np.broadcast_arrays(_t(_products(designs, residuals), freedom[None]), freedom, 1.0))


def _fit_filled_cells(contrast: Contrast, designs: Floats, block: Floats) -> Fit:
    """Each column has its own people. Its empty cells move with its residuals, so each design is refitted."""
    filled, block = (~np.isnan(block)).astype(np.float64), np.nan_to_num(block)
    residuals, varies = _of_length_one(_residuals_of_filled_cells(contrast, block, filled), block)
    n_sites = (contrast.intercepts.T @ filled > 0).sum(axis=0)
    freedom = np.where(varies, filled.sum(axis=0) - n_sites, 0)
    at_once = max(1, _MOST_PRODUCTS // (designs.shape[1] ** 2 * block.shape[1]))
    parts = [
        _eliminate(_gram(contrast, some, filled), _products(some, residuals), freedom)
        for some in np.split(designs, range(at_once, len(designs), at_once))
    ]
    return Fit(*np.concatenate(parts, axis=1))


def _residuals_of_filled_cells(contrast: Contrast, block: Floats, filled: Floats) -> Floats:
    """What the nuisance leaves of each column, with 0 in its empty cells."""

    def centred_in_sites(values: Floats) -> Floats:
        totals, counts = contrast.intercepts.T @ (filled * values), contrast.intercepts.T @ filled
        means = np.divide(totals, counts, out=np.zeros(totals.shape), where=counts > 0)
        return np.asarray(filled * (values - means[contrast.sites]))

    centred, covariates = centred_in_sites(block), contrast.covariates
    gram = _gram(contrast, covariates.T[None], filled)[0]
    sizes, axes = np.linalg.eigh(np.moveaxis(gram, -1, 0), UPLO="U")
    along_axes = np.einsum("cta,tc->ca", axes, covariates.T @ centred)
    along_axes = np.divide(along_axes, sizes, out=np.zeros(sizes.shape), where=sizes > _NEGLIGIBLE)
    return centred - centred_in_sites(covariates @ np.einsum("cta,ca->tc", axes, along_axes))


def _gram(contrast: Contrast, designs: Floats, filled: Floats) -> Floats:
    """The terms' inner products in each column's filled cells, about their means in each site.

    Of shape (designs, terms, terms, columns). Only the upper triangle is filled in.
    """
    n_designs, n_terms, _ = designs.shape
    gram = np.zeros((n_designs, n_terms, n_terms, filled.shape[1]))
    for term in range(n_terms):
        gram[:, term, term:] = _products(designs[:, term, None] * designs[:, term:], filled)
    for site in contrast.intercepts.T > 0:
        totals = _products(designs[..., site], filled[site])
        means = totals / np.maximum(filled[site].sum(axis=0), 1)
        for term in range(n_terms):
            gram[:, term, term:] -= totals[:, term, None] * means[:, term:]
    return gram


def _eliminate(gram: Floats, products: Floats, freedom: Floats) -> Fit:
    """Gaussian elimination, which passes over a term that those before it determine in some column."""
    for term in range(products.shape[1]):
        left = gram[:, term, term]
        kept = left > _NEGLIGIBLE
        scale = kept / np.sqrt(np.maximum(left, _NEGLIGIBLE))
        products[:, term] *= scale
        shared = gram[:, term, term + 1 :] * scale[:, None]
        products[:, term + 1 :] -= shared * products[:, term, None]
        gram[:, term + 1 :, term + 1 :] -= shared[:, :, None] * shared[:, None]
        freedom = freedom - kept
    freedom = np.where(kept, np.maximum(freedom, 0), 0)
    return Fit(_t(products, freedom), freedom, left)


def _of_length_one(residuals: Floats, block: Floats) -> tuple[Floats, Booleans]:
    """The scaled residuals, and which columns have any. The others become 0."""
    squares = np.einsum("pc,pc->c", residuals, residuals)
    varies = squares > _ROUNDING * np.einsum("pc,pc->c", block, block)
    return residuals * (varies / np.sqrt(np.where(varies, squares, 1))), varies


def _products(designs: Floats, block: Floats) -> Floats:
    """Of shape (designs, terms, columns). Flattened, since NumPy would multiply each design on its own."""
    return (designs.reshape(-1, len(block)) @ block).reshape(*designs.shape[:2], block.shape[1])


@kernel
def _t(effects: Floats, freedom: Floats) -> Floats:
    """The last term's t, from the products of orthonormal terms with residuals of length 1.

    `freedom` has a row for each design, or one for all. A perfect fit gets a very large t, but a finite one.
    """
    n_designs, n_terms, n_columns = effects.shape
    t, unexplained = np.empty((n_designs, n_columns)), np.empty(n_columns)
    for design in range(n_designs):
        unexplained[:] = 1
        for term in range(n_terms):
            for column in range(n_columns):
                unexplained[column] -= effects[design, term, column] ** 2
        for column in range(n_columns):
            precision = freedom[design % len(freedom), column] / max(unexplained[column], _NEGLIGIBLE)
            t[design, column] = effects[design, n_terms - 1, column] * np.sqrt(precision)
    return t
