"""One line of progress on standard error, for a call that runs long in a terminal or a notebook.

A public call opens `progress`. Any layer beneath it may `report` what it is doing, which costs next
to nothing, and does nothing if no one is watching. A result that leaves work until it is asked for
remembers `is_wanted()`, so that `progressbar=False` silences that work too.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.table import Table

DELAY = 2.0
"""Seconds before anything is shown, so that a quick call leaves no trace."""
_REFRESH = 0.2
"""Seconds between drawings."""
_BLANK = {"text/plain": ""}
"""A notebook output that shows nothing."""


@dataclass
class _Line:
    """What there is to show. The working thread writes it, and another draws it."""

    description: str
    is_wanted: bool
    detail: str = ""
    share: float | None = None
    is_counting: bool = False
    """Whether a block with a total is open. Its count says more than any report within it."""


_LINE: ContextVar[_Line | None] = ContextVar("progress", default=None)


@contextmanager
def progress(
    description: str, total: int | None = None, *, show: bool = True
) -> Iterator[Callable[[int], None]]:
    """Show progress once the block has run for `DELAY`, and yield a function that counts steps.

    Blocks may nest. They share the line of the outermost, which alone decides whether it is shown.
    """
    with _line(description, show) as line:
        if line.is_counting or not total:
            if description != line.description:
                report(description.lower())
            yield lambda steps: None
            return

        def advance(steps: int) -> None:
            line.share = (line.share or 0) + steps / total

        line.detail = "" if description == line.description else description.lower()
        line.share, line.is_counting = 0.0, True
        try:
            yield advance
        finally:
            line.detail, line.share, line.is_counting = "", None, False


def report(detail: str, share: float | None = None) -> None:
    """Say what is being done now and, if that is known, what share of it is done."""
    line = _LINE.get()
    if line and not line.is_counting:
        line.detail, line.share = detail, share


def is_wanted() -> bool:
    """Whether the call that is under way, if there is one, has left progress turned on."""
    line = _LINE.get()
    return line is None or line.is_wanted


@contextmanager
def _line(description: str, show: bool) -> Iterator[_Line]:
    if outer := _LINE.get():
        yield outer
        return
    line, finished = _Line(description, show), threading.Event()
    painter = threading.Thread(target=_paint, args=(line, sys.stderr, finished), daemon=True)
    is_shown = show and _is_watched()
    token = _LINE.set(line)
    if is_shown:
        painter.start()
    try:
        yield line
    finally:
        _LINE.reset(token)
        finished.set()
        if is_shown:
            painter.join()


def _is_watched() -> bool:
    """Workers stay silent, or each would draw over the line of the call that started them."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        return False
    if threading.current_thread() is not threading.main_thread():
        return False
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _paint(line: _Line, stream: TextIO, finished: threading.Event) -> None:
    started = time.monotonic()
    if finished.wait(DELAY):
        return
    with _canvas(stream) as draw:
        while not finished.is_set():
            draw(_row(line, time.monotonic() - started))
            finished.wait(_REFRESH)


@contextmanager
def _canvas(stream: TextIO) -> Iterator[Callable[["Table"], None]]:
    """A function that draws a row over the last one. Nothing of it is left afterwards."""
    from rich.console import Console  # It takes longer to load than most calls take to run.
    from rich.live import Live

    console = Console(file=stream)
    if console.is_jupyter:
        # There Live needs ipywidgets, and without it warns at every refresh.
        from IPython.display import display

        handle = display(_BLANK, raw=True, display_id=True)
        yield handle.update
        handle.update(_BLANK, raw=True)
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield partial(live.update, refresh=True)


def _row(line: _Line, elapsed: float) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    words = f"{line.description}: {line.detail}" if line.detail else line.description
    share = line.share
    if share is None:
        bar, done = ProgressBar(total=None, width=20), ""
    else:
        bar, done = ProgressBar(total=1, completed=share, width=20), f"{share:.0%}"
    minutes, seconds = divmod(int(elapsed), 60)
    row = Table.grid(padding=(0, 1))
    row.add_row(Text(words), bar, done, f"{minutes}:{seconds:02}")
    return row
