"""What a PyMC model means: its density, its evidence, and what is refused."""

import math

import numpy as np
import pymc as pm
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms
from pytensor.compile.ops import wrap_py
from pytensor.tensor.random.op import RandomVariable
from scipy import integrate, sparse, stats

import obverse as ob
from obverse.models.user import as_problem, terms
from obverse.models.user.graphs import batch
from obverse.problems import InputError

pytestmark = pytest.mark.slow

Y = np.array([0.3, -0.2, 0.1, 0.4])
SERIES = np.array([0.3, -1.2, 0.5, 2.1, -0.4, 0.1])


def model_of(prior=lambda: pm.Normal("x"), likelihood=lambda x: pm.Normal("y", x, observed=Y)):
    with pm.Model() as model:
        likelihood(prior())
    return model


PLAIN_EVIDENCE = stats.multivariate_normal.logpdf(Y, cov=np.eye(4) + 1)


def test_a_mixture_is_not_taken_for_a_normal():
    spike = model_of(
        lambda: pm.NormalMixture("x", [0.5, 0.5], mu=[1, 0], sigma=[0.001, 10]),
        lambda x: pm.Normal("y", x, observed=[0.9, 1.6, 0.4, 1.3]),
    )
    assert ob.solve(spike).log_evidence == pytest.approx(-4.730196166, abs=1e-6)

    def likelihood(x):
        means = pt.stack([x, 0])
        pm.NormalMixture("y", [0.5, 0.5], mu=means, sigma=[0.01, 1], observed=[-0.7, 1.2345, 0.4])

    assert ob.solve(model_of(likelihood=likelihood)).mean() == pytest.approx(0.2336, abs=1e-4)


def recursion(step, x):
    start = [pt.constant(0.5, dtype="float64")]
    return pytensor.scan(step, None, start, [x], n_steps=4, return_updates=False)


@wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
def opaque(x):
    return np.asarray(x)


USES = {
    "a product": (True, lambda x: pt.dot(np.eye(4), x * Y) / 3 + pt.stack([x, x, x, x])[::-1]),
    "a linear loop": (True, lambda x: recursion(lambda last, x: last / 2 + x, x)),
    "a bent loop": (False, lambda x: recursion(lambda last, x: pt.tanh(last) + x, x)),
    "a denominator": (False, lambda x: x + 1e-9 / (1e-9 + (x - 1) ** 2)),
    "a root": (False, lambda x: (x**2) ** 0.5),
    "a maximum": (False, lambda x: pt.stack([x, -1e9]).max()),
    "logaddexp": (False, lambda x: pt.logaddexp(x, -1e9)),
    "a cast": (False, lambda x: x.astype("int64")),
    "someone's operation": (False, opaque),
}


@pytest.mark.parametrize("name", USES)
def test_only_known_operations_keep_a_polynomial(name):
    expected, mean = USES[name]
    model = model_of(likelihood=lambda x: pm.Normal("y", mean(x), observed=Y))
    assert as_problem(model).polynomial == (("x",) if expected else ())


def clipped(size):
    return pt.clip(pm.Normal.dist(size=size), 0, 9)


class TreesRV(RandomVariable):
    name, signature, dtype = "trees", "->()", "float64"

    @classmethod
    def rng_fn(cls, rng, size):
        return rng.normal(size=size)


class Trees(pm.Continuous):
    """As with BART, only a sampler of its own knows its prior."""

    rv_op = TreesRV()

    @classmethod
    def dist(cls, **kwargs):
        return super().dist([], **kwargs)

    def logp(value):
        return pt.zeros_like(value)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (lambda: pm.Censored("x", pm.Normal.dist(), lower=0, upper=None), "point mass"),
        (lambda: pm.HurdleGamma("x", 0.5, 2, 1), "point mass"),
        (lambda: pm.Mixture("x", [0.5, 0.5], [pm.DiracDelta.dist(0.0), pm.Normal.dist()]), "mass"),
        (lambda: pm.CustomDist("x", dist=clipped), "point mass"),
        (lambda: Trees("x"), "the same at every value"),
    ],
)
@pytest.mark.filterwarnings("ignore:No safe default transform")
def test_a_prior_that_its_log_density_does_not_state_is_refused(prior, message):
    with pytest.raises(InputError, match=f"'x'.*{message}"):
        ob.solve(model_of(prior))


def garch(a):
    pm.GARCH11("y", omega=1, alpha_1=a, beta_1=0.3, initial_vol=1, observed=SERIES)


