"""Learn the decision rule for a classifier's scores.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that applying a rule loads
neither numba nor scikit-learn.
"""

import lazy_loader

from isocost.base.version import VERSION

__version__ = VERSION
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
