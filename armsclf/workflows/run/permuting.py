"""Permutations on the workers, in chunks that outlive an interruption."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import numpy as np

from armsclf.arrays import Floats
from armsclf.execution.workers import Workers
from armsclf.store.files import replacing


class Permutable(Protocol):
    @property
    def chunk_size(self) -> int: ...

    def run(self, indices: Iterable[int]) -> Floats: ...


def null_statistics(test: Permutable, count: int, stem: Path, workers: Workers, title: str) -> Floats:
    """A row for each of `count` permutations. Each finished chunk is stored in a file named by `stem`."""
    everything = range(count)
    chunks = [everything[start : start + test.chunk_size] for start in everything[:: test.chunk_size]]
    files = {chunk: Path(f"{stem}-{chunk.start}-{chunk.stop}.npy") for chunk in chunks}
    pending = [chunk for chunk in chunks if not files[chunk].exists()]
    done = count - sum(map(len, pending))
    for chunk, null in workers.map(test.run, pending, title, units=len, done=done):
        with replacing(files[chunk]) as draft:
            np.save(draft, null)
    return np.vstack([np.load(file) for file in files.values()])
