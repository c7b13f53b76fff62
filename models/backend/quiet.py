"""Use PyMC and ArviZ without disturbing the program that called Obverse.

Warning filters and log levels are shared by every thread. So nothing here silences them wholesale:
a library's known notices are avoided at their source, or hidden by name while it loads or compiles.
"""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...problems import InputError

_LOCK = threading.RLock()
_ADVICE = (
    "PyTensor could not link to a BLAS",
    "Numba will use object mode",
    "Loop fusion failed",
    ".*Cannot cache compiled function",
    ".*is faster on contiguous arrays",
)


@contextmanager
def quiet() -> Iterator[None]:
    """Keep other threads out of PyTensor, whose settings are global, and let NumPy give ±inf."""
    with _LOCK, np.errstate(all="ignore"):
        yield


@contextmanager
def compiling() -> Iterator[None]:
    """Hide the compilers' advice on their own speed, and drop the filters that PyTensor adds."""
    with quiet(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "|".join(_ADVICE))
        yield


@contextmanager
def loading() -> Iterator[None]:
    """Import PyMC or ArviZ without two notices that concern nothing that Obverse does with them.

    Raises
    ------
    InputError
        If they cannot write their caches.
    """
    logger = logging.getLogger("pytensor.configdefaults")
    with _LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        logger.addFilter(_is_not_about_gxx)
        try:
            yield
        except (OSError, ValueError) as error:
            if isinstance(error, ValueError) and "compiledir" not in str(error):
                raise
            raise InputError(
                "PyMC and ArviZ need folders that they can write their caches in. Name them with "
                "the environment variables PYTENSOR_FLAGS=base_compiledir=FOLDER and "
                f"XDG_CACHE_HOME=FOLDER. The cause: {error}"
            ) from error
        finally:
            logger.removeFilter(_is_not_about_gxx)


def _is_not_about_gxx(record: logging.LogRecord) -> bool:
    return "g++" not in record.getMessage()
