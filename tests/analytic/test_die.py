"""The exact die under Dirichlet priors, points and mixtures."""

import itertools
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

import obverse as ob
from obverse.problems import NoPosterior

examples = settings(max_examples=15, deadline=None, derandomize=True)
shapes = st.floats(-4, 6).map(lambda power: 10**power)
tallies = st.integers(0, 30) | st.integers(0, 10**11)
SPIKE_AND_SLAB = ob.Mixture([1, 1], [ob.Fair(), ob.Dirichlet(1)])


def solve(counts, prior=None):
    return ob.solve(ob.Die(counts, prior))


REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "dice.json").read_text())


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: str(row["counts"][:3]))
def test_reference_values(row):
    post = solve(row["counts"], ob.Dirichlet(row["alpha"]))
    assert_allclose([post.mean(), post.std()], [row["mean"], row["sd"]], rtol=1e-13)
    for name in ("log_evidence", "log_sequence_evidence", "log_bayes_factor_against_fair"):
        assert getattr(post, name) == pytest.approx(row[name], rel=1e-11, abs=1e-11)


def test_published_figures():
    assert solve([28, 42, 80]).log_bayes_factor_against_fair == pytest.approx(9.758473, abs=5e-7)
    jasp = solve([15, 11, 14, 17, 5, 11, 10, 4, 8, 10, 7, 9, 11, 3, 6, 1, 1, 4])
    assert math.exp(jasp.log_bayes_factor_against_fair) == pytest.approx(27.10625058636, rel=1e-11)
    assert solve([727, 583, 137]).p_greater(1, 2) == pytest.approx(0.99996566, abs=5e-9)


def test_marginals_and_joint_density_match_scipy():
    post, alpha = solve({"a": 5, "b": 2, "c": 0}, ob.Dirichlet(1.5)), np.array([6.5, 3.5, 1.5])
    betas = stats.beta(alpha, alpha.sum() - alpha)
    assert_allclose(post.cdf([0.1, 0.5]), betas.cdf([[0.1], [0.5]]))
    assert_allclose(post.eti(0.9).T, betas.interval(0.9))
    low, high = post.hdi(0.9).T
    assert_allclose(betas.cdf(high) - betas.cdf(low), 0.9)
    assert_allclose(betas.pdf(low), betas.pdf(high))
    assert post.marginal("b").pdf(0.3) == pytest.approx(betas.pdf(0.3)[1])
    points = np.array([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]])
    assert_allclose(post.pdf(points), stats.dirichlet(alpha).pdf(points.T))
    assert post.pdf({"c": 0.2, "a": 0.5, "b": 0.3}) == post.pdf(points[0])


