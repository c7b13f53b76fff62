"""The joint distribution of the draws, set against the reference's weighted points.

This serves where there are no exact conditionals to make independent scores from. The draws and the
reference's points are both whitened on the real line, by the Cholesky factor of its covariance.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from ...analytic.estimation import REPLICATES, Replicates, SampledMarginal
from ...analytic.numerics import Points
from ...analytic.weighted.replicates import effective_size
from ...problems import Array
from ...problems.density import DensityProblem
from ..reference import Reference
from ..samples import Samples
from .dependence import ReferenceScores, dependence_tests
from .statistics import Test


def weighted_joint_tests(
    density: DensityProblem, reference: Reference, samples: Samples, rng: np.random.Generator
) -> list[Test]:
    """Test the dependence between the parameters, and look for a draw where there is no mass."""
    replicates = reference.weighted
    # The reference's points go the same way as the draws, so that those on a bound fare alike.
    one_chain = {name: values[None] for name, values in density.split(replicates.points).items()}
    points = on_real_line(density, Samples.from_values(one_chain, density.parameters))
    points = np.nan_to_num(points, posinf=0, neginf=0)
    drawn = on_real_line(density, samples)
    rounding = on_real_line(density, samples, rng) - drawn
    # Spread over ±½, whole numbers can be treated as continuous.
    discrete = density.free_columns(*density.discrete)
    for rows in (points, drawn):
        rows[:, discrete] += rng.uniform(-0.5, 0.5, (len(rows), len(discrete)))

    fitted, others = _split(replace(replicates, points=points))
    centre, root = _mean_and_cholesky(fitted)
    of_reference, of_draws, blur = (
        solve_triangular(root, rows.T, lower=True, check_finite=False)
        for rows in (points - centre, drawn - centre, rounding)
    )
    scores, expected, blurred = {}, {}, []
    for index, name in enumerate(_unconstrained_names(density)):
        if _could_pass_for_a_fault(blur[index]):
            blurred.append(name)
            continue
        marginal = SampledMarginal(
            fitted, of_reference[index, : len(fitted.points)], -np.inf, np.inf
        )
        own = marginal.scores(Points.of(np.nan_to_num(of_draws[index])))
        scores[name] = own.reshape(samples.shape)
        expected[name] = marginal.scores(Points.of(of_reference[index]))
    tests = dependence_tests(scores, ReferenceScores(expected, others))
    if blurred and density.dimension > 1:
        obstacle = (
            f"The draws are rounded too coarsely to test how {blurred[0]} depends on the other "
            "parameters; store them with more digits."
        )
        tests.append(Test("dependence", 1.0, obstacle=obstacle))
    # Exact marginals show a stray draw better. Coarse rounding alone can lower a draw's density.
    if reference.posterior or blurred:
        return tests
    # The union bound over the draws holds under any autocorrelation.
    bounds = reference.tail_bound(inside_support(density, samples))
    return [*tests, Test("the density at the farthest draw", bounds.min()).among(len(bounds))]


def _could_pass_for_a_fault(blur: Array) -> bool:
    """Whether rounding, which moves each whitened draw by up to its `blur`, could fail a test.

    It adds blur² / 3 to their variance, which n draws measure with a standard error of √(2 / n).
    """
    added_variance = np.mean(np.where(np.isfinite(blur), blur, 0) ** 2) / 3
    return bool(added_variance > 0.5 * math.sqrt(2 / blur.size))


def _split(replicates: Replicates) -> tuple[Replicates, Replicates]:
    """The points of a quarter of the replicates, and all the points with no weight on those.

    A whitening fits the points that gave it too well, so others must say what to expect of it.
    """
    count = len(replicates.points) // REPLICATES * (REPLICATES // 4)
    points, log_weights = replicates.points, replicates.log_weights
    first = replace(replicates, points=points[:count], log_weights=log_weights[:count])
    rest = np.concatenate([np.full(count, -np.inf), log_weights[count:]])
    return first, replace(replicates, log_weights=rest)


def _mean_and_cholesky(fitted: Replicates) -> tuple[Array, Array]:
    covariance = np.atleast_2d(np.cov(fitted.points.T, aweights=fitted.weights, ddof=0))
    # With few points for the dimension, the correlations are noise, and are shrunk towards 0.
    # Any fixed whitening gives valid tests: a poorer one only costs power.
    shrinkage = (len(covariance) / effective_size(fitted.weights)) ** 2 + 1e-12
    covariance += np.diag(shrinkage * covariance.diagonal() + np.finfo(float).tiny)
    return fitted.weights @ fitted.points, np.linalg.cholesky(covariance)


def on_real_line(
    density: DensityProblem, samples: Samples, rng: np.random.Generator | None = None
) -> Array:
    """The draws, unconstrained, one in each row. With `rng`, they are moved as rounding might."""
    with np.errstate(all="ignore"):
        return density.unconstrain(inside_support(density, samples, rng))


def inside_support(
    density: DensityProblem, samples: Samples, rng: np.random.Generator | None = None
) -> Array:
    """The draws in rows. One that was rounded onto a bound, or off the simplex, is put back."""
    values = {}
    for parameter in density.parameters:
        draws, support = samples.variables[parameter.name], parameter.support
        moved = draws.values
        if not support.discrete:
            if rng:
                moved = moved + draws.slack * rng.choice([-1, 1], draws.slack.shape)
            moved = moved.clip(support.lower + draws.slack / 2, support.upper - draws.slack / 2)
        if support.simplex:
            moved = moved / moved.sum(axis=-1, keepdims=True)
        values[parameter.name] = moved.reshape(-1, *parameter.shape)
    return density.join(values)


def _unconstrained_names(density: DensityProblem) -> list[str]:
    """A name for each unconstrained coordinate. A simplex has no coordinate for its last entry."""
    return [
        name
        for each in density.parameters
        for name in each.scalars[: math.prod(density.free_shapes[each.name])]
    ]
