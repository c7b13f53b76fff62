"""The exact posterior of a log density, in three steps.

1. Integrate out, by linear algebra, the variables in which the log density is quadratic.
2. Sum over the values of the discrete variables.
3. Integrate over the one or two scalars that remain, by quadrature.
"""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from ...problems import Array, NoExactAnswer
from ...problems.density import DensityProblem
from ...problems.validation import shown
from ..distributions import MAX_ERROR, Improper
from ..posterior import posterior_of
from .block import Block, find_block, no_block
from .collapsed import Collapsed
from .hints import hints
from .lattice import Lattice, NotSmooth
from .line import AdaptiveLine
from .plane import AdaptivePlane
from .posterior import DensityPosterior
from .quadrature import NothingFound, NothingRemains, OnLattice, Quadrature
from .search import find_mass, plain_transforms, trusted_range
from .tails import Moments, measure_tails, refuse_flat_direction, refuse_free_variables

MAX_WORK = 3e10
"""Nodes × the numbers handled at each: several minutes."""
MAX_STATES = 1_000_000
MAX_NUMBERS = 50_000_000
"""Nodes × states × scalars, whose moments are all kept."""

_TYPICAL_NODES = (1, 500, 5000)
"""With no, one and two scalars remaining."""
_ADAPTIVE_PLANE_NODES = 300_000
_FEW_DOUBLES = 10 / MAX_ERROR
"""With fewer in a support, the steps between them can be to blame for a refusal."""
_TOO_FEW_DOUBLES = 1000
"""With fewer, adaptive quadrature of the plane would chase those steps for minutes."""
_NEGLIGIBLE = 1e-13
"""The mass that the outer half of an unbounded discrete variable's values may hold."""


@posterior_of.register
def solve_density(problem: DensityProblem) -> DensityPosterior:
    """The exact posterior.

    Raises
    ------
    Improper
        If it has infinite mass.
    NoExactAnswer
        If more than two scalars remain, the work is too great, or quadrature does not converge.
    """
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        points = hints(problem, rng)
        z = np.nan_to_num(problem.unconstrain(points[:4]), posinf=0, neginf=0)
        block = find_block(problem, z, rng)
        refuse_free_variables(problem, block, z)
        try:
            return _with_block(problem, block, points)
        except Improper:
            raise
        except NoExactAnswer:
            _refuse_coarse_support(problem, _FEW_DOUBLES)
            if block.variables:
                refuse_flat_direction(problem, block, z[0])
            if not block.variables or problem.size > 2:
                raise
        # Quadrature can still take a peak that is too narrow for differences of the gradient.
        return _with_block(problem, no_block(), points)


def _refuse_coarse_support(problem: DensityProblem, least: float) -> None:
    """Name a support that is so narrow, and so far from 0, that few doubles lie in it."""
    lower, upper = problem.bounds
    doubles = (upper - lower) / np.spacing(np.abs(problem.bounds).max(axis=0))
    doubles[problem.columns(*problem.discrete)] = np.inf
    for column in np.flatnonzero(doubles < least):
        raise NoExactAnswer(
            f"The support of {problem.names[column]} holds only {doubles[column]:,.0f} doubles, "
            f"too few to integrate over: write the model in its distance from {lower[column]:.15g}."
        )


def _with_block(problem: DensityProblem, block: Block, points: Array) -> DensityPosterior:
    """Solve on ever wider ranges of the unbounded discrete variables, until they hold the mass."""
    discrete = problem.columns(*problem.discrete)
    bounds, seen = problem.bounds[:, discrete], points[:, discrete]
    margin = 16 + np.ptp(seen, axis=0)
    while True:
        ends = np.array([seen.min(axis=0) - 2 * margin, seen.max(axis=0) + 2 * margin])
        ends = np.where(np.isinf(bounds), np.round(ends), bounds)
        collapsed = Collapsed(problem, block, _states(problem, ends))
        _require_affordable(collapsed)
        try:
            posterior = DensityPosterior(collapsed, *_integrate(collapsed, points))
        except NothingFound:
            if np.isfinite(bounds).all():
                raise NoExactAnswer(
                    "No point was found at which the density is positive and can be integrated: "
                    "the data may be impossible, or the posterior improper or hidden by rounding. "
                    "If the support is only narrow, give an initval that lies in it."
                ) from None
            margin *= 4
            continue
        distances = np.abs(collapsed.states[:, None] - ends)
        outer = (np.isinf(bounds) & (distances < margin)).any(axis=(1, 2))
        if not outer.any() or posterior.state_weights[outer].sum() < _NEGLIGIBLE:
            return posterior
        margin *= 4


