"""Where there is no exact answer: the draws on the real line, beside importance sampling's."""

import math

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

from ...problems import Array
from ..reference import Reference
from ..samples import Samples
from .dependence import WeightedScores, dependence_tests
from .scores import Tabulated
from .statistics import Test

_MAX_BLUR = 0.05
"""In sd. Rounding that moves a whitened draw further than this could pass for a fault."""


def weighted_joint_tests(
    reference: Reference, samples: Samples, rng: np.random.Generator
) -> list[Test]:
    """Test the dependence between the parameters, against that of the weighted draws."""
    assert reference.density and reference.replicates
    with np.errstate(all="ignore"):
        unconstrained = reference.density.unconstrain(reference.replicates.points)
    finite = np.isfinite(unconstrained).all(axis=1)
    # A whitening fits the draws that gave it too well, so others must say what to expect of it.
    (first, z), (early, late) = (
        np.split(each[finite], [len(each) // 4])
        for each in (unconstrained, reference.replicates.log_weights)
    )
    centre, weights = softmax(early) @ first, softmax(late)
    root = np.linalg.cholesky(np.atleast_2d(np.cov(first.T, aweights=softmax(early))))
    drawn = on_real_line(reference, samples)
    blurred = on_real_line(reference, samples, rng)
    theirs, ours, blur = (
        solve_triangular(root, rows.T, lower=True, check_finite=False)
        for rows in (z - centre, drawn - centre, blurred - drawn)
    )
    scores, expected = {}, {}
    for j, name in enumerate(unconstrained_names(reference)):
        if not np.median(np.abs(blur[j])) > _MAX_BLUR:
            table = Tabulated.of(theirs[j], weights)
            scores[name] = table.scores(ours[j]).reshape(samples.shape)
            expected[name] = table.scores(theirs[j])
    least = float(reference.tail_bound(points_of(reference, samples)).min())
    stray = Test("the density at the farthest draw", least).among(len(drawn))
    return [*dependence_tests(scores, WeightedScores(expected, weights)), stray]


def points_of(reference: Reference, samples: Samples) -> Array:
    """The draws, one in each row."""
    shapes = reference.shapes
    return reference.join({n: samples.values[n].reshape(-1, *shapes[n]) for n in shapes})


def on_real_line(
    reference: Reference, samples: Samples, rng: np.random.Generator | None = None
) -> Array:
    """The draws, unconstrained, one in each row. With `rng`, they are moved as rounding might."""
    assert reference.density
    values = {}
    for parameter in reference.problem.parameters:
        draws, support = samples.variables[parameter.name], parameter.support
        moved = draws.values + (draws.slack * rng.choice([-1, 1], draws.slack.shape) if rng else 0)
        # A draw that was rounded onto a bound, or off the simplex, is put back.
        moved = moved.clip(support.lower + draws.slack / 2, support.upper - draws.slack / 2)
        moved = moved / moved.sum(axis=-1, keepdims=True) if support.simplex else moved
        values[parameter.name] = moved.reshape(-1, *parameter.shape)
    with np.errstate(all="ignore"):
        return reference.density.unconstrain(reference.join(values))


def unconstrained_names(reference: Reference) -> list[str]:
    """A name for each unconstrained coordinate. A simplex has no coordinate for its last entry."""
    assert reference.density
    return [
        name
        for each in reference.problem.parameters
        for name in each.scalars[: math.prod(reference.density.free_shapes[each.name])]
    ]
