"""Ctrl-C, which a library may swallow."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE = 1.0
"""Seconds after which a block that is still running is interrupted again."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt after the block if Ctrl-C was pressed in it, even if it was caught.

    `pm.sample` catches it and returns the draws so far, and a verdict must not rest on those.
    Numba's compiler drops it if it comes during a call back from LLVM.
    """
    before = signal.getsignal(signal.SIGINT)
    pressed: list[int] = []
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return

    again = threading.Timer(_PATIENCE, _thread.interrupt_main)

    def note(number: int, frame: Any) -> None:
        try:
            before(number, frame)
        except KeyboardInterrupt:
            if not pressed:
                again.start()
            pressed.append(number)
            raise

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        again.cancel()
        signal.signal(signal.SIGINT, before)
        if pressed:
            raise KeyboardInterrupt
