"""The inner integrals of the plane, and what is built on them."""

import numpy as np
import pytest
from scipy import stats

from obverse.analytic.integration import PlainIntegrand, Slices, integrate
from obverse.analytic.numerics import geometric_grid, integrate_line

normal = stats.norm.logpdf
PLANE = np.array([[-np.inf] * 2, [np.inf] * 2])


def scan(x):
    return np.tile(geometric_grid(1, 1e6, 4), (len(x), 1))


@pytest.mark.parametrize(
    "log_f",
    [
        lambda x, y: normal(x, 100, 5) + normal(y, 2 * x, 1e-5),
        lambda x, y: normal(x, 0, 2) + normal(y, 0, np.exp(x / 2)),
        lambda x, y: normal(x) + normal(y, x**2, 0.1),
    ],
    ids=["ridge", "funnel", "banana"],
)
def test_each_slice_follows_its_own_peak(log_f):
    slices = Slices(log_f, scan)
    panels = integrate_line(
        lambda x, _: slices.log_integrals(x), geometric_grid(1, 200, 4), tolerance=1e-9
    )
    assert abs(panels.log_integrals()[0]) < 1e-8


def test_parts_of_slices():
    slices, x, y = Slices(lambda x, y: normal(y, x), scan), np.array([-1.0, 2]), np.array([0, -30])
    assert slices.cdf(x, y) == pytest.approx(stats.norm.cdf(y - x), abs=1e-7)
    assert slices.quantile(x, np.array([0.1, 0.6])) == pytest.approx(stats.norm.ppf([0.1, 0.6], x))
    below = slices.log_integrals_between(x, np.full(2, -np.inf), y)
    assert below == pytest.approx(stats.norm.logcdf(y - x), rel=1e-9)


@pytest.fixture(scope="module", params=["lattice", "adaptive"])
def found(request):
    """y is normal around x, and is half as likely above 0.3 if the rule is to be adaptive."""
    share = 1 if request.param == "lattice" else 0.5

    def log_f(s):
        x, y = s.T
        return normal(x) + normal(y, x / 2) + np.where(y > 0.3, np.log(share), 0)

    integrand = PlainIntegrand(log_f, "xy", PLANE)
    integrand.breaks = [np.empty(0), np.array([0.3] if share < 1 else [])]
    return integrate(integrand, np.zeros((1, 2))), share


def mass_below(y, mean, std, share):
    cdf = stats.norm(mean, std).cdf
    return share * cdf(y) + (1 - share) * cdf(np.minimum(y, 0.3))


def test_a_marginal_keeps_its_digits_far_beyond_the_nodes(found):
    (quadrature, share), x = found, np.array([-40, 0.2, 40])
    log_total = np.log(mass_below(np.inf, 0, 1.25**0.5, share))
    assert quadrature.log_integral == pytest.approx(log_total, abs=1e-9)
    expected = normal(x) + np.log(mass_below(np.inf, x / 2, 1, share)) - log_total
    assert quadrature.log_marginal(0, x) == pytest.approx(expected, abs=1e-8)


def test_nodes_levels_and_draws(found):
    quadrature, share = found
    means = [each.mean() for each in quadrature.marginals]
    assert quadrature.weights @ quadrature.nodes.s == pytest.approx(means, abs=1e-8)
    x, y = (s := quadrature.draw(2000, np.random.default_rng(0))).T
    levels = mass_below(y, x / 2, 1, share) / mass_below(np.inf, x / 2, 1, share)
    assert quadrature.levels(s)[:, 1] == pytest.approx(levels, abs=1e-4)
    assert stats.kstest(levels, "uniform").pvalue > 0.01
