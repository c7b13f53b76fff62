"""Rows that vary too much are flagged, and the answer then allows for it."""

import io
import json
import pickle

import numpy as np
import pytest
from scipy import stats

import obverse as ob
from obverse.analytic.groups import pooled_rows
from obverse.problems import RowCounts

SIZES = np.random.default_rng(0).integers(2500, 8000, (2, 12))


def arms(counts, sizes, kind=ob.Coins, segments=0, **options):
    """Groups whose rows have these counts and sizes, which are shaped (groups, rows)."""
    counts, sizes = np.broadcast_arrays(counts, sizes)
    rows = np.stack([counts, sizes - counts if kind is ob.Coins else sizes], axis=-1)
    groups = np.repeat(np.arange(len(counts)), counts.shape[1])
    table = RowCounts(rows.reshape(-1, 2).astype(float), groups, segments)
    return ob.solve(kind(*rows.sum(axis=1).T.tolist(), rows=table, **options))


def varied(means=(0.12, 0.09), seed=1):
    rng, means = np.random.default_rng(seed), np.array(means)[:, None]
    return rng.binomial(SIZES, rng.beta(40 * means, 40 * (1 - means), SIZES.shape))


def p_first_is_higher(log_densities):
    """From log densities on a grid over (group, mean, spread), by the midpoint rule."""
    weights = np.exp(log_densities - log_densities.max(axis=(1, 2), keepdims=True)).sum(axis=2)
    first, second = weights / weights.sum(axis=1, keepdims=True)
    return first @ (second.cumsum() - second / 2)


@pytest.fixture(scope="module")
def ads():
    return arms(varied(), SIZES, names=["control", "test"])


def test_the_dispersion_is_pearsons(ads):
    tables = np.stack([varied(), SIZES - varied()], axis=1)
    expected = [stats.chi2_contingency(table).statistic / 11 for table in tables]
    assert ads.overdispersion.dispersion == pytest.approx(expected)


def test_with_large_counts_the_p_value_is_that_of_chi_squared():
    counts = np.random.default_rng(1).binomial(1000 * SIZES, 0.3)
    tables = np.stack([counts, 1000 * SIZES - counts], axis=1)
    expected = 2 * min(stats.chi2_contingency(table).pvalue for table in tables)
    assert arms(counts, 1000 * SIZES).overdispersion.p_value == pytest.approx(expected, rel=0.01)


