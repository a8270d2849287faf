"""Computing on one thread, since rounding can depend on the number of threads."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Parallel work is shared out by process. With one thread each, sums are always taken in the same order.
ONE_THREAD = dict.fromkeys(
    [
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
        "MKL_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ],
    "1",
)


@contextmanager
def one_thread(later_libraries: bool = False) -> Iterator[None]:
    """Limit the libraries that are loaded and, if asked, through the environment those that load later."""
    # numba refuses a change of its variable once a notebook has used it, and our kernels are serial.
    names = ONE_THREAD.keys() - {"NUMBA_NUM_THREADS"} if later_libraries else set()
    before = {name: os.environ[name] for name in names & os.environ.keys()}
    os.environ.update(dict.fromkeys(names, "1"))
    try:
        with _controller(len(sys.modules)).limit(limits=1):
            yield
    finally:
        for name in names:
            del os.environ[name]
        os.environ.update(before)


@lru_cache(maxsize=1)
def _controller(n_modules: int) -> Any:
    """Finding the libraries takes longer than a small search, and only an import can add one."""
    return ThreadpoolController()
