"""Linear algebra on one thread, as its rounding can depend on the number of threads."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes longer than a small search


def one_thread() -> AbstractContextManager[Any]:
    return cast(AbstractContextManager[Any], _controller().limit(limits=1))
