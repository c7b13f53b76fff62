"""One round of simulation-based calibration: θ from the prior, data from θ, draws from the data.

The rank of θ among the draws is then uniform, and so is that of any function of θ and the data.
A sampler that ignores the data passes the first test. The exact CDF at the draws shows it up, or
where that is not to be had cheaply, the rank of the log likelihood (Modrák et al. 2023).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

import numpy as np

from ...analytic import Posterior, solve
from ...models.backend.interrupts import interruptible
from ...models.health import MAX_DIVERGENT
from ...models.settings import Settings
from ...problems import Array, Problem
from ...problems.errors import InputError, NoExactAnswer
from ..claims.samples import VarName, match_samples
from ..findings.dependence import pooled_series
from ..findings.scores import exact_scalars
from ..samples import Samples
from .totals import Figures, Totals, cdf_figures, rank_figures, thinned

if TYPE_CHECKING:
    from ...models.kinds.kind import Components
    from ...models.user.simulation import Simulator

UserSampler = Callable[[Any, int], Any]

LOG_LIKELIHOOD = "log likelihood"


class _FailedFit(Exception):
    """A fit that gave nothing to rank."""


class _Fault(Exception):
    """Draws that no right sampler could give."""


@dataclass(frozen=True)
class Study:
    """What every simulation shares. It travels to each worker with each batch."""

    problem: Any = field(compare=False)
    sampler: UserSampler | None = field(compare=False)
    var_name: VarName = field(compare=False)
    settings: Settings
    seed: int
    key: UUID = field(default_factory=uuid4)
    """By this a worker knows a study for which it has already compiled."""

    def names(self) -> list[str]:
        """What is ranked. A prior that cannot be simulated from is refused here, before any fit."""
        scalars = [name for parameter in self.problem.parameters for name in parameter.scalars]
        if simulator := _simulator(self):
            simulator.simulate(self.seed)
            return [*scalars, LOG_LIKELIHOOD]
        if not (prior := self.problem.prior).proper:
            raise InputError(
                f"the prior {prior.describe()} is improper, and cannot be simulated from"
            )
        return scalars

    def __call__(self, indices: range) -> Totals:
        """Run these simulations. Each has its own seed, wherever it runs."""
        return sum(map(self._simulate, indices), Totals())

    def _simulate(self, index: int) -> Totals:
        rng, simulator = np.random.default_rng([self.seed, index]), _simulator(self)
        try:
            figures, samples = self._ranks(simulator, rng) if simulator else self._exact(rng)
        except _FailedFit as failure:
            return Totals(failed=1, first_failure=f"simulation {index + 1:,}: {failure}")
        except _Fault as fault:
            return Totals(fault=f"In simulation {index + 1:,} {fault}")
        draws = math.prod(samples.shape)
        return Totals.of(figures, (samples.divergences or 0) > MAX_DIVERGENT * draws)

    def _exact(self, rng: np.random.Generator) -> tuple[Figures, Samples]:
        """The exact side draws θ, and places it and the draws in the exact posterior."""
        prior = _solved(self, self.problem.without_data())
        truth = prior.draw(1, rng)
        try:
            problem = self.problem.simulate({name: x[0] for name, x in truth.items()}, rng)
            posterior = _solved(self, problem)
        except (NoExactAnswer, InputError) as error:  # such as more events than the limit
            raise _FailedFit(error) from error
        samples = self._fit(problem, lambda: problem, rng)

        scalars = exact_scalars(posterior, samples, rng)
        where = f"({problem.describe_data()[:-1]})"
        if strays := [scalar.name for scalar in scalars if scalar.impossible.any()]:
            raise _Fault(f"{where} draws of {strays[0]} lie outside the support.")
        if broken := posterior.broken_constraint(samples.variables):
            raise _Fault(f"{where}: {broken}")
        true = Samples.from_values({name: x[None] for name, x in truth.items()}, problem.parameters)
        at_truth = np.array([each.scores.item() for each in exact_scalars(posterior, true, rng)])
        scores = np.column_stack([scalar.scores.ravel() for scalar in scalars])
        figures = rank_figures(thinned(scores), at_truth, rng)
        figures |= cdf_figures(scores, at_truth, _levels(prior, true))
        apart = posterior.independent_scores(samples.variables, [s.scores for s in scalars], rng)
        if series := pooled_series(apart):
            figures["dependence"] = np.array([[each.mean() for each in series.values()]])
        return figures, samples

    def _ranks(self, simulator: "Simulator", rng: np.random.Generator) -> tuple[Figures, Samples]:
        """The problem's own simulator draws θ, which is ranked with its log likelihood."""
        truth, data = simulator.simulate(int(rng.integers(2**32)))
        problem = simulator.problem.with_observed(data)
        samples = self._fit(problem, lambda: simulator.model_with(data), rng)
        values = {}
        for each in problem.parameters:
            stored, true = samples.variables[each.name], truth[each.name]
            draws, slack = (x.reshape(-1, *each.shape) for x in (stored.values, stored.slack))
            if ((draws + slack < each.support.lower) | (draws - slack > each.support.upper)).any():
                raise _Fault(f"draws of {each.name} lie outside the support.")
            # A draw that the true value would have been rounded to is tied with it.
            draws = np.where(np.abs(draws - true) <= slack, true, draws)
            values[each.name] = np.concatenate([true[None], thinned(draws)])
        ranked = np.column_stack([problem.join(values), simulator.log_likelihood(values, data)])
        return rank_figures(ranked[1:], ranked[0], rng), samples

    def _fit(
        self, problem: Problem, for_sampler: Callable[[], Any], rng: np.random.Generator
    ) -> Samples:
        """An error in the sampler is a failed fit. Draws in the wrong form are bad input."""
        seed = int(rng.integers(2**32))
        try:
            if self.sampler:
                with interruptible():
                    drawn = self.sampler(for_sampler(), seed)
            else:
                from ...models.run import run_nuts

                run = run_nuts(problem, self.settings, seed, _components(self, problem))
                drawn = Samples.from_run(run)
        except Exception as error:
            raise _FailedFit(f"with seed {seed}, {type(error).__name__}: {error}") from error
        samples = match_samples(drawn, problem, self.var_name) if self.sampler else drawn
        if not all(np.isfinite(values).all() for values in samples.values.values()):
            raise _FailedFit(f"with seed {seed}, some draws are NaN or infinite")
        return samples


@lru_cache(maxsize=2)
def _simulator(study: Study) -> "Simulator | None":
    simulator: Simulator | None = study.problem.simulator()
    return simulator


@lru_cache(maxsize=16)
def _solved(study: Study, problem: Problem) -> Posterior:
    """Within a study, every simulation needs the prior, and small counts come up repeatedly."""
    posterior: Posterior = solve(problem)
    return posterior


@lru_cache(maxsize=16)
def _components(study: Study, problem: Problem) -> list["Components"]:
    """What NUTS samples. Fitting its warps takes a sixth as long as a short run."""
    from ...models.kinds import kind_of

    return kind_of(problem).components()


def _levels(prior: Posterior, true: Samples) -> Array:
    """The prior's CDF at each true value; at a point mass, the middle of its step."""
    pairs = ((each.marginal, true.of(each).values.item()) for each in prior.coordinates())
    return np.array([np.mean(own.cdf([np.nextafter(x, -np.inf), x])) for own, x in pairs])
