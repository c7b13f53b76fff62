"""Each picture shows the right numbers, on axes where they can be seen."""

import io
import math

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import signal, stats

import obverse as ob
from obverse import plots
from obverse.analytic.weighted.marginal import SampledMarginal
from obverse.analytic.weighted.replicates import Replicates
from obverse.display import Unit
from obverse.plots.canvas.text import short
from obverse.plots.pictures.posterior import _one_scalar
from obverse.plots.subjects import ScalarCurves

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

COIN = ob.Coin(7, 3)
LABELS = ["<b>", "$x$", "[red]", "_a", "=1+1", r"$\frac{$"]


def drawn(plot, result, **options):
    """The axes, once they have been rendered: some faults show only then."""
    ax = Figure(figsize=(6.4, 3.8), dpi=40).subplots()
    assert plot(result, ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="raw")
    return ax


def line(ax, label):
    return next(each for each in ax.lines if each.get_label().startswith(label)).get_data()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def rows(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def figures(ax):
    """The column to the right of the rows, without its heading."""
    return [text.get_text() for text in ax.texts[1:]]


def test_prior_likelihood_and_posterior_are_the_textbook_curves():
    ax = drawn(plots.posterior, ob.Coin(7, 3, ob.Beta(10, 10)))
    for label, expected in (("prior", stats.beta(10, 10)), ("posterior", stats.beta(17, 13))):
        x, y = line(ax, label)
        assert y == pytest.approx(expected.pdf(x))
    x, y = line(ax, "likelihood")
    assert y / y.max() == pytest.approx(x**7 * (1 - x) ** 3 / (0.7**7 * 0.3**3))


def test_the_shading_holds_the_stated_mass():
    shaded = drawn(plots.posterior, COIN, mass=0.8).collections[0].get_paths()[0].vertices[:, 0]
    assert np.ptp(stats.beta(8, 4).cdf(shaded)) == pytest.approx(0.8)


@pytest.mark.slow
@settings(max_examples=6, deadline=None, derandomize=True)
@given(*[st.sampled_from([0, 1, 3, 100, 10**6, 10**9, 10**12])] * 2)
def test_axes_follow_the_mass(heads, tails):
    ax, exact = drawn(plots.posterior, ob.Coin(heads, tails)), stats.beta(heads + 1, tails + 1)
    low, high = ax.get_xlim()
    assert exact.cdf(high) - exact.cdf(low) > 0.998
    assert np.ptp(exact.interval(0.95)) > (high - low) / 10
    assert 0.4 < line(ax, "posterior")[1].max() / ax.get_ylim()[1] < 1
    ticks = [text.get_text() for text in ax.get_xticklabels()]
    assert len(set(ticks)) == len(ticks)
    values = [float(tick.replace("−", "-")) for tick in ticks]
    assert values == pytest.approx(ax.get_xticks(), rel=0, abs=(high - low) / 100)


@pytest.mark.parametrize(
    "prior",
    [
        "jeffreys",
        "beta(1e-6, 1e-6)",
        "beta(1e-6, 5)",
        "point(0)",
        "point(1)",
        "truncnormal(0.3, 1e-6)",
    ],
)
def test_awkward_shapes_have_finite_axes_around_the_median(prior):
    coin = ob.Coin(0, 0, prior)
    ax = drawn(plots.posterior, coin)
    assert ax.get_xlim()[0] <= ob.solve(coin).median() <= ax.get_xlim()[1]
    assert 0 < ax.get_ylim()[1] < math.inf


@pytest.mark.parametrize(("sd", "decimals"), [(50, 1), (0.5, 3)])
def test_a_sampled_hdi_has_only_the_digits_that_its_error_allows(sd, decimals):
    # A normal's 2.5% quantile has a standard error of 2.67 sd / √draws, or here 0.013 sd.
    x = np.random.default_rng(1).normal(170, sd, (40_000, 1))
    replicates = Replicates("importance sampling", x, np.zeros(len(x)))
    curves = ScalarCurves(SampledMarginal(replicates, x[:, 0], -math.inf, math.inf), "", "x")
    ax = _one_scalar(Figure().subplots(), curves, 0.95, Unit.PLAIN)
    ends = legend(ax)[-1].removeprefix("95% HDI ").strip("[]").split(", ")
    assert [len(end.partition(".")[2]) for end in ends] == [decimals] * 2
    assert [*map(float, ends)] == pytest.approx(stats.norm(170, sd).interval(0.95), abs=0.06 * sd)


def test_a_narrow_peak_is_found_and_said_to_be_cut():
    ax = drawn(plots.posterior, ob.Coin(0, 0, "0.5*beta(1e8, 2e8) + 0.5*uniform"))
    x, y = line(ax, "posterior")
    assert x[y > ax.get_ylim()[1]] == pytest.approx(1 / 3, abs=1e-3)
    assert "cut off" in ax.get_ylabel()


def test_point_masses_show_their_probability():
    ax = drawn(plots.posterior, ob.Coin(1, 0, ob.Discrete([0.2, 0.6], [1, 1])))
    assert np.array(line(ax, "posterior")) == pytest.approx(np.array([[0.2, 0.6], [0.25, 0.75]]))
    assert ax.get_ylabel() == "probability"
    # Two heads: 1/4 from the spike against 1/3 from the slab.
    ax = drawn(plots.posterior, ob.Coin(2, 0, "0.5*point(0.5) + 0.5*uniform"))
    assert [text.get_text() for text in ax.texts] == [f"P = {3 / 7:.3f}"]


def test_a_conflict_says_where_the_prior_and_the_likelihood_are():
    ax = drawn(plots.posterior, ob.Coin(9000, 1000, ob.Beta(3000, 7000)))
    assert legend(ax)[:2] == ["prior (mean 0.3)", "likelihood (peak at 0.9)"]


@pytest.mark.parametrize("plot", [plots.posterior, plots.forest, plots.predictive, plots.lift])
def test_zero_evidence_is_said_in_words(plot):
    ax = drawn(plot, ob.Coins([1, 2], [1, 1], prior="point(0)"))
    assert "there is no posterior" in ax.texts[0].get_text().replace("\n", " ")


def test_difference_and_lift_have_the_right_density():
    groups = ob.Coins([0, 0], [0, 0], names=["a", "b"])
    x, y = line(drawn(plots.difference, groups), "posterior")
    assert y == pytest.approx(1 - np.abs(x), abs=0.005)
    x, y = line(drawn(plots.lift, groups), "posterior")
    assert y == pytest.approx(0.5 / np.maximum(x + 1, 1) ** 2, abs=0.02)


def test_a_wide_ratio_is_drawn_on_a_logarithmic_axis():
    # The ratio of two uniforms has the density min(r, 1 / r) / 2 in log r.
    ax = drawn(plots.ratio, ob.Coins([0, 0], [0, 0]))
    x, y = line(ax, "posterior")
    assert y == pytest.approx(np.minimum(x, 1 / x) / 2 * math.log(10), rel=0.01)
    assert (ax.get_xscale(), ax.get_ylabel()) == ("log", "density per decade")
    assert {"0.01", "1", "100"} <= {text.get_text() for text in ax.get_xticklabels()}


def test_the_baseline_comes_first():
    groups = ob.Coins([0, 1, 5], [1, 0, 5], names=["a", "b", "c"])
    assert drawn(plots.lift, groups, groups=("b", "a")).get_title() == "P(a is above b) = 0.167"


def test_forest_rows_match_their_names():
    ax = drawn(plots.forest, ob.Die({"x": 1, "y": 6, "z": 3}), sort=True, mass=0.9)
    assert rows(ax) == ["y", "z", "x"]
    assert ax.yaxis_inverted()
    ends = np.array([segment[:, 0] for segment in ax.collections[0].get_segments()])
    assert ends == pytest.approx(np.array([stats.beta(a, 13 - a).interval(0.9) for a in (7, 4, 2)]))
    assert line(ax, "observed")[0] == pytest.approx([0.6, 0.3, 0.1])


@pytest.mark.parametrize(("lowest", "expected"), [(False, "0.167"), (True, "0.833")])
def test_forest_gives_the_chance_of_being_best(lowest, expected):
    ax = drawn(plots.forest, ob.Coins([0, 1], [1, 0]), lowest=lowest)
    assert figures(ax)[0] == expected


@pytest.mark.slow
def test_forest_shows_shrinkage():
    ax = drawn(plots.forest, ob.Coins([1, 5, 9], [9, 5, 1], pooling="partial"))
    observed, shrunk, _ = line(ax, "shrinkage")[0].reshape(-1, 3).T
    assert observed == pytest.approx([0.1, 0.5, 0.9])
    assert 0.1 < shrunk[0] < 0.5 < shrunk[2] < 0.9


def test_many_groups_keep_the_extremes_and_say_so():
    heads = np.random.default_rng(0).permutation(10_000)
    ax = plots.forest(ob.Coins(heads, 10_000 - heads, names=heads), Figure((6, 10)).subplots())
    assert (len(rows(ax)), rows(ax)[0], rows(ax)[-1]) == (45, "9999", "0")
    assert "top 12" in ax.get_xlabel()


def test_predictive_bars_are_the_beta_binomial():
    bars = drawn(plots.predictive, COIN, trials=20).patches
    heads = np.round([bar.get_center()[0] for bar in bars])
    assert sorted(heads) == list(range(21))
    assert [bar.get_height() for bar in bars] == pytest.approx(stats.betabinom.pmf(heads, 20, 8, 4))


def test_wide_predictive_bars_miss_no_spike():
    coin = ob.Coin(prior=ob.Discrete([0.123, 0.789], [1, 1]))
    bars = drawn(plots.predictive, coin, trials=10**9).patches
    assert sum(bar.get_width() * bar.get_height() for bar in bars) == pytest.approx(1, abs=0.002)


def test_predicted_counts_may_run_past_whole_doubles():
    assert "too large" in drawn(plots.predictive, ob.Rate(10**12, 1e-9)).texts[0].get_text()
    assert drawn(plots.predictive, ob.Rate(0, 1e-15, "gamma(0.5, 1e-30)"), trials=2).patches


def test_probabilities_too_small_for_a_double_are_written_out():
    models = {p: ob.Coin(1500, 0, p) for p in ("point(0.5)", "point(1)", "point(0)")}
    ax = drawn(plots.probabilities, ob.compare(models, sampled=False))
    assert rows(ax) == ["point(1)", "point(0.5)", "point(0)"]
    assert figures(ax) == ["> 0.9999", "2.851e-452", "0"]  # 2 ** -1500


def test_a_long_sequence_is_thinned_but_keeps_its_peak():
    flips = np.repeat([True, False], [33_333, 33_333])
    x, y = drawn(plots.sequence, ob.sequence(flips), show="bayes_factor").lines[0].get_data()
    assert len(x) < 4000
    assert (x[y.argmax()], x[-1]) == (33_333, 66_666)
    assert y.max() == pytest.approx(33_333 * math.log10(2) - math.log10(33_334))


def test_sequence_follows_laplace_and_marks_an_infinite_factor():
    path = ob.sequence("HHT", against="point(1)")
    assert line(drawn(plots.sequence, path), "mean")[1] == pytest.approx([2 / 3, 3 / 4, 3 / 5])
    assert line(drawn(plots.sequence, path, show="bayes_factor"), "infinite")[0].tolist() == [3]


def test_sensitivity_is_drawn_in_order_of_strength():
    x, y = line(drawn(plots.sensitivity, ob.sensitivity(COIN, [10, 2, 90])), "mean")
    assert (x.tolist(), y) == ([2, 10, 90], pytest.approx([8 / 12, 12 / 20, 52 / 100]))


def chains(memory, shift=0.0):
    """Draws from Beta(8, 4) with this autocorrelation, shifted by this many sd."""
    noise = np.random.default_rng(1).normal(size=(4, 2200)) * math.sqrt(1 - memory**2)
    z = signal.lfilter([1], [1, -memory], noise)[:, 200:]
    return stats.beta(8, 4).ppf(stats.norm.cdf(z + shift))


@pytest.mark.slow
def test_the_ecdf_band_allows_for_ess_and_catches_a_shift():
    free, sticky, shifted = (
        drawn(plots.ecdf, ob.check(COIN, samples=x))
        for x in (chains(0), chains(0.9), chains(0, 0.2))
    )
    assert ["outside" in legend(ax) for ax in (free, sticky, shifted)] == [False, False, True]
    narrow, wide = (ax.collections[0].get_paths()[0].vertices[:, 1].max() for ax in (free, sticky))
    # At the median the autocorrelation time is 1 + (4/π) Σ asin(0.9^k) = 13.3.
    assert wide / narrow == pytest.approx(math.sqrt(13.3), rel=0.2)
    u, gap = line(free, "draws")
    assert gap == pytest.approx([(chains(0) <= x).mean() for x in stats.beta(8, 4).ppf(u)] - u)


def test_draws_are_a_density_with_point_masses_counted_apart():
    coin = ob.Coin(2, 0, "0.5*point(0.5) + 0.5*uniform")
    x = ob.solve(coin).rvs((4, 500), 1)
    check = ob.check(coin, samples=x)
    heights, edges, _ = drawn(plots.draws, check).patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx((x != 0.5).mean())
    assert "outside" not in legend(drawn(plots.ecdf, check))


@pytest.mark.parametrize("plot", [plots.draws, plots.ecdf])
def test_the_faulty_group_is_the_one_shown(plot):
    x = np.random.default_rng(1).beta([8, 7, 8], 4, (4, 1000, 3))
    check = ob.check(ob.Coins([7] * 3, [3] * 3, names=["a", "b", "c"]), samples=x)
    assert "theta[b], the worst fit of 3" in drawn(plot, check).get_title()
    assert "theta[c]" in drawn(plot, check, name="c").get_title()


def with_strays(value, count):
    x = chains(0)
    x[0, :count] = value
    return ob.check(COIN, samples=x)


def test_draws_that_are_not_numbers_are_named():
    check = with_strays(np.nan, 3)
    for plot in (plots.draws, plots.ecdf):
        assert "NaN" in drawn(plot, check).texts[0].get_text()


def test_a_few_wild_draws_do_not_set_the_axis():
    ax = drawn(plots.draws, with_strays(1e30, 3))
    assert ax.get_xlim()[1] < 1.1
    assert "3 draws off the axis" in ax.get_xlabel()


def test_a_wide_band_does_not_hide_a_lost_chain():
    ax = drawn(plots.ecdf, with_strays(-2, 2000))
    assert "2,000 draws outside" in ax.get_xlabel()
    assert legend(ax)[1].endswith("too few to tell")


def test_calibration_shows_both_histograms():
    def too_high(coin, seed):
        return np.random.default_rng(seed).beta(coin.heads + 9, coin.tails + 1, 100)

    ax = drawn(plots.calibration, ob.calibrate(COIN, 60, sampler=too_high, random_seed=1))
    ranks, cdf = ax.patches[0].get_data().values, line(ax, "exact CDF")[1]
    assert (ranks.sum(), cdf.sum()) == (60, pytest.approx(60))
    assert (ranks.argmax(), cdf.argmax()) == (0, 19)
    assert ax.get_title().endswith("disagree")
    # Binomial(60, 1/20) passes 11 with chance 3.8e-5, and 12 with 7.2e-6, against 0.001 / 40.
    assert ax.patches[1].get_bbox().intervaly.tolist() == [0, 12]


def test_labels_stay_text():
    die = ob.Die(range(6), faces=LABELS)
    assert rows(drawn(plots.forest, die)) == rows(drawn(plots.predictive, die)) == LABELS
    ax = drawn(plots.posterior, die)
    assert legend(ax) == LABELS
    assert not any(text.get_parse_math() for text in ax.get_legend().get_texts())
    assert LABELS[-1] in drawn(plots.posterior, die, name=LABELS[-1]).get_title()


def test_no_character_is_drawn_as_an_empty_box():
    # Of matplotlib's fonts only STIX has the script A, and none has Japanese.
    ax = drawn(plots.forest, ob.Die([1, 2, 3], faces=["𝒜", "日本", "a\x1bb"]))
    assert rows(ax) in (["𝒜", japanese, r"a\x1bb"] for japanese in ("日本", r"\u65e5\u672c"))


def test_long_labels_keep_both_ends():
    assert short("start" + "x" * 10_000 + "end", 12) == "startx…xxend"


def test_global_state_is_left_alone():
    from matplotlib import pyplot

    pyplot.close(pyplot.figure())  # lets matplotlib settle on its backend
    before = dict(matplotlib.rcParams)
    ax = plots.posterior(COIN)
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("plot", "result", "options", "words"),
    [
        (plots.posterior, "coin", {}, "not this str"),
        (plots.posterior, COIN, {"mass": 95}, "mass"),
        (plots.posterior, COIN, {"ax": 0.9}, "ax must be"),
        (plots.posterior, ob.Die([1, 2]), {"name": "z"}, "'z'"),
        (plots.draws, COIN, {}, "a check with draws"),
        (plots.lift, ob.Coins([1] * 3, [1] * 3), {}, "name two groups"),
        (plots.odds_ratio, ob.Rates([0, 3]), {}, "has no odds"),
        (plots.against, ob.Rates([0, 3]), {"measure": "odds_ratio"}, "has no odds"),
        (plots.sensitivity, COIN, {"show": "odds"}, "'odds'"),
        (plots.probabilities, COIN, {}, "compare"),
        (plots.triangle, ob.Die([1, 2]), {}, "three faces"),
        (plots.priors, [COIN, ob.Coin(1, 1)], {}, "the same data"),
        (plots.against, ob.Coins([1, 2], [1, 1], pooling="complete"), {}, "unpooled"),
    ],
)
def test_bad_input_is_named(plot, result, options, words):
    with pytest.raises(ValueError, match=words):
        plot(result, **{"ax": Figure().subplots(), **options})


