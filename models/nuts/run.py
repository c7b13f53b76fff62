"""Moved to `models.run`."""

from ..run import run_nuts as Run

__all__ = ["Run"]
