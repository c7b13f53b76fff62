"""Quadrature of a plain log density, wherever its mass lies and whatever its shape."""

import json
import math
from itertools import pairwise

import numpy as np
import pytest
from function_problem import solve_function
from hard_densities import HARD_DENSITIES
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import gammaln, log_expit

from obverse.analytic import NoExactAnswer
from obverse.analytic.distributions import RoundedDraws

LEVELS = [1e-6, 0.025, 0.5, 0.9]


def normal(x, mu=0.0, sigma=1.0):
    return -(((x - mu) / sigma) ** 2) / 2 - np.log(sigma * math.sqrt(2 * math.pi))


def line(log_f, hints=()):
    return solve_function(log_f, "x", hints)


def plane(log_f):
    return solve_function(log_f, "xy")


@pytest.mark.parametrize("exact", HARD_DENSITIES, ids=lambda exact: exact.dist.name)
def test_known_distributions(exact):
    posterior = line(lambda x: exact.logpdf(x) - 12.5)
    assert abs(posterior.log_evidence + 12.5) < 1e-10
    assert posterior.mean() == pytest.approx(exact.mean(), abs=1e-8 * exact.std())
    assert posterior.std() == pytest.approx(exact.std(), rel=1e-8, abs=0)
    x = exact.ppf(LEVELS)
    assert posterior.cdf(x) == pytest.approx(exact.cdf(x), abs=1e-9)
    assert posterior.ppf(LEVELS) == pytest.approx(x, abs=1e-6 * exact.std(), rel=1e-15)


@pytest.mark.slow
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-1e9, 1e9), st.floats(-4, 9), st.floats(0.5, 50))
def test_any_place_scale_and_tail(loc, log_scale, nu):
    exact = stats.t(nu, loc, 10**log_scale)
    posterior = line(exact.logpdf)
    assert abs(posterior.log_evidence) < 1e-9 + posterior.evidence_error < 1e-5
    x = exact.ppf(0.8)
    assert posterior.cdf(x) == pytest.approx(exact.cdf(x), abs=1e-7)


@pytest.mark.parametrize(
    ("exact", "mean", "std"),
    [
        (stats.cauchy(), math.nan, math.nan),
        (stats.halfcauchy(), math.inf, math.inf),
        (stats.pareto(1.5), 3, math.inf),
    ],
)
def test_moments_that_do_not_exist(exact, mean, std):
    posterior = line(exact.logpdf)
    assert (posterior.mean(), posterior.std()) == pytest.approx((mean, std), nan_ok=True)


def test_far_tails_regions_and_modes():
    posterior = line(normal)
    assert posterior.logcdf(-50) == pytest.approx(stats.norm.logcdf(-50))
    assert posterior.hdi() == pytest.approx((-1.959964, 1.959964), abs=1e-5)
    assert json.loads(json.dumps(posterior.to_dict()))["std"] == pytest.approx(1)
    falling = line(stats.expon.logpdf)
    assert falling.hdi() == pytest.approx((0, math.log(20)), abs=1e-6)
    assert falling.marginal("x").modes() == (0,)


def test_distant_modes_and_a_spike_that_only_a_hint_finds():
    apart = line(lambda x: np.logaddexp(normal(x, -500, 0.001), normal(x, 3000, 0.01)))
    assert apart.cdf(0) == pytest.approx(0.5, abs=1e-8)
    assert len(apart.hdi()) == 2
    spike = line(lambda x: np.logaddexp(normal(x), normal(x, 0.7, 1e-6)), hints=[0.7000003])
    assert spike.log_evidence == pytest.approx(math.log(2), abs=1e-9)


def test_rounding_far_out_is_not_taken_for_mass():
    def beta_binomial(k):
        after = gammaln(3 + k / 2) + gammaln(7 + k / 2) - gammaln(10 + k)
        return stats.halfcauchy.logpdf(k) + after - 2 * gammaln(k / 2) + gammaln(k)

    def product(k):
        heads, tails = k / 2 + np.arange(3), k / 2 + np.arange(7)
        return np.prod(heads) * np.prod(tails) / np.prod(k + np.arange(10))

    evidence = stats.halfcauchy.expect(product, epsabs=0, epsrel=1e-10)
    assert line(beta_binomial).log_evidence == pytest.approx(math.log(evidence), abs=1e-7)


