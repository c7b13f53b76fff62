"""Moved to `backend.quiet`."""

from .backend.quiet import compiling, quiet

__all__ = ["compiling", "quiet"]
