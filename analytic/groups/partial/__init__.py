"""Partial pooling of coins. `posterior.py` has the model and its formulas."""

from .posterior import PartialPosterior

__all__ = ["PartialPosterior"]
