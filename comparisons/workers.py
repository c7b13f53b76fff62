"""Spread work over an executor without letting it change the results."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from ..problems import validation as valid

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_JOBS = 256
"""More processes than one machine has cores is a slip of the keyboard."""
_IN_FLIGHT = 1024
"""Tasks submitted ahead: enough for a large cluster, and a bound on memory."""


def in_order(
    function: Callable[[Item], Outcome], items: Iterable[Item], executor: Executor | None, jobs: int
) -> Generator[Outcome, None, None]:
    """`map`, on `executor`, or on `jobs` new processes, or here."""
    if valid.count("jobs", jobs, 1, MAX_JOBS) > 1 and executor is not None:
        raise ValueError(f"give an executor or jobs={jobs}, not both")
    if executor is not None and not hasattr(executor, "submit"):
        raise valid.refusal("executor", f"must be an Executor, not {valid.shown(executor)}")
    if jobs == 1 and executor is None:
        yield from map(function, items)
        return
    import loky

    pool: Any = executor or loky.ProcessPoolExecutor(jobs)
    waiting, pending = iter(items), deque[Future[Outcome]]()

    def submit(count: int) -> None:
        pending.extend(pool.submit(function, item) for item in islice(waiting, count))

    try:
        if executor is None:
            with _deaf_to_interrupts():
                submit(1)  # This starts the workers.
        submit(_IN_FLIGHT)
        while pending:
            yield pending.popleft().result()
            submit(1)
    finally:
        if executor is None:
            pool.shutdown(kill_workers=True)
        else:
            for future in pending:
                future.cancel()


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
