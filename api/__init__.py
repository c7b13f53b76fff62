"""Obverse answers a Bayesian question twice, exactly and by NUTS, and says whether they agree."""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each loads on first use, so that an exact answer
# never waits for PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
