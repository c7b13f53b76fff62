"""Moved to `backend.graphs`."""

from .backend.graphs import in_doubles

__all__ = ["in_doubles"]