def test_density_on_and_beyond_the_boundary():
    assert solve([1, 1, 0]).pdf([0.5, 0.5, 0]) == pytest.approx(24 / 4)
    assert solve([1, 1, 1]).pdf([0.5, 0.5, 0]) == 0
    assert solve([1, 1, 0], ob.Dirichlet(0.5)).pdf([0.5, 0.5, 0]) == np.inf
    assert solve([1, 1, 0]).pdf([0.6, 0.6, -0.2]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda post: post.pdf([0.33, 0.33, 0.33]), "sum to 1, not 0.99"),
        (lambda post: post.pdf(0.5), "marginal"),
        (lambda post: post.marginal(0), "0 is not among"),
        (lambda post: post.update([1, -1, 0]), "face '2' cannot be negative"),
        (lambda post: post.update([1, 2]), "lengths differ"),
        (lambda post: post.predictive(2.5), "2.5"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(solve([3, 2, 1]))


@pytest.mark.parametrize(
    ("counts", "prior", "modes"),
    [
        ([3, 1, 0], ob.Dirichlet(2), [[4 / 7, 2 / 7, 1 / 7]]),
        ([3, 1, 0], ob.Dirichlet(1), [[0.75, 0.25, 0]]),
        ([3, 1, 0], ob.Dirichlet(0.5), [[5 / 6, 1 / 6, 0]]),
        ([0, 0, 0], ob.Dirichlet(1), []),
        ([0, 0, 0], ob.Dirichlet(0.5), np.eye(3)),
        ([0, 0, 0], ob.Dirichlet([0.5, 1, 0.5]), [[0, 1, 0]]),
        ([3, 1, 0], SPIKE_AND_SLAB, [[1 / 3] * 3]),
        ([900, 50, 50], SPIKE_AND_SLAB, [[0.9, 0.05, 0.05]]),
        ([0, 0], ob.Mixture([1, 1], [ob.Dirichlet([2, 1]), ob.Dirichlet([1, 2])]), []),
        ([0, 0], ob.Mixture([1, 1], [ob.Dirichlet([9, 1]), ob.Dirichlet([1, 9])]), np.eye(2)),
        ([0, 0], ob.Mixture([1, 1], [ob.Dirichlet([3, 2]), ob.Dirichlet([2, 3])]), [[0.5, 0.5]]),
        ([0, 0, 0], ob.Mixture([1, 1], [ob.Dirichlet(0.5), ob.Dirichlet(0.1)]), np.eye(3)),
        ([2, 0, 0], ob.Mixture([1, 1], [ob.Dirichlet(0.5), ob.Dirichlet(9)]), [[1, 0, 0]]),
    ],
)
def test_modes(counts, prior, modes):
    post = solve(counts, prior)
    assert_allclose(post.modes, np.reshape(modes, (-1, len(counts))), atol=1e-9)
    assert (post.map is None) == (len(modes) != 1)


def test_points_and_zero_evidence():
    point = ob.Point([2 / 3, 1 / 3, 0])
    assert math.exp(solve([3, 3, 0], point).log_evidence) == pytest.approx(0.219479, abs=5e-7)
    post = solve([3, 3, 1], point)
    assert post.log_evidence == post.elpd_loo() == -np.inf
    assert post.to_dict()["evidence_is_zero"]
    assert "no posterior" in " ".join(repr(post).split())
    for name in ("mean", "hdi", "rvs", "predictive", "p_likeliest", "probes"):
        with pytest.raises(NoPosterior):
            getattr(post, name)()


def test_points_match_faces_by_name():
    post = solve({"yellow": 68, "green": 32}, ob.Point({"green": 0.25, "yellow": 0.75}))
    assert post.log_evidence == pytest.approx(stats.binom.logpmf(68, 100, 0.75))


def test_a_mixture_is_reweighted_by_evidence():
    post = solve([4, 1, 0], SPIKE_AND_SLAB)
    evidences = np.array([5 / 3**5, 1 / 21])
    weights = evidences / evidences.sum()
    assert_allclose(post.weights, weights)
    assert_allclose(post.mean(), weights @ [[1 / 3] * 3, [5 / 8, 2 / 8, 1 / 8]])
    assert post.p_greater(1, 2) == pytest.approx(weights[1] * 57 / 64)
    assert_allclose(post.rvs(20_000, 1).mean(axis=0), post.mean(), atol=0.006)


@pytest.mark.parametrize("prior", [ob.Dirichlet([2, 0.1, 1]), SPIKE_AND_SLAB])
def test_the_predictive_is_a_distribution_with_its_stated_moments(prior):
    ahead = solve([4, 1, 0], prior).predictive(4)
    outcomes = np.array([k for k in itertools.product(range(5), repeat=3) if sum(k) == 4])
    chances = ahead.pmf(outcomes)
    assert chances.sum() == pytest.approx(1)
    assert_allclose(chances @ outcomes, ahead.mean())
    assert_allclose(chances @ (outcomes - ahead.mean()) ** 2, ahead.std() ** 2)
    assert_allclose(chances @ (outcomes <= 1), ahead.cdf(1))
    assert (ahead.rvs(5, 1).sum(axis=1) == 4).all()


def test_the_predictive_is_the_dirichlet_multinomial():
    expected = stats.dirichlet_multinomial.pmf([2, 0, 3], [5, 2, 1], 5)
    assert solve([4, 1, 0]).predictive(5).pmf({1: 2, 3: 3}) == pytest.approx(expected)


@pytest.mark.parametrize(
    "prior",
    [
        ob.Dirichlet(1e-9),
        SPIKE_AND_SLAB,
        ob.Mixture([9, 1], [ob.Point([0.5, 0.5, 0, 0]), ob.Dirichlet(2)]),
    ],
)
def test_leave_one_out_equals_refitting(prior):
    counts = np.array([4, 2, 1, 0])
    refits = [solve(counts - np.eye(4, dtype=int)[k], prior).mean()[k] for k in range(3)]
    post = solve(counts, prior)
    assert_allclose(post.pointwise_loo(), [[*np.log(refits), 0], counts])
    assert post.elpd_loo() == pytest.approx(counts[:3] @ np.log(refits))


def test_leave_one_out_keeps_its_digits_when_one_face_always_comes_up():
    assert solve([10**12, 0, 0]).elpd_loo() == pytest.approx(-2, rel=1e-10)


def test_the_likeliest_face():
    gammas = stats.gamma([6, 3, 0.5, 3])

    def wins(g):
        return gammas.pdf(g) / gammas.cdf(g) * gammas.cdf(g).prod()

    expected = integrate.quad_vec(wins, 0, 60)[0]
    assert_allclose(solve([0] * 4, ob.Dirichlet([6, 3, 0.5, 3])).p_likeliest(), expected, atol=1e-9)
    sparse = solve([0] * 3, ob.Dirichlet([1e-9, 2e-9, 5e-9]))
    assert_allclose(sparse.p_likeliest(), [1 / 8, 2 / 8, 5 / 8], atol=1e-8)
    tied = solve([1, 1, 1], ob.Point([0.4, 0.4, 0.2]))
    assert tied.p_likeliest().tolist() == [0.5, 0.5, 0]
    assert tied.p_greater(1, 2) == 0


@pytest.mark.parametrize("size", [9 * 10**4, 10**5, 10**8, 10**12])
def test_the_likeliest_face_in_a_close_race(size):
    lead = math.isqrt(size)
    expected = stats.beta.sf(0.5, size + lead + 1, size + 1)
    found = solve([size + lead, size, 7]).p_likeliest()
    assert_allclose(found, [expected, 1 - expected, 0], atol=1e-9)


@pytest.mark.slow
@examples
@given(tallies, tallies, shapes, shapes)
def test_a_two_faced_die_is_a_coin(heads, tails, a, b):
    die = solve([heads, tails], ob.Dirichlet([a, b]))
    coin = ob.solve(ob.Coin(heads, tails, ob.Beta(a, b)))
    assert_allclose(die.eti()[0], coin.eti(), rtol=1e-9)
    assert_allclose(np.sort(die.modes[:, 0]), coin.modes, rtol=1e-9)
    assert_allclose(die.p_likeliest(), [coin.sf(0.5), coin.cdf(0.5)], atol=1e-9)
    assert die.log_evidence == pytest.approx(coin.log_evidence)
    assert die.elpd_loo() == pytest.approx(coin.elpd_loo())


@pytest.mark.slow
@examples
@given(st.lists(st.tuples(tallies, tallies, shapes), min_size=2, max_size=6))
def test_batches_in_any_order_equal_one_batch(faces):
    first, second, alpha = map(list, zip(*faces, strict=True))
    prior = ob.Mixture([1, 3], [ob.Fair(), ob.Dirichlet(alpha)])
    whole = solve(np.add(first, second), prior)
    by_name = dict(reversed(list(enumerate(first, start=1))))
    for post in (solve(first, prior).update(second), solve(second, prior).update(by_name)):
        assert post.log_evidence == whole.log_evidence
        assert_allclose(post.mean(), whole.mean())
    assert whole.mean().sum() == pytest.approx(1)
    assert whole.p_likeliest().sum() == pytest.approx(1, abs=1e-9)


def test_sparse_draws_reach_far_below_the_rounding_of_one():
    draws = solve([0, 0, 0], ob.Dirichlet(0.01)).rvs((4, 2000), random_seed=1)
    assert draws.shape == (4, 2000, 3)
    assert_allclose((draws < 1e-50).mean(axis=(0, 1)), stats.beta.cdf(1e-50, 0.01, 0.02), atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [ob.Dirichlet(0.001), SPIKE_AND_SLAB])
def test_ten_thousand_faces_are_summarised_in_full_and_printed_in_part(prior):
    post = solve(np.arange(10_000) % 3, prior)
    summary = json.loads(json.dumps(post.to_dict(), allow_nan=False))
    assert len(summary["hdi"]) == len(post.columns()["eti_low"]) == 10_000
    assert sum(summary["mean"]) == pytest.approx(1)
    assert "and 9,950 more" in repr(post)


def test_no_data_is_said_plainly():
    text = repr(solve([0, 0, 0], ob.Dirichlet(0.5)))
    assert "3 modes" in text
    assert "there are no data" in text


def test_the_predictive_exports_every_face_and_prints_the_first():
    ahead = solve([39] + [0] * 60).predictive(1)
    columns, chances = ahead.columns(), np.array([0.4] + [0.01] * 60)
    assert columns["face"] == [str(face) for face in range(1, 62)]
    assert_allclose([columns["mean"], columns["std"] ** 2], [chances, chances * (1 - chances)])
    assert "next 1 roll:" in repr(ahead)
    assert "11 more" in repr(ahead)


@pytest.mark.parametrize("prior", [ob.Dirichlet(1), SPIKE_AND_SLAB])
@pytest.mark.parametrize("shape", [(), (1,), (2,), (3,), (3, 3)])
def test_every_level_is_put_to_every_face(prior, shape):
    post = solve({"a": 3, "b": 0, "c": 5}, prior)
    levels = np.linspace(0.1, 0.9, math.prod(shape)).reshape(shape)
    for method in ("ppf", "cdf", "sf", "logcdf", "logsf"):
        each = [getattr(post.marginal(face), method)(levels) for face in "abc"]
        assert_allclose(getattr(post, method)(levels), np.stack(each, axis=-1), strict=True)
    assert post.predictive(4).cdf(4 * levels).shape == (*shape, 3)


@pytest.mark.parametrize(
    "labelled",
    [dict, pd.Series, lambda d: pd.Series(d).to_xarray(), lambda d: pd.Series(d).to_frame()],
)
def test_labels_beat_position(labelled):
    post, shapes = solve({"a": 3, "b": 0, "c": 5}), np.array([4, 1, 6])
    theta, counts = labelled({"c": 0.6, "a": 0.3, "b": 0.1}), labelled({"c": 2, "b": 0, "a": 1})
    assert_allclose(post.cdf(theta), stats.beta(shapes, 11 - shapes).cdf([0.3, 0.1, 0.6]))
    assert post.pdf(theta) == pytest.approx(stats.dirichlet(shapes).pdf([0.3, 0.1, 0.6]))
    expected = stats.dirichlet_multinomial.pmf([1, 0, 2], shapes, 3)
    assert post.predictive(3).pmf(counts) == pytest.approx(expected)
    assert post.update(counts).problem.counts == (4, 0, 7)
    for ask in (post.cdf, post.pdf, post.update, post.predictive(1).pmf):
        with pytest.raises(ValueError, match="'d'"):
            ask(labelled({"a": 0, "b": 0, "d": 1}))


def test_a_table_of_points_is_matched_by_its_columns():
    post = solve({"a": 3, "b": 0, "c": 5})
    table = pd.DataFrame({"c": [0.6, 0.2], "a": [0.3, 0.3], "b": [0.1, 0.5]})
    assert_allclose(post.pdf(table), post.pdf([[0.3, 0.1, 0.6], [0.3, 0.5, 0.2]]))
    assert_allclose(post.pdf(table.to_dict("records")), post.pdf(table))
    assert_allclose(post.pdf(table.T), post.pdf(table))
    assert_allclose(post.cdf(table)[:, 1], post.marginal("b").cdf([0.1, 0.5]))


def test_each_face_is_shown_beside_its_prior():
    post = solve({"yellow": 68, "green": 32}, ob.Dirichlet({"green": 1, "yellow": 3}))
    rows = [line.split()[:3] for line in repr(post).splitlines()]
    assert ["yellow", "68", "0.75"] in rows
    assert ["green", "32", "0.25"] in rows
    assert post.to_dict()["prior_mean"] == [0.75, 0.25]


def test_the_posterior_is_the_next_prior_with_the_faces_in_any_order():
    assert "Dirichlet(5, 2, 1)" in repr(solve([4, 1, 0]))
    first = solve({"a": 4, "b": 1, "c": 0}, "0.5*point(0.5, 0.3, 0.2) + 0.5*dirichlet(1, 2, 3)")
    later = solve({"c": 2, "a": 1, "b": 0}, first.to_dict()["posterior"])
    whole = first.update([1, 0, 2])
    assert_allclose(later.mean()[[1, 2, 0]], whole.mean())
    assert_allclose(later.weights, whole.weights)


def test_an_order_of_faces():
    post = solve([4, 9, 15])
    assert post.p_order([1, 2, 3]) == pytest.approx(0.796309, abs=5e-7)
    assert math.exp(post.log_bayes_factor_order([1, 2, 3])) == pytest.approx(4.777857, abs=5e-7)
    orders = itertools.permutations([1, 2, 3])
    assert sum(map(post.p_order, orders)) == pytest.approx(1, abs=1e-9)
    assert solve([2000, 0, 0]).log_p_order([1, 2]) == pytest.approx(-2001 * math.log(2))
    # Two unit exponentials both pass a Gamma(2001) with probability 3^-2001, in either order.
    expected = -2001 * math.log(3) - math.log(2)
    assert solve([2000, 0, 0]).log_p_order([1, 2, 3]) == pytest.approx(expected, rel=1e-9)
    with pytest.raises(ValueError, match="no probability"):
        solve([1, 2, 3], "fair").log_bayes_factor_order([1, 2, 3])
    with pytest.raises(ValueError, match="repeats"):
        post.p_order([1, 2, 1])


def test_results_pickle():
    post = solve([4, 1, 0], SPIKE_AND_SLAB)
    for result in (post, post.predictive(3), post.marginal(1), post.predictive(3).marginal(1)):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
