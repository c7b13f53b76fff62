"""Calibration of right and wrong samplers, on one worker and on several."""

import contextlib
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cases import CASES

import obverse as ob

COIN = ob.Coin(7, 3, ob.Beta(2, 2))


def beta_sampler(shapes):
    return lambda coin, seed: np.random.default_rng(seed).beta(*shapes(*coin.counts), 400)


conjugate = beta_sampler(lambda h, t: (h + 2, t + 2))


def run(sampler, problem=COIN, simulations=200, **options):
    return ob.calibrate(problem, simulations, sampler=sampler, random_seed=1, **options)


@pytest.mark.parametrize("name", ["spike and slab", "gamma rate", "unpooled dice"])
@pytest.mark.slow
@pytest.mark.exhaustive
def test_our_nuts_is_calibrated(name):
    result = run(None, CASES[name], 20, draws=400)
    assert result.verdict == "agree", result


@pytest.mark.slow
def test_a_right_sampler_agrees_and_its_histograms_add_up():
    result = run(conjugate)
    assert result
    assert result.rank_histogram.sum() == 200
    assert result.cdf_histogram == pytest.approx(10, rel=0.1)
    assert result.to_dict()["simulations"] == 200


@pytest.mark.slow
def test_draws_that_round_to_the_bounds_are_no_fault():
    sampler = beta_sampler(lambda h, t: (h + 0.005, t + 0.005))
    assert run(sampler, ob.Coin(7, 3, ob.Beta(0.005, 0.005)))


@pytest.mark.slow
def test_ignoring_the_data_passes_the_ranks_but_not_the_exact_cdf():
    result = run(beta_sampler(lambda h, t: (2, 2)))
    assert result.verdict == "disagree"
    assert "do not follow the data" in result.reason
    assert result.p_values["ranks"] > 0.01


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        (beta_sampler(lambda h, t: (h + 3, t + 2)), "shifted up"),
        (beta_sampler(lambda h, t: (2 * h + 4, 2 * t + 4)), "too narrow"),
        (beta_sampler(lambda h, t: (t + 2, h + 2)), "do not follow the data"),
        (lambda coin, seed: conjugate(coin, seed) + 0.5, "outside the support"),
    ],
)
def test_wrong_samplers_are_caught_and_described(sampler, words):
    result = run(sampler, simulations=50)
    assert result.verdict == "disagree"
    assert words in result.reason


@pytest.mark.parametrize(
    ("sampler", "simulations", "words"),
    [
        (lambda coin, seed: np.repeat(conjugate(coin, seed)[:4], 100), 50, "too slowly"),
        (lambda coin, seed: np.repeat(conjugate(coin, seed)[:1], 100), 50, "too slowly"),
        (lambda coin, seed: np.full(100, np.nan), 200, "NaN"),
        (conjugate, 5, "needs 20 simulations"),
    ],
)
def test_what_cannot_be_judged_is_inconclusive(sampler, simulations, words):
    result = run(sampler, simulations=simulations)
    assert result.verdict == "inconclusive"
    assert words in result.reason


def test_right_marginals_with_the_wrong_dependence_are_caught():
    def sorted_together(coins, seed):
        rng = np.random.default_rng(seed)
        draws = rng.beta(np.add(coins.heads, 1), np.add(coins.tails, 1), (200, 2))
        return rng.permutation(np.sort(draws, axis=0))[None]

    assert "wrong dependence" in run(sorted_together, ob.Coins([3, 9], [7, 4]), 20).reason


def test_fits_that_fail_are_counted_and_rule_out_agreement():
    failed = []

    def fragile(coin, seed):
        if coin.heads == 0:
            failed.append(seed)
            raise RuntimeError("no heads to start from")
        return conjugate(coin, seed)

    result = run(fragile, simulations=100)
    assert (result.verdict, result.simulations, result.failed) == ("inconclusive", 100, len(failed))
    assert f"seed {failed[0]}, RuntimeError: no heads to start from" in result.reason
    assert result.rank_histogram.sum() == 100 - len(failed)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_an_interrupt_that_the_sampler_swallows_is_still_an_interrupt():
    def stoical(coin, seed):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return conjugate(coin, seed)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(stoical)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_threads_and_processes_change_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))  # so that there is no pgrep
    alone = run(conjugate, simulations=45).to_dict()
    with ThreadPoolExecutor(3) as pool:
        assert run(conjugate, simulations=45, executor=pool).to_dict() == alone
    assert run(conjugate, simulations=45, jobs=2).to_dict() == alone


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_dask_cluster_changes_nothing():
    distributed = pytest.importorskip("distributed")

    def work(**where):
        checks = ob.check_all([COIN, ob.Coin(3, 9)], claim="beta(9, 5)", random_seed=1, **where)
        assert [result.verdict for result in checks] == ["agree", "disagree"]
        return [result.to_dict() for result in (*checks, run(conjugate, simulations=25, **where))]

    alone = work()
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(dashboard_address=None, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        np.testing.assert_equal(work(executor=client.get_executor()), alone)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="simulations must be at least 2, but is 0"):
        run(conjugate, simulations=0)
    with pytest.raises(ValueError, match="sampler must be a function, not 'nuts'"):
        run("nuts")
    with pytest.raises(ValueError, match="improper"):
        run(None, ob.Rate(9, 3))
    with pytest.raises(ValueError, match="executor must be an Executor"):
        run(conjugate, executor=2)
    with pytest.raises(ValueError, match="not both"), ThreadPoolExecutor() as pool:
        run(conjugate, executor=pool, jobs=2)
