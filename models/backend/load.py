"""Load PyMC. Import this first, so that a folder that cannot be written gets a remedy."""

from .quiet import loading

with loading():
    import pymc as pm

__all__ = ["pm"]
