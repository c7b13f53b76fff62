"""What belongs to the whole process: its signals, its streams and its exit."""

import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import NoReturn, TextIO

GRACE = 1.5
"""Seconds that an interrupted command has to tidy up."""

_caught: list[int] = []
"""The signals that have asked this process to stop."""


class Status(IntEnum):
    """Exit statuses. Python's own status for a crash is 1, which here would be a verdict."""

    AGREE = DONE = 0
    DISAGREE = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    FAILED = 70


@contextmanager
def owning_the_process() -> Iterator[None]:
    """Run a command with no chatter from libraries, and stop it promptly on Ctrl-C."""
    _catch_signals()
    gc.set_threshold(200_000)  # Loading PyMC makes millions of objects, and next to no garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"  # The workers of --jobs inherit this.
        logging.disable(logging.WARNING)
    try:
        yield
    except Exception as error:
        sys.exit(report_failure(error))
    finally:
        # A library may have swallowed the interrupt, or turned it into an error of its own.
        if _caught:
            _halt(_caught[0])
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        gc.freeze()  # Collecting PyMC's objects one by one would only delay the exit.


def write(stream: TextIO | None, text: str) -> None:
    """Print a line. If the reader has gone, the command still finishes, with its own status."""
    if stream is None or _caught:
        return
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        # Otherwise Python would fail again on flushing it at exit.
        _discard(stream)
        if not isinstance(error, BrokenPipeError) and stream is not sys.stderr:
            raise


def report_failure(error: BaseException) -> Status:
    """Say that a command failed through no fault of its input."""
    if os.environ.get("OBVERSE_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)
    advice = "Set OBVERSE_TRACEBACK=1 to see where."
    write(sys.stderr, f"Error: Obverse failed unexpectedly, with {error!a}. {advice}")
    return Status.FAILED


def _catch_signals() -> None:
    """Turn the first Ctrl-C or SIGTERM into KeyboardInterrupt, and exit soon whatever follows."""

    def interrupt(number: int, frame: object) -> None:
        _caught.append(number)
        if len(_caught) == 1:
            sys.unraisablehook = lambda _: None
            threading.excepthook = lambda _: None
            raise KeyboardInterrupt

    def watch(receiver: socket.socket, _sender: socket.socket) -> None:
        """Halt soon after a signal, even if the main thread is in native code and cannot answer.

        Python writes each signal's number to the socket. The thread holds the sending end too, so
        that it stays open.
        """
        while (number := receiver.recv(1)[0]) not in stops:
            pass
        time.sleep(GRACE)
        _halt(number)

    def forget() -> None:
        """A pool ends its forked workers with SIGTERM, which is not meant for us."""
        signal.set_wakeup_fd(-1)
        for number in stops:
            signal.signal(number, signal.SIG_DFL)

    stops = [s for s in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(s) != signal.SIG_IGN]
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=watch, args=(receiver, sender), daemon=True).start()
    for number in stops:
        signal.signal(number, interrupt)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=forget)


def _halt(number: int) -> NoReturn:
    """Exit now, as a shell expects after this signal, without waiting for any thread."""
    with suppress(Exception):
        if multiprocessing := sys.modules.get("multiprocessing"):
            for worker in multiprocessing.active_children():
                worker.terminate()
        # The line's end, and the cursor that a progress bar hides.
        os.write(2, b"\r\x1b[2K\x1b[?25hInterrupted.\n" if os.isatty(2) else b"Interrupted.\n")
    os._exit(128 + number)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
