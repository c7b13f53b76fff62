"""The exact posterior of a log density, from its structure.

1. Read the density as factors, and integrate out every block that an elimination can take.
2. Split the scalars that remain into independent parts.
3. In each part, sum over the discrete scalars and integrate over up to four continuous ones.
"""

import math

import numpy as np

from ...problems import Array, NoExactAnswer
from ...problems.density import DensityProblem
from ...problems.validation import shown
from ..distributions import MAX_ERROR, Improper
from ..integration import MAX_SCALARS, MAX_WORK, refuse_coarse_support
from ..numerics import finite_or_impossible
from ..posterior import posterior_of
from . import joint
from .collapsed import Collapsed
from .eliminations.by_group import GroupLines
from .eliminations.gaussian_block import find_gaussian_block
from .hints import hints
from .improper import refuse_flat_direction, refuse_free_variables
from .integrated import IntegratedPart
from .plans import EliminationPlan, find_plans, independent_parts
from .posterior import DensityPosterior
from .states import integrate_part, too_large

_TEST_POINTS = 4
"""The hints at which a structure is proposed: PyMC's start, a prior draw and two at random."""
_VERIFYING_DRAWS = 8
"""The draws from the posterior at which it is then verified. A wrong structure shows at almost any
point, so a few are enough."""
_ROUNDING = 1e-12
"""As a share of a log density: some thousands of roundings."""
_FEW_DOUBLES = 10 / MAX_ERROR
"""With fewer doubles in a support, their spacing is over a tenth of the error that is allowed, and
can be to blame for a refusal."""
_MAX_ATTEMPTS = 3
"""Plans that are followed before a refusal. Each one that fails costs a whole search."""
_MAX_FALLBACK_WORK = 1e9
"""After a plan has failed, another may take about ten seconds."""


class TooCostly(NoExactAnswer):
    """There may be an exact answer, but it would take more work than the caller allows."""


@posterior_of.register
def solve_density(
    problem: DensityProblem, tolerance: float | None = None, max_work: float = math.inf
) -> DensityPosterior:
    """The exact posterior.

    Parameters
    ----------
    problem
        The model.
    tolerance
        The error that will do, in nats and in sd, if it is more than that of an exact answer.
    max_work
        Refuse at once what would handle more numbers than this, at about 1e8 a second.

    Raises
    ------
    Improper
        If it has infinite mass.
    NoExactAnswer
        If too many scalars remain, the work is too great, or quadrature does not converge.
    """
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        points = hints(problem, rng)
        z = _on_real_line(problem, points)
        block = find_gaussian_block(problem, z, rng)
        refuse_free_variables(problem, block, z)
        best, *others = find_plans(problem, block, points[:_TEST_POINTS])
        if best.work > max_work and best.dimension <= MAX_SCALARS:
            raise TooCostly(f"An exact answer would handle about {best.work:.0e} numbers.")
        try:
            return _follow(best, problem, points, tolerance)
        except Improper:
            raise
        except NoExactAnswer as error:
            refusal = error
        # Name a cause that no other plan would mend. Only continuous supports can be too coarse.
        bounds = problem.bounds.copy()
        bounds[:, problem.columns(*problem.discrete)] = [[0], [1]]
        refuse_coarse_support(problem.names, bounds, _FEW_DOUBLES)
        if block.variables:
            refuse_flat_direction(problem, block, z[0])

        # An elimination can fail where quadrature would not, as on a kink in a group's density.
        without_one = [plan for plan in others if not set(best.blocks) <= set(plan.blocks)]
        for plan in without_one[: _MAX_ATTEMPTS - 1]:
            if plan.work > min(_MAX_FALLBACK_WORK, max_work):
                break
            try:
                return _follow(plan, problem, points, tolerance)
            except Improper:
                raise
            except NoExactAnswer:
                continue
        raise refusal


def eliminate(problem: DensityProblem) -> Collapsed:
    """The model with as many scalars integrated out as closed forms and sums can take."""
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        points = hints(problem, rng)
        block = find_gaussian_block(problem, _on_real_line(problem, points), rng)
        plans = find_plans(problem, block, points[:_TEST_POINTS])
    closed = [plan for plan in plans if not any(isinstance(b, GroupLines) for b in plan.blocks)]
    return min(closed, key=lambda plan: plan.remaining.sum()).collapsed(problem, points[0])


