"""Maps to residuals to components to SVMs.

The public names stand in __init__.pyi. They load on first use, so that a dry run does not wait for
numba or scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
