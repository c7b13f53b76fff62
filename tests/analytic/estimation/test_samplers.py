"""Each sampler on densities whose integrals are known, and on some that are built to defeat it."""

import numpy as np
import pytest
from function_problem import FunctionProblem
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import betaln, logsumexp, softmax

from obverse.analytic.estimation import Coverage, NoReference, Replicates, sample_posterior
from obverse.analytic.estimation.curvature import Cholesky, Sparsity
from obverse.analytic.estimation.real_density import RealDensity
from obverse.analytic.estimation.samplers import Samplers
from obverse.analytic.estimation.skewed import PowerTransform
from obverse.analytic.weighted.marginal import marginal_of


class Plain(FunctionProblem):
    """A log density of rows, with variables of these sizes and a gradient by differences."""

    differentiable = True

    def __init__(self, log_f, sizes, discrete=()):
        super().__init__(None)
        self.shapes = self.free_shapes = {name: (size,) for name, size in sizes.items()}
        self._log_f, self.discrete = log_f, discrete
        self._hints = np.empty((0, self.size))

    def log_density(self, z):
        return self._log_f(z)

    def gradient(self, z, variables=None):
        steps = np.delete(1e-3 * np.eye(self.size), self.columns(*self.discrete), axis=0)
        around = np.stack([z[:, None] + steps, z[:, None] - steps])
        up, down = self._log_f(around.reshape(-1, self.size)).reshape(2, len(z), -1)
        return self._log_f(z), (up - down) / 2e-3


def normal(x, mean=0.0, sd=1.0):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))


def funnel(z, spread=1.5):
    return normal(z[:, 0], 0, spread) + normal(z[:, 1:], 0, np.exp(z[:, :1])).sum(axis=1)


def run(problem, sampler):
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        return getattr(Samplers(RealDensity(problem, rng), rng), sampler)()


def assert_near(found, log_integral, most):
    assert abs(found.log_integral - log_integral) < 4 * found.log_integral_se < most


def assert_mean(found, values, expected):
    mean = found.mean(values)
    assert (np.abs(mean.value - expected) < 4.5 * mean.se).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampler", "most"), [("plain", 0.01), ("conditional", 0.02), ("tempered", 0.3)]
)
def test_every_sampler_integrates_a_mild_hierarchy(sampler, most):
    found = run(Plain(lambda z: 3 + funnel(z, 0.3), {"log_scale": 1, "x": 3}), sampler)
    assert_near(found, 3, most)
    assert_mean(found, found.points**2, [0.09, *[np.exp(0.18)] * 3])


def test_an_ill_conditioned_normal_far_from_the_starts():
    root = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0] * np.logspace(-2, 3, 8)
    found = run(Plain(lambda z: normal((z - 50) @ root).sum(axis=1), {"x": 8}), "plain")
    assert_near(found, -4 * np.log(10), 0.01)


def test_modes_are_found_and_weighed():
    centres, shares = np.array([[-6.0, 0], [5, 5], [2, -7]]), np.array([0.94, 0.05, 0.01])

    def terms(z):
        return np.log(shares) + normal(z[:, None], centres, 0.1).sum(axis=2)

    found = run(Plain(lambda z: logsumexp(terms(z), axis=1), {"x": 2}), "plain")
    assert_near(found, 0, 0.01)
    assert_mean(found, softmax(terms(found.points), axis=1), shares)


def test_a_wide_low_shelf_is_patched():
    def log_f(z):
        shelf = normal(z, [2, 0, 0], np.array([2, 2, 0.3])).sum(axis=1) + np.log(0.03)
        return np.logaddexp(normal(z, 0, 0.1).sum(axis=1), shelf)

    assert_near(run(Plain(log_f, {"x": 3}), "plain"), np.log(1.03), 0.01)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_funnel_is_followed_into_its_neck():
    problem = Plain(funnel, {"log_scale": 1, "x": 5})
    found = run(problem, "best")
    assert_near(found, 0, 0.02)
    assert_mean(found, found.points[:, 0] < -3, stats.norm.cdf(-2))
    with pytest.raises(NoReference):
        run(problem, "plain")


@pytest.mark.slow
def test_tempering_refuses_a_neck():
    with pytest.raises(NoReference, match="neck"):
        run(Plain(lambda z: funnel(z, 1.2), {"log_scale": 1, "x": 2}), "tempered")


@pytest.mark.slow
def test_skewed_groups_do_not_add_up():
    """Each x is the log of a Gamma(1.5) variable over a common rate."""

    class Groups(Plain):
        def gradient(self, z, variables=None):
            pull = 1.5 - np.exp(z[:, 1:] + z[:, :1])
            return self._log_f(z), np.column_stack([pull.sum(axis=1) - z[:, 0], pull])

    def log_f(z):
        y = z[:, 1:] + z[:, :1]
        return normal(z[:, 0]) + (1.5 * y - np.exp(y) - np.log(np.pi) / 2 + np.log(2)).sum(axis=1)

    assert_near(run(Groups(log_f, {"log_rate": 1, "x": 120}), "conditional"), 0, 0.06)


@pytest.mark.slow
def test_latent_variables_with_two_modes_are_refused():
    def log_f(z):
        x, scale = z[:, 1:], np.exp(z[:, :1])
        return normal(z[:, 0], 0, 0.2) + np.logaddexp(
            *(normal(x, m, scale).sum(1) for m in (-4, 4))
        )

    with pytest.raises(NoReference, match="several modes"):
        run(Plain(log_f, {"log_scale": 1, "x": 4}), "conditional")


