"""The one rule for healthy chains."""

import numpy as np
import pytest
from scipy import signal

from obverse.models.health import Health


def chains(count=4, length=1000, memory=0.0):
    noise = np.random.default_rng(0).normal(size=(count, length + 500))
    return signal.lfilter([1], [1, -memory], noise)[:, 500:]


@pytest.mark.parametrize(
    "values", [chains(), chains(1), np.exp(9 * chains()), chains(64, 500, 0.9)]
)
def test_sound_chains_have_no_fault(values):
    assert Health.of({"x": values}, divergences=3).fault is None


def test_the_ess_is_that_of_an_autoregression():
    assert Health.of({"x": chains(4, 5000, 0.6)}).ess == pytest.approx(20_000 / 4, rel=0.1)


@pytest.mark.parametrize(
    ("values", "divergences", "words"),
    [
        (chains(4, 99), None, "only 396 draws"),
        (chains(4, 5000, 0.97), None, "effective sample size of only"),
        (np.dstack([chains(), chains() + np.arange(4)[:, None]]), None, "x[1] have not mixed"),
        (chains(64, 500) + np.linspace(0, 2, 500), None, "have not mixed"),
        (np.ones((4, 1000)), None, "never move"),
        (chains(), 41, "41 diverged"),
    ],
)
def test_each_fault_is_named(values, divergences, words):
    assert words in Health.of({"x": values}, divergences).fault
