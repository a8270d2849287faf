"""The decorators of numba kernels. They compile on first use, and keep the result between runs."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from llvmlite.binding import get_host_cpu_name
from numba import njit
from numba.core.codegen import get_host_cpu_features

_PACKAGE = Path(__file__).parent
_COMPILES = re.compile(rb"^\s*(?:from|import) .*\b(?:compiled|numba)\b", re.MULTILINE)
_IMPORT = re.compile(rb"^(?:from|import) armsclf\.([\w.]+)", re.MULTILINE)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """The compiler may reorder arithmetic, which lets it use vector instructions."""
    return _compile(function, fastmath=True)


def exact_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Arithmetic runs as written."""
    return _compile(function, fastmath=False)


def _compile[Function: Callable[..., Any]](function: Function, fastmath: bool) -> Function:
    # numba names its cache files after the function.
    function.__qualname__ += f"_{_cache_key()}"
    compiled = njit(function, fastmath=fastmath, error_model="numpy", nogil=True)
    # numba caches beside the source, or else in the user's folder. With neither, each process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _cache_key() -> str:
    """Tells releases and CPUs apart.

    numba looks only at a kernel's own file, although the code of the kernels that it calls is built into it.
    And unlike nodes that compile at the same time would give their machine code the same file name.
    """
    cpu = f"{get_host_cpu_name()} {get_host_cpu_features()}"
    return hashlib.sha256(b"".join([cpu.encode(), *_kernel_sources()])).hexdigest()[:16]


def _kernel_sources() -> list[bytes]:
    """The modules that compile something, and those that they import, whose constants are built in too."""
    sources = {
        ".".join(path.relative_to(_PACKAGE).with_suffix("").parts): path.read_bytes()
        for path in _PACKAGE.rglob("[!.]*.py")
    }
    compiling = {name for name, source in sources.items() if _COMPILES.search(source)}
    imported = {module.decode() for name in compiling for module in _IMPORT.findall(sources[name])}
    return [sources[name] for name in sorted(compiling | imported) if name in sources]
