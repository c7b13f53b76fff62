"""One round of simulation-based calibration, and the running totals of many.

Draw θ from the prior, data from θ, and a posterior from the data. Then three things are uniform:
the rank of θ among the draws, the exact CDF at each draw, and the exact CDF at θ.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from ..analytic import Posterior, solve
from ..analytic.distributions.scores import Observed
from ..analytic.posterior import Coordinate
from ..models.settings import Settings
from ..problems import Array, Die, Problem
from .claims.samples import Samples, VarName, match_samples
from .findings.faults import name_of
from .findings.rounding import binary_slack
from .findings.statistics import legendre
from .verdict import Verdict

UserSampler = Callable[[Any, int], Any]

BINS = 20
DEGREES = (1, 2, 3, 4)
THINNED = 39
"""Ranks are taken among this many draws, far enough apart to be nearly independent."""
JOINT = 12


@dataclass
class Totals:
    """Sums over simulations, which take the same memory however many there are."""

    simulations: int = 0
    sums: dict[str, Array] = field(default_factory=dict)
    squares: dict[str, Array] = field(default_factory=dict)
    fault: tuple[Verdict, str] | None = None
    """The first fault that needs no statistics."""

    def __add__(self, other: Self) -> Self:
        def added(ours: dict[str, Array], theirs: dict[str, Array]) -> dict[str, Array]:
            return ours | {key: ours.get(key, 0) + value for key, value in theirs.items()}

        sums, squares = added(self.sums, other.sums), added(self.squares, other.squares)
        return type(self)(
            self.simulations + other.simulations, sums, squares, self.fault or other.fault
        )


@dataclass(frozen=True)
class Study:
    """What every simulation shares."""

    problem: Problem
    sampler: UserSampler | None
    var_name: VarName
    settings: Settings
    seed: int

    def __call__(self, indices: range) -> Totals:
        """Run these simulations. Each has its own seed, wherever it runs."""
        prior = self.prior()
        return sum((self._simulate(prior, index) for index in indices), Totals())

    def prior(self) -> Any:
        """The prior, as the posterior of no data."""
        return solve(self.problem.with_counts([0] * len(self.problem.counts)))

    def _simulate(self, prior: Any, index: int) -> Totals:
        rng, problem = np.random.default_rng([self.seed, index]), self.problem
        truth = np.asarray(prior.rvs(None, rng))
        if isinstance(problem, Die):
            problem = problem.with_counts(rng.multinomial(problem.trials, truth / truth.sum()))
        else:
            flips = np.add(problem.heads, problem.tails)
            heads = rng.binomial(flips, truth)
            problem = problem.with_counts(np.append(heads, flips - heads))
        posterior = solve(problem)
        samples = self._draw(posterior, int(rng.integers(2**32)))
        where = f"In simulation {index + 1:,} ({problem.describe_data()[:-1]})"
        if not all(np.isfinite(draws.values).all() for draws in samples.variables.values()):
            return Totals(fault=("inconclusive", f"{where} some draws are NaN or infinite."))

        rows, scores = [], []
        for coordinate, before in zip(posterior.coordinates(), prior.coordinates(), strict=True):
            score = coordinate.marginal.score(samples.of(coordinate), rng)
            if score.impossible.any():
                stray = f"draws of {name_of(coordinate)} lie outside the support"
                return Totals(fault=("disagree", f"{where} {stray}."))
            scores.append(score.z)
            if coordinate.variable == "theta":
                theta = truth[coordinate.index].flat[0]
                exact, early = (_score(c, theta, rng) for c in (coordinate, before))
                rows.append(_statistics(score.z.ravel(), exact, early, rng))
        if broken := posterior.broken_constraint(samples.variables):
            return Totals(fault=("disagree", f"{where}: {broken}"))
        found = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        joint = [
            series.mean()
            for series in posterior.dependence(samples.variables, scores, rng).values()
        ]
        found["dependence"] = np.pad(joint, (0, JOINT))[None, :JOINT]
        return Totals(1, found, {key: value**2 for key, value in found.items()})

    def _draw(self, posterior: Posterior, seed: int) -> Samples:
        if self.sampler:
            draws = self.sampler(posterior.problem, seed)
            return match_samples(draws, posterior.coordinates(), self.var_name)
        from ..models.nuts.run import Run

        return Samples.from_run(Run(posterior.problem, self.settings, seed))


def _score(coordinate: Coordinate, theta: float, rng: np.random.Generator) -> float:
    value = np.array([[theta]])
    return float(coordinate.marginal.score(Observed(value, binary_slack(value)), rng).z[0, 0])


def _statistics(
    z: Array, truth: float, prior_score: float, rng: np.random.Generator
) -> dict[str, Any]:
    """One coordinate's figures. All but the histograms and the memory have mean 0."""
    u = ndtr(z)
    thinned = z[np.linspace(0, len(z) - 1, min(THINNED, len(z))).astype(int)]
    rank = ((thinned < truth).sum() + rng.random()) / (len(thinned) + 1)
    moments = [legendre(degree, u).mean() for degree in DEGREES]
    centred = thinned - thinned.mean()
    memory = (
        centred[1:] @ centred[:-1] / (centred @ centred) + 1 / len(centred) if centred.any() else 0
    )
    return {
        "ranks": [legendre(degree, np.array(rank)) for degree in DEGREES],
        "truth": [legendre(degree, ndtr(truth)) for degree in DEGREES],
        # A wrong prior shifts some posteriors up and others down, by where θ lies in the prior.
        "draws": [*moments, moments[0] * legendre(1, ndtr(prior_score))],
        "memory": memory,
        "rank_histogram": np.histogram(rank, BINS, (0, 1))[0],
        "cdf_histogram": np.histogram(u, BINS, (0, 1))[0] / len(u),
    }
