"""Model comparison: published figures, both routes, and planted faults."""

import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cases import ARMS, CASES, marked
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import obverse as ob
from obverse.analytic.counts import CoinPosterior
from obverse.display import plain
from obverse.models.nuts.bridge import bridge


def against(problem, rival="fair", **options):
    models = {"model": problem, "rival": replace(problem, prior=rival)}
    return ob.compare(models, **{"sampled": False, **options})


def logistic_in_logits(theta):
    logit = np.log(theta / (1 - theta))
    return stats.logistic(0, 0.5).logpdf(logit) - np.log(theta * (1 - theta))


JASP = [15, 11, 14, 17, 5, 11, 10, 4, 8, 10, 7, 9, 11, 3, 6, 1, 1, 4]


@pytest.mark.parametrize(
    ("problem", "rival", "published", "digits"),
    [
        (ob.Coin(178_079, 172_678, ob.Beta(5100, 4900)), "fair", 1.72e17, 3),  # Bartoš, in bfpwr
        (ob.Coin(682, 243, ob.Point(0.75)), "uniform", 18.6, 3),  # Mendel, in bfpwr
        (ob.Die(JASP), "fair", 27.10625058636, 12),
        (ob.Coin(60, 40, logistic_in_logits), "fair", 1.594878, 7),  # R's BayesFactor
    ],
)
def test_published_bayes_factors(problem, rival, published, digits):
    found = against(problem, rival).bayes_factor("model", "rival")
    assert f"{found:.{digits}g}" == f"{published:.{digits}g}"


def test_jasps_model_probabilities_and_their_average():
    ranking = against(ob.Coin(20, 40))
    assert list(ranking.table.index) == ["model", "rival"]
    assert list(ranking.table.log_evidence) == pytest.approx([-4.11087386417331, -5.616913585436])
    fair = 0.181526448024068
    assert ranking.probabilities["rival"] == pytest.approx(fair, rel=1e-12)
    assert ranking.prediction == pytest.approx(fair / 2 + (1 - fair) * 21 / 62)
    expected = fair * stats.binom(10, 0.5).pmf(3) + (1 - fair) * stats.betabinom(10, 21, 41).pmf(3)
    assert ranking.predictive(10).pmf(3) == pytest.approx(expected)
    assert ranking.table.elpd_loo["model"] == pytest.approx(
        20 * math.log(20 / 61) + 40 * math.log(40 / 61)
    )
    assert ranking.verdict is None


def test_one_sided_factors_average_to_the_two_sided_one():
    priors = (ob.Uniform(upper=0.5), ob.Uniform(lower=0.5), ob.Uniform())
    low, high, both = (
        against(ob.Coin(900, 100, p)).log_bayes_factor("model", "rival") for p in priors
    )
    assert np.logaddexp(low, high) - math.log(2) == pytest.approx(both, rel=1e-10)


def test_extreme_factors_print_and_reach_json():
    ranking = against(ob.Coin(2000, 0))
    assert ranking.log_bayes_factor("model", "rival") == pytest.approx(1378.692959, abs=1e-6)
    assert "favour 'model' over 'rival' by a Bayes factor of 5.738e+598" in ranking.summary
    assert "1.743e-599" in repr(ranking)
    summary = json.loads(json.dumps(plain(ranking.to_dict(), finite=True), allow_nan=False))
    assert summary["bayes_factor_text"] == "5.738e+598"
    assert summary["models"][1]["log_probability"] == pytest.approx(-1378.692959)


def test_prior_odds_move_probabilities_but_not_the_bayes_factor():
    ranking = against(ob.Coin(20, 40), prior_odds={"rival": 99, "model": 1})
    assert ranking.probabilities["model"] == pytest.approx(4.50884 / (99 + 4.50884), rel=1e-5)
    assert "favour 'model'" in ranking.summary
    assert "'rival' is the most probable" in ranking.summary


@pytest.mark.slow
def test_the_headline_says_what_is_ruled_out():
    arms = {"heads": [8502, 9779], "tails": [44_700 - 8502, 45_489 - 9779]}
    models = {kind: ob.Coins(**arms, pooling=kind) for kind in ("none", "partial", "complete")}
    first, second = ob.compare(models, sampled=False).summary.split(". ")
    assert "'none' over the next best, 'partial'," in first
    assert second.startswith("They rule out 'complete', by a Bayes factor of ")
    assert second.endswith("e+16: extreme evidence.")


@pytest.mark.slow
@settings(max_examples=30)
@given(st.integers(0, 60), st.lists(st.integers(1, 19), min_size=3, max_size=5, unique=True))
def test_every_model_that_is_ruled_out_is_said_to_be(heads, twentieths):
    models = {f"p{k}": ob.Coin(heads, 60 - heads, ob.Point(k / 20)) for k in twentieths}
    summary = ob.compare(models, sampled=False).summary
    chances = stats.binom.pmf(heads, 60, np.divide(twentieths, 20))
    out = [name for name, p in zip(models, chances, strict=True) if 100 * p < chances.max()]
    assert ("extreme" in summary) == bool(out)
    assert len(out) == len(models) - 1 or all(repr(name) in summary for name in out)


