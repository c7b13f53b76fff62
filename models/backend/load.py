"""Load PyMC. Import this first, so that a folder that cannot be written gets a remedy."""

from .quiet import loading

with loading():
    import pymc as pm
    import pytensor.link.numba.cache  # noqa: F401  (it makes a folder of its own)

__all__ = ["pm"]
