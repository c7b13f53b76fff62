"""What must hold for every prior and every count."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import roots_legendre

import obverse as ob
from obverse.analytic.coin import observe

pytestmark = pytest.mark.slow

seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def powers_of_ten(low, high):
    return st.floats(low, high).map(lambda power: 10.0**power)


# Sixty-fourths, so that mirroring a prior rounds nothing.
rates = st.integers(0, 64).map(lambda n: n / 64)
bounds = st.just([0, 1]) | st.lists(rates, min_size=2, max_size=2, unique=True).map(sorted)
counts = st.integers(0, 30) | powers_of_ten(1, 12).map(int)
shapes = powers_of_ten(-3, 6)


@st.composite
def lines(draw):
    x = sorted(draw(st.lists(rates, min_size=2, max_size=5, unique=True)))
    heights = st.lists(st.integers(0, 5), min_size=len(x), max_size=len(x)).filter(any)
    return ob.Piecewise(x, draw(heights))


def densities(shapes):
    single = st.one_of(
        st.builds(lambda a, b, ends: ob.Beta(a, b, *ends), shapes, shapes, bounds),
        st.builds(
            lambda m, s, ends: ob.TruncatedNormal(m, s, *ends), rates, powers_of_ten(-3, 1), bounds
        ),
        st.builds(ob.LogitNormal, st.floats(-3, 3), powers_of_ten(-2, 0.3)),
        lines(),
    )
    return single | st.builds(ob.Mixture, st.just([1, 3]), st.tuples(single, single))


atoms = st.builds(ob.Point, rates)
priors = densities(shapes) | st.builds(
    ob.Mixture, st.just([1, 1]), st.tuples(atoms, densities(shapes))
)


def mirrored(prior):
    match prior:
        case ob.Beta(a, b, lower, upper):
            return ob.Beta(b, a, 1 - upper, 1 - lower)
        case ob.TruncatedNormal(mu, sigma, lower, upper):
            return ob.TruncatedNormal(1 - mu, sigma, 1 - upper, 1 - lower)
        case ob.LogitNormal(mu, sigma):
            return ob.LogitNormal(-mu, sigma)
        case ob.Piecewise(x, density):
            return ob.Piecewise([1 - knot for knot in x[::-1]], density[::-1])
        case ob.Point(value):
            return ob.Point(1 - value)
    return ob.Mixture(prior.weights, [mirrored(part) for part in prior.components])


@seeded
@given(st.integers(0, 10**6), st.integers(0, 10**6), densities(powers_of_ten(0, 4)))
def test_the_density_integrates_to_one(heads, tails, prior):
    post = ob.solve(ob.Coin(heads, tails, prior))
    tail = np.geomspace(1e-11, 0.5, 60)
    edges = np.unique([*post.ppf([*tail, *(1 - tail)]), *np.linspace(0, 1, 257)])
    nodes, weights = roots_legendre(30)
    half = np.diff(edges)[:, None] / 2
    total = (post.pdf(edges[:-1, None] + half * (1 + nodes)) * half * weights).sum()
    assert total == approx(1, abs=1e-7)


@seeded
@given(counts, counts, priors)
def test_ppf_inverts_cdf(heads, tails, prior):
    post = ob.solve(ob.Coin(heads, tails, prior))
    q = np.array([1e-12, 1e-6, 0.025, 0.5, 0.975])
    x = post.ppf(q)
    rounding = 4 * np.spacing(x) + 1e-305
    assert (post.cdf(x - rounding) <= q * (1 + 1e-7)).all()
    assert (post.cdf(x + rounding) >= q * (1 - 1e-7)).all()


@seeded
@given(counts, counts, priors)
def test_swapping_heads_and_tails_mirrors_the_answer(heads, tails, prior):
    one = ob.solve(ob.Coin(heads, tails, prior))
    other = ob.solve(ob.Coin(tails, heads, mirrored(prior)))
    assert one.log_evidence == approx(other.log_evidence, rel=1e-9, abs=1e-9)
    assert one.mean() == approx(1 - other.mean(), abs=1e-6 * one.std() + 1e-15)
    assert one.std() == approx(other.std(), rel=1e-6, abs=1e-15)
    assert one.logcdf(37 / 128) == approx(other.logsf(91 / 128), rel=1e-7, abs=1e-9)


@seeded
@given(st.lists(st.tuples(counts, st.integers(0, 200)), min_size=2, max_size=3), priors, st.data())
def test_batches_in_any_order_equal_one_batch(batches, prior, data):
    at_once = ob.solve(ob.Coin(*np.sum(batches, axis=0), prior))
    post = ob.solve(ob.Coin(prior=prior))
    rate = post.marginal()
    for batch in data.draw(st.permutations(batches)):
        post, rate = post.update(*batch), observe(rate, *batch)[1]
    assert post.log_evidence == approx(at_once.log_evidence, rel=1e-9, abs=1e-9)
    for stepwise in (post, rate):
        assert stepwise.mean() == approx(at_once.mean(), abs=1e-6 * at_once.std() + 1e-15)
        assert stepwise.std() == approx(at_once.std(), rel=1e-6, abs=1e-15)


@seeded
@given(st.tuples(*[st.integers(0, 100)] * 4), priors)
def test_the_spelling_of_a_posterior_is_the_next_prior(counts, prior):
    first = ob.solve(ob.Coin(*counts[:2], prior))
    later = ob.solve(ob.Coin(*counts[2:], first.to_dict()["posterior"]))
    whole = first.update(*counts[2:])
    sequence = first.log_sequence_evidence + later.log_sequence_evidence
    assert sequence == approx(whole.log_sequence_evidence, rel=1e-9, abs=1e-8)
    assert later.mean() == approx(whole.mean(), abs=1e-6 * whole.std() + 1e-15)