@settings(max_examples=10)
@given(st.permutations("abc"), st.permutations("xyz"))
def test_odds_and_groups_are_matched_by_label(groups, order):
    heads, tails = {"a": 1, "b": 5, "c": 9}, {"a": 9, "b": 5, "c": 2}
    priors = {"a": ob.Point(0.1), "b": ob.Point(0.5), "c": ob.Point(0.8)}
    models = {
        "x": ob.Coins(heads, tails),
        "y": ob.Coins({group: heads[group] for group in groups}, tails, prior=priors),
        "z": ob.Coins(heads, tails, pooling="complete"),
    }
    odds = pd.Series({"x": 1, "y": 2, "z": 7})[order]
    table = ob.compare(models, prior_odds=odds, sampled=False).table
    assert dict(table.prior_probability) == pytest.approx({"x": 0.1, "y": 0.2, "z": 0.7})
    expected = stats.binom.logpmf([1, 5, 9], [10, 10, 11], [0.1, 0.5, 0.8]).sum()
    assert table.log_evidence["y"] == pytest.approx(expected)


def test_a_difference_of_scores_has_its_error_over_observations():
    ranking = against(ob.Coin(130, 262))
    assert ranking.loo_difference("model", "rival") == pytest.approx((21.666065, 6.540851))
    behind = ranking.table.loc["rival", ["elpd_diff", "elpd_diff_se"]]
    assert list(behind) == pytest.approx([-21.666065, 6.540851])
    alone = against(ob.Coin(130, 262), loo_only=True)
    assert "'model' than by 'rival' by 21.7 nats, with a standard error of 6.5." in alone.summary
    assert "Bayes" not in repr(alone)
    with pytest.raises(ValueError, match="loo_only"):
        alone.bayes_factor("model", "rival")


def test_a_model_that_rules_the_data_out_predicts_worst():
    ranking = against(ob.Coin(3, 1), "point(1)", loo_only=True)
    assert ranking.loo_difference("model", "rival").value == math.inf
    assert ranking.summary == "Only 'model' gives the data any probability."
    with pytest.raises(ob.NoPosterior):
        against(ob.Coin(3, 1, "point(0)"), "point(1)", loo_only=True)


@pytest.mark.slow
def test_evidence_zero_gets_probability_zero():
    ranking = against(ob.Die([3, 3, 1]), ob.Point([2 / 3, 1 / 3, 0]), sampled=True, random_seed=1)
    assert ranking.probabilities == {"model": 1, "rival": 0}
    assert ranking.verdict == "agree"
    assert "Only 'model'" in repr(ranking)


def test_dice_are_matched_by_the_names_of_their_faces():
    first = ob.Die({"yellow": 68, "green": 32})
    second = ob.Die({"green": 32, "yellow": 68}, ob.Point([0.25, 0.75]))
    ranking = ob.compare({"open": first, "Mendel": second}, sampled=False)
    assert ranking.table.log_evidence["Mendel"] == pytest.approx(stats.binom(100, 0.75).logpmf(68))
    assert ranking.prediction[0] > 0.68


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({"a": ob.Coin(7, 3), "b": ob.Coin(3, 7)}, {}, "different data"),
        ({"a": ob.Coin(7, 3), "b": ob.Die([7, 3])}, {}, "different data"),
        ({"a": ob.Coin(7, 3)}, {}, "two or more"),
        ({"a": ob.Coin(), "b": "uniform"}, {}, "'b' must be a Coin"),
        ({"a": ob.Coin(1, 1, "point(0)"), "b": ob.Coin(1, 1, "point(1)")}, {}, "no posterior"),
        ({"a": ob.Coin(), "b": ob.Coin()}, {"prior_odds": [1, -1]}, "-1"),
        ({"a": ob.Coin(), "b": ob.Coin()}, {"samples": {"c": [0.5]}}, "'c'"),
        ({"a": ob.Coin(), "b": ob.Coin()}, {"samples": [0.5]}, "not a list"),
        ({"a": ob.Coin(), "b": ob.Coin()}, {"samples": {}, "sampled": False}, "unused"),
        ({"a": ob.Coin(), "b": ob.Coin()}, {"prior_odds": [1, 2], "loo_only": True}, "weigh"),
        ({"a": ob.Rate(9, 3, "gamma(2, 1)"), "b": ob.Rate(9, 3)}, {}, "'b' has no evid.*improper"),
        ({"a": ob.Rate(9, 3, "point(2)"), "b": ob.Rate(9, 4, "point(2)")}, {}, "different data"),
        ({"a": ob.Coin(), "b": ob.Coin()}, {"prior_odds": {"a": 1, "c": 1}}, "'c'"),
    ],
)
def test_bad_input_is_named(models, options, message):
    with pytest.raises(ValueError, match=message):
        ob.compare(models, **options)