def _states(problem: DensityProblem, ends: Array) -> Array:
    """Every combination of whole numbers between the two rows of `ends`."""
    ranges = [range(int(low), int(high) + 1) for low, high in ends.T]
    if math.prod(high + 1 - low for low, high in ends.T.tolist()) > MAX_STATES:
        raise NoExactAnswer(
            f"The discrete variables ({', '.join(problem.discrete)}) take more than "
            f"{MAX_STATES:,} values together, which are too many to sum over."
        )
    return np.array(list(product(*ranges)), dtype=float)


def _require_affordable(collapsed: Collapsed) -> None:
    problem, names = collapsed.problem, collapsed.names
    if len(names) > 2:
        part = " and ".join(collapsed.block.variables)
        raise NoExactAnswer(
            f"The model has no exact answer: {len(names):,} scalar parameters ({shown(names)}) "
            f"{f'remain beside its Gaussian part, {part}' if part else 'are not jointly Gaussian'}"
            ", and quadrature takes at most two."
        )
    for name, shape in problem.shapes.items():
        if shape != problem.free_shapes[name] and name not in collapsed.block.variables:
            raise NoExactAnswer(
                f"The entries of {name} are tied by a constraint, and have no density on the "
                "plane: write the model with one parameter."
            )
    if _max_nodes(collapsed) < _TYPICAL_NODES[len(names)]:
        raise NoExactAnswer(
            f"The model is too large for an exact answer: it has {problem.size:,} parameters, "
            f"{len(collapsed.states):,} discrete states and about {problem.cost:,} terms."
        )


def _max_nodes(collapsed: Collapsed) -> int:
    kept = len(collapsed.states) * (1 + len(collapsed.block.scalars))
    # On the plane adaptive quadrature is slow, and it cannot take over beside other variables.
    plane = 40_000 if collapsed.problem.size == 2 else 250_000
    patience = plane if len(collapsed.names) == 2 else 8000
    return int(min(MAX_WORK / collapsed.cost, MAX_NUMBERS / kept, patience))


def _integrate(collapsed: Collapsed, points: Array) -> tuple[Quadrature, Moments]:
    """The distribution of the remaining scalars, and the moments that exist."""
    problem, s = collapsed.problem, points[:, collapsed.remaining]
    moments = Moments(np.full(problem.size, 2), np.zeros(problem.size))
    if problem.size == len(collapsed.names) == 1:
        return AdaptiveLine(collapsed, s), moments
    quadrature: Quadrature
    if collapsed.names:
        quadrature, moments = _by_quadrature(collapsed, points)
    else:
        quadrature = NothingRemains(collapsed)
    if not quadrature.error < MAX_ERROR:
        raise NoExactAnswer(f"Rounding blurs the log density by {quadrature.error:.1g} nats.")
    return quadrature, moments


def _by_quadrature(collapsed: Collapsed, points: Array) -> tuple[Quadrature, Moments]:
    problem, s = collapsed.problem, points[:, collapsed.remaining]
    collapsed.trusted = trusted_range(collapsed, points[0])
    if (mass := find_mass(collapsed, s)) is None:
        raise NothingFound
    moments = measure_tails(collapsed, mass)
    try:
        lattice = Lattice(collapsed, mass, moments.order, _max_nodes(collapsed))
        return OnLattice(lattice, moments), moments
    except NotSmooth:
        # On an endless ridge the peak is anywhere, and may be too far out to measure from.
        if problem.unnormalised:
            measure_tails(collapsed, replace(mass, transforms=plain_transforms(collapsed)))
        if len(collapsed.names) == 1:
            return AdaptiveLine(collapsed, np.vstack([mass.s[:8], s])), moments
        if problem.size == 2 and collapsed.cost * _ADAPTIVE_PLANE_NODES <= MAX_WORK:
            _refuse_coarse_support(problem, _TOO_FEW_DOUBLES)
            return AdaptivePlane(collapsed, mass, moments), moments
    raise NoExactAnswer(
        f"Quadrature over {' and '.join(collapsed.names)} did not converge: their density has a "
        "kink, an edge or a spike, or mass nearer to a bound than can be measured."
    )
