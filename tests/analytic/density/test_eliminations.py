"""Each way to integrate a block out, against answers that were found without it."""

import itertools
import pickle
from functools import cache

import numpy as np
import pymc as pm
import pytest
import structured
from cases import CASES, marked
from scipy import integrate, stats
from scipy.special import betaln, expit, gammaln, logsumexp

import obverse as ob
from obverse.analytic import NoExactAnswer
from obverse.analytic.density import eliminate
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

Y = np.array([0.3, -0.2, 2.1, 0.4, 1.7, 2.6])
FAILURES = np.array([5, 1, 5, 14, 3, 19, 1, 1, 4, 22])
HOURS = np.array([94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5])


def model_of(write):
    with pm.Model() as model:
        write()
    return model


def solve(write):
    return ob.solve(model_of(write))


def pumps(failures=FAILURES):
    alpha, beta = pm.Exponential("alpha", 1), pm.Gamma("beta", np.float64(0.1), 1)
    pm.Poisson("y", pm.Gamma("rate", alpha, beta, shape=10) * HOURS, observed=failures)


def poisson_groups():
    log_rate = pm.Normal("log_rate", pm.Normal("mu"), 0.5, shape=6)
    pm.Poisson("y", pm.math.exp(log_rate), observed=[0, 1, 3, 1, 2, 0])


@cache
def solved(name):
    writers = {"pumps": pumps, "groups": poisson_groups}
    return solve(writers[name]) if name in writers else ob.solve(structured.build(name))


def line_integral(density, low=-12, high=12):
    return integrate.fixed_quad(density, low, high, n=1000)[0]


@pytest.mark.parametrize(
    ("name", "method", "nats"),
    [
        ("beta_binomial", "conjugacy and quadrature", 1e-7),
        ("gamma_poisson", "conjugacy and quadrature", 1e-7),
        pytest.param(
            "logistic_groups",
            "quadrature by group and quadrature",
            1e-5,
            marks=pytest.mark.exhaustive,
        ),
        pytest.param(
            "varying_slopes", "linear algebra and quadrature", 1e-5, marks=pytest.mark.exhaustive
        ),
        ("gaussian_process", "quadrature", 1e-5),
        ("robust_regression", "quadrature", 1e-5),
    ],
)
def test_structured_models(name, method, nats):
    post, answer = solved(name), structured.ANSWERS[name]
    assert post.method == method
    assert post.log_evidence == pytest.approx(answer["log_evidence"], abs=nats)
    for scalar, std in answer["std"].items():
        column = post.names.index(scalar)
        assert post.mean()[column] == pytest.approx(answer["mean"][scalar], abs=1e-5 * std)
        assert post.std()[column] == pytest.approx(std, rel=1e-5)


# A stated probability leaves a model no free variable.
SAME_AS_THE_FORMULAS = [name for name in CASES if name not in ("point", "stated die")]


@pytest.mark.parametrize("name", marked(SAME_AS_THE_FORMULAS))
def test_a_problem_and_its_model_have_one_answer(name):
    problem = CASES[name]
    formula, post = ob.solve(problem), ob.solve(ob.build_model(problem))
    # That model's prior has a constant which the sampled side finds by quasi-Monte Carlo.
    nats = 1e-5 if name == "updated die" else 1e-7
    assert post.log_normaliser == pytest.approx(formula.log_normaliser, abs=nats)
    for each in formula.coordinates():
        if each.variable in post.problem.shapes:
            columns = post.problem.columns(each.variable)
            column = np.reshape(columns, post.problem.shapes[each.variable])[each.index]
            found, std = post.marginal_at(column), each.marginal.std()
            assert found.mean() == pytest.approx(each.marginal.mean(), abs=1e-5 * std)
            assert found.std() == pytest.approx(std, rel=1e-5)
            assert found.cdf(each.marginal.ppf(0.1)) == pytest.approx(0.1, abs=1e-5)


