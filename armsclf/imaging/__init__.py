"""One T1 scan to one RAVENS map.

The public names stand in __init__.pyi. They load on first use, so that a dry run does not wait for
numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
