"""Mixtures, point masses, and regions and modes of awkward shapes."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from obverse.analytic.distributions import (
    BetaDistribution,
    GammaDistribution,
    Kernel,
    MixtureDistribution,
    Numerical,
    PointMasses,
    RoundedDraws,
    normal_scores,
)
from obverse.analytic.numerics import Transform


def mix(*pairs):
    return MixtureDistribution(np.log([weight for weight, _ in pairs]), [part for _, part in pairs])


def uniform(lower, upper):
    return Numerical(Kernel(lower, upper))


def lines(x, density):
    return Numerical(Kernel.piecewise(x, density))


def scores(distribution, x):
    draws = RoundedDraws(x.astype(float), np.spacing(x).astype(float) / 2)
    return normal_scores(distribution, draws, np.random.default_rng(2))


@pytest.mark.parametrize("weight", [6e-159, 1e-9, 0.01])
def test_a_light_point_mass_is_not_the_mode(weight):
    assert mix((weight, 0.5), (1, BetaDistribution(901, 101))).modes() == (0.9,)
    assert mix(
        (weight, 0.5), (1, BetaDistribution(901, 101)), (0.1, BetaDistribution(2, 2))
    ).modes() == approx((0.9,), 1e-4)


def test_a_heavy_point_mass_is_the_mode_and_enters_the_region():
    spiked = mix((0.3, 0.5), (0.7, BetaDistribution(901, 101)))
    assert spiked.modes() == (0.5,)
    spike, slab = spiked.hdi(0.93)
    assert (spike, np.diff(stats.beta.cdf(slab, 901, 101))) == ((0.5, 0.5), approx(0.9))
    assert spiked.hdi(0.25) == (0.5, 0.5)
    assert mix((1e-9, 0.5), (1, BetaDistribution(901, 101))).hdi() == approx(
        BetaDistribution(901, 101).hdi()
    )


def test_point_masses_at_the_ends():
    ends = mix((1, 0), (1, 1), (2, BetaDistribution(1, 1)))
    assert ends.cdf([-0.1, 0, 0.5, 1]) == approx([0, 0.25, 0.5, 1])
    assert ends.ppf([0.1, 0.25, 0.5, 0.7, 0.75, 0.8]) == approx([0, 0, 0.5, 0.9, 1, 1])
    assert ends.modes() == (0, 1)


def test_point_masses_alone_and_nested():
    ours, theirs = (
        PointMasses(range(13), stats.binom.logpmf(range(13), 12, 0.3)),
        stats.binom(12, 0.3),
    )
    q, k = [1e-9, 0.025, 0.5, 0.975, 1], [-1, 0, 3.5, 11, 12]
    for each in (ours, mix((1, ours), (3, mix((1, ours))))):
        assert each.ppf(q).tolist() == theirs.ppf(q).tolist()
        assert each.sf(k) == approx(theirs.sf(k), rel=1e-12)
        assert (each.mean(), each.std(), *each.modes()) == approx((3.6, theirs.std(), 3))


def test_the_quantile_at_a_gap_is_its_near_end():
    assert mix((1, uniform(0, 0.2)), (1, uniform(0.8, 1))).ppf([0.5, 0.75]) == approx([0.2, 0.9])


def test_an_infinite_moment_prevails_however_light():
    heavy = Numerical.from_function(stats.halfcauchy.logpdf, 0)
    assert MixtureDistribution([0, -5000], [GammaDistribution(2, 1), heavy]).mean() == math.inf


def test_a_region_in_several_pieces():
    both = mix((0.3, BetaDistribution(20, 180)), (0.7, BetaDistribution(180, 20)))
    low, high, ends = stats.beta(20, 180), stats.beta(180, 20), np.ravel(both.hdi(0.9))
    density = 0.3 * low.pdf(ends) + 0.7 * high.pdf(ends)
    assert density == approx(density[0], rel=1e-6)
    assert (0.3 * low.cdf(ends) + 0.7 * high.cdf(ends)) @ [-1, 1, -1, 1] == approx(0.9, abs=1e-8)
    assert both.modes() == approx((179 / 198,), abs=1e-8)


def test_regions_and_modes_of_simple_shapes():
    twin = lines([0, 0.2, 0.4, 0.6, 0.8, 1], [0, 1, 0, 0, 1, 0])
    assert np.ravel(twin.hdi(0.75)) == approx([0.1, 0.3, 0.7, 0.9], abs=1e-8)
    assert twin.modes() == approx((0.2, 0.8), abs=1e-9)
    edge = math.sin(math.pi / 8) ** 2
    assert np.ravel(BetaDistribution(0.5, 0.5).hdi(0.5)) == approx([0, edge, 1 - edge, 1], abs=1e-8)
    flat = uniform(0.2, 0.6)
    assert (flat.hdi(0.5), flat.modes()) == (approx((0.3, 0.5), abs=1e-5), ())


@pytest.mark.parametrize("left_out", [1e-2, 1e-5, 1e-7])
def test_a_nearly_full_region_leaves_out_a_triangle_at_each_zero(left_out):
    runs = np.array([0.3 / 2, -0.2 / 2, 0.2, -0.3])
    height = math.sqrt(2 * 0.75 * left_out / np.abs(runs).sum())
    ends = np.ravel(lines([0, 0.3, 0.5, 0.7, 1], [0, 2, 0, 1, 0]).hdi(1 - left_out))
    assert ends - [0, 0.5, 0.5, 1] == approx(height * runs, rel=2e-3)


@pytest.mark.parametrize(
    ("distribution", "stored_as"),
    [
        (BetaDistribution(20.01, 0.01), np.float64),
        (BetaDistribution(1e12, 1e12), np.float32),
        (GammaDistribution(0.001, 1), np.float64),
        (Numerical(Kernel.normal(0.5, 0.1, 0, 1) * Kernel.beta(1e8, 1)), np.float32),
        (mix((1, 0.5), (1, BetaDistribution(8, 4))), np.float64),
        (PointMasses([0.3, 0.6, 0.7]), np.float32),
        (mix((3, 0), (3, 1), (4, BetaDistribution(0.01, 0.01))), np.float64),
    ],
)
def test_rounded_draws_score_as_standard_normal(distribution, stored_as):
    result = scores(distribution, distribution.rvs(4000, random_seed=1).astype(stored_as))
    assert not result.impossible.any()
    assert stats.kstest(result.z, "norm").pvalue > 1e-3


def test_logits_tell_apart_draws_that_round_to_one():
    u = np.random.default_rng(1).exponential(1000, 2000)  # −log(1 − x) under Beta(1, 0.001)
    u += np.log(-np.expm1(-u))
    x = Transform(0, 1)(u).value
    result = normal_scores(
        BetaDistribution(1, 0.001), RoundedDraws(x, np.spacing(x) / 2, u), np.random.default_rng(2)
    )
    assert stats.norm.sf(result.z) == approx(np.exp(-np.logaddexp(0, u) / 1000))


def test_draws_outside_the_support_are_impossible():
    result = scores(mix((1, 0.1), (1, uniform(0.4, 0.6))), np.array([0.1, 0.2, 0.5, 0.7]))
    assert result.impossible.tolist() == [False, True, False, True]