def test_a_rate_has_its_own_likelihood_and_no_improper_prior():
    ax = drawn(plots.posterior, ob.Rate(9, 3, ob.Gamma(2, 1)))
    x, y = line(ax, "posterior")
    assert y == pytest.approx(stats.gamma.pdf(x, 11, scale=1 / 4))
    x, y = line(ax, "likelihood")
    assert y / y.max() == pytest.approx(stats.poisson.pmf(9, 3 * x) / stats.poisson.pmf(9, 9))
    assert "prior" not in legend(drawn(plots.posterior, ob.Rate(9, 3)))


@pytest.mark.parametrize(
    ("problem", "name", "exact"),
    [
        (ob.Rates([1, 5], [2, 3], pooling="complete"), "rate", stats.gamma(6.5, scale=1 / 5)),
        (ob.Dice([[3, 1], [0, 2]]), (2, 1), stats.beta(1, 3)),
    ],
)
def test_one_scalar_of_several_groups_by_name(problem, name, exact):
    x, y = line(drawn(plots.posterior, problem, name=name), "posterior")
    assert y == pytest.approx(exact.pdf(x))


def test_dice_are_drawn_face_by_face():
    ax = drawn(plots.forest, ob.Dice([[3, 1], [0, 2]], ["n", "s"], ["yes", "no"]))
    assert rows(ax) == ["yes in n", "yes in s", "no in n", "no in s"]
    assert ax.lines[0].get_xdata() == pytest.approx([4 / 6, 1 / 4, 2 / 6, 3 / 4])
    assert line(ax, "observed")[0] == pytest.approx([0.75, 0, 0.25, 1])


