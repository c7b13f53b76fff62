"""The lattice in two to four dimensions, on densities whose every figure is known."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln

from obverse.analytic import NoExactAnswer
from obverse.analytic.distributions import Improper
from obverse.analytic.integration import Integrand, Nodes, PlainIntegrand, integrate

REAL, POSITIVE, UNIT = (-np.inf, np.inf), (0, np.inf), (0, 1)
LEVELS = [0.025, 0.3, 0.975]
RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(30), RNG.normal([170, 50], [8, 10], (30, 2))])
Y = X @ [-80, 0.8, 0.1] + RNG.normal(0, 4, 30)


def normal(x, mu=0.0, sigma=1.0):
    return -(((x - mu) / sigma) ** 2) / 2 - np.log(sigma * math.sqrt(2 * math.pi))


class Counted(PlainIntegrand):
    """A density of separate arguments, which counts the points that it is asked about."""

    def __init__(self, log_f, bounds, cost=1):
        def counted(s):
            self.count += len(s)
            return log_f(*s.T)

        super().__init__(counted, "abcd"[: len(bounds)], np.transpose(bounds).astype(float), cost)
        self.count, self.may_be_improper = 0, True

    def integrate(self, tolerance=None):
        return integrate(self, np.full((1, len(self.names)), 0.5), tolerance)


def regression(columns, rows=30):
    """Flat priors on the coefficients of uncentred predictors, and on the log of the noise."""

    def log_f(*s):
        fitted = np.column_stack(s[:-1]) @ X[:rows, :columns].T
        return normal(Y[:rows], fitted, s[-1][:, None]).sum(axis=1) - np.log(s[-1])

    return Counted(log_f, [REAL] * columns + [POSITIVE])


def assert_matches(found, exact, tolerance):
    for marginal, each in zip(found, exact, strict=True):
        figures = [marginal.mean(), marginal.std(), *marginal.ppf(LEVELS)]
        expected = [each.mean(), each.std(), *each.ppf(LEVELS)]
        assert figures == pytest.approx(expected, rel=0, abs=tolerance * each.std())


@pytest.mark.parametrize("columns", [1, 2, pytest.param(3, marks=pytest.mark.slow)])
def test_a_regression_gives_students_t(columns):
    found, nu = regression(columns).integrate(), 30 - columns
    beta, (squares,), *_ = np.linalg.lstsq(X[:, :columns], Y)
    inverse = np.linalg.inv(X[:, :columns].T @ X[:, :columns])
    evidence = gammaln(nu / 2) - nu / 2 * math.log(math.pi * squares) - math.log(2)
    evidence += np.linalg.slogdet(inverse)[1] / 2
    assert abs(found.log_integral - evidence) < found.error < (1e-7 if columns == 1 else 1e-5)
    errors = np.sqrt(inverse.diagonal() * squares / nu)
    noise = stats.gengamma(nu / 2, -2, scale=math.sqrt(squares / 2))
    assert_matches(found.marginals, [*map(stats.t, [nu] * 3, beta, errors), noise], 1e-5)


def test_a_looser_tolerance_takes_far_fewer_nodes():
    exact = [stats.gamma(3), stats.beta(2, 5), stats.halfnorm()]

    def log_f(*s):
        return sum(each.logpdf(x) for each, x in zip(exact, s, strict=True))

    fine, rough = (Counted(log_f, [POSITIVE, UNIT, POSITIVE]) for _ in range(2))
    assert_matches(fine.integrate().marginals, exact, 1e-5)
    assert_matches(rough.integrate(1e-3).marginals, exact, 2.5e-3)
    assert rough.count < fine.count / 2 < 20_000


@pytest.mark.parametrize("offset", [0.003, 0.02, 0.05])
def test_the_neck_of_a_funnel_is_not_lost_between_the_nodes(offset):
    def log_f(a, b):
        return stats.gamma.logpdf(a, 3) + normal(b, offset * np.tanh(a), a)

    found = Counted(log_f, [POSITIVE, REAL]).integrate(1e-5)
    assert abs(found.log_integral) < min(1e-5, 3 * found.error)


def test_draws_and_levels_follow_the_dependence():
    def noises(a, b, c):
        return np.array([np.log(a), (b - 50 * np.log(a)) / 2, (c + b) / a**0.2])

    def log_f(a, b, c):
        return normal(noises(a, b, c)).sum(axis=0) - 1.2 * np.log(a)

    found = Counted(log_f, [POSITIVE, REAL, REAL]).integrate()
    s = found.draw(1000, np.random.default_rng(0))
    exact = stats.norm.cdf(noises(*s.T).T)
    assert stats.kstest(exact, "uniform").pvalue.min() > 0.01
    assert found.levels(s) == pytest.approx(exact, abs=1e-4)


def bump(s, centre, width):
    return normal(np.transpose(s), np.array(centre), width).sum(axis=1)


@pytest.mark.parametrize("cost", [1, 30_000], ids=["cheap", "costly"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (([40, 55, 3], 0.3), ([55, 40, 3], 0.3)),
        (([4, 9, 30], 0.1), ([-4, -9, 30], 0.1)),
        (([0, 0, 0], 1), ([9, -7, 4], 1.5)),
    ],
    ids=["labels swapped", "signs changed", "unrelated"],
)
def test_a_second_mode_is_not_lost(first, second, cost):
    both = Counted(lambda *s: np.logaddexp(bump(s, *first), bump(s, *second)), [REAL] * 3, cost)
    assert both.integrate(1e-3).log_integral == pytest.approx(math.log(2), abs=1e-3)


@pytest.mark.slow
def test_a_slab_under_a_spike_is_not_lost():
    both = Counted(lambda *s: np.logaddexp(bump(s, 0, 1), bump(s, 0, 300)), [REAL] * 3)
    assert both.integrate(1e-3).log_integral == pytest.approx(math.log(2), abs=1e-3)


def test_a_mode_under_the_long_tail_of_another_is_not_lost():
    """From almost anywhere, the way uphill leads to the first."""

    def log_f(*s):
        heavy = stats.multivariate_t.logpdf(np.transpose(s), np.zeros(3), df=8)
        return np.logaddexp(heavy, bump(s, [13, -9, 15], 1))

    found = Counted(log_f, [REAL] * 3, cost=30_000).integrate(1e-3)
    assert found.log_integral == pytest.approx(math.log(2), abs=1e-3)


def test_a_mode_too_wide_to_share_a_lattice_is_refused():
    def log_f(*s):
        return np.logaddexp(bump(s, [0.5] * 3, 1e-3), bump(s, [30, 0, 0], 3))

    with pytest.raises(NoExactAnswer, match="a, b and c would not converge"):
        Counted(log_f, [REAL] * 3, cost=30_000).integrate(1e-3)


@pytest.mark.slow
def test_heavy_tails_decide_which_moments_exist():
    # With n rows, each of two coefficients has Student's t with n − 2 degrees of freedom.
    def log_f(a, b, sigma):
        return normal(a, 3, sigma) + normal(b, -1, sigma) - 3 * np.log(sigma) - sigma**-2

    found = Counted(log_f, [REAL, REAL, POSITIVE]).integrate(1e-3)
    assert [each.std() for each in found.marginals] == [np.inf] * 3
    assert [each.mean() for each in found.marginals] == pytest.approx([3, -1, np.pi**0.5], abs=2e-3)


@pytest.mark.parametrize(
    ("integrand", "blame"),
    [
        (Counted(lambda a, b, c: normal(a) + normal(b + 2 * c), [REAL] * 3), "b goes to -inf"),
        (regression(2, rows=2), "goes to"),
        (
            Counted(
                lambda a, b, c: bump([a, b], 0, 1) + normal(20, 0, np.hypot(1, c)) - np.log(c),
                [REAL, REAL, POSITIVE],
            ),
            "c goes to 0",
        ),
    ],
    ids=["a ridge", "too few data", "a plateau"],
)
def test_infinite_mass_is_refused(integrand, blame):
    with pytest.raises(Improper, match=blame):
        integrand.integrate()


def test_rounding_far_out_on_a_log_scale_is_not_taken_for_mass():
    heads = np.array([[18], [12], [7]])

    def log_f(mu, log_kappa):
        a, b = mu * np.exp(log_kappa), (1 - mu) * np.exp(log_kappa)
        after = gammaln(a + heads) + gammaln(b + 45 - heads) - gammaln(a + b + 45)
        orders = gammaln(46) - gammaln(heads + 1) - gammaln(46 - heads)
        groups = orders + after - gammaln(a) - gammaln(b) + gammaln(a + b)
        return math.log(1.5) - 1.5 * log_kappa + groups.sum(axis=0)

    found = Counted(log_f, [UNIT, POSITIVE]).integrate()
    assert found.log_integral == pytest.approx(-11.969870893, abs=1e-8)
    # With μ known there is one scalar. The figure is SciPy's `quad` up to log κ = 20.
    found = Counted(lambda log_kappa: log_f(0.3, log_kappa), [POSITIVE]).integrate()
    assert found.log_integral == pytest.approx(-10.769030132, abs=1e-8)


def test_work_that_cannot_finish_is_refused_at_once():
    slow = Counted(lambda *s: bump(s, 0, 1), [REAL] * 4, cost=10**6)
    with pytest.raises(NoExactAnswer, match="too much work"):
        slow.integrate()
    assert slow.count == 0
    edge = Counted(lambda *s: np.where(sum(s) > 0, bump(s, 0, 1), -np.inf), [REAL] * 3)
    with pytest.raises(NoExactAnswer, match="an edge"):
        edge.integrate()
    assert edge.count < 200_000


class Shifted(Integrand):
    """Standard normal scalars, and one that was eliminated and is normal around the first."""

    eliminated, normal, cost = 1, (0,), 1

    def __init__(self, size, std):
        self.names, self.bounds, self._std = "abc"[:size], np.transpose([REAL] * size), std

    def __call__(self, s):
        mean = s[:, :1, None]
        log_joint = normal(s).sum(axis=1, keepdims=True)
        return Nodes(s, log_joint, mean, np.full_like(mean, self._std), np.zeros(len(s)))


def test_a_sum_of_narrow_normals_is_made_smooth_or_reported():
    found = integrate(Shifted(2, 0.05), np.zeros((1, 2)))
    summed = found.weights @ stats.norm.cdf(0.3, found.nodes.s[:, 0], 0.05)
    assert summed == pytest.approx(stats.norm.cdf(0.3 / np.hypot(1, 0.05)), abs=1e-7)
    assert found.staircase[0] < 1e-4
    assert integrate(Shifted(3, 0.05), np.zeros((1, 3))).staircase[0] > 1e-2


def test_expectations_follow_their_mass_off_the_lattice():
    found = Counted(lambda *s: bump(s, 0, 1), [REAL] * 3).integrate()
    slopes = np.array([[0.1, 0, 0], [4, 0, -1]])
    logs = found.log_expectations(lambda nodes: nodes.s @ slopes.T)
    assert logs == pytest.approx((slopes**2).sum(axis=1) / 2, abs=1e-5)