def _on_real_line(problem: DensityProblem, points: Array) -> Array:
    return np.nan_to_num(problem.unconstrain(points[:_TEST_POINTS]), posinf=0, neginf=0)


def _follow(
    plan: EliminationPlan, problem: DensityProblem, points: Array, tolerance: float | None
) -> DensityPosterior:
    """Integrate what the plan leaves, part by part, and verify its eliminations."""
    collapsed = plan.collapsed(problem, points[0])
    if plan.dimension > MAX_SCALARS:
        raise _too_many_scalars(plan, collapsed)
    columns_of_parts = _columns_of_parts(problem, plan)
    held = points[0].copy()
    if len(columns_of_parts) > 1:
        if plan.work > MAX_WORK:
            raise too_large(collapsed)
        held = points[finite_or_impossible(collapsed.log_marginal(points)).argmax()].copy()

    rng = np.random.default_rng(0)
    parts: list[IntegratedPart] = []
    log_integral = 0.0
    for columns in columns_of_parts:
        # Each integral is multiplied by the other parts' density at the point where they are held.
        # Dividing every integral but the first by the whole density there cancels all of that.
        if parts:
            held = joint.draw_remaining(parts[-1], 1, rng)[1][0]
            log_integral -= float(collapsed.log_marginal(held[None])[0])
        parts.append(integrate_part(collapsed, columns, held, points, tolerance))
        log_integral += parts[-1].quadrature.log_integral
    if not math.isfinite(log_integral):
        raise NoExactAnswer("No point was found at which every part of the model is possible.")

    _verify(collapsed, parts, rng)
    return DensityPosterior(parts, log_integral)


def _verify(collapsed: Collapsed, parts: list[IntegratedPart], rng: np.random.Generator) -> None:
    """Require the model's own log density to bear the structure out, where the mass lies."""
    blocks = [block for block in collapsed.blocks if block is not collapsed.gaussian]
    if not blocks and len(parts) == 1:
        return
    draws = joint.draw(parts, _VERIFYING_DRAWS, rng)
    for block in blocks:
        if not block.holds(draws):
            raise NoExactAnswer(
                f"The model's log density does not bear out {block.method} for "
                f"{', '.join(block.variables)}: a group may have several modes."
            )
    # If the parts are independent, two points that swap some of them keep their total.
    others = np.flipud(draws)
    is_swapped = np.zeros(draws.shape, dtype=bool)
    for each in parts:
        is_swapped[:, each.part.columns] = rng.random((len(draws), 1)) < 1 / 2
    swapped = np.where(is_swapped, others, draws), np.where(is_swapped, draws, others)
    before = collapsed.log_marginal(draws) + collapsed.log_marginal(others)
    after = collapsed.log_marginal(swapped[0]) + collapsed.log_marginal(swapped[1])
    if (np.abs(after - before) > MAX_ERROR + _ROUNDING * np.abs(before)).any():
        raise NoExactAnswer("The model's log density does not split into the parts of its graph.")


def _columns_of_parts(problem: DensityProblem, plan: EliminationPlan) -> list[Array]:
    """The scalars of each part in which some remain, and then all the others as one part."""
    part_of = independent_parts(problem)
    unsolved = np.unique(part_of[plan.remaining])
    found = [np.flatnonzero(part_of == part) for part in unsolved]
    solved = np.flatnonzero(~np.isin(part_of, unsolved))
    return [*found, solved] if solved.size else found


def _too_many_scalars(plan: EliminationPlan, collapsed: Collapsed) -> NoExactAnswer:
    problem = collapsed.problem
    continuous = plan.remaining.copy()
    continuous[problem.columns(*problem.discrete)] = False
    names = [problem.names[column] for column in np.flatnonzero(continuous)]
    gone = ", ".join(collapsed.variables)
    how = f"remain after integrating out {gone}" if gone else "must be integrated together"
    return NoExactAnswer(
        f"The model has no exact answer: {len(names):,} scalar parameters ({shown(names)}) {how}, "
        f"and quadrature takes at most {MAX_SCALARS}. Its posterior can still be estimated."
    )
