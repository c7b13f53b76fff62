"""One thread at a time inside PyMC and ArviZ, and none of their chatter on the terminal."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Warning filters, log levels and PyTensor's graph rewriting are all global.
_LOCK = threading.RLock()


@contextmanager
def quiet() -> Iterator[None]:
    """Hold the lock, and hide warnings and log lines short of errors."""
    with _LOCK, warnings.catch_warnings(action="ignore"):
        before = logging.root.manager.disable
        logging.disable(max(before, logging.WARNING))
        try:
            yield
        finally:
            logging.disable(before)