@pytest.mark.slow
def test_coins_are_pooled_as_a_plain_grid_pools_them(ads):
    mu, rho = np.linspace(0.02, 0.5, 481)[:, None, None], np.geomspace(1e-3, 0.7, 40)[:, None]
    a, b = mu * (1 / rho - 1), (1 - mu) * (1 / rho - 1)
    logs = [
        stats.betabinom.logpmf(k, n, a, b).sum(-1) for k, n in zip(varied(), SIZES, strict=True)
    ]
    expected = p_first_is_higher(np.array(logs) + np.log(rho.T))
    assert ads.p_best()[0] > 0.999 > 0.97 > expected
    assert ads.overdispersion.means.p_best()[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "log_prior"),
    [("jeffreys", lambda mu: -np.log(mu) / 2), ("gamma(5, 40)", stats.gamma(5, 0, 1 / 40).logpdf)],
)
def test_rates_are_pooled_as_a_plain_grid_pools_them(prior, log_prior):
    mu, cv = np.geomspace(0.02, 1, 401)[:, None, None], (np.arange(60)[:, None] + 0.5) / 60 * 3**0.5
    logs = [
        stats.nbinom.logpmf(k, cv**-2, 1 / (1 + mu * n * cv**2)).sum(-1)
        for k, n in zip(varied(), SIZES, strict=True)
    ]
    expected = p_first_is_higher(np.array(logs) + (log_prior(mu) + np.log(mu))[..., 0])
    means = arms(varied(), SIZES, ob.Rates, prior=prior).overdispersion.means
    assert "partial pooling" in means.meaning
    assert means.p_best()[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_every_view_opens_with_the_warning_and_gives_the_probability(ads):
    chance = ads.overdispersion.means.p_best()[0]
    warning, headline, *_ = ads.blocks()
    assert warning.startswith("Warning: overdispersion. The rows of group ")
    assert f"with probability {100 * chance:.3g}%" in headline
    summary = json.loads(json.dumps(ads.to_dict(), allow_nan=False))
    assert summary["overdispersion"]["p_best"] == ads.columns()["overdispersed_p_best"]
    assert summary["overdispersion"]["p_best"][0] == chance
    without_rows = ob.solve(ob.Coins(ads.problem.heads, ads.problem.tails, ads.names)).to_dict()
    assert {key for key in summary if summary[key] != without_rows.get(key)} == {
        "overdispersion",
        "headline",
    }
    assert ads.to_dict(lowest=True)["overdispersion"]["p_best"][1] == pytest.approx(chance)


@pytest.mark.parametrize(
    ("kind", "sizes", "rate"),
    [
        (ob.Coins, [1000] * 7, 0.05),
        (ob.Coins, [1] * 30 + [3000] * 3, 0.003),  # Pearson's own p-value fails here.
        (ob.Rates, [0.05] * 20 + [30] * 2, 0.2),
    ],
)
def test_sound_rows_are_seldom_flagged(kind, sizes, rate):
    rng, sizes = np.random.default_rng(2), np.tile(sizes, (400, 1))
    counts = rng.binomial(sizes, rate) if kind is ob.Coins else rng.poisson(sizes * rate)
    assert arms(counts, sizes, kind).overdispersion.p_value > 0.05  # The least of 400, allowed for.


def test_sparse_rows_are_flagged_if_there_are_enough():
    events = np.random.default_rng(3).negative_binomial(0.15, 1 / 3, (2, 1000))
    assert arms(events, 1, ob.Rates).overdispersion.flagged


def test_a_slight_excess_is_not_flagged_however_sure():
    events = np.random.default_rng(3).negative_binomial(100, 1 / 1.2, (2, 5000))
    test = arms(events, 1, ob.Rates).overdispersion
    assert (test.p_value < 1e-9, test.flagged) == (True, False)


def test_segments_are_expected_to_differ():
    counts = [[20, 21, 60, 62], [25, 22, 66, 70]]
    assert arms(counts, 1000).overdispersion.flagged
    assert not arms(counts, 1000, segments=[0, 0, 1, 1] * 2).overdispersion.flagged


@pytest.mark.parametrize("counts", [[[5], [9]], [[0, 0], [100, 100]]])
def test_rows_that_cannot_differ_are_not_tested(counts):
    assert arms(counts, 100).overdispersion is None
    assert "overdispersion" not in arms(counts, 100).to_dict()


def test_past_the_limits_the_totals_are_divided_by_the_design_effect(monkeypatch):
    monkeypatch.setattr(pooled_rows, "MAX_ROWS", 5)
    post = arms(varied(), SIZES)
    rates = varied().sum(axis=1) / SIZES.sum(axis=1)
    residuals = varied() - SIZES * rates[:, None]
    cluster_robust = (residuals**2).sum(axis=1) / SIZES.sum(axis=1) ** 2 * 12 / 11
    assert "design effect" in post.overdispersion.means.meaning
    half_widths = np.ptp(post.overdispersion.means.eti(), axis=1) / 2
    assert half_widths == pytest.approx(stats.t.ppf(0.975, 11) * cluster_robust**0.5, rel=0.02)


def test_one_wild_row_is_not_taken_for_a_sure_rise():
    events = np.tile([0, 1], (2, 500))
    events[0, 0] = 5000
    low, high = arms(events, 1, ob.Rates).overdispersion.means.eti()[0]
    assert low < 1 < 10 < high


def test_a_group_of_one_row_does_not_lead_by_its_prior():
    sizes = np.vstack([SIZES[0], [5000] + [0] * 11])
    post = arms([varied()[0], [300] + [0] * 11], sizes)
    assert post.overdispersion.means.p_best()[1] < 0.2


def test_totals_are_divided_without_rounding():
    nearly_flat = arms([[100, 300], [150, 400]], 1000, prior="truncnormal(0.5, 1000)")
    flat = arms([[100, 300], [150, 400]], 1000).overdispersion.means.mean()
    assert nearly_flat.overdispersion.means.mean() == pytest.approx(flat, abs=1e-6)
    assert flat[0] < flat[1] < 0.5


def test_a_prior_with_a_point_mass_still_gets_an_answer():
    post = arms(varied(), SIZES, prior="0.5*point(0.1) + 0.5*uniform")
    assert post.overdispersion.means.p_best().max() < 0.97 < post.p_best().max()


def test_the_rows_follow_a_table_through_updates_and_pickles():
    table = io.StringIO("arm,k,n\na,50,1000\nb,60,1000\na,55,1000\nb,58,1000")
    post = ob.solve(ob.read_coin(table, heads_column="k", trials_column="n", by="arm").problem)
    assert "vary no more than chance allows" in post.blocks()[-1]
    later = pickle.loads(pickle.dumps(post.update(heads={"a": 300}, tails={"a": 700})))
    assert later.overdispersion.flagged
    assert later.overdispersion.rows.tolist() == [3, 2]


def test_a_sequence_of_batches_is_tested_too():
    batches = [[100, 900], [150, 850], [300, 700], [400, 600]]
    path = ob.sequence(batches, kind="batches", by=list("abab"), dates=[1, 1, 2, 2])
    assert path.blocks()[0].startswith("Warning: overdispersion")
    assert max(path.to_dict()["overdispersion"]["p_best"]) < 0.97
