"""What the exact die offers to the checks: probes, and tests of the joint distribution."""

import math
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import obverse as ob
from obverse.analytic.distributions import RoundedDraws

SHAPE = (4, 1500)


def exact(theta):
    return RoundedDraws(theta, np.spacing(theta))


def single_precision(theta):
    stored = theta.astype(np.float32)
    return RoundedDraws(stored.astype(float), np.spacing(stored).astype(float) / 2)


def six_decimals(theta):
    return RoundedDraws(theta.round(6), np.full(theta.shape, 5e-7))


def series(post, observed):
    return post.independent_scores({"theta": observed}, [], np.random.default_rng(2))


def worst_score(found):
    """The largest z statistic, over the means and over products of neighbouring sticks."""
    powers = [(z, (z**2 - 1) / math.sqrt(2)) for z in found.values()]
    products = [a * b for left, right in pairwise(powers) for a in left for b in right]
    pooled = [sum(products[kind::4]) / math.sqrt(len(products) / 4) for kind in range(4)]
    return max(abs(z.mean()) * math.sqrt(z.size) for z in [*found.values(), *pooled])


def no_data(faces, prior):
    return ob.solve(ob.Die([0] * faces, prior))


def mixed(*parts):
    return ob.Mixture([1] * len(parts), parts)


CASES = [
    ([8, 12, 9, 11, 5, 15], ob.Dirichlet(1)),
    ([0, 0, 0, 0], ob.Dirichlet(0.001)),
    ([5, 0, 0, 3], ob.Dirichlet(0.005)),
    ([10**12, 0, 0], ob.Dirichlet(1)),
    ([0] * 25, ob.Dirichlet(0.05)),
    ([0, 0, 0], mixed(ob.Dirichlet([30, 2, 2]), ob.Dirichlet([2, 9, 9]), ob.Fair())),
    ([0, 0, 0, 0], mixed(ob.Dirichlet(0.002), ob.Dirichlet(0.03))),
    ([0, 0, 0], mixed(ob.Dirichlet(0.01), ob.Point([0, 0, 1]))),
]


@pytest.mark.parametrize("stored", [exact, single_precision, six_decimals])
@pytest.mark.parametrize(("counts", "prior"), CASES)
def test_right_draws_raise_no_alarm(counts, prior, stored):
    post = ob.solve(ob.Die(counts, prior))
    observed = stored(post.rvs(SHAPE, random_seed=1))
    found = series(post, observed)
    assert post.broken_constraint({"theta": observed}) is None
    assert len(found) >= 2
    assert worst_score(found) < 4
    assert_allclose([values.var() for values in found.values()], 1, atol=0.08)


def test_rounding_as_wide_as_the_posterior_leaves_nothing_to_test():
    post = ob.solve(ob.Die([10**12] * 4))
    assert series(post, six_decimals(post.rvs(SHAPE, random_seed=1))) == {}


def test_logits_show_what_theta_has_rounded_away():
    post = no_data(3, ob.Dirichlet(1e-6))
    logs = stats.loggamma.rvs(1e-6, size=(*SHAPE, 3), random_state=1)

    def observed(logs):
        theta = np.exp(logs - logsumexp(logs, axis=-1, keepdims=True))
        logits = logs - np.logaddexp(np.roll(logs, 1, -1), np.roll(logs, 2, -1))
        return RoundedDraws(theta, np.spacing(theta), logits)

    assert worst_score(series(post, observed(logs))) < 4
    assert worst_score(series(post, observed(turned_one_way(logs)))) > 10


def turned_one_way(theta):
    """Three faces that always rise in the same cyclic order: a symmetric die's marginals stay."""
    turn = np.sign(theta - np.roll(theta, 1, -1)).prod(axis=-1, keepdims=True)
    return np.where(turn > 0, theta, theta[..., ::-1])


@pytest.mark.parametrize("prior", [ob.Dirichlet(3), mixed(ob.Dirichlet(3), ob.Fair())])
def test_three_faces_with_right_marginals_and_covariances_are_caught(prior):
    post = no_data(3, prior)
    theta = turned_one_way(post.rvs((4, 1000), random_seed=1))
    assert worst_score(series(post, exact(theta))) > 10


@pytest.mark.parametrize("faces", [4, 20])
def test_faces_that_move_in_pairs_are_caught(faces):
    post, rng = no_data(faces, ob.Dirichlet(2)), np.random.default_rng(1)
    # Sorting, pairing neighbours and shuffling the pairs keeps every marginal, and the sum.
    pairs = np.sort(rng.dirichlet([2] * faces, (4, 1000))).reshape(4, 1000, -1, 2)
    order = rng.random((4, 1000, faces // 2, 1)).argsort(axis=2)
    theta = rng.permuted(np.take_along_axis(pairs, order, 2), axis=3).reshape(4, 1000, faces)
    assert post.broken_constraint({"theta": exact(theta)}) is None
    assert worst_score(series(post, exact(theta))) > 10


def test_draws_that_do_not_sum_to_one_are_named():
    post = no_data(3, ob.Dirichlet(1))
    theta = post.rvs((2, 50), random_seed=1)
    theta[1, 7] *= 1.001
    assert "1 of 100 draws do not: one sums to 1.001" in post.broken_constraint(
        {"theta": exact(theta)}
    )


def test_a_blend_of_two_points_is_neither():
    post = no_data(4, mixed(ob.Point([0.1, 0.4, 0.2, 0.3]), ob.Point([0.4, 0.1, 0.3, 0.2])))
    theta = post.rvs((2, 50), random_seed=1)
    assert post.broken_constraint({"theta": single_precision(theta)}) is None
    theta[..., 2:] = theta[..., :1:-1]
    assert "at none of them" in post.broken_constraint({"theta": exact(theta)})


@pytest.mark.parametrize(("counts", "prior"), [*CASES, ([0] * 1000, ob.Dirichlet(1e-9))])
def test_probes_lie_inside_the_simplex_or_on_a_point_mass(counts, prior):
    post = ob.solve(ob.Die(counts, prior))
    theta = post.probes()["theta"]
    inner = theta[: len(theta) - len(post.joint.atoms)]
    assert 24 <= len(inner) <= 100
    assert ((inner > 1e-100) & (inner < 1)).all()
    assert max(abs(math.fsum([*row, -1])) for row in inner) < 1e-25
    assert np.isfinite(post.log_density({"theta": theta})).all()


def test_log_density_is_a_mass_at_a_point_and_a_density_elsewhere():
    post = no_data(3, ob.Mixture([1, 1, 2], [ob.Fair(), ob.Fair(), ob.Dirichlet([2, 3, 4])]))
    theta = post.probes()["theta"]
    slab = stats.dirichlet([2, 3, 4]).logpdf(theta[:-1].T)
    assert theta[-1].tolist() == [1 / 3] * 3
    assert_allclose(post.log_density({"theta": theta}), np.log(0.5) + np.append(slab, 0))
