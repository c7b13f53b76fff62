"""`estimate`, as a user meets it."""

import pickle
from functools import cache

import numpy as np
import pymc as pm
import pytest
from cli_support import answer
from scipy import stats

import obverse as ob

pytestmark = pytest.mark.slow

LOCATIONS = np.array([-1.0, 0, 1, 2, 3, 4])


@cache
def logistics():
    """With no data the posterior is the prior, and the evidence of an ordered one is still 1."""
    with pm.Model() as model:
        x = pm.MvStudentT("x", nu=9, mu=LOCATIONS, scale=np.eye(6))
        pm.Deterministic("total", x.sum())
        pm.Logistic("pair", shape=2, transform=pm.distributions.transforms.ordered, initval=[0, 1])
    return model


@cache
def estimated():
    return ob.estimate(logistics(), random_seed=1)


def test_the_figures_are_within_their_errors():
    post = estimated()
    assert post.method == "importance sampling"
    assert abs(post.log_evidence) < 4 * post.evidence_error < 0.01
    assert (np.abs(post.mean() - [*LOCATIONS, -1, 1]) < 4.5 * post.mean_error()).all()
    second, true = post.marginal("x[1]"), stats.t(9)
    assert abs(second.std() - true.std()) < 4.5 * second.std_error()
    assert second.eti(0.9) == pytest.approx(true.interval(0.9), abs=0.05)


def test_it_prints_no_more_digits_than_its_errors_allow():
    row = next(line for line in repr(estimated()).splitlines() if "x[0]" in line).split()
    assert row[2] == "±"
    assert len(row[1].partition(".")[2]) == len(row[3].partition(".")[2]) <= 4


def test_it_has_the_draws_and_the_pictures_of_an_exact_posterior(tmp_path):
    post = pickle.loads(pickle.dumps(estimated()))
    draws = post.sample(500, random_seed=1).posterior
    np.testing.assert_allclose(draws["total"], draws["x"].values.sum(axis=-1))
    ob.plots.save_plot(post, tmp_path / "posterior.png")
    assert (tmp_path / "posterior.png").stat().st_size > 5000


def test_an_exact_answer_is_given_where_there_is_one():
    assert ob.estimate(ob.Coin(7, 3)).method == "closed form"
    with pytest.raises(ob.InputError, match="effort"):
        ob.estimate(ob.Coin(7, 3), effort=0)


@pytest.mark.exhaustive
def test_the_command_gives_its_errors_and_its_seed():
    found = answer("estimate die --counts 8,12,9,11,5 --prior 'logisticnormal(0, 1)' --seed 3")
    assert (found["method"], found["random_seed"]) == ("importance sampling", 3)
    assert sum(found["mean"]) == pytest.approx(1)
    assert 0 < found["evidence_error"] < 1e-3


@pytest.mark.exhaustive
def test_labels_are_summed_out_before_sampling():
    y = np.array([-2.1, -1.7, -2.5, 1.9, 2.2, 1.4, 2.8, 0.3])

    def mixture(with_labels):
        with pm.Model() as model:
            means = pm.StudentT("means", 5, mu=[-2, 2], sigma=0.5)
            sds, w = pm.LogNormal("sds", 0, 0.3, shape=2), pm.Dirichlet("w", [4, 4])
            if with_labels:
                label = pm.Categorical("label", w, shape=len(y))
                pm.Normal("y", means[label], sds[label], observed=y)
            else:
                pm.NormalMixture("y", w, means, sds, observed=y)
        return ob.estimate(model, random_seed=1, effort=0.1)

    labelled, summed = mixture(True), mixture(False)
    error = np.hypot(labelled.evidence_error, summed.evidence_error)
    assert abs(labelled.log_evidence - summed.log_evidence) < 4 * error < 0.02
    assert labelled.marginal("label[0]").mean() < 0.01 < labelled.marginal("label[7]").mean() < 0.99