def test_each_segment_is_set_against_the_baseline():
    def arms(heads, tails):
        return ob.Coins(heads, tails, names=["new", "old"])

    segments = {
        "x": arms([14, 4], [26, 16]),
        "empty": arms([0, 3], [0, 1]),
        "y": arms([1, 0], [0, 1]),
    }
    ax = drawn(plots.against, segments, baseline="old", measure="odds_ratio")
    assert (rows(ax), figures(ax)[1]) == (["x", "y"], "0.833")
    assert ax.lines[0].get_xdata()[0] == pytest.approx(1.969179, abs=1e-5)


def test_arms_are_followed_by_date():
    dates = ["2024-03-01", "2024-03-02"]
    path = ob.sequence([[0, 1], [1, 0]], kind="batches", by=["a", "b"], dates=dates)
    x, y = line(drawn(plots.sequence, path), "b")
    assert (str(x[-1])[:10], y) == (dates[-1], pytest.approx([1 / 2, 2 / 3]))
    assert line(drawn(plots.sequence, path, show="p_best"), "b")[1][-1] == pytest.approx(5 / 6)


def test_the_power_curve_is_a_binomial_tail():
    ax = drawn(plots.power, ob.plan(trials=50, above=0.2, threshold=0.95, rates=0.4))
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(stats.binom.sf(14, 50, x))
    assert legend(ax) == ["no effect: 6.07%", "at 0.4: 94.6%"]


