"""Moved to `kinds`."""

from .kinds import log_joint, rounding

__all__ = ["log_joint", "rounding"]
