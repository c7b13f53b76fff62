"""Regressions and hierarchies of simulated data, against answers that were worked out elsewhere."""

import pickle
from functools import cache

import numpy as np
import pytest
from known_models import ANSWERS, LEVELS, build, eight_groups
from scipy import stats
from scipy.special import logsumexp

import obverse as ob
from obverse.analytic.density import joint
from obverse.analytic.distributions import RoundedDraws

pytestmark = pytest.mark.slow


@cache
def solved(name):
    return ob.solve(eight_groups() if name == "not centred" else build(ANSWERS[name]))


def scores_of(post, values):
    stored = {name: RoundedDraws(x[None], np.zeros((1, *x.shape))) for name, x in values.items()}
    points = post.problem.join(values)
    scores = [stats.norm.ppf(m.cdf(x))[None] for m, x in zip(post.marginals, points.T, strict=True)]
    found = post.independent_scores(stored, scores, np.random.default_rng(0))
    return np.vstack(list(found.values()))


@pytest.mark.parametrize("name", ANSWERS)
@pytest.mark.exhaustive
def test_every_figure(name):
    post, case = solved(name), ANSWERS[name]
    std = np.array(case["std"])
    assert post.method == "linear algebra and quadrature"
    assert abs(post.log_evidence - case["log_evidence"]) < post.evidence_error + 1e-11 < 1e-7
    assert np.abs((post.mean() - case["mean"]) / std).max() < 1e-7
    assert post.std() == pytest.approx(std, rel=1e-7)
    assert np.abs((post.ppf(LEVELS) - np.transpose(case["quantiles"])) / std).max() < 1e-6


def test_draws_come_with_deterministics_and_coords():
    post, case = solved("not centred"), ANSWERS["eight groups"]
    assert post.gaussian == ("mu", "z")
    assert post.log_evidence == pytest.approx(-30.111785, abs=1e-6)
    assert post.marginal("z[site 1]") is post.marginal("z[0]")
    idata = post.sample(draws=2500, random_seed=1)
    theta = idata.posterior["theta"]
    assert theta.sizes == {"chain": 4, "draw": 2500, "group": 8}
    assert theta["group"][0] == "site 1"
    assert theta.mean(["chain", "draw"]).values == pytest.approx(case["mean"][2:], abs=0.2)
    assert theta.std(["chain", "draw"]).values == pytest.approx(case["std"][2:], rel=0.05)
    assert idata.observed_data["y"].values.tolist() == case["y"]
    assert list(post.sample(5, var_names=["tau"]).posterior) == ["tau"]
    with pytest.raises(ValueError, match="'sigma'"):
        post.sample(var_names=["sigma"])
    with pytest.raises(ValueError, match="2 GB"):
        post.sample(draws=25_000_000)
    assert post.marginal("theta").mean() == pytest.approx(case["mean"][2:], abs=1e-4)


def test_draws_follow_the_joint_density():
    """Stein's identity: E[gradient × (z − mean)] = −1, for each scalar on the real line."""
    post = solved("uneven groups")
    z = post.problem.unconstrain(post.problem.join(post.draw(4000, np.random.default_rng(0))))
    products = post.problem.gradient(z)[1] * (z - z.mean(axis=0))
    assert np.abs((products.mean(axis=0) + 1) / stats.sem(products)).max() < 4


def test_scores_are_independent_unless_the_dependence_is_lost():
    post, rng = solved("eight groups"), np.random.default_rng(0)
    values = post.draw(4000, rng)
    right = scores_of(post, values)
    assert np.cov(right) == pytest.approx(np.eye(10), abs=0.08)
    assert scores_of(post, values | {"tau": rng.permutation(values["tau"])}).std() > 5


def test_interpolated_conditionals_are_the_true_ones(monkeypatch):
    post = solved("uneven groups")
    values = post.draw(1500, np.random.default_rng(0))
    monkeypatch.setattr(joint, "_DIRECT_WORK", 0)
    interpolated = scores_of(post, values)
    monkeypatch.setattr(joint, "_DIRECT_WORK", np.inf)
    assert 0 < np.abs(interpolated - scores_of(post, values)).max() < 1e-4


def test_leave_one_out_scores_are_ratios_of_evidences():
    case, log_tau = ANSWERS["eight groups"], np.arange(-30, 10, 0.1)

    def log_evidence(kept):
        y, noise = np.array(case["y"])[kept], np.array(case["noise_sd"])[kept]
        covariances = [25 + np.diag(noise**2 + np.exp(2 * u)) for u in log_tau]
        terms = [stats.multivariate_normal.logpdf(y, cov=cov) for cov in covariances]
        return logsumexp(terms + stats.halfcauchy.logpdf(np.exp(log_tau), scale=5) + log_tau)

    scores = solved("eight groups").pointwise_loo()[0]
    whole = log_evidence(np.arange(8))
    assert scores[[0, 4]] == pytest.approx(
        [whole - log_evidence(np.arange(8) != left_out) for left_out in (0, 4)], abs=1e-7
    )


def test_a_posterior_pickles_and_prints():
    post = solved("distant years")
    copy = pickle.loads(pickle.dumps(post))
    assert copy.rvs(3, random_seed=1) == pytest.approx(post.rvs(3, random_seed=1))
    assert "by linear algebra and quadrature: -94.624" in repr(copy)
    assert copy.to_dict()["gaussian"] == ["beta"]


def test_a_scale_has_far_tails():
    sigma = solved("few rows, collinear").marginal("sigma")
    case = ANSWERS["few rows, collinear"]
    # Under flat priors, 1/σ² is Gamma((n − p − 1) / 2, half the sum of squared residuals).
    squares = np.linalg.lstsq(case["design"], case["y"])[1][0]
    exact = stats.gamma((46 - 7 - 1) / 2, scale=2 / squares)
    x = exact.ppf([1e-9, 1e-5, 0.3, 1 - 1e-5, 1 - 1e-9]) ** -0.5
    assert sigma.sf(x) == pytest.approx(exact.cdf(x**-2), abs=1e-8)
    assert sigma.logsf(x[0]) == pytest.approx(np.log(1e-9), abs=0.05)
    assert sigma.logcdf(x[-1]) == pytest.approx(np.log(1e-9), abs=0.05)
