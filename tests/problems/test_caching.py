"""Threads that work on different objects never wait for each other's cached properties."""

import threading
from concurrent.futures import ThreadPoolExecutor

from obverse.problems.caching import cached_property


def test_two_threads_can_be_inside_one_property_at_once():
    both_inside = threading.Barrier(2, timeout=10)

    class Work:
        @cached_property
        def turn(self):
            return both_inside.wait()

    works = [Work(), Work()]
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda work: work.turn, works)) == [0, 1]
    assert sorted(work.turn for work in works) == [0, 1]
