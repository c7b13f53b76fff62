"""The logistic-normal die, against integrals over its scores that share none of its code."""

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import softmax

import obverse as ob
from obverse.analytic.distributions import RoundedDraws
from obverse.problems import NoExactAnswer

COUNTS = np.array([3, 1, 0])
MU, SIGMA = np.array([0, 0.5, -0.3]), np.array([0.5, 0.8, 0.6])
CORRELATION = np.array([[1, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1]])
COVARIANCE = np.outer(SIGMA, SIGMA) * CORRELATION
PRIOR = ob.LogisticNormal(MU, SIGMA, CORRELATION)


@pytest.fixture(scope="module")
def post():
    return ob.solve(ob.Die(COUNTS, PRIOR))


def hermite(counts):
    """Points θ, and weights that sum to the probability of one sequence with these counts."""
    nodes, weights = hermegauss(40)
    grid = np.indices((40, 40, 40)).reshape(3, -1).T
    theta = softmax(MU + nodes[grid] @ np.linalg.cholesky(COVARIANCE).T, axis=1)
    return theta, (weights[grid] / weights.sum() * theta**counts).prod(axis=1)


def evidence(counts):
    return hermite(counts)[1].sum()


def log_joint(theta, counts):
    """The log of the prior's density times the probability of one sequence."""
    ratios = np.array([[1, 0, -1], [0, 1, -1]])
    normal = stats.multivariate_normal(ratios @ MU, ratios @ COVARIANCE @ ratios.T)
    return normal.logpdf(np.log(theta) @ ratios.T) + np.log(theta) @ (counts - 1)


def test_evidence_and_moments(post):
    theta, weights = hermite(COUNTS)
    assert post.method == "quadrature"
    assert post.log_sequence_evidence == pytest.approx(np.log(weights.sum()), abs=1e-10)
    mean = np.average(theta, 0, weights)
    assert_allclose(post.mean(), mean, rtol=1e-9)
    assert_allclose(post.var(), np.average((theta - mean) ** 2, 0, weights), rtol=1e-9)


def test_density_and_mode(post):
    probes = post.probes()
    expected = log_joint(probes["theta"], COUNTS) - np.log(evidence(COUNTS))
    assert_allclose(post.log_density(probes), expected, atol=1e-9)
    assert post.pdf([0.5, 0.5, 0]) == 0
    best = optimize.minimize(lambda x: -log_joint(softmax([*x, 0]), COUNTS), [0, 0], tol=1e-9)
    assert_allclose(post.map, softmax([*best.x, 0]), atol=1e-6)


def test_prediction(post):
    expected = 3 * evidence(COUNTS + np.array([0, 1, 2])) / evidence(COUNTS)
    assert post.predictive(3).pmf([0, 1, 2]) == pytest.approx(expected, rel=1e-9)


