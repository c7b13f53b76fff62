"""The exact posterior of a log density, in three steps.

1. Integrate out, by linear algebra, the variables in which the log density is quadratic.
2. Sum over the values of the discrete variables.
3. Integrate over the one or two scalars that remain, by quadrature.
"""

import math
from itertools import product

import numpy as np

from ...problems import Array, NoExactAnswer
from ...problems.density import DensityProblem
from ...problems.validation import shown
from ..distributions import MAX_ERROR, Improper
from ..integration import MAX_SCALARS, NothingFound, affordable, integrate, refuse_coarse_support
from ..posterior import posterior_of
from .block import Block, find_block, no_block
from .collapsed import Collapsed
from .hints import hints
from .improper import refuse_flat_direction, refuse_free_variables
from .posterior import DensityPosterior

MAX_STATES = 1_000_000

_FEW_DOUBLES = 10 / MAX_ERROR
"""With fewer in a support, the steps between them can be to blame for a refusal."""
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
            bounds = problem.bounds.copy()
            bounds[:, problem.columns(*problem.discrete)] = [[0], [1]]
            refuse_coarse_support(problem.names, bounds, _FEW_DOUBLES)
            if block.variables:
                refuse_flat_direction(problem, block, z[0])
            if not block.variables or problem.size > 2:
                raise
        # Quadrature can still take a peak that is too narrow for differences of the gradient.
        return _with_block(problem, no_block(), points)


def _with_block(problem: DensityProblem, block: Block, points: Array) -> DensityPosterior:
    """Solve on ever wider ranges of the unbounded discrete variables, until they hold the mass."""
    discrete = problem.columns(*problem.discrete)
    bounds, seen = problem.bounds[:, discrete], points[:, discrete]
    margin = 16 + np.ptp(seen, axis=0)
    while True:
        ends = np.array([seen.min(axis=0) - 2 * margin, seen.max(axis=0) + 2 * margin])
        ends = np.where(np.isinf(bounds), np.round(ends), bounds)
        collapsed = Collapsed(problem, block, _states(problem, ends), points[0])
        _require_affordable(collapsed)
        try:
            quadrature = integrate(collapsed, points[:, collapsed.remaining])
        except NothingFound:
            if np.isfinite(bounds).all():
                raise NoExactAnswer(
                    "No point was found at which the density is positive and can be integrated: "
                    "the data may be impossible, or the posterior improper or hidden by rounding. "
                    "If the support is only narrow, give an initval that lies in it."
                ) from None
            margin *= 4
            continue
        posterior = DensityPosterior(collapsed, quadrature)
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
    if len(names) > MAX_SCALARS:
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
    if not affordable(collapsed):
        raise NoExactAnswer(
            f"The model is too large for an exact answer: it has {problem.size:,} parameters, "
            f"{len(collapsed.states):,} discrete states and about {problem.cost:,} terms."
        )