def garch_by_hand(a):
    first = pt.constant(1.0, dtype="float64")
    later = pytensor.scan(
        lambda y, last, a: 1 + a * y**2 + 0.3 * last,
        [pt.constant(SERIES[:-1])],
        [first],
        [a],
        return_updates=False,
    )
    pm.Normal("y", 0, pt.sqrt(pt.concatenate([first[None], later])), observed=SERIES)


@pytest.mark.exhaustive
def test_a_loop_is_solved():
    post = ob.solve(model_of(lambda: pm.Uniform("a", 0, 0.5), garch))
    assert post.log_evidence == pytest.approx(-8.985538847, abs=1e-7)
    by_hand = as_problem(model_of(lambda: pm.Uniform("a", 0, 0.5), garch_by_hand))
    points = np.array([[0.1], [0.4]])
    assert by_hand.log_joint(points) == pytest.approx(post.problem.log_joint(points))


def test_a_fault_in_batching_is_found_and_avoided(monkeypatch):
    monkeypatch.setattr(batch, "before_batching", lambda outputs: [2 * each for each in outputs])
    expected = stats.norm.logpdf([1, *(Y - 1)]).sum()
    assert as_problem(model_of()).log_joint(np.ones((1, 1))) == pytest.approx(expected)


@pytest.mark.parametrize("fault", [0.001, np.nan])
def test_a_density_that_is_not_pymcs_is_refused_as_our_own_fault(monkeypatch, fault):
    monkeypatch.setattr(terms, "_summed", lambda term: term.sum() + fault)
    with pytest.raises(InputError, match=r"by PyMC\. The fault is Obverse's"):
        ob.solve(model_of())


@pytest.mark.exhaustive
def test_a_problem_does_not_change_with_its_model():
    offsets = np.zeros(4)
    with pm.Model() as model:
        scale = pm.Data("scale", np.ones(4))
        pm.Normal("y", pm.Normal("x") * scale + offsets, observed=Y)
    post = ob.solve(model)
    assert as_problem(model) is post.problem

    offsets += 5
    assert ob.solve(model).mean() == pytest.approx((Y - 5).sum() / 5)
    with model:
        pm.set_data({"scale": np.full(4, 3.0)})
        pm.Normal("later")
    assert ob.check(post.problem, random_seed=1).verdict == "agree"


@pytest.mark.exhaustive
def test_a_density_written_by_hand_is_read_anew_and_then_holds_still():
    settings = {"sd": 1.0}
    with pm.Model() as model:
        slope = pm.Data("slope", 1.0)

        def logp(y, x):
            return pm.logp(pm.Normal.dist(slope * x, settings["sd"]), y)

        pm.CustomDist("y", pm.Normal("x"), logp=logp, observed=Y)
    assert ob.solve(model).mean() == pytest.approx(Y.sum() / 5)
    settings["sd"] = 2.0
    post = ob.solve(model)
    assert post.mean() == pytest.approx(Y.sum() / 8)
    model.set_data("slope", 9.0)
    assert ob.check(post.problem, draws=500, tune=200, random_seed=1).verdict == "agree"


@pytest.mark.parametrize("length", [1, 3])
def test_data_left_at_another_length_are_refused(length):
    with pm.Model() as model:
        speed = pm.Data("speed", np.arange(4.0))
        pm.Normal("y", pm.Normal("x") * speed, observed=Y, shape=speed.shape)
        pm.set_data({"speed": np.ones(length)})
    with pytest.raises(InputError, match=rf"'speed' has shape \({length},\).*\(4,\).*set it back"):
        ob.solve(model)


def test_a_missing_predictor_is_not_taken_for_impossible_data():
    model = model_of(lambda: pm.Normal("x") * np.array([1, np.nan, 1, 1]))
    with pytest.raises(InputError, match="has a missing value"):
        ob.solve(model)


def test_a_random_density_is_refused():
    model = model_of(likelihood=lambda x: pm.Normal("y", x, observed=pm.Minibatch(Y, batch_size=2)))
    with pytest.raises(InputError, match="is random"):
        ob.solve(model)


@pytest.mark.exhaustive
def test_a_truncated_count_is_summed():
    model = model_of(
        lambda: pm.Truncated("k", pm.Poisson.dist(3), 1, 6, initval=2),
        lambda k: pm.Normal("y", k, observed=[1.1, 0.2, 2]),
    )
    post = ob.solve(model)
    assert (post.log_evidence, post.mean()) == pytest.approx((-5.018776601, 1.319047044))
    assert ob.sample(model, draws=50, tune=50, chains=1).posterior["k"].shape == (1, 50)


