"""Sources: blocks of features, seen as a Gram matrix and as columns to stream."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.errors import InputError
from armsclf.stats.standardising import mean_and_sd, standardise
from armsclf.threads import one_thread

_BLOCK_CELLS = 2**24
_CACHED_CELLS = 2**16  # A table is standardised anew for each training set, which is quickest in the cache.


class Row(NamedTuple):
    """The features of the person at this position."""

    person: int
    values: Floats
    in_training: bool = False


class Matrix(Protocol):
    """People by columns, read only by two slices, so that it can stay on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: tuple[slice, slice], /) -> Any: ...


class Source(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def present(self) -> Booleans:
        """Who has this source. The others' rows are never used."""

    def standardisation(self, train: Booleans) -> Floats | None:
        """Each column's mean and SD in the training set, as two rows; None if columns stay as they are."""

    def gram(self, train: Booleans) -> tuple[Floats, Floats]:
        """Inner products of everyone with the training people, and with themselves, in float64."""

    def blocks(self, train: Booleans) -> Iterator[tuple[slice, Floats]]:
        """Everyone's columns in float64, a block at a time."""

    def portable(self) -> "Source":
        """A small copy for other processes. It has `blocks` only if the columns are fewer than the people."""


class MapSource:
    """Masked maps. One pass over the voxels gives the Gram matrix of every training set."""

    def __init__(self, matrix: Matrix, present: Booleans | None = None) -> None:
        self.matrix = matrix
        self.shape = tuple(matrix.shape)
        self.present = np.ones(self.shape[0], bool) if present is None else present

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

    def gram(self, train: Booleans) -> tuple[Floats, Floats]:
        return self._gram[:, train], self._gram.diagonal()

    def blocks(self, train: Booleans | None = None) -> Iterator[tuple[slice, Floats]]:
        width = max(1, _BLOCK_CELLS // self.shape[0])
        for start in range(0, self.shape[1], width):
            columns = slice(start, min(start + width, self.shape[1]))
            yield columns, np.ascontiguousarray(self.matrix[:, columns], dtype=np.float64)

    def portable(self) -> "MapSource":
        if self.shape[1] < self.shape[0]:
            return MapSource(self.matrix[:, :], self.present)
        copy = MapSource(np.empty((self.shape[0], 0)), self.present)
        copy.shape, copy._gram = self.shape, self._gram
        return copy


class TableSource:
    """Columns in any units, standardised within each training set. An empty cell (NaN) takes its mean."""

    def __init__(self, table: Floats, present: Booleans | None = None) -> None:
        self.table = np.ascontiguousarray(table, dtype=np.float64)
        self.shape = self.table.shape
        self.present = np.ones(self.shape[0], bool) if present is None else present
        if np.isinf(self.table).any():
            raise InputError("The features hold infinite values. Correct those cells or leave them empty.")

    def standardisation(self, train: Booleans) -> Floats:
        return mean_and_sd(self.table[train])

    def gram(self, train: Booleans) -> tuple[Floats, Floats]:
        gram, lengths = np.zeros((len(train), train.sum())), np.zeros(len(train))
        for _, block in self.blocks(train):
            gram += block @ block[train].T
            lengths += np.einsum("ij,ij->i", block, block)
        return gram, lengths

    def blocks(self, train: Booleans) -> Iterator[tuple[slice, Floats]]:
        width = max(_CACHED_CELLS // len(train), len(train))  # Narrower blocks would multiply slowly.
        for start in range(0, self.shape[1], width):
            block = self.table[:, (columns := slice(start, start + width))]
            yield columns, standardise(block, mean_and_sd(block[train]))

    def portable(self) -> "TableSource":
        return self
