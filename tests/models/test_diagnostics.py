"""Our ESS and R-hat are ArviZ's, for many scalars at once."""

import arviz as az
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from obverse.models.backend.arviz import psis_loo
from obverse.models.health import ess, rhat


@settings(max_examples=40)
@given(st.integers(2, 5), st.integers(20, 300), st.floats(-0.6, 0.95), st.integers(0, 99))
def test_each_scalar_gets_arvizs_figures(chains, draws, memory, seed):
    noise = np.random.default_rng(seed).normal(size=(chains, draws // 2 * 2, 2))
    series = lfilter([1], [1, -memory], noise, axis=1)
    for index, x in enumerate(np.moveaxis(series, -1, 0)):
        assert ess(series)[index] == pytest.approx(float(az.ess(x, method="mean")), rel=0.02)
        expected = max(az.rhat(each, method="split") for each in (x, abs(x - x.mean())))
        assert rhat(x) == pytest.approx(float(expected))


def test_psis_gives_a_coins_leave_one_out_scores():
    theta = np.random.default_rng(0).beta(71, 31, (4, 2000))
    scores, pareto_k = psis_loo(np.log(np.stack([theta, 1 - theta], axis=-1)))
    assert np.exp(scores) == pytest.approx([70 / 101, 30 / 101], abs=0.0015)
    assert (pareto_k < 0.5).all()


def test_a_tiny_scale_changes_nothing():
    series = np.random.default_rng(0).normal(size=(4, 100))
    assert ess(1e-200 * series) == pytest.approx(ess(series))


@pytest.mark.parametrize("series", [np.ones((4, 100)), np.arange(12.0).reshape(4, 3)])
def test_a_constant_or_short_series_has_no_figures(series):
    assert np.isnan([ess(series), rhat(series)]).all()


def test_walkers_that_move_together_count_as_one_chain():
    rng = np.random.default_rng(0)
    together, apart = rng.normal(size=(1, 2000)), rng.normal(size=(20, 2000))
    sizes = ess(np.dstack([together + apart / 100, apart]))
    assert sizes == pytest.approx([2000, 40_000], rel=0.15)