def test_a_truncated_prior_is_simulated():
    with pm.Model() as model:
        rate = pm.Truncated("rate", pm.Gamma.dist(2, 1), 0.5, 4)
        pm.Poisson("y", rate, observed=pm.Data("counts", [1, 2]))
    simulator = as_problem(model).simulator()
    truth, data = simulator.simulate(1)
    assert 0.5 < truth["rate"] < 4
    assert list(simulator.model_with(data)["counts"].get_value()) == list(data["y"])


def test_an_operation_with_no_gradient():
    model = model_of(likelihood=lambda x: pm.Normal("y", opaque(x), observed=Y))
    post = ob.solve(model)
    assert post.log_evidence == pytest.approx(PLAIN_EVIDENCE)
    assert not post.problem.differentiable
    assert post.problem.gradient(np.ones((1, 1)))[1] == pytest.approx(Y.sum() - 5)
    assert ob.sample(model, draws=20, tune=20, chains=1).posterior["x"].shape == (1, 20)


@pytest.mark.parametrize(
    "product",
    [
        lambda design, b: pytensor.sparse.dot(pytensor.sparse.as_sparse(design), b),
        lambda design, b: pytensor.sparse.structured_dot(design, b[:, None])[:, 0],
        lambda design, b: pytensor.sparse.dot(pytensor.shared(design), b),
    ],
)
def test_a_sparse_design_matrix(product):
    design = np.array([[1.0, 0, 0], [0, 2, 0], [0, 1, 1], [0, 0, 3]])
    model = model_of(
        lambda: pm.Normal("b", shape=3),
        lambda b: pm.Normal("y", product(sparse.csr_matrix(design), b), observed=Y),
    )
    expected = stats.multivariate_normal.logpdf(Y, cov=np.eye(4) + design @ design.T)
    assert ob.solve(model).log_evidence == pytest.approx(expected)


def test_a_random_deterministic_is_left_out_of_the_draws():
    with model_of() as model:
        pm.Deterministic("noisy", model["x"] + pm.Normal.dist())
        pm.Deterministic("double", 2 * model["x"])
    assert list(ob.solve(model).sample(10).posterior) == ["x", "double"]


def ordered_pair():
    return pm.Normal("x", shape=2, transform=transforms.ordered, initval=[-1, 1]).sum() / 2**0.5


def with_its_constant():
    pm.Potential("constant", pt.log(np.float64(2)))
    return ordered_pair()


def correlation():
    with pm.Model() as model:
        c = pm.LKJCorr("c", n=2, eta=2)
        shape = {"chol": c} if c.ndim == 2 else {"cov": np.eye(2) + c[0] * (1 - np.eye(2))}
        pm.MvNormal("y", np.zeros(2), **shape, observed=[[0.5, 0.8], [-1, -0.4], [0.3, -0.2]])
    return model


def positive_evidence():
    def joint(x):
        return stats.halfnorm.pdf(x) * stats.norm.pdf(Y, x).prod()

    return math.log(integrate.quad(joint, 0, 10)[0])


EVIDENCES = {
    "ordered": (lambda: model_of(ordered_pair), PLAIN_EVIDENCE),
    "ordered, with its constant": (lambda: model_of(with_its_constant), PLAIN_EVIDENCE),
    "bounded": (
        lambda: model_of(lambda: pm.Normal("x", transform=transforms.log, initval=1)),
        positive_evidence(),
    ),
    "LKJ": (correlation, -6.433454129),
}


@pytest.mark.parametrize("name", EVIDENCES)
@pytest.mark.exhaustive
def test_solve_check_and_compare_have_one_evidence(name):
    build, expected = EVIDENCES[name]
    model = build()
    assert ob.solve(model).log_evidence == pytest.approx(expected, abs=1e-7)
    assert ob.check(model, log_evidence=expected).verdict == "agree"
    table = ob.compare({"a": model, "b": model}, sampled=False).table
    assert table.log_evidence["a"] == pytest.approx(expected, abs=1e-7)


def test_a_figure_without_the_priors_constant_is_told_so():
    result = ob.check(model_of(ordered_pair), log_evidence=PLAIN_EVIDENCE - math.log(2))
    assert result.verdict == "disagree"
    assert "exp(-0.693147) and not to 1" in result.reason
