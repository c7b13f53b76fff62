"""Bridge sampling."""

from ..nuts.bridge import bridge

__all__ = ["bridge"]
