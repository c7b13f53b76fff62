"""Groups of dice and of rates."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import obverse as ob
from obverse.analytic import NoExactAnswer, NoPosterior

TABLE = [[12, 7, 3], [5, 9, 11]]
DIE_PRIORS = [ob.Dirichlet([0.5, 1, 2]), ob.Mixture([1, 1], [ob.Fair(), ob.Dirichlet(1)])]
RATE_PRIORS = [ob.Gamma(2, 30), ob.LogNormal(-3, 1)]


def incidents(**options):
    return ob.solve(ob.Rates([12, 25], [400, 450], names=["a", "b"], **options))


@pytest.mark.parametrize(
    ("table", "expected"),
    [(TABLE, 1.944231), ([[34, 215, 39, 57, 52], [43, 49, 258, 155, 44]], 149.707795)],
)
def test_the_bayes_factor_for_association(table, expected):
    apart, together = (ob.solve(ob.Dice(table, pooling=p)) for p in ("none", "complete"))
    assert apart.log_evidence - together.log_evidence == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize("pooling", ["none", "complete"])
@pytest.mark.parametrize("prior", DIE_PRIORS, ids=str)
def test_each_row_is_a_die(prior, pooling):
    post = ob.solve(ob.Dice(TABLE, prior=prior, pooling=pooling))
    rows = TABLE if pooling == "none" else [np.sum(TABLE, axis=0)] * 2
    dice = [ob.solve(ob.Die(row, prior)) for row in rows]
    for name in ("mean", "std", "median", "eti"):
        assert getattr(post, name)() == pytest.approx(np.array([getattr(d, name)() for d in dice]))
    assert post.mle == pytest.approx(np.array([die.mle for die in dice]))
    assert post.ppf([0.1, 0.9]) == pytest.approx(np.stack([d.ppf([0.1, 0.9]) for d in dice], 1))
    assert post.marginal(2, 3).mean() == pytest.approx(dice[1].mean()[2])
    solved = dice if pooling == "none" else dice[:1]
    assert post.elpd_loo() == pytest.approx(sum(die.elpd_loo() for die in solved))
    assert post.log_sequence_evidence == pytest.approx(sum(d.log_sequence_evidence for d in solved))
    assert post.rvs(4000, 1).mean(axis=0) == pytest.approx(post.mean(), abs=0.01)
    predictive = post.predictive([2, 5])
    assert predictive.pmf(1)[1] == pytest.approx(
        [dice[1].predictive(5).marginal(f).pmf(1) for f in "123"]
    )
    assert predictive.rvs(3, 1).sum(axis=-1).tolist() == [[2, 5]] * 3
    for result in (post, predictive):
        assert {len(column) for column in result.columns().values()} == {6}
        json.dumps(result.to_dict(), allow_nan=False)
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_the_joint_density_of_dice():
    post = ob.solve(ob.Dice(TABLE))
    theta = post.draw(5, np.random.default_rng(0))["theta"]
    expected = sum(stats.dirichlet(np.add(TABLE[j], 1)).logpdf(theta[:, j].T) for j in (0, 1))
    assert post.log_density({"theta": theta}) == pytest.approx(expected)
    assert post.probes()["theta"].sum(axis=-1) == pytest.approx(1)


def test_a_face_is_compared_as_a_coin_is():
    post = ob.solve(ob.Dice(TABLE, names=["a", "b"], faces=["x", "y", "z"]))
    face, coins = post.face("x"), ob.solve(ob.Coins([12, 5], [10, 20], ["a", "b"], ob.Beta(1, 2)))
    assert face.p_best() == pytest.approx(coins.p_best())
    assert face.odds_ratio("a", "b").eti() == pytest.approx(coins.odds_ratio("a", "b").eti())
    assert face.log_bayes_factor_order(["b", "a"]) == pytest.approx(math.log(2 * coins.p_best()[0]))
    assert "face x in each group" in repr(pickle.loads(pickle.dumps(face)))
    with pytest.raises(NoExactAnswer, match=r"face\(name\)"):
        post.p_best()
    with pytest.raises(ValueError, match="not one face"):
        face.log_bayes_factor_order(["a", "b"], against="equal")
    assert face.to_dict()["mean"] == pytest.approx(coins.mean())


def test_dice_update_by_labels():
    post = ob.solve(ob.Dice(TABLE, names=["a", "b"], faces=["x", "y", "z"]))
    batch = pd.DataFrame({"z": [1, 2], "x": [3, 4], "y": [0, 0]}, index=["b", "a"])
    after = post.update(batch)
    assert after.problem.counts == ((16, 7, 5), (8, 9, 12))
    assert post.update({"b": {"y": 1}}).problem.counts == ((12, 7, 3), (5, 10, 11))
    carried = ob.solve(ob.Dice(batch, prior=post.as_prior()))
    assert carried.marginal("a", "z").mean() == pytest.approx(after.marginal("a", "z").mean())


def test_two_incident_rates():
    post = incidents()
    assert post.p_best()[1] == pytest.approx(0.963982, abs=5e-7)
    levels = [0.025, 0.5, 0.975]
    assert post.ratio("a", "b").ppf(levels) == pytest.approx(
        [0.948064, 1.838452, 3.763689], abs=5e-7
    )
    assert math.exp(post.log_bayes_factor_order(["a", "b"])) == pytest.approx(
        2 * 0.963982, abs=1e-6
    )
    assert math.isnan(post.log_evidence)
    assert "prior is improper" in repr(post)
    with pytest.raises(ValueError, match="no odds"):
        post.odds_ratio("a", "b")
    with pytest.raises(ValueError, match="proper priors"):
        post.log_bayes_factor_order(["a", "b"], against="equal")


@pytest.mark.parametrize("pooling", ["none", "complete"])
@pytest.mark.parametrize("prior", RATE_PRIORS, ids=str)
def test_rates_against_a_grid(prior, pooling):
    post, x = incidents(prior=prior, pooling=pooling), np.linspace(1e-9, 0.3, 3001)
    density = (
        stats.gamma(2, scale=1 / 30)
        if prior == RATE_PRIORS[0]
        else stats.lognorm(1, scale=math.exp(-3))
    )
    each = stats.poisson.pmf([[12], [25]], np.outer([400, 450], x))
    joint = (
        (each if pooling == "none" else each.prod(axis=0, keepdims=True)) * density.pdf(x) * 1e-4
    )
    assert post.log_evidence == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=1e-6)
    assert post.mean() == pytest.approx(np.resize(joint @ x / joint.sum(axis=1), 2))
    assert post.map == pytest.approx(np.resize(x[joint.argmax(axis=1)], 2), abs=1e-4)
    predictive = post.predictive(exposure={"b": 50, "a": 10})
    none = (joint * np.exp(-np.outer([10, 50], x))).sum(axis=1) / joint.sum(axis=1)
    assert predictive.pmf(0) == pytest.approx(none)
    assert predictive.std()[1] == pytest.approx(predictive.marginal("b").std())
    assert np.isfinite(post.log_density(post.probes())).all()


def test_rates_update_by_labels():
    after = incidents().update({"b": 3}, 50).update({"b": 1, "a": 2}, {"a": 5, "b": 7}).problem
    assert (after.events, after.exposure) == ((14, 29), (405, 507))


def test_a_rate_with_no_exposure_needs_a_proper_prior():
    post = ob.solve(ob.Rates([12, 25, 0], [400, 450, 0]))
    assert post.p_best() == pytest.approx([1 - 0.963982, 0.963982, 0], abs=5e-7)
    with pytest.raises(NoPosterior, match="group '3' has no posterior"):
        post.mean()
