"""Rows kept on disk, so that any number of maps fits in memory."""

from collections.abc import Iterable
from typing import IO

import numpy as np

from armsclf.arrays import Floats


class SpooledMatrix:
    """A float32 matrix in a file. A memory map would count towards the job's memory; this does not."""

    def __init__(self, file: IO[bytes], n_columns: int, rows: Iterable[int] = ()) -> None:
        self._file, self._n_columns, self._rows = file, n_columns, list(rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._rows), self._n_columns

    def append(self, row: Floats) -> None:
        self._file.seek(4 * len(self._rows) * self._n_columns)
        self._file.write(row.astype(np.float32).data)
        self._rows.append(len(self._rows))

    def take(self, rows: Iterable[int]) -> "SpooledMatrix":
        """A view of some rows, which is only for reading. The row -1 is all zeros."""
        return SpooledMatrix(
            self._file, self._n_columns, (self._rows[row] if row >= 0 else -1 for row in rows)
        )

    def __getitem__(self, key: tuple[slice, slice]) -> Floats:
        rows, columns = self._rows[key[0]], range(self._n_columns)[key[1]]
        block = np.zeros((len(rows), len(columns)), np.float32)
        for target, row in zip(block, rows, strict=True):
            if row >= 0:
                self._file.seek(4 * (row * self._n_columns + columns.start))
                self._file.readinto(target)  # type: ignore[attr-defined]
        return block
