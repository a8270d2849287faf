"""The decorator of every numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, and keep the result beside the source or else in the user's cache folder."""
    compiled = njit(function, fastmath=True, error_model="numpy", nogil=True)
    # Where no folder is writable, numba refuses to cache. Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(_Function, compiled)