def test_leave_one_out():
    counts = np.array([0, 2, 0])
    expected = 2 * np.log(evidence(counts) / evidence(counts // 2))
    assert ob.solve(ob.Die(counts, PRIOR)).elpd_loo() == pytest.approx(expected, rel=1e-9)


def test_draws_follow_the_marginals_and_the_joint(post):
    draws = post.rvs((4, 1000), random_seed=1)
    for face, marginal in enumerate(post.marginals):
        assert stats.kstest(marginal.cdf(draws[..., face].ravel()), "uniform").pvalue > 1e-3
    observed = {"theta": RoundedDraws(draws, np.spacing(draws))}
    scores = post.independent_scores(observed, [], np.random.default_rng(2))
    z = np.reshape([*scores.values()], (2, -1))
    assert_allclose(z @ z.T / 4000, np.eye(2), atol=4 * np.sqrt(2 / 4000))


@pytest.mark.slow
def test_orderings_with_no_data_are_normal_probabilities():
    prior = ob.solve(ob.Die([0, 0, 0], PRIOR))
    leads = np.array([[1, -1, 0], [1, 0, -1]])
    mean, covariance = leads @ MU, leads @ COVARIANCE @ leads.T
    assert prior.p_greater(1, 3) == pytest.approx(stats.norm.cdf(mean[1] / covariance[1, 1] ** 0.5))
    both = stats.multivariate_normal(-mean, covariance).cdf([0, 0])
    likeliest = prior.p_likeliest()
    assert likeliest[0] == pytest.approx(both, abs=1e-7)
    assert likeliest.sum() == pytest.approx(1, abs=1e-8)
    rises = np.array([[-1, 0, 1], [0, 1, -1]])
    ordered = stats.multivariate_normal(-rises @ MU, rises @ COVARIANCE @ rises.T).cdf([0, 0])
    assert prior.p_order([1, 3, 2]) == pytest.approx(ordered, abs=1e-7)


def test_an_unlikely_order_keeps_its_logarithm():
    prior = ob.solve(ob.Die([0, 0, 0], ob.LogisticNormal([5, 0, 0], 0.1)))
    expected = stats.norm.logsf(5 / np.sqrt(0.02))
    assert prior.log_p_order([1, 2]) == pytest.approx(expected, rel=1e-8)


def test_the_posterior_is_the_next_prior(post):
    later = ob.solve(ob.Die([0, 1, 2], str(post.as_prior())))
    expected = 3 * evidence(COUNTS + np.array([0, 1, 2])) / evidence(COUNTS)
    assert later.log_evidence == pytest.approx(np.log(expected), abs=1e-9)


def test_a_trillion_rolls_swamp_the_prior():
    counts = np.array([6, 3, 1]) * 10**11
    post, mle, rolls = ob.solve(ob.Die(counts, PRIOR)), counts / counts.sum(), 1e12
    assert post.log_evidence == pytest.approx(log_joint(mle, 0 * mle) - 2 * np.log(rolls), abs=1e-8)
    assert post.marginal(1).std() == pytest.approx(np.sqrt(0.6 * 0.4 / rolls), rel=1e-8)


@pytest.mark.slow
def test_a_very_wide_prior_keeps_means_that_sum_to_one():
    post = ob.solve(ob.Die([0, 0, 0], ob.LogisticNormal(0, [100, 0.001, 1])))
    assert post.mean().sum() == pytest.approx(1, abs=1e-10)


def test_a_wide_prior_peaks_towards_each_corner():
    modes = ob.solve(ob.Die([0, 0, 0], ob.LogisticNormal(0, 3))).modes
    assert_allclose(modes, np.eye(3), atol=1e-9)


@pytest.mark.parametrize(("heads", "tails", "sigma"), [(7, 3, 1), (10**12, 0, 5), (10**9, 5, 1e-4)])
def test_two_faces_are_a_logit_normal_coin(heads, tails, sigma):
    prior = ob.LogisticNormal([1, 0], [0.6 * sigma, 0.8 * sigma])
    die = ob.solve(ob.Die([heads, tails], prior))
    coin = ob.solve(ob.Coin(heads, tails, ob.LogitNormal(1, sigma)))
    assert die.log_evidence == pytest.approx(coin.log_evidence, rel=1e-9)
    assert_allclose(die.eti()[0], coin.eti(), rtol=1e-15, atol=1e-6 * coin.std())
    assert die.p_greater(2, 1) == pytest.approx(coin.cdf(0.5))


def test_a_mixture_with_a_dirichlet_has_the_coins_weights_and_mode():
    die = ob.Mixture([1, 1], [ob.LogisticNormal([1, 0], [0.3, 0.4]), ob.Dirichlet([5, 4])])
    coin = ob.Mixture([1, 1], [ob.LogitNormal(1, 0.5), ob.Beta(5, 4)])
    die, coin = ob.solve(ob.Die([3, 2], die)), ob.solve(ob.Coin(3, 2, coin))
    assert_allclose(die.weights, coin.weights)
    assert die.map[0] == pytest.approx(coin.map, abs=1e-6)


def test_four_faces_have_no_exact_answer():
    prior = ob.Mixture([1, 1], [ob.Fair(), ob.LogisticNormal(0, 1)])
    with pytest.raises(NoExactAnswer, match=r"no exact answer.*`sample` works"):
        ob.solve(ob.Die([1, 2, 3, 4], prior))