@pytest.mark.parametrize(
    ("log_f", "words"),
    [
        (lambda x: 0 * x, "improper"),
        (log_expit, "improper"),
        (lambda x: -np.log(x) - x, "improper"),
        (lambda x: -np.log1p(np.abs(x)), "improper"),
        (lambda x: np.logaddexp(normal(x), -400), "improper"),
        (lambda x: np.where(x < 30, 0 * np.log(x), np.nan), "cannot be measured"),
        (lambda x: normal(x, 1e6, 1e-12), "narrower than the spacing"),
        (lambda x: np.where(np.abs(x - 0.5) < 0.2, np.nan, normal(x)), "not a number"),
        (lambda x: normal(x) + np.sin(1e9 * x), "too rough"),
    ],
)
def test_no_doubtful_result(log_f, words):
    with pytest.raises(NoExactAnswer, match=words):
        line(log_f)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("log_f", "means", "stds"),
    [
        (lambda x, y: normal(x, 100, 5) + normal(y, 2 * x, 1e-5), (100, 200), (5, 10)),
        (lambda x, y: normal(x, 0, 3) + normal(y, 0, np.exp(x / 2)), (0, 0), (3, math.exp(2.25))),
        (lambda x, y: normal(x) + normal(y, x * x, 0.1), (0, 1), (1, 2.01**0.5)),
        (lambda x, y: normal(x, 1e6, 1e-9) + normal(y, 1e-7, 1e-12), (1e6, 1e-7), (1e-9, 1e-12)),
        (
            lambda x, y: np.where(abs(x - 12.3) < y, -y - math.log(2), -np.inf),
            (12.3, 2),
            (2**0.5,) * 2,
        ),
        (
            lambda x, y: (
                np.logaddexp(
                    normal(x, -3, 0.1) + normal(y, 3, 0.1), normal(x, 3, 0.1) + normal(y, -3, 0.1)
                )
                - math.log(2)
            ),
            (0, 0),
            (9.01**0.5,) * 2,
        ),
    ],
    ids=["correlated", "funnel", "banana", "narrow", "wedge", "two modes"],
)
def test_two_parameters(log_f, means, stds):
    posterior = plane(log_f)
    assert abs(posterior.log_evidence) < 1e-8
    assert np.abs((posterior.mean() - means) / stds).max() < 1e-7
    assert posterior.std() == pytest.approx(stds, rel=1e-7, abs=0)


@pytest.mark.slow
def test_many_kinks_are_not_taken_for_noise():
    kinks = np.random.default_rng(0).normal(size=12)

    def kinked(x):
        return -np.abs(np.subtract.outer(x, kinks)).sum(axis=-1) / 12

    ends = [-60, *np.sort(kinks), 60]
    mass = sum(integrate.quad(lambda x: np.exp(kinked(x)), *pair)[0] for pair in pairwise(ends))
    posterior = plane(lambda x, y: kinked(x) + normal(y))
    assert posterior.log_evidence == pytest.approx(math.log(mass), abs=1e-8)


def test_a_narrow_mode_beside_a_wide_one_is_found():
    def log_f(x, y):
        wide, narrow = normal(x, 300) + normal(y, -70), normal(x, 312, 0.2) + normal(y, -79, 0.2)
        return np.logaddexp(wide, narrow)

    assert plane(log_f).log_evidence == pytest.approx(math.log(2), abs=1e-8)


@pytest.mark.parametrize("log_f", [lambda x, y: normal(x + y), lambda x, y: normal(x) + 0 * y])
def test_an_improper_plane(log_f):
    with pytest.raises(NoExactAnswer, match="improper"):
        plane(log_f)


@pytest.mark.slow
@pytest.mark.parametrize("kink", [0, 1], ids=["lattice", "adaptive"])
def test_draws_and_scores_follow_the_dependence(kink):
    first = stats.laplace() if kink else stats.norm()
    posterior = plane(lambda x, y: normal(y, 0.6 * x, 0.8) - (abs(x) if kink else x * x / 2))
    rng = np.random.default_rng(0)
    drawn = posterior.draw(1000, rng)
    noise = (drawn["y"] - 0.6 * drawn["x"]) / 0.8
    assert stats.kstest(drawn["x"], first.cdf).pvalue > 0.01
    assert stats.kstest(noise, "norm").pvalue > 0.01
    x, marginal = np.array([-2.0, 0.3]), posterior.marginal("x")
    assert marginal.logpdf(x) == pytest.approx(first.logpdf(x), abs=1e-6)
    assert marginal.cdf(x) == pytest.approx(first.cdf(x), abs=1e-8)
    assert marginal.hdi() == pytest.approx(first.interval(0.95), abs=1e-4)
    stored = {name: RoundedDraws(x[None], np.zeros((1, 1000))) for name, x in drawn.items()}
    scores = posterior.independent_scores(stored, [drawn["x"][None], drawn["y"][None]], rng)
    assert scores["y"][0] == pytest.approx(noise, abs=1e-3)