def test_scores_show_two_standard_errors():
    models = {"fair": ob.Coin(130, 262, "fair"), "free": ob.Coin(130, 262)}
    ax = drawn(plots.scores, ob.compare(models, sampled=False))
    assert rows(ax) == ["free", "fair"]
    ends = ax.collections[0].get_segments()[1][:, 0]
    assert ends == pytest.approx([-21.666065 - 2 * 6.540851, -21.666065 + 2 * 6.540851], abs=1e-4)


def test_priors_mark_the_three_estimates():
    ax = drawn(
        plots.priors, COIN, priors={"firm": "beta(10, 10)", "flat": "uniform", "no": "point(0)"}
    )
    marked = {
        m: [e.get_xdata()[0] for e in ax.lines if e.get_marker() == m and len(e.get_xdata())]
        for m in "^o"
    }
    assert marked == {"^": pytest.approx([17 / 30, 8 / 12]), "o": pytest.approx([16 / 28, 0.7])}
    assert line(ax, "MLE")[0][0] == 0.7
    assert "no: ruled out" in legend(ax)


def test_updates_follow_laplace():
    ax = drawn(plots.updates, "HHT")
    assert rows(ax) == ["prior", "1: H", "2: H", "3: T"]
    assert line(ax, "mean")[0] == pytest.approx([1 / 2, 2 / 3, 3 / 4, 3 / 5])
    assert rows(drawn(plots.updates, "HT" * 500))[-1] == "500 in 1,000"


