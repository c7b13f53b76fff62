"""Partial pooling, against reference figures and plain quadrature on a fixed grid."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import betainc, expit, logit

import obverse as ob
from obverse.analytic import NoExactAnswer
from obverse.analytic.distributions import RoundedDraws, normal_scores
from obverse.analytic.numerics import Transform
from obverse.analytic.numerics.special import log_dirichlet_multinomial

# Tarone (1982): rats with and without tumours.
# fmt: off
TUMOURS = [
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 3, 2, 2, 2, 2, 2, 2, 2, 2,
    2, 1, 5, 2, 5, 2, 7, 7, 3, 3, 2, 9, 10, 4, 4, 4, 4, 4, 4, 4, 10, 4, 4, 4, 5, 11, 12, 5, 5,
    6, 5, 6, 6, 6, 6, 16, 15, 15, 9, 4,
]
HEALTHY = [
    20, 20, 20, 20, 20, 20, 20, 19, 19, 19, 19, 18, 18, 17, 19, 19, 19, 19, 18, 18, 17, 17, 24,
    23, 22, 21, 18, 18, 18, 18, 18, 18, 9, 44, 17, 41, 15, 42, 40, 17, 17, 11, 39, 40, 16, 16,
    16, 16, 16, 16, 16, 38, 15, 15, 15, 17, 35, 37, 15, 15, 17, 14, 16, 14, 14, 14, 36, 31, 32,
    15, 10,
]
# fmt: on


def solve(heads, tails, prior=None, rho_prior=None):
    return ob.solve(ob.Coins(heads, tails, prior=prior, pooling="partial", rho_prior=rho_prior))


def gauss(edges):
    x, w = np.polynomial.legendre.leggauss(8)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + x)).ravel(), (half * w).ravel()


def on_a_grid(heads, tails, at, mu_range=(1e-9, 1 - 1e-9), rho_range=(1e-10, 1 - 1e-9)):
    """The log evidence, P(θ₁ ≤ at) and P(μ ≤ at), under uniform priors on these ranges."""
    near = logit(at) + np.outer([-1, 0, 1], 2.0 ** np.arange(-12, 3)).ravel()
    u, du = gauss(np.unique(np.append(near, np.arange(-21, 22, 1.5)).clip(*logit(mu_range))))
    v, dv = gauss(np.unique(np.arange(-24, 23, 1.5).clip(*logit(rho_range))))
    a, b = np.outer(expit(u), np.exp(-v)), np.outer(expit(-u), np.exp(-v))
    weights = np.outer(du * stats.logistic.pdf(u), dv * stats.logistic.pdf(v))
    for h, t in zip(heads, tails, strict=True):
        # One flip after another, as in Pólya's urn.
        for i in range(h):
            weights *= (a + i) / (a + b + i) * (t + i + 1) / (i + 1)
        for i in range(t):
            weights *= (b + i) / (a + b + h + i)
    total = weights.sum()
    below = (weights * betainc(a + heads[0], b + tails[0], at)).sum()
    evidence = np.log(total / np.ptp(mu_range) / np.ptp(rho_range))
    return evidence, below / total, weights[u < logit(at)].sum() / total


@pytest.mark.slow
def test_rat_tumours():
    post = solve(TUMOURS, HEALTHY)
    assert post.evidence_error < 1e-7
    assert post.log_evidence == pytest.approx(-163.04354315106383, abs=1e-7)
    assert post.mu.mean() == pytest.approx(0.14456289701952704, rel=1e-7)
    assert post.rho.mean() == pytest.approx(0.06513594794814911, rel=1e-7)
    means = [0.06215987489787359, 0.11212765311479952, 0.21246952123299453]
    assert post.mean()[[0, 33, 70]] == pytest.approx(means, rel=1e-7)
    assert post.marginal(71).cdf(post.marginal(71).median()) == pytest.approx(0.5)
    draws = post.rvs(20_000, 1)
    assert draws.mean(axis=0) == pytest.approx(post.mean(), abs=0.002)
    assert draws.std(axis=0) == pytest.approx(post.std(), rel=0.03)


@pytest.mark.parametrize(
    ("heads", "tails", "at", "ranges"),
    [
        ([0], [0], 1e-3, ()),
        ([0, 0, 0], [9, 20, 5], 1e-4, ()),
        ([10, 0, 0, 7], [0, 10, 5, 0], 0.99, ()),
        ([3, 4], [5, 9], 0.4001, ((0.4, 0.6), (1e-7, 0.01))),
        ([3, 4], [5, 9], 0.3, ((0.01, 0.9), (1e-7, 1e-5))),
    ],
)
def test_against_a_fixed_grid(heads, tails, at, ranges):
    post = solve(heads, tails, *(ob.Uniform(*bounds) for bounds in ranges))
    found = post.log_evidence, post.cdf(at)[0], post.mu.cdf(at)
    assert found == pytest.approx(on_a_grid(heads, tails, at, *ranges), abs=1e-7)


def test_with_no_data_the_priors_come_back():
    post = solve([0, 0], [0, 0], ob.Beta(3, 5), ob.Beta(0.5, 4))
    x = np.array([0.01, 0.2, 0.7])
    assert post.log_evidence == pytest.approx(0, abs=1e-8)
    assert post.mu.pdf(x) == pytest.approx(stats.beta(3, 5).pdf(x), rel=1e-6)
    assert post.rho.cdf(x) == pytest.approx(stats.beta(0.5, 4).cdf(x), abs=1e-8)
    assert post.mu.modes() == pytest.approx((1 / 3,), abs=1e-5)
    assert post.rho.hdi() == pytest.approx((0, stats.beta(0.5, 4).ppf(0.95)), abs=1e-6)
    assert solve([0], [0]).rho.modes() == ()


@pytest.mark.slow
def test_narrow_bumps_in_a_drawn_prior_are_all_found():
    x = np.linspace(0, 1, 101)
    bumps = ob.Piecewise(x, np.isin(np.arange(101), [55, 62, 90]) * 1.0)
    parts = [ob.Piecewise(x[k - 1 : k + 2], [0, 1, 0]) for k in (55, 62, 90)]
    each = np.exp([solve([7, 4], [3, 2], part).log_evidence for part in parts])
    post = solve([7, 4], [3, 2], bumps)
    assert post.log_evidence == pytest.approx(np.log(each.mean()), abs=1e-6)
    assert post.mu.cdf([0.58, 0.7]) == pytest.approx(each.cumsum()[:2] / each.sum(), abs=1e-6)


def test_as_rho_vanishes_the_groups_are_one_coin():
    post = solve([3, 4], [5, 9], rho_prior=ob.Beta(1, 1e12))
    pooled = ob.solve(ob.Coins([3, 4], [5, 9], pooling="complete"))
    assert post.log_evidence == pytest.approx(pooled.log_evidence, abs=1e-7)
    assert post.eti() == pytest.approx(pooled.eti(), abs=1e-7)
    assert post.hdi() == pytest.approx(pooled.hdi(), abs=1e-6)
    assert post.map == pytest.approx([1 / 3] * 2, abs=1e-4)


@pytest.mark.slow
def test_huge_counts_reveal_the_rates():
    # Each Beta-binomial is then the Beta's density at h / n, over n.
    rates, n = np.array([0.2, 0.3, 0.5]), 10**12
    post = solve(np.round(n * rates), np.round(n * (1 - rates)))
    x, dx = gauss(np.arange(-14, 14.1, 0.25))
    a, b = np.outer(expit(x), np.exp(-x)), np.outer(expit(-x), np.exp(-x))
    prior = dx * stats.logistic.pdf(x)
    evidence = prior @ np.prod([stats.beta.pdf(rate, a, b) for rate in rates], axis=0) @ prior
    assert post.log_evidence == pytest.approx(np.log(evidence / float(n) ** 3), abs=1e-7)
    reach = stats.norm.ppf(0.975) * np.sqrt(rates * (1 - rates) / n)
    assert post.eti() == pytest.approx(rates[:, None] + np.outer(reach, [-1, 1]), abs=1e-11)


def test_a_thousand_groups_recover_their_population():
    rng = np.random.default_rng(0)
    heads = rng.binomial(40, rng.beta(4, 16, 1000))
    post = solve(heads, 40 - heads)
    assert abs(post.mu.mean() - 0.2) < 3 * post.mu.std() < 0.015
    assert abs(post.rho.mean() - 1 / 21) < 3 * post.rho.std() < 0.015


def test_a_region_against_a_bound_or_across_a_gap_holds_its_mass():
    gapped = ob.Mixture([1, 1], [ob.Uniform(0.01, 0.1), ob.Uniform(0.3, 0.35)])
    post = solve([39, 15, 0], [105, 13, 6], ob.Uniform(4e-4, 0.12343430058014278), gapped)
    for marginal, mass in itertools.product((post.mu, post.rho), (0.5, 0.999)):
        ends = np.reshape(marginal.hdi(mass), (-1, 2))
        assert np.diff(marginal.cdf(ends)).sum() == pytest.approx(mass, abs=1e-6)


@pytest.mark.slow
def test_leaving_out_a_flip_is_a_ratio_of_evidences():
    prior = ob.Beta(0.1, 0.1)
    post = solve([1, 0], [4, 6], prior, prior)
    fewer = [(1, [0, 0], [4, 6]), (4, [1, 0], [3, 6]), (6, [1, 0], [4, 5])]
    expected = sum(
        flips * (post.log_sequence_evidence - solve(h, t, prior, prior).log_sequence_evidence)
        for flips, h, t in fewer
    )
    assert post.elpd_loo() == pytest.approx(expected, abs=1e-6)


def test_the_joint_density_is_prior_times_likelihood_over_evidence():
    heads, tails = np.array([3, 0]), np.array([5, 9])
    post = solve(heads, tails, ob.Uniform(0.1, 0.6), ob.Beta(2, 3))
    values = post.probes()
    theta, mu, rho = values["theta"], values["mu"], values["rho"]
    a, b = (mu * (1 / rho - 1))[:, None], ((1 - mu) * (1 / rho - 1))[:, None]
    groups = stats.beta.logpdf(theta, a, b) + stats.binom.logpmf(heads, heads + tails, theta)
    joint = groups.sum(axis=1) + stats.uniform.logpdf(mu, 0.1, 0.5) + stats.beta.logpdf(rho, 2, 3)
    assert np.isinf(joint).any()
    assert post.log_density(values) + post.log_evidence == pytest.approx(joint, abs=1e-8)


@pytest.mark.slow
def test_exact_draws_score_as_standard_and_shuffled_ones_do_not():
    # Rejection sampling: simulate from the prior, and keep what gave the data.
    rng = np.random.default_rng(0)
    mu, rho = rng.random((2, 400_000))
    theta = rng.beta(*(np.outer(m * (1 / rho - 1), [1, 1, 1]) for m in (mu, 1 - mu)))
    kept = (rng.binomial(2, theta) == [0, 0, 1]).all(axis=1)
    post = solve([0, 0, 1], [2, 2, 1])

    def scores(**arrays):
        draws = {name: RoundedDraws(x[None], np.spacing(x[None]) / 2) for name, x in arrays.items()}
        own = [
            normal_scores(c.marginal, draws[c.variable][..., *c.index], rng).z
            for c in post.coordinates()
        ]
        return np.vstack(own), np.vstack([*post.independent_scores(draws, own, rng).values()])

    for values in (
        {"theta": theta[kept], "mu": mu[kept], "rho": rho[kept]},
        post.draw(12_000, rng),
    ):
        marginal, independent = scores(**values)
        assert np.vstack([marginal, independent]).mean(axis=1) == pytest.approx(0, abs=0.04)
        assert marginal.std(axis=1) == pytest.approx(1, abs=0.04)
        assert np.cov(independent) == pytest.approx(np.eye(5), abs=0.05)
    _, shuffled = scores(**values | {"theta": rng.permutation(values["theta"])})
    assert np.abs(np.cov(shuffled) - np.eye(5)).max() > 0.2


@pytest.mark.slow
def test_mass_beyond_any_double_is_still_placed():
    # θ ≈ exp(−1 / μκ), so logits past −1e20 need μκ under 1e-20, which these priors allow.
    prior = ob.Beta(0.1, 0.1)
    post, far = solve([0, 0], [5, 5], prior, prior), Transform(0, 1)(np.array([-1e9, -1e20]))
    log_mu, log_kappa = np.log(np.random.default_rng(0).gamma(0.1, size=(2, 2, 200_000)))
    log_a = log_mu[0] - np.logaddexp(*log_mu) + np.subtract(*log_kappa)
    a, b = np.exp(log_a), np.exp(log_a + log_mu[1] - log_mu[0])
    weights = np.prod([(b + k) / (a + b + k) for k in range(5)], axis=0) ** 2
    expected = np.exp(-np.outer([1e9, 1e20], a)) @ weights / weights.sum()
    assert post.marginal(1).tails(far)[0] == pytest.approx(expected, abs=0.005)
    assert post.marginal(1).supports(far).all()


def test_a_prior_so_narrow_that_the_doubles_show_is_a_known_mean():
    def evidence(rho):
        return stats.betabinom.pmf(3, 8, 0.3 * (1 / rho - 1), 0.7 * (1 / rho - 1))

    rho, weights = gauss(np.linspace(0, 1, 20))
    post = solve([3], [5], ob.TruncatedNormal(0.3, 1e-12))
    assert post.log_evidence == pytest.approx(np.log(weights @ evidence(rho)), abs=1e-8)


@pytest.mark.slow
def test_one_huge_group_has_mass_in_the_neck_of_a_funnel():
    # Under a uniform prior for μ, the neck at ρ < 1/n holds about 1/n of the mass.
    heads, n = 20_390, 2_766_782
    v, dv = gauss(np.arange(-36, 25, 1.0))
    total = 0
    for kappa, weight in zip(np.exp(-v), dv * stats.logistic.pdf(v), strict=True):
        reach = 12 * np.sqrt((1 / kappa + 1 / n) * n / heads)
        u, du = gauss(logit(heads / n) + np.linspace(-1, 1, 61) * min(reach, 25))
        shapes = kappa * np.column_stack([expit(u), expit(-u)])
        logs = log_dirichlet_multinomial(np.array([heads, n - heads], float), shapes)
        total += weight * (du * stats.logistic.pdf(u)) @ np.exp(logs)
    assert solve([heads], [n - heads]).log_evidence == pytest.approx(np.log(total), abs=1e-7)


def test_a_doubtful_answer_is_refused(monkeypatch):
    monkeypatch.setattr("obverse.analytic.groups.partial.posterior.ACCURACY", 1e-15)
    with pytest.raises(NoExactAnswer, match="cannot reach 1e-15"):
        solve([3], [5])


def test_groups_that_depend_on_each_other_do_not_stand_alone():
    post = solve([3, 4], [5, 5])
    assert post.marginal("rho") is post.rho
    with pytest.raises(NoExactAnswer, match="rvs"):
        post.p_best()
    with pytest.raises(ValueError, match="use marginal"):
        post.group(1)
    with pytest.raises(ValueError, match="use update"):
        post.as_prior()


def test_too_large_a_job_is_refused_at_once():
    with pytest.raises(NoExactAnswer, match="20,001 groups with distinct counts"):
        solve(range(20_001), range(20_001))
    with pytest.raises(NoExactAnswer, match="21 components"):
        solve([3], [5], ob.Mixture([1] * 21, [ob.Beta(k + 1, 2) for k in range(21)]))
