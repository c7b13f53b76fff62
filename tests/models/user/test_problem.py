"""A PyMC model as plain functions."""

import math
import pickle

import numpy as np
import pymc as pm
import pytensor
import pytest
from pymc.distributions import transforms
from pytensor.tensor.blockwise import Blockwise
from scipy import stats

import obverse as ob
from obverse.models.user import as_problem
from obverse.models.user.graphs.batch import _loops_in_python

pytestmark = pytest.mark.slow

Y = np.array([1.2, -0.3, 2.5, 0.9])
GROUP = [0, 1, 1, 0]


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"arm": ["old", "new"]}) as model:
        scale = pm.HalfNormal("scale")
        shift = pm.Uniform("shift", -scale, scale)
        effect = pm.Normal("effect", shift, dims="arm")
        shares = pm.Dirichlet("shares", [1, 2, 3])
        pm.Normal("y", pm.Deterministic("fit", effect[GROUP]), observed=pm.Data("values", Y))
        pm.Multinomial("n", 5, shares, observed=[[1, 2, 2], [0, 5, 0]])
    return model


def test_the_functions_are_those_of_the_model(model):
    problem = as_problem(model)
    assert problem.names[2:5] == ["effect[old]", "effect[new]", "shares[0]"]
    supports = [(p.support.lower, p.support.simplex) for p in problem.parameters]
    assert supports == [(0, False), (-np.inf, False), (-np.inf, False), (0, True)]

    points = np.array([[2.0, 0.5, 1.0, -1.0, 0.2, 0.3, 0.5]])
    counts = stats.multinomial.logpmf([[1, 2, 2], [0, 5, 0]], 5, [0.2, 0.3, 0.5])
    likelihood = np.append(stats.norm.logpdf(Y, [1, -1, -1, 1]), counts)
    prior = stats.halfnorm.logpdf(2) - math.log(4) + stats.norm.logpdf([1, -1], 0.5).sum()
    prior += stats.dirichlet.logpdf([0.2, 0.3, 0.5], [1, 2, 3])
    assert problem.log_likelihood(points)[0] == pytest.approx(likelihood, abs=1e-12)
    assert problem.log_joint(points) == pytest.approx(prior + likelihood.sum(), abs=1e-12)
    assert problem.deterministics(points, ["fit"])["fit"].tolist() == [[1, -1, -1, 1]]

    z, steps = problem.unconstrain(points), 1e-6 * np.eye(6)
    assert problem.constrain(z) == pytest.approx(points)
    stretch = (problem.constrain(z + steps) - problem.constrain(z - steps))[:, :6] / 2e-6
    expected = problem.log_joint(points) + np.linalg.slogdet(stretch)[1]
    value, gradient = problem.gradient(z)
    assert value == pytest.approx(expected, abs=1e-7)
    slopes = (problem.gradient(z + steps)[0] - problem.gradient(z - steps)[0]) / 2e-6
    assert gradient[0] == pytest.approx(slopes, abs=1e-6)


def test_the_model_and_the_problem_do_not_reach_each_other():
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2, 3, initval=3.0)
        pm.Poisson("calls", rate, observed=pm.Data("counts", [3, 0, 4]))

    def state():
        generator = rate.owner.inputs[0].get_value()
        return generator.bit_generator.state, dict(model.rvs_to_transforms), [*model.named_vars]

    before, problem = state(), as_problem(model)
    assert len(problem.prior_draws(5, np.random.default_rng(0))) == 5
    assert state() == before
    model.set_data("counts", [9, 9, 9])
    other = pickle.loads(pickle.dumps(problem)).with_observed({"calls": np.ones(3, int)})
    prior = stats.gamma.logpdf(2, 2, scale=1 / 3)
    for each, counts in [(problem, [3, 0, 4]), (other, [1, 1, 1])]:
        expected = prior + stats.poisson.logpmf(counts, 2).sum()
        assert each.log_joint(np.array([[2.0]])) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("shape", [100, 5000.0])
def test_round_numbers_keep_their_digits(shape):
    with pm.Model() as model:
        pm.Binomial("y", 11_618, pm.Beta("p", shape, shape), observed=111)
    post = ob.solve(model)
    assert post.mean() == pytest.approx((shape + 111) / (2 * shape + 11_618), rel=1e-10)
    assert post.log_evidence == pytest.approx(
        stats.betabinom.logpmf(111, 11_618, shape, shape), abs=1e-8
    )


def test_single_precision_is_widened_and_its_rounding_is_measured():
    def write():
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("mu", 0.1, 0.7), pm.HalfNormal("sigma"), observed=Y)
        return as_problem(model)

    with pytensor.config.change_flags(floatX="float32"):
        single = write()
    double, points = write(), np.random.default_rng(0).uniform(0.3, 2, (50, 2))
    gap = np.abs(single.log_joint(points) - double.log_joint(points))
    assert 0 < gap.max() < 2 * single.rounding(points).max() < 1e-4
    assert double.rounding(points).max() < 1e-12
    # A step far below single precision still moves the density as it does in doubles.
    close = points[:1] + np.array([[0], [1e-10]])
    assert np.diff(single.log_joint(close)) == pytest.approx(np.diff(double.log_joint(close)), 1e-3)


class NoJacobian(transforms.LogTransform):
    def log_jac_det(self, value, *inputs):
        return 0 * value


