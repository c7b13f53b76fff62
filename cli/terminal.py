"""Notes and progress, which go to standard error."""

import sys
from contextlib import AbstractContextManager, nullcontext

from ..display import printable
from .process import write

LOADING = "Loading"
SAMPLING = "Sampling (a new kind of model compiles first)"


def note(text: str) -> None:
    """Tell the user something that is not a result, on one line."""
    write(sys.stderr, printable(text))


def working(description: str, *, slow: bool = True) -> AbstractContextManager[object]:
    """Show a moving bar while a block runs, if it may be slow and someone is watching."""
    if not (slow and sys.stderr and sys.stderr.isatty()):
        return nullcontext()
    from ..display.progress import progress

    return progress(description)