@pytest.mark.parametrize(
    "name",
    marked(
        [
            *("beta", "truncated normal", "point", "discrete", "spike and slab", "mixture"),
            *(
                "die mixture",
                "gamma rate",
                "rate mixture",
                "pooled rates",
                "unpooled dice",
                "pooled dice",
            ),
            *("unpooled spike and slab", "a prior for each arm"),
        ]
    ),
)
@pytest.mark.slow
def test_nuts_recovers_the_scores_of_each_kind(name):
    rival = "point(2)" if "rate" in name else "fair"
    ranking = against(CASES[name], rival, sampled=True, random_seed=1)
    assert ranking.verdict == "agree", ranking
    table = ranking.table
    assert abs(table.log_evidence_sampled - table.log_evidence).max() < 0.02
    assert "rate" in name or abs(table.elpd_loo_sampled - table.elpd_loo).max() < 0.3


@pytest.mark.slow
def test_poolings_are_comparable_both_ways():
    models = {kind: ob.Coins(**ARMS, pooling=kind) for kind in ("none", "complete")}
    ranking = ob.compare(models, random_seed=1)
    assert ranking.verdict == "agree", ranking
    assert ranking.table.log_evidence["none"] == pytest.approx(-math.log(23 * 15 * 23))


@pytest.mark.slow
def test_a_billion_flips_keep_their_leave_one_out_score():
    ranking = against(ob.Coin(3 * 10**8, 7 * 10**8), sampled=True, random_seed=1)
    figures = ranking.table.loc["model"]
    assert ranking.verdict == "agree"
    assert figures.elpd_loo_sampled == pytest.approx(figures.elpd_loo, abs=0.2)


@pytest.mark.parametrize(
    ("heads", "tails", "shape"),
    [(0, 10**11, 1e-3), (10**12, 0, 1e-6), (0, 30, 1e-5), (2, 10**12, 1)],
)
@pytest.mark.slow
def test_extreme_counts_and_tiny_shapes_agree(heads, tails, shape):
    coin = ob.Coin(heads, tails, ob.Beta(shape, shape))
    ranking = against(coin, ob.Beta(10 * shape, 10 * shape), sampled=True, random_seed=1)
    assert ranking.verdict == "agree", ranking
    assert repr(pickle.loads(pickle.dumps(ranking))) == repr(ranking)


@pytest.mark.slow
def test_a_point_that_one_flip_rules_out_returns_when_it_is_left_out():
    figures = against(ob.Coin(1, 9, "discrete([0, 0.3])"), sampled=True).table.loc["model"]
    expected = math.log(0.3 * 0.7**9 / (1 + 0.7**9)) + 9 * math.log(0.7)
    assert (figures.elpd_loo, figures.elpd_loo_sampled) == pytest.approx((expected, expected))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_high_pareto_k_is_said_and_not_counted(seed):
    ranking = against(ob.Coin(1, 20, ob.Beta(0.001, 1)), sampled=True, random_seed=seed)
    assert ranking.verdict == "agree"
    assert "not counted" in ranking.reason


@pytest.mark.slow
def test_a_tail_that_psis_cannot_fit_is_not_counted():
    events, exposure = [7, 147_743, 33, 68], [0.0176, 0.0329, 415_000, 0.0922]
    rates = ob.Rates(events, exposure, prior=ob.Gamma(70, 1e-3), pooling="complete")
    for seed in range(3):
        ranking = against(rates, ob.Gamma(0.4, 1e-3), sampled=True, random_seed=seed)
        assert ranking.verdict == "agree", ranking
        assert ranking.reason.count("not counted") == 2
        assert ranking.table.elpd_loo_sampled.isna().all()


@pytest.mark.slow
def test_a_missing_coefficient_on_the_sampled_side_is_caught(monkeypatch):
    def without_coefficient(log_density, z, rng):
        return bridge(lambda x: log_density(x) - math.log(120), z, rng)

    monkeypatch.setattr("obverse.models.nuts.target.bridge", without_coefficient)
    ranking = against(ob.Coin(7, 3), sampled=True, random_seed=1)
    assert ranking.verdict == "disagree"
    assert "log evidence of 'model'" in ranking.reason


@pytest.mark.slow
def test_a_score_that_leaves_nothing_out_is_caught(monkeypatch):
    def in_sample(self):
        return np.log([self.mean(), 1 - self.mean()]), np.array(self.problem.counts)

    monkeypatch.setattr(CoinPosterior, "pointwise_loo", in_sample)
    ranking = against(ob.Coin(70, 30), sampled=True, random_seed=1)
    assert ranking.verdict == "disagree"
    assert "leave-one-out" in ranking.reason


@pytest.mark.slow
def test_short_chains_are_inconclusive():
    ranking = against(ob.Coin(7, 3), sampled=True, draws=100, random_seed=1)
    assert ranking.verdict == "inconclusive"
    assert not ranking