def test_an_ordering_or_a_bound_is_part_of_the_model_and_a_custom_transform_is_not():
    with pm.Model() as model:
        pm.Normal("pair", shape=2, transform=transforms.ordered, initval=[-1, 1])
        pm.Normal("capped", transform=transforms.Interval(None, 1.0))
        pm.Gamma("rate", 2, 1, default_transform=NoJacobian())
    problem = as_problem(model)
    assert problem.constraints == ("pair", "capped")
    points = np.array([[0, 1, 0, 2], [1, 0, 0, 2], [0, 1, 1.5, 2]])
    inside = stats.norm.logpdf([0, 1, 0]).sum() + stats.gamma.logpdf(2, 2)
    assert problem.log_joint(points) == pytest.approx([inside, -np.inf, -np.inf])
    assert problem.log_jacobian(problem.unconstrain(points[:1])) == pytest.approx(math.log(2))


def test_a_deterministic_as_long_as_the_data_is_not_stored():
    with pm.Model() as model:
        mu = pm.Normal("mu")
        pm.Deterministic("double", 2 * mu)
        pm.Normal("y", pm.Deterministic("fit", mu * np.ones(20_000)), observed=np.zeros(20_000))
    assert as_problem(model).stored_deterministics(4000) == ["double"]
    assert list(ob.solve(model).sample(random_seed=1).posterior) == ["mu", "double"]


def test_what_is_no_model_is_refused():
    coin = ob.Coin(7, 3)
    assert as_problem(coin) is coin
    with pytest.raises(ValueError, match="neither a problem"):
        as_problem("model.py")
    with pytest.raises(ValueError, match="no free variable"):
        as_problem(pm.Model())


def test_a_point_at_which_the_graph_fails_is_nan_and_spoils_no_other():
    with pm.Model() as model:
        pm.Potential("p", pytensor.tensor.constant([1.0, 2.0])[pm.Poisson("k", 1)])
    values = as_problem(model).log_joint(np.array([[0.0], [5], [1]]))
    assert values == pytest.approx([0, np.nan, 1], nan_ok=True)


def scanned():
    rate = pm.Normal("rate")
    path = pytensor.scan(
        lambda x, rate: rate * x + 1,
        outputs_info=[np.float64(0)],
        non_sequences=[rate],
        n_steps=4,
        return_updates=False,
    )
    pm.Normal("y", path, observed=Y)


AWKWARD = {
    "a slice beside an index": lambda: pm.Normal(
        "y", pm.Normal("b", shape=(2, 2))[:, GROUP].prod(axis=0), observed=Y
    ),
    "a random walk": lambda: pm.GaussianRandomWalk(
        "x", 0, pm.HalfNormal("q"), init_dist=pm.Normal.dist(), steps=3
    ),
    "a determinant": lambda: pm.Potential(
        "p", pm.math.log(pytensor.tensor.linalg.det(pm.Normal("m", shape=(2, 2)) + 5 * np.eye(2)))
    ),
    "a scan": scanned,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_graphs_that_are_awkward_to_batch(name):
    with pm.Model() as model:
        AWKWARD[name]()
    problem = as_problem(model)
    z = np.random.default_rng(0).normal(size=(1, problem.dimension))
    moved = z + 1e-6 * np.vstack([np.eye(z.size), -np.eye(z.size)])
    heights = problem.log_joint(problem.constrain(moved)) + problem.log_jacobian(moved)
    slopes = np.subtract(*heights.reshape(2, -1)) / 2e-6
    assert problem.gradient(z)[1][0] == pytest.approx(slopes, abs=1e-6)


def test_operations_that_numpy_lacks_are_spelled_out_for_a_batch():
    with pm.Model() as model:
        x = pm.Flat("x", shape=3)
        mixed = pm.logp(pm.NormalMixture.dist([0.25, 0.75], [0, 1]), x)
        pm.Potential("p", pm.math.logaddexp(x, -x) + pytensor.tensor.log1mexp(-(x**6)) + mixed)
    problem, x = as_problem(model), np.array([[1e-3, 0.5, 800], [-1, -30, 1.2]])
    mixed = np.logaddexp(
        np.log(0.25) + stats.norm.logpdf(x), np.log(0.75) + stats.norm.logpdf(x, 1)
    )
    expected = np.logaddexp(x, -x) + np.log(-np.expm1(-(x**6))) + mixed
    assert problem.log_joint(x) == pytest.approx(expected.sum(axis=1), rel=1e-12)
    nodes = problem._log_joint._function.maker.fgraph.apply_nodes
    assert not any(isinstance(node.op, Blockwise) or _loops_in_python(node) for node in nodes)


def test_short_integers_do_not_overflow_in_the_start_or_the_prior():
    with pm.Model() as model:
        pm.Beta("p", 100, 100)
        pm.Normal("x", pytensor.tensor.constant(100) + 100, 1e-3)
    problem = as_problem(model)
    assert problem.start().tolist() == [[0.5, 200]]
    assert problem.prior_draws(1, np.random.default_rng(0))[0, 1] == pytest.approx(200, abs=0.01)


def test_tied_entries_have_their_whole_ranges():
    with pm.Model() as model:
        pm.Dirichlet("p", np.ones(4))
        pm.LKJCorr("c", n=4, eta=2)
    bounds = as_problem(model).split(as_problem(model).bounds)
    assert bounds["p"].tolist() == [[0] * 4, [1] * 4]
    below = bounds["c"] if bounds["c"].ndim == 2 else bounds["c"][:, *np.tril_indices(4, -1)]
    assert below.tolist() == [[-1] * 6, [1] * 6]
