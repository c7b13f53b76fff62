"""A problem stated by a plain function."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import obverse as ob

slow = pytest.mark.slow

Y = np.array([0.3, -0.2, 0.1, 0.4])
X = {"x": ob.Real()}


def normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2 + math.log(2 * math.pi)) / 2 - np.log(sd)


def location(sd, **options):
    """mu ~ Normal(0, sd) and y ~ Normal(mu, 1), with its log evidence."""

    def log_joint(mu):
        return normal(mu, 0, sd) + normal(Y, mu[..., None], 1).sum(axis=-1)

    evidence = stats.multivariate_normal(cov=np.eye(4) + sd**2).logpdf(Y)
    return ob.Joint(log_joint, {"mu": ob.Real()}, **options), evidence


def bounded(p, rate, loss):
    """Beta(8, 4), Gamma(5, 2) and the negative of a Gamma(3, 1), up to their constants."""
    beta, gamma = 7 * np.log(p) + 3 * np.log1p(-p), 4 * np.log(rate) - 2 * rate
    return beta + gamma + 2 * np.log(-loss) + loss


BOUNDS = {"p": ob.Real(lower=0, upper=1), "rate": ob.Real(lower=0), "loss": ob.Real(upper=0)}
BOUNDED_INTEGRAL = special.betaln(8, 4) + math.log(24 / 2**5) + math.log(2)


@pytest.mark.parametrize("vectorized", [False, True])
def test_the_evidence_is_the_integral(vectorized):
    joint, evidence = location(2, vectorized=vectorized)
    post = ob.solve(joint)
    assert post.log_evidence == pytest.approx(evidence, abs=1e-7)
    assert post.marginal("mu").mean() == pytest.approx(0.6 / 4.25, abs=1e-7)


@slow
def test_each_kind_of_bound_has_its_jacobian():
    post = ob.solve(ob.Joint(bounded, BOUNDS, vectorized=True))
    assert post.log_evidence == pytest.approx(BOUNDED_INTEGRAL, abs=1e-5)
    assert post.mean() == pytest.approx([2 / 3, 2.5, -3], abs=1e-4)
    assert post.sample(5, random_seed=1).posterior["rate"].shape[-1] == 5


@given(st.lists(st.floats(-8, 8), min_size=3, max_size=3))
def test_the_gradient_on_the_real_line(z):
    joint, z = ob.Joint(bounded, BOUNDS), np.array([z])
    (p, rate, loss), gradient = joint.constrain(z)[0], joint.gradient(z)[1][0]
    assert gradient == pytest.approx([8 - 12 * p, 5 - 2 * rate, 3 + loss], rel=1e-5, abs=1e-5)
    assert joint.unconstrain(joint.constrain(z)) == pytest.approx(z, abs=1e-9)


@slow
def test_draws_a_claim_and_an_evidence_are_judged():
    joint, evidence = location(2, vectorized=True)
    exact = stats.norm(0.6 / 4.25, 4.25**-0.5)
    draws = exact.rvs((4, 1000), random_state=1)
    assert ob.check(joint, samples=draws, claim=exact, log_evidence=evidence).verdict == "agree"
    assert ob.check(joint, samples=1.2 * draws).verdict == "disagree"
    assert ob.check(joint, claim=stats.norm(0.15, 0.5)).verdict == "disagree"
    assert ob.check(joint, log_evidence=evidence + 0.01).verdict == "disagree"


@slow
def test_many_scalars_are_judged_by_a_sampled_reference():
    means = np.arange(6.0)
    joint = ob.Joint(
        lambda x: normal(x, means, 0.5).sum(axis=-1), {"x": ob.Real(shape=6)}, vectorized=True
    )
    draws = np.random.default_rng(1).normal(means, 0.5, (4, 1000, 6))
    result = ob.check(joint, samples=draws, log_evidence=0)
    assert (result.verdict, result.reference) == ("agree", "importance sampling")


@slow
@pytest.mark.exhaustive
def test_only_normalised_functions_are_compared():
    (narrow, high), (wide, low) = (location(sd, vectorized=True, normalized=True) for sd in (1, 9))
    ranking = ob.compare(
        {"narrow": narrow, "wide": wide}, draws=800, chains=2, tune=60, random_seed=1
    )
    assert ranking.verdict == "agree"
    evidences = [entry.log_evidence.value for entry in ranking.entries]
    assert evidences == pytest.approx([high, low], abs=1e-6)
    with pytest.raises(ValueError, match=r"'other' has no evidence.*normalized=True"):
        ob.compare({"narrow": narrow, "other": location(2)[0]})


def test_variables_go_by_name_or_else_in_order():
    variables, point = {"b": ob.Real(), "a": ob.Real(shape=2)}, np.array([[1.0, 2, 3]])
    for function in (lambda a, b: a[1] - b, lambda u, v: v[1] - u, lambda **k: k["a"][1] - k["b"]):
        assert ob.Joint(function, variables).log_joint(point) == [2]


def test_overflow_far_from_the_posterior_is_no_fault():
    def logistic(b):
        p = 1 / (1 + np.exp(-b * np.array([-100, 50, 80, 120])))
        y = np.array([0, 1, 0, 1])
        return np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))  # 0 × log 0 at b = 1

    values = ob.Joint(logistic, {"b": ob.Real()}).log_joint(np.array([[0.0], [1.0]]))
    np.testing.assert_allclose(values, [4 * math.log(0.5), np.nan])


@slow
def test_an_initval_finds_a_distant_support():
    def boxed(x):
        return -((x - 150) ** 2) / 2 if 100 < x < 200 else -np.inf

    with pytest.raises(ValueError, match=r"not finite anywhere near.*initval"):
        ob.Joint(boxed, X)
    assert ob.solve(ob.Joint(boxed, {"x": ob.Real(initval=140)})).mean() == pytest.approx(150)


@pytest.mark.parametrize(
    ("function", "variables", "options", "message"),
    [
        (lambda x: np.log(x + 0.5), X, {}, r"is nan at x = -0\.\d+.*Real\(lower=0\)"),
        (lambda x: math.log(x + 0.5), X, {}, r"failed at x = -0\.\d+: ValueError"),
        (lambda x: np.inf, X, {}, "is inf at x = 0"),
        (lambda x: x.missing, X, {}, "failed at x = 0.*AttributeError"),
        (lambda x: None, X, {}, "must return a real number, not None"),
        (lambda x: (x, "blob"), X, {}, "must return a real number"),
        (lambda x: -(x**2), {"x": ob.Real(shape=3)}, {}, r"not an array of shape \(3,\)"),
        (lambda x: np.random.default_rng().normal(), X, {}, "is random"),
        (lambda x: -np.sum(x**2), X, {"vectorized": True}, "one number for each point"),
        (lambda x: x - np.sum(x**2), X, {"vectorized": True}, "depends on the other points"),
        (lambda x: x if x > 0 else -x, X, {"vectorized": True}, "cannot take . points at once"),
        (lambda x, data: x, X, {}, r"takes \(x, data\), but the variables are \['x'\]"),
        (lambda b, c: b, {"a": ob.Real(), "b": ob.Real()}, {}, "but the variables are"),
        (3, X, {}, "must be a function, not 3"),
        (lambda x: x, ["x"], {}, "the variables must be"),
        (lambda x: x, {"x": (0, 1)}, {}, r"'x' must be a Real"),
    ],
)
def test_a_bad_function_is_named(function, variables, options, message):
    with pytest.raises(ValueError, match=message):
        ob.Joint(function, variables, **options)


def test_a_nan_that_the_search_finds_later_is_refused():
    joint = ob.Joint(lambda x: -((x - 3) ** 2) if x < 4 else np.nan, X)
    with pytest.raises(ValueError, match="the log density is nan at x = "):
        ob.solve(joint)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lower": 1, "upper": 0}, "lower must be below upper"),
        ({"lower": math.nan}, "lower must be"),
        ({"shape": 0}, "shape must be"),
        ({"lower": 0, "initval": -1}, "initval must lie between 0 and inf"),
        ({"shape": 2, "initval": [1, 2, 3]}, r"initval must be numbers of the shape \(2,\)"),
    ],
)
def test_a_bad_variable_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ob.Real(**options)


@slow
def test_what_needs_a_model_says_so():
    joint, _ = location(2)
    with pytest.raises(ValueError, match="cannot simulate"):
        ob.calibrate(joint, 20)
    with pytest.raises(ValueError, match="has no PyMC model"):
        ob.build_model(joint)


@slow
@pytest.mark.exhaustive
def test_pymc_is_not_loaded():
    script = """
import sys, numpy as np, obverse as ob
joint = ob.Joint(lambda x: -x**2 / 2, {"x": ob.Real()}, vectorized=True)
assert ob.check(joint, samples=np.random.default_rng(0).normal(size=(4, 500)))
assert not {"pymc", "pytensor"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", script], check=True)
