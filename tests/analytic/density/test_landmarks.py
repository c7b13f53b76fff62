"""Narrow modes far from all else, at places that no number in the model names.

Every density here integrates to 1, and its narrow mode holds 5% of that.
"""

import numpy as np
import pymc as pm
import pytest

import obverse as ob
from obverse.analytic.density import find_landmarks
from obverse.analytic.estimation import NoReference
from obverse.analytic.estimation.real_density import RealDensity
from obverse.analytic.estimation.samplers import Samplers
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow


def with_needle(size, log_needle):
    with pm.Model() as model:
        x = pm.Flat("x", shape=size)
        wide = pm.logp(pm.Logistic.dist(), x).sum()
        pm.Potential("modes", pm.math.logaddexp(wide + np.log(0.95), log_needle(x) + np.log(0.05)))
    return model


def rotated(size):
    """The model, and the centre of its needle."""
    design = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    data = 200.0 + 30 * np.arange(size)
    model = with_needle(size, lambda x: pm.logp(pm.Normal.dist(0, 0.01), data - design @ x).sum())
    return model, design.T @ data


def samplers(model):
    rng = np.random.default_rng(1)
    return Samplers(RealDensity(as_problem(model), rng), rng, effort=0.25)


def test_a_difference_that_is_not_linear_is_set_to_zero():
    with pm.Model() as model:
        pm.Normal("y", pm.math.log(pm.HalfFlat("x", shape=2)), 0.01, observed=[4.0, -7])
    found = find_landmarks(as_problem(model), np.ones(2), [0, 1])
    assert np.abs(np.log(found) - [4, -7]).max(axis=1).min() < 1e-4


def test_solve_finds_the_needle_of_two_scalars():
    model, centre = rotated(2)
    post = ob.solve(model)
    assert post.log_normaliser == pytest.approx(0, abs=1e-7)
    assert post.mean() == pytest.approx(0.05 * centre)


def test_solve_refuses_the_needle_of_three_scalars():
    with pytest.raises(ob.NoExactAnswer, match="a spike"):
        ob.solve(rotated(3)[0])


@np.errstate(all="ignore")
def test_importance_sampling_weighs_the_needle():
    model, centre = rotated(6)
    found = samplers(model).plain()
    share = found.mean(np.abs(found.points - centre).max(axis=1) < 1)
    assert abs(share.value - 0.05) < 4.5 * share.se < 0.005


@np.errstate(all="ignore")
def test_a_plateau_with_no_slope_is_not_passed_over():
    def log_box(x):
        return pm.math.switch((abs(2 * x - 99) < 0.01).all(), -3 * np.log(0.01), -1e9)

    with pytest.raises(NoReference, match="missed a mode"):
        samplers(with_needle(3, log_box)).tempered()


@np.errstate(all="ignore")
def test_a_needle_that_a_discrete_variable_chooses_is_not_passed_over():
    with pm.Model() as model:
        k = pm.Bernoulli("k", 0.05)
        pm.Logistic("x", 60.0 * k, 1 - 0.99 * k, shape=3)
    with pytest.raises(NoReference, match="missed a mode"):
        samplers(model).tempered()


@np.errstate(all="ignore")
def test_a_needle_in_a_hyperparameter_is_not_passed_over():
    with pm.Model() as model:
        scale = pm.Mixture("scale", [0.95, 0.05], pm.LogNormal.dist([0, 8], [0.3, 0.001]))
        pm.Logistic("x", 0, scale, shape=10)
    with pytest.raises(NoReference, match="hyperparameters have a mode"):
        samplers(model).conditional()