def test_a_die():
    rolls = [8, 12, 9, 7, 10, 14]
    post = solve(lambda: pm.Multinomial("y", 60, pm.Dirichlet("p", np.ones(6)), observed=rolls))
    assert (post.method, round(post.log_evidence, 9)) == ("conjugacy", -15.926921586)
    assert post.marginal("p[1]").ppf(0.2) == pytest.approx(stats.beta(13, 53).ppf(0.2))


def test_a_markov_chain_has_a_die_for_each_state():
    states = np.array([0, 0, 1, 2, 2, 2, 0, 1, 1, 2, 0, 0])

    def write():
        rows = pm.Dirichlet("rows", np.ones((3, 3)))
        pm.Categorical("next", rows[states[:-1]], observed=states[1:])

    counts = np.zeros((3, 3))
    np.add.at(counts, (states[:-1], states[1:]), 1)
    post, totals = solve(write), counts.sum(axis=1)
    evidence = gammaln(counts + 1).sum() - gammaln(totals + 3).sum() + 3 * gammaln(3)
    assert post.log_evidence == pytest.approx(evidence)
    assert post.mean() == pytest.approx(((counts + 1) / (totals[:, None] + 3)).ravel())
    left_out = counts[states[:-1], states[1:]] / (totals[states[:-1]] + 2)
    assert post.pointwise_loo()[0] == pytest.approx(np.log(left_out))


@pytest.mark.parametrize("as_list", [True, False])
def test_a_mixture_of_betas_for_each_of_many_coins(as_list):
    weights, alpha, beta = np.array([0.25, 0.75]), np.array([900.0, 2]), np.array([100.0, 5])
    heads = np.arange(9)

    def write():
        parts = list(map(pm.Beta.dist, alpha, beta)) if as_list else pm.Beta.dist(alpha, beta)
        pm.Binomial("y", 8, pm.Mixture("p", weights, parts, shape=9), observed=heads)

    post, joint = solve(write), weights * stats.betabinom.pmf(heads[:, None], 8, alpha, beta)
    assert post.method == "conjugacy"
    assert post.pointwise_loo()[0] == pytest.approx(np.log(joint.sum(axis=1)))
    assert post.log_evidence == pytest.approx(np.log(joint.sum(axis=1)).sum())
    shares, parts = joint[7] / joint[7].sum(), stats.beta(alpha + 7, beta + 1)
    assert post.marginal("p[7]").cdf(0.85) == pytest.approx(shares @ parts.cdf(0.85))
    assert post.std()[7] ** 2 + post.mean()[7] ** 2 == pytest.approx(shares @ parts.moment(2))
    assert ob.check(post.problem, samples=post.sample(400, random_seed=1)).verdict == "agree"


def test_four_arms():
    def write():
        rate = pm.Beta("rate", 2, 30, shape=4)
        pm.Binomial("y", [1500, 1000, 1200, 900], rate, observed=[80, 50, 81, 40])

    assert solve(write).log_evidence == pytest.approx(-18.992483019, abs=1e-9)


def test_a_trillion_flips_keep_their_digits():
    flips = 10**12
    post = solve(lambda: pm.Binomial("y", flips, pm.Uniform("p"), observed=3 * 10**11))
    assert post.log_evidence == pytest.approx(-np.log(flips + 1), abs=1e-9)


def test_waiting_times_by_group():
    waits, group = np.array([0.5, 1.25, 3.0, 0.25, 2.0]), np.array([0, 1, 1, 0, 1])
    post = solve(
        lambda: pm.Exponential("t", 2 * pm.Gamma("r", 3, 2, shape=2)[group], observed=waits)
    )
    shape, rate = 3 + np.bincount(group), 2 + 2 * np.bincount(group, waits)
    evidence = (3 * np.log(2) - gammaln(3) + gammaln(shape) - shape * np.log(rate)).sum()
    assert post.method == "conjugacy"
    assert post.log_evidence == pytest.approx(evidence + 5 * np.log(2))
    assert post.mean() == pytest.approx(shape / rate)


