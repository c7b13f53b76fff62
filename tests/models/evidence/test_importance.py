"""Importance sampling on densities whose integrals are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

from obverse.models.evidence import importance
from obverse.models.evidence.annealing import independent_evidence
from obverse.models.evidence.proposal import StudentT, evenly
from obverse.models.evidence.weighted import Weighted, log_ratios

SCORES = np.array([28, 8, -3, 7, -1, 1, 18, 12.0])
NOISE = np.array([15, 10, 16, 11, 9, 11, 10, 18.0])


def by_differences(log_density):
    def gradient(z):
        steps = 1e-6 * np.eye(z.shape[1])
        around = np.stack([z[:, None] + steps, z[:, None] - steps])
        up, down = log_density(around.reshape(-1, z.shape[1])).reshape(2, *z.shape)
        return (up - down) / 2e-6

    return gradient


def normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))


def schools(z, centred=False):
    mu, tau, effects = z[:, :1], np.exp(z[:, 1:2]), z[:, 2:]
    theta = effects if centred else mu + tau * effects
    prior = normal(effects, mu, tau) if centred else normal(effects, 0, 1)
    top = normal(mu, 0, 5) + np.log(2 / np.pi / 5 / (1 + (tau / 5) ** 2)) + z[:, 1:2]
    return top[:, 0] + (prior + normal(SCORES, theta, NOISE)).sum(axis=1)


def problem_of(log_density, size, gradient=None):
    """As much of a DensityProblem as importance sampling uses."""
    gradient = gradient or by_differences(log_density)
    return SimpleNamespace(
        log_density=log_density,
        gradient=lambda z: (log_density(z), gradient(z)),
        starting_points=lambda count, rng: 3 * rng.standard_normal((50, size)),
        dimension=size,
        discrete=(),
        cost=1,
    )


@pytest.fixture(autouse=True)
def without_nuts(monkeypatch):
    monkeypatch.setattr(importance, "_pilot", lambda problem, rng: None)


def run(log_density, size, gradient=None, ess=25_000):
    return importance.weigh(problem_of(log_density, size, gradient), np.random.default_rng(1), ess)


def test_an_ill_conditioned_normal_far_from_the_starts():
    rng = np.random.default_rng(0)
    root = np.linalg.qr(rng.normal(size=(20, 20)))[0] * np.logspace(-2, 4, 20)

    def log_density(z):
        return normal((z - 50) @ root, 0, 1).sum(axis=1)

    found = run(log_density, 20, lambda z: -(z - 50) @ root @ root.T, ess=5000)
    assert (found.doubt, found.modes) == (None, 1)
    assert abs(found.log_evidence + 20 * np.log(10)) < 4 * found.log_evidence_se < 0.04


def test_modes_are_found_and_weighed():
    centres, shares = np.array([[-6.0, 0], [5, 5], [2, -7]]), np.array([0.9, 0.09, 0.01])

    def terms(z):
        return np.log(shares) + normal(z[:, None], centres, 0.1).sum(axis=2)

    found = run(
        lambda z: logsumexp(terms(z), axis=1),
        2,
        lambda z: (softmax(terms(z), axis=1) @ centres - z) / 0.01,
    )
    means, errors = found.mean(softmax(terms(found.z), axis=1))
    assert (found.doubt, found.modes) == (None, 3)
    assert (abs(means - shares) < 4 * errors).all()
    assert abs(found.log_evidence) < 4 * found.log_evidence_se
    assert abs(found.log_weight_at(centres)).max() < 2


@pytest.mark.slow
def test_a_kink_at_the_mode_is_no_obstacle():
    found = run(
        lambda z: stats.laplace.logpdf(z, 1, 0.01).sum(1), 3, lambda z: np.sign(1 - z) * 100
    )
    assert found.doubt is None
    assert abs(found.log_evidence) < 4 * found.log_evidence_se


@pytest.mark.slow
def test_eight_schools_is_integrated_only_without_its_funnel():
    found = run(schools, 10)
    assert abs(found.log_evidence + 31.311347) < 4 * found.log_evidence_se < 0.03
    assert run(lambda z: schools(z, centred=True), 10, ess=5000).doubt


@pytest.mark.parametrize(
    "log_density",
    [
        lambda z: -0.6 * np.log1p(z**2).sum(axis=1),
        lambda z: 0 * z[:, 0],
        lambda z: np.nan * z[:, 0],
    ],
    ids=["heavy tails", "flat", "no density"],
)
def test_what_it_cannot_integrate_is_doubted(log_density):
    assert run(log_density, 1, ess=7500).doubt


def test_annealing_recovers_from_a_proposal_that_fits_poorly():
    def log_density(z):
        return normal(z, 0.5, 0.7).sum(axis=1)

    proposal = evenly([StudentT.around(np.zeros(20), np.eye(20))])
    problem = problem_of(log_density, 20, lambda z: (0.5 - z) / 0.49)
    rng = np.random.default_rng(1)
    z = proposal.draw(2000, rng)
    plain = Weighted.of(z, log_ratios(log_density, proposal, z), 1, log_density, proposal)
    (value, se), doubt = independent_evidence(problem, plain, rng)
    assert "worth only" in plain.doubt
    assert doubt is None
    assert abs(value) < 4 * se < 0.4


def test_a_pilot_run_stands_in_for_a_peak(monkeypatch):
    def box(z):
        return np.where((np.abs(z - 2) < 1).all(axis=1), 0, -np.inf)

    monkeypatch.setattr(importance, "_pilot", lambda _, rng: rng.uniform(1, 3, (2000, 2)))
    found = run(box, 2, np.zeros_like, ess=5000)
    assert found.doubt is None
    assert abs(found.log_evidence - np.log(4)) < 4 * found.log_evidence_se < 0.05
