"""One round of simulation-based calibration: θ from the prior, data from θ, draws from the data.

The rank of θ among the draws is then uniform, and so is that of any function of θ and the data.
A sampler that ignores the data passes the first test. The exact CDF at the draws shows it up, and
so does the rank of the log likelihood (Modrák et al. 2023). A coin is solved in every simulation.
A PyMC model takes far longer to solve than to fit, so it is solved in only some of them.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

import numpy as np

from ...analytic import Posterior, solve
from ...models.backend.interrupts import interruptible
from ...models.choice import why_reparameterised
from ...models.settings import Settings
from ...problems import Array, Problem
from ...problems.errors import InputError, NoExactAnswer
from ..claims.samples import VarName, match_samples
from ..findings.deterministics import judge_deterministics
from ..samples import Samples
from .exact import Fault, ScoredFit, Suspect, true_levels, true_scores
from .totals import Totals, cdf_figures, rank_figures, thinned

if TYPE_CHECKING:
    from ...models.user.simulation import Simulator

UserSampler = Callable[[Any, int], Any]

LOG_LIKELIHOOD = "log likelihood"
FIRST_SOLVED, SOLVED_EVERY = 10, 50
"""A PyMC model is solved in the first 10 simulations, and then in every 50th. Solving a regression
takes about 0.3 s, or six fits, so this adds about a fifth to the time of 1,000 simulations."""


class _FailedFit(Exception):
    """A fit that gave nothing to rank."""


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
        """Run these simulations, and repeat the fit that looks worst, if any looks wrong."""
        totals, suspects = Totals(), []
        for index in indices:
            try:
                found, suspect = self._simulate(index)
            except (_FailedFit, Fault) as error:
                totals += _without_figures(index + 1, error)
                continue
            totals += found
            if suspect:
                suspects.append(suspect)
        if suspects:
            worst = min(suspects, key=attrgetter("p_value"))
            try:
                totals += Totals(refit=worst.refitted())
            except (_FailedFit, Fault) as error:
                totals += _without_figures(worst.simulation, error)
        return totals

    def _simulate(self, index: int) -> tuple[Totals, Suspect | None]:
        """Each simulation has its own seed, wherever it runs."""
        rng, simulator = np.random.default_rng([self.seed, index]), _simulator(self)
        if simulator:
            return self._of_model(simulator, index, rng)
        return self._of_counts(rng), None

    def _of_counts(self, rng: np.random.Generator) -> Totals:
        """The exact side draws θ, and places it and the draws in the exact posterior."""
        prior = _solved(self, self.problem.without_data())
        truth = {name: values[0] for name, values in prior.draw(1, rng).items()}
        try:
            problem = self.problem.simulate(truth, rng)
            posterior = _solved(self, problem)
        except (NoExactAnswer, InputError) as error:  # There may be too many events, say.
            raise _FailedFit(error) from error
        samples = self._fit(problem, lambda: problem, rng)

        fit = ScoredFit.of(posterior, samples, rng)
        at_truth = true_scores(posterior, truth, rng)
        figures = rank_figures(thinned(fit.scores), at_truth, rng)
        figures |= cdf_figures(fit.scores, at_truth, fit.dependence, true_levels(prior, truth))
        reparameterised = not self.sampler and why_reparameterised(problem) is not None
        return replace(Totals.of(figures, samples), reparameterised=int(reparameterised))

    def _of_model(
        self, simulator: "Simulator", index: int, rng: np.random.Generator
    ) -> tuple[Totals, Suspect | None]:
        """The model's own simulator draws θ, which is ranked with its log likelihood."""
        truth, data = simulator.simulate(int(rng.integers(2**32)))
        problem = simulator.problem.with_observed(data)

        def fit() -> Samples:
            return self._fit(problem, lambda: simulator.model_with(data), rng)

        samples = fit()
        values = _truth_and_draws(problem, truth, samples)
        ranked = np.column_stack([problem.join(values), simulator.log_likelihood(values, data)])
        figures = rank_figures(ranked[1:], ranked[0], rng)
        is_solved = index < FIRST_SOLVED or (index + 1) % SOLVED_EVERY == 0
        if not is_solved:
            return Totals.of(figures, samples), None

        derived = judge_deterministics(problem, samples)
        if derived.verdict == "disagree":
            raise Fault(derived.reason.replace("The", "the", 1))
        # Whether a data set can be solved does not depend on the draws, so skipping it is no bias.
        posterior = _solution(problem) if _has_exact_answer(self) else None
        if posterior is None:
            return Totals.of(figures, samples), None
        scored = ScoredFit.of(posterior, samples, rng)
        at_truth = true_scores(posterior, truth, rng)
        figures |= cdf_figures(scored.scores, at_truth, scored.dependence)
        suspect = Suspect.of(index + 1, scored, lambda: ScoredFit.of(posterior, fit(), rng))
        return Totals.of(figures, samples), suspect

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

                drawn = Samples.from_run(run_nuts(problem, self.settings, seed))
        except Exception as error:
            raise _FailedFit(f"with seed {seed}, {type(error).__name__}: {error}") from error
        samples = match_samples(drawn, self.problem, self.var_name) if self.sampler else drawn
        if not all(np.isfinite(values).all() for values in samples.values.values()):
            raise _FailedFit(f"with seed {seed}, some draws are NaN or infinite")
        return samples


def _without_figures(simulation: int, error: Exception) -> Totals:
    if isinstance(error, Fault):
        return Totals(fault=f"In simulation {simulation:,} {error}")
    return Totals(failed=1, first_failure=f"simulation {simulation:,}: {error}")


def _truth_and_draws(
    problem: Problem, truth: Mapping[str, Array], samples: Samples
) -> dict[str, Array]:
    """For each variable, its true value and then its thinned draws, along the first axis."""
    values = {}
    for each in problem.parameters:
        stored, true = samples.variables[each.name], truth[each.name]
        draws, slack = (x.reshape(-1, *each.shape) for x in (stored.values, stored.slack))
        if ((draws + slack < each.support.lower) | (draws - slack > each.support.upper)).any():
            raise Fault(f"draws of {each.name} lie outside the support.")
        # A draw that the true value would have been rounded to is tied with it.
        draws = np.where(np.abs(draws - true) <= slack, true, draws)
        values[each.name] = np.concatenate([true[None], thinned(draws)])
    return values


def _solution(problem: Problem) -> Posterior | None:
    with suppress(NoExactAnswer, InputError):
        posterior: Posterior = solve(problem)
        posterior.require()
        return posterior
    return None


@lru_cache(maxsize=2)
def _has_exact_answer(study: Study) -> bool:
    """A refusal can take as long as an answer, so two data sets decide for all the others."""
    simulator = _simulator(study)
    assert simulator
    data_sets = (simulator.simulate(study.seed + offset)[1] for offset in range(2))
    return any(_solution(simulator.problem.with_observed(data)) for data in data_sets)


@lru_cache(maxsize=2)
def _simulator(study: Study) -> "Simulator | None":
    simulator: Simulator | None = study.problem.simulator()
    return simulator


@lru_cache(maxsize=16)
def _solved(study: Study, problem: Problem) -> Posterior:
    """Within a study, every simulation needs the prior, and small counts come up repeatedly."""
    posterior: Posterior = solve(problem)
    return posterior
