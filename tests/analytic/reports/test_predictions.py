"""A model's predictive distributions, against the textbook's."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import obverse as ob

pytestmark = pytest.mark.slow

DOSE, AGE = np.linspace(0, 2, 12), np.arange(12.0) % 3
Y = 1 + DOSE + np.random.default_rng(1).normal(0, 0.5, 12)
NEW = {"dose": [0.5, 4.0], "age": [1.0, 0.0]}


@pytest.fixture(scope="module")
def regression():
    with pm.Model(coords={"patient": list("abcdefghijkl")}) as model:
        dose, age = pm.Data("dose", DOSE, dims="patient"), pm.Data("age", AGE, dims="patient")
        b, sigma = pm.Flat("b", shape=3), pm.math.exp(pm.Flat("log_sigma"))
        pm.Normal("y", b[0] + b[1] * dose + b[2] * age, sigma, observed=Y, dims="patient")
    return model


@pytest.fixture(scope="module")
def counts():
    with pm.Model() as model:
        site, hours = pm.Data("site", np.array([0, 0, 1])), pm.Data("hours", [1.0, 2.0, 4.0])
        rate = pm.Gamma("rate", 2, 1, shape=2)
        pm.Poisson("events", rate[site] * hours, observed=[3, 5, 2])
    return model


def test_a_regression_predicts_students_t(regression):
    x, new = np.column_stack([np.ones(12), DOSE, AGE]), np.array([1, 4.0, 0])
    fit, (squares,), *_ = np.linalg.lstsq(x, Y)
    truth = stats.t(9, new @ fit, np.sqrt(squares / 9 * (1 + new @ np.linalg.inv(x.T @ x) @ new)))
    future = ob.solve(regression).predictive(NEW)
    assert future.names == ["y[0]", "y[1]"]
    assert future.eti()[1] == pytest.approx(truth.interval(0.95), rel=1e-6)
    assert future.std()[1] == pytest.approx(truth.std(), rel=1e-6)
    assert stats.kstest(future.rvs(1000, random_seed=1)[:, 1], truth.cdf).pvalue > 0.001


def test_the_model_stays_as_it_was(regression):
    post = ob.solve(regression)
    before = post.predictive().mean()
    post.predictive(NEW).mean()
    assert regression["dose"].get_value().tolist() == DOSE.tolist()
    assert regression.dim_lengths["patient"].eval() == 12
    again = post.predictive()
    assert again.names[0] == "y[a]"
    assert again.mean().tolist() == before.tolist()


def test_counts_at_new_rows_are_negative_binomial(counts):
    future = ob.solve(counts).predictive({"site": [1, 0], "hours": [10.0, 1.0]})
    found, truth = future.marginal("events[0]"), stats.nbinom(4, 5 / 15)
    assert abs(found.mean() - truth.mean()) < 4 * found.mean_error() < 0.3
    assert abs(found.cdf(5) - truth.cdf(5)) < 4 * found.cdf_error(5)
    assert future.summary()["method"].tolist() == ["draws", "draws"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            {"site": [0, 1]},
            r"the new 'site' has shape \(2,\), the unchanged 'hours' has shape \(3,",
        ),
        ({"hours": [2.0]}, "do not fit"),
        ({"site": [0, 1, 2]}, "do not fit.*out of bounds"),
        ({"site": [0, 0.5, 1]}, "must be whole numbers"),
        ({"hours": [1, np.nan, 1]}, "missing value"),
        ({"hours": [[1.0, 2.0, 3.0]]}, r"has shape \(1, 3\)"),
        ({"days": [1.0]}, r"'days' is not a pm.Data of the model, which has \['site', 'hours'\]"),
        ([1.0, 2.0], "data must map the name"),
    ],
)
def test_bad_data(counts, data, message):
    with pytest.raises(ob.InputError, match=message):
        ob.solve(counts).predictive(data)


def test_a_variable_for_each_row_cannot_follow_new_rows():
    with pm.Model():
        x = pm.Data("x", [1.0, 2.0])
        pm.Normal("y", pm.Normal("true_x", x, 1), 1, observed=[1.0, 3.0])
        with pytest.raises(ob.InputError, match=r"'true_x' would have shape \(3,\)"):
            ob.solve().predictive({"x": [1.0, 2.0, 3.0]})


@pytest.mark.parametrize(
    ("outcome", "mean"),
    [
        (lambda mu, **data: pm.Normal("y", mu, 1, **data), lambda mu: mu),
        (lambda mu, **data: pm.ZeroInflatedPoisson("y", 0.5, mu, **data), lambda mu: mu / 2),
        (lambda mu, **data: pm.Censored("y", pm.Normal.dist(mu), -9, 99, **data), lambda mu: mu),
    ],
)
def test_an_outcome_takes_the_length_of_its_predictors(outcome, mean):
    with pm.Model():
        outcome(pm.Uniform("slope", 1.99, 2.01) * pm.Data("x", [1.0, 2.0]), observed=[2, 4])
        future = ob.solve().predictive({"x": [5.0, 10.0, 20.0]})
    drawn = future.rvs(300, random_seed=1)
    assert drawn.mean(axis=0) == pytest.approx(mean(np.array([10, 20, 40])), rel=0.2)
