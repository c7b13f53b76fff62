"""Moved to `kinds`."""

from .kinds import build_model

__all__ = ["build_model"]
