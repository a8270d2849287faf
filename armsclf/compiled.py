"""The decorators of numba kernels. They compile on first use, and keep the result between runs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """The compiler may reorder arithmetic, which lets it use vector instructions."""
    return _compile(function, fastmath=True)


def exact_kernel(function: _Function) -> _Function:
    """Arithmetic runs as written."""
    return _compile(function, fastmath=False)


def _compile(function: _Function, fastmath: bool) -> _Function:
    compiled = njit(function, fastmath=fastmath, error_model="numpy", nogil=True)
    # numba caches beside the source, or else in the user's folder. With neither, each process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(_Function, compiled)