def test_the_pumps():
    post = solved("pumps")
    assert post.log_evidence == pytest.approx(-36.577694995, abs=1e-7)
    assert post.elpd_loo() == pytest.approx(-33.846021, abs=1e-5)


def test_a_groups_marginal_is_the_mixture_of_its_conditionals():
    alpha, beta = np.exp(np.meshgrid(np.arange(-6, 3, 0.05), np.arange(-12, 4, 0.05)))[..., None]
    log_weights = stats.nbinom.logpmf(FAILURES, alpha, beta / (beta + HOURS)).sum(axis=-1)
    log_weights += (np.log(alpha) - alpha + 0.1 * np.log(beta) - beta)[..., 0]
    weights = np.exp(log_weights - logsumexp(log_weights))
    for x in (0.05, 0.6, 3.0):
        below = stats.gamma.cdf(x, alpha + 1, scale=1 / (beta + HOURS[6]))[..., 0]
        found = solved("pumps").marginal("rate[6]").cdf(x)
        assert found == pytest.approx(np.sum(weights * below), abs=1e-6)


NOT_CONJUGATE = {
    "a square": (lambda p: p * p, lambda p: p * p),
    "a scaled probability": (lambda p: p / 2, lambda p: p / 2),
    "a complement": (lambda p: 1 - p, lambda p: 1 - p),
    "a notch": (
        lambda p: pm.math.switch(abs(p - 0.5) < 0.01, 0.1, p),
        lambda p: np.where(abs(p - 0.5) < 0.01, 0.1, p),
    ),
}


@pytest.mark.parametrize("name", NOT_CONJUGATE)
def test_what_only_looks_conjugate_is_integrated(name):
    graph, chance = NOT_CONJUGATE[name]
    post = solve(lambda: pm.Binomial("y", 10, graph(pm.Beta("p", 2, 3)), observed=4))

    def density(p):
        return stats.beta.pdf(p, 2, 3) * stats.binom.pmf(4, 10, chance(p))

    pieces = [line_integral(density, *ends) for ends in itertools.pairwise([0, 0.49, 0.51, 1])]
    assert post.method == "quadrature"
    assert post.log_evidence == pytest.approx(np.log(sum(pieces)), abs=1e-7)


def test_a_prior_on_part_of_the_interval_is_no_beta():
    post = solve(lambda: pm.Binomial("y", 10, pm.Uniform("p", 0.5, 1), observed=4))
    assert post.log_evidence == pytest.approx(np.log(2 * stats.beta.sf(0.5, 5, 7) / 11))


def test_missing_counts_are_predicted():
    counts = [3, 1, np.nan, 4, 2, np.nan, 0, 5, np.nan, 2]
    with pytest.warns(UserWarning, match="missing values"):
        post = solve(lambda: pm.Poisson("y", pm.Exponential("r", 1), observed=counts))
    assert (post.log_evidence, post.mean()[0]) == pytest.approx((-15.068473704, 2.25))
    missing = post.marginal("y_unobserved[1]")
    assert missing.cdf([0, 3]) == pytest.approx(stats.nbinom.cdf([0, 3], 18, 8 / 9))
    assert ob.check(post.problem, samples=post.sample(random_seed=1)).verdict == "agree"


def test_an_unobserved_outcome_of_what_remains():
    def write():
        chance = pm.math.sigmoid(pm.Normal("x"))
        pm.Binomial("y", 5, chance, observed=4)
        pm.Bernoulli("next", chance)

    def moment(power):
        return line_integral(lambda x: stats.norm.pdf(x) * expit(x) ** power * expit(-x))

    assert solve(write).marginal("next").mean() == pytest.approx(moment(5) / moment(4))


def test_an_unobserved_outcome_with_an_invalid_parameter_is_not_dropped():
    with pytest.raises(NoExactAnswer, match="do not sum to 1"):
        solve(lambda: pm.Poisson("k", pm.Normal("mu", 1, 1)))


