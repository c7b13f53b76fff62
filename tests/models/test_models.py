"""The textbook models, against SciPy and against plain PyMC."""

import numpy as np
import pymc as pm
import pytest
from cases import CASES, ROLLS
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats

import obverse as ob
from obverse.models.kinds import kind_of
from obverse.models.nuts.reparameterised.kernels import kernel
from obverse.problems import Family
from obverse.problems.priors.family import FAMILIES

THETA = np.array([0.1, 0.2, 0.15, 0.2, 0.1, 0.25])

# A problem, a point, and SciPy's log joint there.
JOINTS = {
    "round shapes stay in double precision": (
        ob.Coin(7, 3, ob.Beta(5000, 5000)),
        {"theta": 0.503},
        stats.beta(5000, 5000).logpdf(0.503) + stats.binom(10, 0.503).logpmf(7),
    ),
    "uniform": (ob.Coin(7, 3), {"theta": 0.4}, stats.binom(10, 0.4).logpmf(7)),
    "die": (
        ob.Die(ROLLS, ob.Dirichlet(2)),
        {"theta": THETA},
        stats.dirichlet([2] * 6).logpdf(THETA) + stats.multinomial(60, THETA).logpmf(ROLLS),
    ),
    "a prior by name follows the faces": (
        ob.Die({"b": 1, "a": 4}, ob.Dirichlet({"a": 9, "b": 2})),
        {"theta": [0.3, 0.7]},
        stats.beta(2, 9).logpdf(0.3) + stats.binom(5, 0.3).logpmf(1),
    ),
    "gamma takes a rate": (
        ob.Rate(9, 3, ob.Gamma(2, 4)),
        {"rate": 1.5},
        stats.gamma(2, scale=1 / 4).logpdf(1.5) + stats.poisson(4.5).logpmf(9),
    ),
    "jeffreys": (ob.Rate(9, 3), {"rate": 4.0}, stats.poisson(12).logpmf(9) - np.log(2)),
    "updated": (
        ob.Rate(9, 3, "updated(gamma(2, 4), [5, 1])"),
        {"rate": 1.5},
        stats.gamma(7, scale=1 / 5).logpdf(1.5) + stats.poisson(4.5).logpmf(9),
    ),
    "a prior for each group": (
        ob.Coins([4, 14, 1], [16, 26, 1], prior=["beta(11, 32)", "uniform", "beta(2, 5)"]),
        {"theta": [0.2, 0.4, 0.6]},
        stats.beta([11, 1, 2], [32, 1, 5]).logpdf([0.2, 0.4, 0.6]).sum()
        + stats.binom([20, 40, 2], [0.2, 0.4, 0.6]).logpmf([4, 14, 1]).sum(),
    ),
    "pooled dice": (
        ob.Dice([[1, 2], [5, 0]], pooling="complete"),
        {"theta": [0.3, 0.7]},
        stats.binom([3, 5], 0.3).logpmf([1, 5]).sum(),
    ),
}


def by_pymc(problem, point):
    model = remove_value_transforms(ob.build_model(problem))
    return model.compile_logp(mode="FAST_COMPILE")(point)


@pytest.mark.slow
@pytest.mark.parametrize(("problem", "point", "expected"), JOINTS.values(), ids=JOINTS)
def test_the_log_joint_is_scipys(problem, point, expected):
    assert by_pymc(problem, point) == pytest.approx(expected, abs=1e-9)
    many = {name: np.array([value]) for name, value in point.items()}
    assert kind_of(problem).log_joint(many)[0] == pytest.approx([expected], abs=1e-9)


def test_plain_pymc_has_the_truncated_normals_density():
    expected = stats.truncnorm(-2, 2, 0.5, 0.25).logpdf(0.4) + stats.binom(10, 0.4).logpmf(7)
    found = by_pymc(ob.Coin(7, 3, ob.TruncatedNormal(0.5, 0.25)), {"theta": 0.4})
    assert found == pytest.approx(expected, abs=1e-6)  # PyMC 5 takes √2 in single precision.


@pytest.mark.parametrize(
    ("problem", "theta"),
    [
        (ob.Coin(3 * 10**9, 7 * 10**9), 0.3),
        (ob.Coins([3 * 10**9], [7 * 10**9]), [0.3]),
        (ob.Die([3 * 10**9, 7 * 10**9]), [0.3, 0.7]),
    ],
)
def test_counts_past_32_bits_are_not_narrowed(problem, theta):
    expected = np.log(stats.binom(10**10, 0.3).pmf(3 * 10**9))
    assert by_pymc(problem, {"theta": theta}) == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_a_point_mass_counts_only_in_the_groups_that_have_it():
    coins = ob.Coins([1, 1], [1, 1], prior=["0.25*point(0.5) + 0.75*uniform", "beta(2, 2)"])
    joint, _ = kind_of(coins).log_joint({"theta": np.array([[0.5, 0.5], [0.4, 0.5]])})
    assert np.exp(joint) == pytest.approx([0.25 * 0.5 * 1.5 * 0.5, 0.75 * 0.48 * 1.5 * 0.5])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["bounded beta", "spike and slab", "die mixture", "rate mixture", "a prior for each arm"],
)
@pytest.mark.exhaustive
def test_a_composed_model_names_its_parameters_and_can_start(name):
    model = ob.build_model(CASES[name])
    assert {parameter.name for parameter in CASES[name].parameters} <= {*model.named_vars}
    assert np.isfinite(model.compile_logp(mode="FAST_COMPILE")(model.initial_point()))


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_is_scipys(name):
    shapes, theta = (2.5, 1.5)[: FAMILIES[name][0]], np.array([0.4, 0.55, 0.7])
    general, numbers = kernel(Family(name, shapes, loc=-0.5, scale=0.8 + (name == "beta")))
    found = general.evaluate(theta, numbers[2:, 0])
    expected = getattr(stats, name)(*shapes, -0.5, 0.8 + (name == "beta")).logpdf(theta)
    assert np.ptp(found - expected) < 1e-12


def test_a_model_samples_its_prior():
    model = ob.build_model(ob.Coin(7, 3, ob.Beta(2, 6)))
    theta = pm.draw(model["theta"], 2000, random_seed=1, mode="FAST_COMPILE")
    assert stats.kstest(theta, stats.beta(2, 6).cdf).pvalue > 0.001


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["uniform", "beta", "truncated normal", "dirichlet"])
def test_plain_pymc_agrees_with_the_formula(name):
    model = ob.build_model(CASES[name])
    idata = pm.sample(tune=200, chains=2, model=model, cores=1, random_seed=1, progressbar=False)
    assert ob.check(CASES[name], samples=idata).verdict == "agree"


def test_something_else_is_refused_by_name():
    with pytest.raises(ValueError, match="'coin' is neither a problem"):
        ob.build_model("coin")
