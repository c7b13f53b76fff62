"""Loading PyMC, and building and evaluating graphs with it. It knows nothing of coins."""

from typing import Any


def __getattr__(name: str) -> Any:
    """Moved to `load`."""
    if name != "pm":
        raise AttributeError(name)
    from .load import pm

    return pm