@pytest.mark.slow
def test_whole_numbers_are_summed_over():
    def log_f(z):
        k, x = z.T
        inside = (k >= 0) & (k <= 9)
        return np.where(inside, betaln(1 + k.clip(0, 9), 3) + normal(x, k), -np.inf)

    masses = np.exp(betaln(1 + np.arange(10), 3))
    for sampler, most in [("tempered", 0.3), ("best", 0.02)]:
        found = run(Plain(log_f, {"k": 1, "x": 1}, discrete=("k",)), sampler)
        assert_near(found, np.log(masses.sum()), most)
        assert_mean(found, found.points[:, :1] == [0, 1, 2], masses[:3] / masses.sum())


@pytest.mark.slow
def test_a_box_has_no_peak_and_is_still_integrated():
    problem = Plain(lambda z: np.where((np.abs(z - 1) < 1).all(axis=1), 0, -np.inf), {"x": 2})
    assert_near(sample_posterior(problem, np.random.default_rng(0)), np.log(4), 0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    "log_f",
    [lambda z: np.logaddexp(normal(z[:, 0]), -12), lambda z: np.nan * z[:, 0]],
    ids=["a plateau", "no density"],
)
def test_what_has_no_integral_is_refused(log_f):
    with pytest.raises(NoReference):
        sample_posterior(Plain(log_f, {"x": 1}), np.random.default_rng(0))


def independent(values):
    return Replicates("exact", values, np.zeros(len(values)))


def test_draws_in_unseen_mass_are_told_from_wrong_draws():
    def log_f(z):
        return np.logaddexp(normal(z).sum(axis=1), normal(z, 12).sum(axis=1) + np.log(0.05))

    right = np.random.default_rng(0).normal(size=(4096, 3))
    coverage = Coverage(Plain(log_f, {"x": 3}), independent(right))
    assert coverage.misses(right + 12 * (np.arange(4096) % 20 == 0)[:, None])
    assert not any(map(coverage.misses, [right[::-1], 3 * right, right - 12]))


def test_long_tails_on_many_axes_are_not_unseen_mass():
    ours, theirs = np.log(np.random.default_rng(0).exponential(size=(2, 1024, 30)))
    problem = Plain(lambda z: (z - np.exp(z)).sum(axis=1), {"x": 30})
    assert not Coverage(problem, independent(ours)).misses(theirs)


def test_the_error_allows_for_dependence_within_a_replicate():
    rng = np.random.default_rng(0)
    found = independent(np.repeat(rng.normal(size=(16 * 20, 500)), 5, axis=0))
    mean = found.mean(found.points)
    assert np.mean(mean.se**2) == pytest.approx(1 / 320, rel=0.05)
    assert np.mean(np.abs(mean.value) < 2.131 * mean.se) == pytest.approx(0.95, abs=0.03)


def test_a_marginal_matches_the_distribution_drawn_from():
    true, values = stats.gamma(3), np.random.default_rng(0).gamma(3, size=64_000)
    found, x = marginal_of(independent(values[:, None]), values, 0, np.inf, False), [1.0, 3, 6]
    assert (np.abs(found.cdf(x) - true.cdf(x)) < 4 * found.cdf_error(x)).all()
    assert abs(found.ppf(0.975) - true.ppf(0.975)) < 4 * found.ppf_error(0.975) < 0.3
    assert found.pdf(x) == pytest.approx(true.pdf(x), rel=0.05)
    assert found.hdi() == pytest.approx((0.3035, 6.401), abs=0.1)


def test_extremes_that_lie_close_together_do_not_cut_the_tail_off():
    values = np.minimum(np.random.default_rng(0).normal(size=1600), 2.8)
    found = marginal_of(independent(values[:, None]), values, -np.inf, np.inf, False)
    assert found.sf(3.2) > stats.norm.sf(5)


def test_a_mean_that_does_not_exist_has_no_finite_error():
    values = np.random.default_rng(0).standard_cauchy(64_000)
    found = marginal_of(independent(values[:, None]), values, -np.inf, np.inf, False)
    assert found.mean_error() == found.std_error() == np.inf


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 3), st.integers(0, 3), st.integers(0, 100))
def test_a_bordered_band_is_found_and_factored(bandwidth, border, seed):
    rng, index = np.random.default_rng(seed), np.arange(20)
    linked = (np.abs(index - index[:, None]) <= bandwidth) | (
        np.minimum.outer(index, index) < border
    )
    entries, order = rng.uniform(0.1, 1, (20, 20)), rng.permutation(20)
    matrix = ((entries + entries.T) * linked + 40 * np.eye(20))[np.ix_(order, order)]
    layout = Sparsity.of(matrix != 0)
    assert layout.gradients <= 4 * bandwidth + border + 1
    matrix, x = matrix[np.ix_(layout.order, layout.order)], rng.normal(size=(2, 20))
    factors = Cholesky.measure(layout, lambda rows: -rows @ matrix, x, -x @ matrix)
    solved = factors.offsets(factors.whitened(x[:, None]))[:, 0]
    np.testing.assert_allclose(solved @ matrix, x, atol=1e-6)
    np.testing.assert_allclose(2 * factors.log_determinant, np.linalg.slogdet(matrix)[1], atol=1e-5)


@given(st.floats(0.45, 1.55), st.floats(-50, 50))
def test_the_power_transform_has_its_inverse_and_its_jacobian(power, x):
    transform = PowerTransform(np.ones(1), np.full(1, 2.0), np.array([power]))
    y, log_jacobian = transform(np.array([[x - 1e-6], [x], [x + 1e-6]]))
    assert transform.inverse(y)[1, 0] == pytest.approx(x, abs=1e-9)
    assert np.log((y[2, 0] - y[0, 0]) / 2e-6) == pytest.approx(log_jacobian[1], abs=1e-5)
