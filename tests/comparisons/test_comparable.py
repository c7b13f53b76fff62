"""Which PyMC models can be compared, and which have a leave-one-out score."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import obverse as ob
from obverse.models.user import as_problem
from obverse.problems import InputError

pytestmark = pytest.mark.slow

Y = np.array([0.3, -0.2, 0.1, 0.4])
SIZES = np.array([0.0, 1.5, 0.7, 2.0])
COUNTS = np.array([0, 3, 1, 2])
FAILURES = np.array([5, 1, 5, 14, 3, 19, 1, 1, 4, 22])
TIMES = np.array([94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5])
LAGS = np.abs(np.subtract.outer(np.arange(4), np.arange(4)))
COVARIANCE = 0.3 * 0.6**LAGS


def model_of(likelihood, prior=lambda: pm.Normal("x", 0, 2)):
    with pm.Model() as model:
        likelihood(prior())
    return model


def normal(y=Y, **options):
    return model_of(lambda x: pm.Normal("y", x, observed=y, **options))


def censored(lower=None, upper=None):
    return model_of(lambda x: pm.Censored("y", pm.Normal.dist(x), lower, upper, observed=SIZES))


def by_hand(logp, y=Y):
    return model_of(lambda x: pm.CustomDist("y", x, logp=logp, observed=y))


def hurdle_by_hand(y, x):
    return pt.switch(pt.eq(y, 0), np.log(0.01), pm.logp(pm.Exponential.dist(pt.exp(x)), y))


def misnamed_prior():
    return pm.CustomDist("x", logp=lambda x: -(x**2) / 200, class_name="Wide")


REFUSED = {
    "a named CustomDist": (
        lambda: model_of(lambda x: pm.Normal("y", x, observed=Y), misnamed_prior),
        "not normalised",
    ),
    "censored": (lambda: censored(upper=2.0), "value 4 a density.*gives it a probability"),
    "hurdle": (
        lambda: model_of(lambda x: pm.HurdleLogNormal("y", 0.5, x, observed=SIZES)),
        "value 1 a density.*gives it a probability",
    ),
    "total_size": (lambda: normal(total_size=400), "total_size scales"),
    "no constant": (lambda: by_hand(lambda y, x: -((y - x) ** 2) / 2), "neither integrates"),
    "a hurdle by hand": (lambda: by_hand(hurdle_by_hand, SIZES), "neither integrates"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_probability_of_the_same_kind_is_refused(name):
    build, message = REFUSED[name]
    rival = build()
    with pytest.raises(InputError, match=message):
        ob.compare({"plain": normal(as_problem(rival).observed["y"]), "rival": rival})


def poisson_by_hand(y, x):
    return y * x - pt.exp(x) - pt.gammaln(y + 1)


EQUALS = {
    "censoring that no value reaches": lambda: (censored(upper=50.0), normal(SIZES)),
    "censoring of the same values": lambda: (censored(upper=2.0), censored(-50.0, 2.0)),
    "a density without its bounds": lambda: (
        by_hand(lambda y, x: x - pt.exp(x) * y, SIZES),
        model_of(lambda x: pm.Exponential("y", pt.exp(x), observed=SIZES)),
    ),
    "a probability by hand": lambda: (
        by_hand(poisson_by_hand, COUNTS),
        model_of(lambda x: pm.Poisson("y", pt.exp(x), observed=COUNTS)),
    ),
}


@pytest.mark.parametrize("name", EQUALS)
def test_two_ways_to_write_one_likelihood_are_compared(name):
    ranking = ob.compare(dict(zip("ab", EQUALS[name](), strict=True)), sampled=False)
    assert ranking.bayes_factor("a", "b") == pytest.approx(1)


def scores_by_refitting(y, covariance):
    """log p(yᵢ | the others) under a normal distribution with mean 0."""

    def log_density(kept):
        return stats.multivariate_normal.logpdf(y[kept], cov=covariance[np.ix_(kept, kept)])

    every = np.arange(len(y))
    return [log_density(every) - log_density(np.delete(every, index)) for index in every]


def vector(y=Y):
    return model_of(lambda x: pm.MvNormal("y", x * np.ones(4), COVARIANCE, observed=y))


def test_a_normal_vector_is_scored_entry_by_entry():
    assert ob.solve(vector()).elpd_loo() == pytest.approx(-1.332679869)

    def walk(x):
        pm.GaussianRandomWalk("y", init_dist=pm.Normal.dist(x), steps=3, observed=Y)

    expected = scores_by_refitting(Y, 5 + np.minimum.outer(np.arange(4), np.arange(4)))
    assert ob.solve(model_of(walk)).pointwise_loo()[0] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
@pytest.mark.parametrize("rows", [1, 2])
def test_a_vector_with_a_missing_entry_counts_each_of_the_others_once(rows):
    y = np.array([[0.3, np.nan, 0.1, 0.4], Y][:rows])
    seen = ~np.isnan(y.ravel())
    covariance = (4 + np.kron(np.eye(rows), COVARIANCE))[np.ix_(seen, seen)]
    expected = scores_by_refitting(y.ravel()[seen], covariance)
    assert ob.solve(vector(y.squeeze())).pointwise_loo()[0] == pytest.approx(expected)


@pytest.mark.exhaustive
def test_a_gaussian_process_has_one_score_however_it_is_written():
    x, kernel = np.arange(4.0)[:, None], pm.gp.cov.ExpQuad(1, ls=1.5)
    with pm.Model() as marginal:
        sigma = pm.LogNormal("sigma", -1, 0.3)
        pm.gp.Marginal(cov_func=kernel).marginal_likelihood("y", x, Y, sigma)
    with pm.Model() as latent:
        sigma = pm.LogNormal("sigma", -1, 0.3)
        pm.Normal("y", pm.gp.Latent(cov_func=kernel).prior("f", x), sigma, observed=Y)
    draws = {"marginal": ob.solve(marginal).sample(random_seed=1)}
    draws["latent"] = ob.solve(latent).sample(random_seed=1)
    ranking = ob.compare({"marginal": marginal, "latent": latent}, samples=draws, random_seed=1)
    assert ranking.loo_difference("marginal", "latent") == pytest.approx((0, 0), abs=0.01)
    assert ranking.verdict == "agree", ranking


def test_an_absent_score_has_its_reason():
    joint = model_of(
        lambda x: pm.MvStudentT("y", 4, mu=x * np.ones(4), scale=COVARIANCE, observed=Y)
    )
    post, why = ob.solve(joint), "the 4 values of 'y' have one joint density"
    with pytest.warns(UserWarning, match=why):
        assert np.isnan(post.elpd_loo())
    assert why in post.why_no_loo

    models = {"joint": joint, "plain": normal()}
    ranking = ob.compare(models, sampled=False)
    assert list(ranking.why_no_loo) == ["joint"]
    assert why in " ".join(str(ranking).split())
    with pytest.raises(InputError, match=why):
        ob.compare(models, sampled=False, loo_only=True)


def test_no_figure_rests_on_a_high_pareto_k(monkeypatch):
    def pumps(*shape):
        return model_of(
            lambda rate: pm.Poisson("y", rate * TIMES, observed=FAILURES),
            lambda: pm.Gamma("rate", 0.7, 0.9, shape=shape),
        )

    monkeypatch.setattr(type(ob.solve(normal())), "pointwise_loo", lambda self: None)
    rng = np.random.default_rng(1)
    draws = {
        "own": {"rate": rng.gamma(0.7 + FAILURES, 1 / (0.9 + TIMES), (4, 1000, 10))},
        "shared": rng.gamma(0.7 + FAILURES.sum(), 1 / (0.9 + TIMES.sum()), (4, 1000)),
    }
    ranking = ob.compare({"own": pumps(10), "shared": pumps()}, samples=draws, random_seed=1)
    row = ranking.table.loc["own"]
    assert row.pareto_k > 0.7
    assert row[["elpd_loo", "elpd_loo_sampled", "elpd_diff"]].isna().all()
    assert "Pareto k" in ranking.why_no_loo["own"]


def test_the_pumps_are_scored_exactly():
    with pm.Model() as model:
        rate = pm.Gamma("rate", pm.Exponential("alpha", 1), pm.Gamma("beta", 0.1, 1), shape=10)
        pm.Poisson("y", rate * TIMES, observed=FAILURES)
    assert ob.solve(model).elpd_loo() == pytest.approx(-33.846021, abs=1e-5)
