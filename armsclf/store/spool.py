"""Rows kept on disk, so that any number of maps fits in memory."""

from typing import IO

import numpy as np

from armsclf.arrays import Floats


class SpooledMatrix:
    """A float32 matrix in a file. A memory map would count towards the job's memory; this does not."""

    def __init__(self, file: IO[bytes], n_columns: int, n_rows: int = 0) -> None:
        self._file, self._n_columns, self._n_rows = file, n_columns, n_rows

    @property
    def shape(self) -> tuple[int, int]:
        return self._n_rows, self._n_columns

    def append(self, row: Floats) -> None:
        self._file.seek(4 * self._n_rows * self._n_columns)
        self._file.write(row.astype(np.float32).data)
        self._n_rows += 1

    def first(self, n_rows: int) -> "SpooledMatrix":
        return SpooledMatrix(self._file, self._n_columns, n_rows)

    def __getitem__(self, key: tuple[slice, slice]) -> Floats:
        rows, columns = range(self._n_rows)[key[0]], range(self._n_columns)[key[1]]
        block = np.empty((len(rows), len(columns)), np.float32)
        for target, row in zip(block, rows, strict=True):
            self._file.seek(4 * (row * self._n_columns + columns.start))
            self._file.readinto(target)  # type: ignore[attr-defined]
        return block