@pytest.mark.parametrize(
    ("kind", "steps", "expected"),
    [
        ("events", [[2, 1], [0, 1]], ["2 in 1", "2 in 2"]),
        ("batches", [[2, 0], [0, 0]], ["2 in 2"]),
    ],
)
def test_only_single_tosses_are_called_heads_or_tails(kind, steps, expected):
    assert rows(drawn(plots.updates, ob.sequence(steps, kind=kind)))[-len(expected) :] == expected


def test_a_heavy_point_mass_does_not_crop_the_triangles_regions():
    ax = drawn(plots.triangle, ob.Die([900, 400, 500], "0.5*point(0.5, 0.22, 0.28) + 0.5*uniform"))
    # The regions of a nearly normal density have areas in proportion to −log(1 − mass).
    outer, _, inner = (
        np.ptp(path.vertices, axis=0).prod() for path in ax.collections[0].get_paths()
    )
    assert outer / inner == pytest.approx(math.log(0.05) / math.log(0.5), rel=0.05)


def test_the_triangles_regions_hold_their_mass():
    ax = drawn(plots.triangle, ob.Die([9, 4, 5]))
    theta = stats.dirichlet([10, 5, 6]).rvs(4000, random_state=1)
    points = theta @ [[0, 0], [1, 0], [0.5, math.sqrt(3) / 2]]
    assert ax.collections[0].get_paths()[-1].contains_points(points).mean() == pytest.approx(
        0.5, abs=0.03
    )
    assert np.ravel(line(ax, "mean")) == pytest.approx(points.mean(axis=0), abs=0.01)
