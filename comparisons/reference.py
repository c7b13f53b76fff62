"""What a verdict rests on: the best knowledge of a posterior that can be had from the problem."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np

from ..analytic import Posterior, solve
from ..analytic.density import TooCostly, solve_density
from ..analytic.distributions import Distribution, Improper
from ..analytic.estimation import (
    REPLICATES,
    Coverage,
    MeasuredMean,
    NoReference,
    Replicates,
    marginals_of,
    sample_posterior,
)
from ..analytic.numerics import EPSILON
from ..problems import Array, NoExactAnswer, Problem
from ..problems.caching import cached_property
from ..problems.density import DensityProblem, Shapes, split
from ..problems.problem import LogMass
from .verdict import Finding

Basis = Literal["exact", "importance sampling", "tempering", "none"]

FLOOR = 1e-9
"""Nats of difference that never count: someone's figures are themselves computed."""
QUADRATURE = 1e-7
"""The nats by which anyone's numerical integral is allowed to be off."""
MAX_COUNTS = 2e13
"""More than the data and a prior can add up to, so a larger figure comes of rounding."""
_VERDICT_TOLERANCE = 1e-3
"""In sd: a third of the Monte Carlo error of 100,000 independent draws."""
_TRIVIAL_WORK, _CHEAP_WORK = 2e7, 1e8
"""In full, and at that tolerance. At 2e8, exact answers took 6 to 12 s, and sampling 2 to 8."""
_EXACT_DRAWS = 2048
"""In each replicate: the mean of a function is then known to 0.006 of its sd."""


@dataclass(frozen=True)
class Evidence:
    """A log evidence, and how well it is known."""

    value: float = math.nan
    se: float = 0.0
    """The standard error, if the value is an estimate."""
    slack: float = 0.0
    """A bound on the error from rounding and quadrature."""
    method: str = ""
    degrees_of_freedom: float = math.inf
    """Those of `se`, which comes from the spread of a few replicates."""
    log_omitted_mass: float = 0.0
    """What was taken off the density's log integral, since PyMC's prior does not integrate to 1."""


@dataclass(frozen=True)
class Reference:
    """The exact `posterior`; or else the log `density`, and `replicates` of draws from it.

    A point is a row that holds every parameter, flattened, in its own units.
    """

    basis: Basis
    problem: Problem
    evidence: Evidence = Evidence()
    posterior: Posterior | None = None
    density: DensityProblem | None = None
    replicates: Replicates | None = None
    why_none: str = ""
    """Why there is no basis, as a clause."""
    is_proper: bool = True
    """False if the posterior is known to have infinite mass."""

    @property
    def findings(self) -> list[Finding]:
        """What the search for a reference found by itself."""
        reason = f"There is no posterior to compare with: {self.why_none}."
        return [] if self.is_proper else [Finding("inconclusive", reason)]

    @property
    def shapes(self) -> Shapes:
        """The shape of each parameter."""
        return {each.name: each.shape for each in self.problem.parameters}

    @property
    def names(self) -> list[str]:
        """The name of each column of a point."""
        return [name for each in self.problem.parameters for name in each.scalars]

    def join(self, values: dict[str, Array]) -> Array:
        """Points from an array for each parameter, with the points along its first axis."""
        parts = [(values[each.name], each.size) for each in self.problem.parameters]
        return np.hstack([np.reshape(part, (len(part), size)) for part, size in parts], dtype=float)

    def log_joint(self, points: Array) -> Array:
        """The log density at each point: less the evidence, if that is exact."""
        if self.density:
            return self.density.log_joint(points)
        assert self.posterior
        lower, upper = self.bounds
        inside = ((lower <= points) & (points <= upper)).all(axis=1)
        values = np.full(len(points), -np.inf)
        if inside.any():
            values[inside] = self.posterior.log_density(split(points[inside], self.shapes))
        return values

    def rounding(self, points: Array) -> Array:
        """The nats that the model's own arithmetic and constants may have lost at each point."""
        if self.density:
            return self.density.rounding(points)
        assert self.posterior
        return np.broadcast_to(self.posterior.rounding(split(points, self.shapes)), len(points))

    @property
    def is_formula(self) -> bool:
        """Whether the log density is one of our own formulas, which hold far into the tails."""
        return self.posterior is not None and not self.posterior.from_log_density

    @cached_property
    def concentration(self) -> float:
        """About how many counts stand behind a formula: the size of the terms that cancel in it.

        That is mean × (1 − mean) / variance for a probability, and mean² / variance for a rate.
        """
        if not (self.posterior and self.is_formula):
            return 0.0
        mean, sd = np.array([(each.mean(), each.std()) for each in self.marginals]).T
        lower, upper = self.bounds
        with np.errstate(all="ignore"):
            counts = (mean - lower) / sd * np.where(upper < np.inf, upper - mean, mean) / sd
        each = split(
            np.where(np.isfinite(counts), counts, 0).clip(0, MAX_COUNTS)[None], self.shapes
        )
        # The entries of a simplex all tell of the same counts.
        return float(
            sum(
                (each[p.name].max(axis=-1) if p.support.simplex else each[p.name]).sum()
                for p in self.problem.parameters
            )
        )

    @cached_property
    def constant_error(self) -> float:
        """The nats that rounding may cost a normalising constant, ours or someone else's."""
        size = self.concentration
        points = None if self.is_formula else self.draw(8, np.random.default_rng(0))
        measured = 0 if points is None else 8 * float(np.median(self.rounding(points)))
        integrated = self.posterior is not None and self.posterior.method != "closed form"
        return FLOOR + QUADRATURE * integrated + 4 * EPSILON * size * math.log(size + 2) + measured

    @cached_property
    def bounds(self) -> Array:
        """The declared lower and upper end of each column, as two rows."""
        parameters = self.problem.parameters
        ends = [(each.support.lower, each.support.upper) for each in parameters]
        return np.repeat(ends, [each.size for each in parameters], axis=0).T

    @cached_property
    def marginals(self) -> Sequence[Distribution]:
        """Each scalar's distribution; none without a basis. A sampled one knows its errors."""
        if self.posterior:
            return [each.marginal for each in self.posterior.coordinates()]
        if not (self.density and self.replicates):
            return []
        discrete = self.density.columns(*self.density.discrete)
        return marginals_of(self.replicates, self.density.bounds, discrete)

    @cached_property
    def weighted(self) -> Replicates:
        """Weighted points in independent replicates: the sampler's, or else exact draws."""
        if self.replicates:
            return self.replicates
        points = self.draw(REPLICATES * _EXACT_DRAWS, np.random.default_rng(0))
        assert points is not None, "there is no reference"
        return Replicates("exact", points, np.zeros(len(points)))

    def mean(self, function: Callable[[Array], Array]) -> MeasuredMean:
        """The posterior mean of a function of points, with its standard error."""
        return self.weighted.mean(function(self.weighted.points))

    def draw(self, count: int, rng: np.random.Generator) -> Array | None:
        """Equally likely points from the posterior, if there is a basis for them."""
        if self.posterior:
            return self.join(self.posterior.draw(count, rng))
        return self.replicates.draw(count, rng) if self.replicates else None

    def misses(self, points: Array) -> bool:
        """Whether these points lie in real mass that a sampled reference has not seen."""
        return self.replicates is not None and self._coverage.misses(points)

    def tail_bound(self, points: Array) -> Array:
        """Under a sampled reference, a p-value for each point: small if it has little density."""
        return self._coverage.tail_bound(points)

    def discredited(self, why: str) -> Self:
        """The same problem with no basis, for the reason that this clause gives."""
        return replace(self, basis="none", evidence=Evidence(), replicates=None, why_none=why)

    @cached_property
    def _coverage(self) -> Coverage:
        assert self.density and self.replicates
        return Coverage(self.density, self.replicates)


