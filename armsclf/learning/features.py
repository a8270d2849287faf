"""Maps and feature tables, as the classifier sees them: a Gram matrix, and columns to stream."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.errors import InputError
from armsclf.threads import one_thread

_BLOCK_CELLS = 2**24


class Matrix(Protocol):
    """People by columns, read only as `matrix[:, start:stop]`, so that it can stay on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: tuple[slice, slice], /) -> Any: ...


class Features(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def standardisation(self, train: Booleans) -> Floats | None:
        """Each column's mean and SD in the training set, as two rows; None if columns stay as they are."""

    def gram(self, train: Booleans) -> Floats:
        """Inner products of everyone with the training people, in float64."""

    def squared_lengths(self, train: Booleans) -> Floats:
        """Each person's inner product with themselves."""

    def blocks(self, train: Booleans) -> Iterator[tuple[slice, Floats]]:
        """Everyone's columns in float64, a block at a time."""

    def portable(self) -> "Features":
        """A small copy for other processes, which has no `blocks`."""


class MapFeatures:
    """Scaled and masked maps. One pass over the voxels gives the Gram matrix of every training set."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.shape = tuple(matrix.shape)

    @cached_property
    def _gram(self) -> Floats:
        # In float64: what maps share dwarfs how they differ, and centring first would mix test people in.
        gram = np.zeros((self.shape[0], self.shape[0]))
        with one_thread():
            for _, block in self.blocks():
                gram += block @ block.T
        if not np.isfinite(gram).all():
            raise InputError("The maps hold values that are not finite. Set those voxels to 0.")
        return gram

    def standardisation(self, train: Booleans) -> None:
        return None

    def gram(self, train: Booleans) -> Floats:
        return self._gram[:, train]

    def squared_lengths(self, train: Booleans) -> Floats:
        return np.diag(self._gram)

    def blocks(self, train: Booleans | None = None) -> Iterator[tuple[slice, Floats]]:
        width = max(1, _BLOCK_CELLS // self.shape[0])
        for start in range(0, self.shape[1], width):
            columns = slice(start, min(start + width, self.shape[1]))
            yield columns, np.ascontiguousarray(self.matrix[:, columns], dtype=np.float64)

    def portable(self) -> "MapFeatures":
        copy = MapFeatures(np.empty((self.shape[0], 0)))
        copy.shape, copy._gram = self.shape, self._gram
        return copy


class TableFeatures:
    """Columns in any units, standardised within each training set. An empty cell (NaN) takes its mean."""

    def __init__(self, table: Floats) -> None:
        self.table = np.ascontiguousarray(table, dtype=np.float64)
        self.shape = self.table.shape
        if np.isinf(self.table).any():
            raise InputError("The features hold infinite values. Correct those cells or leave them empty.")

    def standardisation(self, train: Booleans) -> Floats:
        return mean_and_sd(self.table[train])

    def gram(self, train: Booleans) -> Floats:
        columns = standardise(self.table, self.standardisation(train))
        return columns @ columns[train].T

    def squared_lengths(self, train: Booleans) -> Floats:
        return np.asarray((standardise(self.table, self.standardisation(train)) ** 2).sum(axis=1))

    def blocks(self, train: Booleans) -> Iterator[tuple[slice, Floats]]:
        yield slice(None), standardise(self.table, self.standardisation(train))

    def portable(self) -> "TableFeatures":
        return self


def mean_and_sd(rows: Floats) -> Floats:
    """Each column's mean and SD over its filled cells. The SD of a constant or empty column is 0."""
    filled = ~np.isnan(rows)
    count = np.maximum(filled.sum(axis=0), 1)
    mean = rows.sum(axis=0, where=filled) / count
    sd = np.sqrt(((rows - mean) ** 2).sum(axis=0, where=filled) / count)
    return np.stack([mean, np.where(sd > 1e-12 * np.abs(mean), sd, 0)])


def standardise(rows: Floats, standardisation: Floats) -> Floats:
    """Z-scores, with 0 for empty cells and for columns that did not vary."""
    mean, sd = standardisation
    return np.asarray(np.divide(rows - mean, sd, out=np.zeros(rows.shape), where=(sd > 0) & ~np.isnan(rows)))
