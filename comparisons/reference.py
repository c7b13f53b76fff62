"""What a verdict rests on: the best knowledge of a posterior that can be had from the problem."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..analytic import Posterior, solve
from ..analytic.distributions import Improper
from ..analytic.numerics import EPSILON
from ..problems import Array, NoExactAnswer, Problem
from ..problems.caching import cached_property
from ..problems.density import DensityProblem, Shapes, split
from .verdict import Finding

if TYPE_CHECKING:
    from ..models.evidence.weighted import Weighted

Basis = Literal["exact", "importance sampling", "none"]

FLOOR = 1e-9
"""Nats of difference that never count: someone's figures are themselves computed."""
QUADRATURE = 1e-7
"""The nats by which anyone's numerical integral is allowed to be off."""
MAX_COUNTS = 2e13
"""More than the data and a prior can add up to, so a larger figure comes of rounding."""
MAX_WEIGHED = 300
"""Past this many parameters, importance weights are too uneven to be worth computing."""
_UNTRUSTED = "there is no exact answer, and importance sampling cannot be trusted ({})"


@dataclass(frozen=True)
class Evidence:
    """A log evidence, and how well it is known."""

    value: float = math.nan
    se: float = 0.0
    """The standard error, if the value is an estimate."""
    slack: float = 0.0
    """A bound on the error from rounding and quadrature."""
    method: str = ""


@dataclass(frozen=True)
class Reference:
    """The exact `posterior`; or else the log `density`, and `weighted` draws from it.

    A point is a row that holds every parameter, flattened, in its own units.
    """

    basis: Basis
    problem: Problem
    evidence: Evidence = Evidence()
    posterior: Posterior | None = None
    density: DensityProblem | None = None
    weighted: "Weighted | None" = None
    """With no basis they cannot be trusted, but still show where some of the mass lies."""
    doubt: str = ""
    """Why there is no basis, as a clause."""
    is_proper: bool = True
    """False if the posterior is known to have infinite mass."""

    @property
    def findings(self) -> list[Finding]:
        """What the search for a reference found by itself."""
        reason = f"There is no posterior to compare with: {self.doubt}."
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
        marginals = [each.marginal for each in self.posterior.coordinates()]
        mean, sd = np.array([(each.mean(), each.std()) for each in marginals]).T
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

    def draw(self, count: int, rng: np.random.Generator) -> Array | None:
        """Equally likely points from the posterior, if there is a basis for them."""
        if self.posterior:
            return self.join(self.posterior.draw(count, rng))
        if self.basis == "none":
            return None
        assert self.density and self.weighted
        chosen = rng.choice(len(self.weighted.z), count, p=np.exp(self.weighted.log_weights))
        return self.density.constrain(self.weighted.z[chosen])


def find_reference(problem: Problem, rng: np.random.Generator) -> Reference:
    """The exact posterior; failing that, importance sampling; failing that, the density alone.

    Raises
    ------
    NoPosterior
        If the prior rules the data out.
    """
    try:
        posterior = solve(problem)
    except NoExactAnswer as refusal:
        return _without_exact_answer(problem, refusal, rng)
    posterior.require()
    # The estimate of a quadrature's error is rough, so it is given a margin.
    evidence = Evidence(posterior.log_evidence, 0, 4 * posterior.evidence_error, posterior.method)
    return Reference("exact", problem, evidence, posterior)


def _without_exact_answer(
    problem: Problem, refusal: NoExactAnswer, rng: np.random.Generator
) -> Reference:
    from ..models.kinds import as_density

    density, why = as_density(problem), str(refusal).rstrip(".")
    if isinstance(refusal, Improper):
        return Reference("none", problem, density=density, doubt=why, is_proper=False)
    if density.discrete:
        raise refusal
    if density.dimension > MAX_WEIGHED:
        doubt = _UNTRUSTED.format(f"there are over {MAX_WEIGHED} parameters")
        return Reference("none", problem, density=density, doubt=doubt)
    return by_importance_sampling(problem, density, rng)


def by_importance_sampling(
    problem: Problem, density: DensityProblem, rng: np.random.Generator, ess: int = 50_000
) -> Reference:
    """Weighted draws from `density`, which are a basis only if they can be trusted."""
    from ..models.evidence.importance import weigh

    weighted = weigh(density, rng, ess)
    if doubt := weighted.doubt or _plateau(density, weighted):
        doubt = _UNTRUSTED.format(doubt)
        return Reference("none", problem, density=density, weighted=weighted, doubt=doubt)
    basis: Basis = "importance sampling"
    evidence = Evidence(weighted.log_evidence, weighted.log_evidence_se, method=basis)
    return Reference(basis, problem, evidence, density=density, weighted=weighted)


def _plateau(density: DensityProblem, weighted: "Weighted") -> str:
    """Under a flat prior, a plateau or a ridge far out has infinite mass, however tidy the peak."""
    if not density.unnormalised:
        return ""
    centre = weighted.mean(weighted.z)[0]
    spread = np.cov(weighted.z.T, aweights=np.exp(weighted.log_weights))
    variances, axes = np.linalg.eigh(np.atleast_2d(spread))
    steps = 1e4 * (axes * np.sqrt(variances.clip(0))).T
    with np.errstate(all="ignore"):
        far = density.log_density(centre + np.vstack([steps, -steps]))
    # Even a Cauchy density has fallen by 18 nats at this distance.
    level = (far > density.log_density(weighted.z[:100]).max() - 15).any()
    return "the density does not fall off, and may have infinite mass" if level else ""
