"""Spread work over an executor without letting it change the results."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import TypeVar

from ..problems import validation as valid

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_JOBS = 256
_IN_FLIGHT = 1024
"""Tasks submitted ahead: enough for a large cluster, and a bound on memory."""


def in_order(
    function: Callable[[Item], Outcome], items: Iterable[Item], executor: Executor | None, jobs: int
) -> Generator[Outcome, None, None]:
    """`map`, on `executor`, or on `jobs` new processes, or here."""
    if valid.count("jobs", jobs, 1, MAX_JOBS) > 1 and executor is not None:
        raise ValueError(f"give an executor or jobs={jobs}, not both")
    if executor is not None:
        yield from _submitted(function, items, executor)
    elif jobs == 1:
        yield from map(function, items)
    else:
        import loky

        pool = loky.ProcessPoolExecutor(jobs)
        try:
            with _deaf_to_interrupts():
                pool.submit(int)  # starts the workers
            yield from _submitted(function, items, pool, cancel=False)
        finally:
            pool.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Ctrl-C reaches every process of a group. Those started here will leave it to this one."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _submitted(
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    executor: Executor,
    cancel: bool = True,
) -> Iterator[Outcome]:
    pending: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= _IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending if cancel else ():
            future.cancel()
