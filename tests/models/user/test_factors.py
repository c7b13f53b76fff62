"""What is read from a model's graph: the scalars in each entry, and the rows reduced once."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

GROUP = np.array([0, 2, 1, 1, 0, 2])
ONE_HOT = np.eye(3)[GROUP]

# Each is a mean for six observations, and whether its entries are told apart exactly.
MEANS = {
    "picked": (lambda a, b: a[GROUP] + b, True),
    "a one-hot design": (lambda a, b: pt.dot(ONE_HOT, a), True),
    "joined": (lambda a, b: pt.concatenate([a * b, pt.stack([b, 1.0]), a[:1]]), True),
    "broadcast": (lambda a, b: (a[:, None] + pt.stack([b, 0.0])).ravel(), True),
    "summed in pairs": (lambda a, b: pt.stack([a[GROUP], a[GROUP[::-1]]]).sum(axis=0), True),
    "set": (lambda a, b: pt.set_subtensor(pt.zeros(6)[1:4], a), True),
    "a mixture's logarithm": (lambda a, b: pt.logaddexp(a[GROUP], b), True),
    "accumulated": (lambda a, b: a.cumsum()[GROUP], False),
    "sorted": (lambda a, b: pt.sort(a)[GROUP], False),
    "centred": (lambda a, b: (a - a.mean())[GROUP], True),
}


def touches(problem, name):
    (factor,) = (each for each in problem.factors if each.name == name)
    return factor.touches.sets.toarray()[factor.touches.index.ravel()]


@pytest.mark.parametrize("name", MEANS)
def test_every_dependence_is_found(name):
    mean, is_exact = MEANS[name]
    with pm.Model() as model:
        pm.Normal("y", mean(pm.Normal("a", shape=3), pm.Normal("b")), observed=np.zeros(6))
    problem, point = as_problem(model), np.array([0.3, -1.1, 0.8, 0.5])
    entries = problem.log_entries(np.vstack([point, point + 3 * np.eye(4)]), ["y"])
    moved = (entries[1:] != entries[0]).T
    found = touches(problem, "y")
    assert (found == moved).all() if is_exact else (found >= moved).all()


def test_a_label_picks_among_all_the_means():
    with pm.Model() as model:
        means, label = pm.Normal("means", shape=2), pm.Categorical("label", [0.5, 0.5], shape=3)
        pm.Normal("y", means[label], observed=np.zeros(3))
    assert (touches(as_problem(model), "y") == np.hstack([np.ones((3, 2)), np.eye(3)])).all()


def test_an_invalid_parameter_spoils_only_its_own_entry():
    with pm.Model() as model:
        pm.Poisson("y", pm.Normal("mu", 1, shape=2), observed=[1, 2])
    entries = as_problem(model).log_entries(np.array([[-1.0, 3.0]]), ["y"])
    assert entries[0] == pytest.approx([-np.inf, stats.poisson.logpmf(2, 3)])


ROWS = 3000
RNG = np.random.default_rng(0)
X, SCALES = RNG.normal(2000, 1, (ROWS, 3)), RNG.uniform(1, 2, ROWS)
LEVEL, OUTCOME = RNG.integers(3, size=ROWS), RNG.normal(size=ROWS)

# Each gives a mean and an sd, by PyTensor or by NumPy, and whether the rows can be reduced.
REGRESSIONS = {
    "a design": (lambda b, s, xp: (b[0] + xp.dot(X, b), s), True),
    "weights": (lambda b, s, xp: (b[0] - b[1] * X[:, 0] / 7 + X[:, 1], s * SCALES), True),
    "groups": (lambda b, s, xp: (s * b[LEVEL] * X[:, 0], xp.exp(b[0])), True),
    "varying slopes": (
        lambda b, s, xp: ((xp.stack([b, s * b], axis=1)[LEVEL] * X[:, :2]).sum(axis=1), s),
        True,
    ),
    "a curve": (lambda b, s, xp: (xp.tanh(b[0] * X[:, 0]), s), False),
    "noise by group": (lambda b, s, xp: (b[0], xp.exp(b)[LEVEL]), False),
    "two kinds of noise": (lambda b, s, xp: (b[0], s + SCALES), False),
}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_reduced_rows_have_the_same_density(name):
    parameters, is_reduced = REGRESSIONS[name]
    with pm.Model() as model:
        pm.Normal("y", *parameters(pm.Flat("b", shape=3), pm.HalfFlat("s"), pt), observed=OUTCOME)
    problem, point = as_problem(model), np.array([0.3, -0.5, 0.2, 1.5])
    expected = stats.norm.logpdf(OUTCOME, *parameters(point[:3], point[3], np))
    assert problem.log_joint(point[None]) == pytest.approx(expected.sum(), rel=1e-11)
    assert (problem.cost < ROWS) == is_reduced
    other = problem.with_observed({"y": -OUTCOME})
    expected = stats.norm.logpdf(-OUTCOME, *parameters(point[:3], point[3], np))
    assert other.log_joint(point[None]) == pytest.approx(expected.sum(), rel=1e-11)