def test_labels_are_summed_one_by_one():
    def write():
        label = pm.Categorical("label", np.array([0.25, 0.75]), shape=30)
        pm.Normal("y", pm.math.stack([0, pm.Normal("m", 0, 2)])[label], observed=np.tile(Y, 5))

    def likelihoods(m):
        return 0.25 * stats.norm.pdf(Y[:, None]) + 0.75 * stats.norm.pdf(Y[:, None], m)

    def integral(f):
        return line_integral(
            lambda m: stats.norm.pdf(m, 0, 2) * likelihoods(m).prod(axis=0) ** 5 * f(m)
        )

    post, evidence = solve(write), integral(lambda m: 1)
    assert post.method == "summation and quadrature"
    assert post.log_evidence == pytest.approx(np.log(evidence), abs=1e-7)
    first = integral(lambda m: 0.25 * stats.norm.pdf(Y[0]) / likelihoods(m)[0]) / evidence
    assert post.marginal("label[0]").cdf(0) == pytest.approx(first, abs=1e-7)
    without_one = integral(lambda m: 1 / likelihoods(m)[2])
    assert post.pointwise_loo()[0][2] == pytest.approx(np.log(evidence / without_one), abs=1e-6)


def test_labels_that_depend_on_each_other_are_summed_together():
    def write():
        on = pm.Bernoulli("on", 0.5, shape=3)
        pm.Normal("y", on.cumsum(), observed=Y[:3])

    states = np.array(list(itertools.product([0, 1], repeat=3)))
    evidence = stats.norm.pdf(Y[:3], states.cumsum(axis=1)).prod(axis=1).mean()
    assert solve(write).log_evidence == pytest.approx(np.log(evidence))


HEADS = np.arange(40) % 9
LOGIT = pm.distributions.transforms.logodds


@pytest.mark.exhaustive
def test_many_coins_are_integrated_group_by_group():
    def write():
        chance = pm.LogitNormal("p", -1, 2, shape=40, default_transform=LOGIT)
        pm.Binomial("y", 8, chance, observed=HEADS)

    post = solve(write)

    def integral(heads, high=25):
        return line_integral(
            lambda x: stats.norm.pdf(x, -1, 2) * stats.binom.pmf(heads, 8, expit(x)), -25, high
        )

    evidences = np.array([integral(heads) for heads in range(9)])[HEADS]
    assert post.method == "quadrature by group"
    assert post.log_evidence == pytest.approx(np.log(evidences).sum(), abs=1e-7)
    assert post.pointwise_loo()[0] == pytest.approx(np.log(evidences), abs=1e-7)
    below = integral(0, -3) / evidences[0]
    assert post.marginal("p[0]").cdf(expit(-3)) == pytest.approx(below, abs=1e-5)


def test_a_second_mode_in_each_group_is_not_lost():
    def write():
        parts = [pm.Beta.dist(900, 100), pm.Kumaraswamy.dist(1, 1)]
        chance = pm.Mixture("p", [0.5, 0.5], parts, shape=5, default_transform=LOGIT)
        pm.Bernoulli("y", chance, observed=HEADS[:5] % 2)

    assert solve(write).log_evidence == pytest.approx(np.log(0.7**2 * 0.3**3), abs=1e-7)


def test_a_mode_beyond_a_groups_nodes_is_found_out():
    # The square of each scalar is near 100, and the prior allows either sign.
    def write():
        x = pm.Normal("x", 1, 10, shape=40)
        pm.Normal("y", x**2 + 1e-3 * pm.Normal("shift") ** 3, 1, observed=np.full(40, 100.0))

    with pytest.raises(NoExactAnswer, match="several modes"):
        solve(write)


def test_a_narrow_component_in_each_group_is_not_stepped_over():
    def write():
        mu = pm.Normal("mu")
        effect = pm.NormalMixture("effect", [0.5, 0.5], mu, sigma=[0.001, 1], shape=6)
        pm.Poisson("y", pm.math.exp(effect), observed=HEADS[:6])

    with pytest.raises(NoExactAnswer, match="7 scalar parameters"):
        solve(write)