def find_reference(
    problem: Problem, rng: np.random.Generator, effort: float = 1, *, for_draws: bool = False
) -> Reference:
    """The exact posterior; failing that, a sampled one; failing that, the density alone.

    Draws need a reference only several times finer than they are. `for_draws`, a costly exact
    answer is therefore found to three digits, and a costlier one only if sampling fails.

    Raises
    ------
    NoPosterior
        If the prior rules the data out.
    """
    sampled = None
    try:
        if for_draws and isinstance(problem, DensityProblem):
            posterior = _solve_cheaply(problem, effort)
            if posterior is None:
                sampled = sampled_reference(problem, rng, effort)
                if sampled.replicates:
                    return sampled
                posterior = solve_density(problem, _VERDICT_TOLERANCE)
        else:
            posterior = solve(problem)
    except Improper as refusal:
        why = str(refusal).rstrip(".")
        density = density_of(problem)
        return Reference("none", problem, density=density, why_none=why, is_proper=False)
    except NoExactAnswer:
        return sampled or sampled_reference(problem, rng, effort)
    posterior.require()
    # The estimate of a quadrature's error is rough, so it is given a margin.
    evidence = Evidence(
        posterior.log_evidence,
        slack=4 * posterior.evidence_error,
        method=posterior.method,
        log_omitted_mass=getattr(posterior, "log_omitted_mass", 0.0),
    )
    return Reference("exact", problem, evidence, posterior)


def _solve_cheaply(problem: DensityProblem, effort: float) -> Posterior | None:
    """The exact posterior, to fewer digits if need be; None if even that would take long."""
    for tolerance, work in ((None, _TRIVIAL_WORK), (_VERDICT_TOLERANCE, _CHEAP_WORK)):
        with suppress(TooCostly):
            return solve_density(problem, tolerance, effort * work)
    return None


def sampled_reference(problem: Problem, rng: np.random.Generator, effort: float = 1) -> Reference:
    """A reference from the log density alone, which owes nothing to an exact answer or to NUTS."""
    density = density_of(problem)
    try:
        found = sample_posterior(density, rng, effort)
    except NoReference as refusal:
        why = f"there is no exact answer, and no sampled one can be trusted ({refusal})"
        return Reference("none", problem, density=density, why_none=why)
    omitted, omitted_se = problem.log_omitted_mass(partial(log_prior_integral, rng=rng))
    evidence = Evidence(
        found.log_integral - omitted,
        math.hypot(found.log_integral_se, omitted_se),
        method=found.method,
        degrees_of_freedom=found.degrees_of_freedom,
        log_omitted_mass=omitted,
    )
    return Reference(found.method, problem, evidence, density=density, replicates=found)


def log_prior_integral(prior: Problem, rng: np.random.Generator) -> LogMass:
    """The log integral of a model with no data: infinite if it is improper, and NaN if unknown."""
    reference = find_reference(prior, rng)
    if not reference.is_proper:
        return math.inf, 0.0
    return reference.evidence.value, reference.evidence.se + reference.evidence.slack / 4


def density_of(problem: Problem) -> DensityProblem:
    """The problem as a log density: that of its PyMC model, if it is one of our own."""
    if isinstance(problem, DensityProblem):
        return problem
    from ..models.kinds import as_density  # only now is PyMC loaded

    return as_density(problem)
