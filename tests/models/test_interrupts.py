"""A Ctrl-C that a library swallows still stops the work."""

import signal
import time
from contextlib import suppress

import pytest

from obverse.models.backend.interrupts import interruptible


@pytest.mark.slow
def test_a_swallowed_interrupt_comes_again():
    finished = False
    with pytest.raises(KeyboardInterrupt), interruptible():
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        for _ in range(2000):
            time.sleep(0.01)
        finished = True
    assert not finished