def test_parts_that_the_graph_wrongly_separates_are_refused(monkeypatch):
    def write():
        x = pm.Laplace("x", 0, 1, shape=2)
        pm.Normal("y", x.sum(), observed=1)

    for module in ("solve", "plans"):
        name = f"obverse.analytic.density.{module}.independent_parts"
        monkeypatch.setattr(name, lambda problem: np.arange(2))
    with pytest.raises(NoExactAnswer, match="does not split"):
        solve(write)


def test_a_heavy_tail_in_a_group_has_its_variance():
    def write():
        x = pm.StudentT("x", 4, shape=40)
        pm.Bernoulli("y", logit_p=x, observed=HEADS % 2)

    # The two outcomes mirror each other, so each leaves the prior's second moment as it was.
    post = solve(write)
    assert post.std() ** 2 + post.mean() ** 2 == pytest.approx(2, rel=1e-6)


def test_separate_groups_are_solved_one_by_one():
    data = np.arange(15.0).reshape(3, 5) ** 1.5

    def write():
        log_sd = pm.Flat("log_sd", shape=(3, 1))
        pm.Normal("y", pm.Flat("mu", shape=(3, 1)), pm.math.exp(log_sd), observed=data)

    post, squares = solve(write), 5 * data.var(axis=1)
    evidences = gammaln(2) - 2 * np.log(np.pi * squares) - np.log(2) - np.log(5) / 2
    assert post.log_evidence == pytest.approx(evidences.sum(), abs=1e-7)
    exact = stats.t(4, data.mean(axis=1), stats.sem(data, axis=1))
    assert exact.cdf(post.ppf(0.9)[3:]) == pytest.approx(0.9, abs=1e-7)


def test_a_simplex_that_is_not_conjugate():
    def write():
        w = pm.Dirichlet("w", np.array([2.0, 3.0]))
        pm.Binomial("y", 10, w[1], observed=7)

    post = solve(write)
    assert post.log_evidence == pytest.approx(np.log(120) + betaln(10, 5) - betaln(2, 3))
    assert post.cdf(0.5) == pytest.approx(stats.beta.cdf(0.5, [5, 10], [10, 5]), abs=1e-6)


@pytest.mark.parametrize("name", ["pumps", "groups"])
@pytest.mark.exhaustive
def test_its_own_draws_agree_and_draws_without_dependence_do_not(name):
    post = solved(name)
    draws = post.sample(500, random_seed=1).posterior
    values = {variable: draws[variable].values for variable in post.problem.shapes}
    assert ob.check(post.problem, samples=values).verdict == "agree"
    block = max(values, key=lambda variable: values[variable].size)
    apart = values | {block: values[block][::-1]}
    assert ob.check(post.problem, samples=apart).verdict == "disagree"


def test_a_posterior_can_be_sent_to_another_process():
    post = pickle.loads(pickle.dumps(solved("pumps")))
    assert post.rvs(3, random_seed=1) == pytest.approx(solved("pumps").rvs(3, random_seed=1))


def test_what_remains_can_be_handed_to_a_sampler():
    problem = as_problem(model_of(pumps))
    collapsed, point = eliminate(problem), np.r_[0.7, 0.9, np.full(10, np.nan)][None]
    expected = stats.nbinom.logpmf(FAILURES, 0.7, 0.9 / (0.9 + HOURS)).sum()
    expected += stats.expon.logpdf(0.7) + stats.gamma.logpdf(0.9, 0.1)
    assert collapsed.variables == ("rate",)
    assert collapsed.log_marginal(point) == pytest.approx(expected)
    rates = collapsed.complete(np.repeat(point, 2000, axis=0), np.random.default_rng(0))[:, 2:]
    assert rates.mean(axis=0) == pytest.approx((0.7 + FAILURES) / (0.9 + HOURS), rel=0.07)
