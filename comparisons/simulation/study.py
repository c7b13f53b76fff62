"""One round of simulation-based calibration: θ from the prior, data from θ, draws from the data.

The rank of θ among the draws is then uniform, and so is that of any function of θ and the data.
A sampler that ignores the data passes the first test. The exact CDF at the draws shows it up, or
where that is not to be had cheaply, the rank of the log likelihood (Modrák et al. 2023).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np

from ...analytic import Posterior, solve
from ...models.backend.interrupts import interruptible
from ...models.health import MAX_DIVERGENT
from ...models.settings import Settings
from ...models.user import as_problem
from ...problems import Array, Counts, Problem
from ...problems.errors import InputError, NoExactAnswer
from ..claims.samples import VarName, match_samples
from ..findings.dependence import pooled_series
from ..findings.scores import exact_scalars
from ..samples import Samples
from ..verdict import Finding
from .totals import Figures, Totals, cdf_figures, rank_figures, thinned

if TYPE_CHECKING:
    from ...models.user.simulation import Simulator

UserSampler = Callable[[Any, int], Any]

LOG_LIKELIHOOD = "log likelihood"


class _FailedFit(Exception):
    """A fit that gave nothing to rank."""


class _Fault(Exception):
    """Draws that no right sampler could give."""


@dataclass(frozen=True)
class Study(ABC):
    """What every simulation shares. It travels to each worker with each batch."""

    sampler: UserSampler | None
    var_name: VarName
    settings: Settings
    seed: int

    def __call__(self, indices: range) -> Totals:
        """Run these simulations. Each has its own seed, wherever it runs."""
        return sum(map(self._total, indices), Totals())

    @abstractmethod
    def names(self) -> list[str]:
        """What is ranked."""

    @abstractmethod
    def _simulate(self, rng: np.random.Generator) -> tuple[Figures, Samples]:
        """One simulation's figures, and the draws behind them."""

    def _total(self, index: int) -> Totals:
        try:
            figures, samples = self._simulate(np.random.default_rng([self.seed, index]))
        except _FailedFit as failure:
            return Totals(failed=1, first_failure=f"simulation {index + 1:,}: {failure}")
        except _Fault as fault:
            return Totals(fault=Finding("disagree", f"In simulation {index + 1:,} {fault}"))
        draws = math.prod(samples.shape)
        return Totals.of(figures, (samples.divergences or 0) > MAX_DIVERGENT * draws)

    def _fit(
        self, fit: Callable[[int], Any], problem: Problem, rng: np.random.Generator
    ) -> Samples:
        """An error in the sampler is a failed fit. Draws in the wrong form are bad input."""
        seed = int(rng.integers(2**32))
        try:
            with interruptible():
                drawn = fit(seed)
        except Exception as error:
            raise _FailedFit(f"with seed {seed}, {type(error).__name__}: {error}") from error
        if not isinstance(drawn, Samples):
            drawn = match_samples(drawn, problem.parameters, self.var_name)
        if not all(np.isfinite(values).all() for values in drawn.values.values()):
            raise _FailedFit(f"with seed {seed}, some draws are NaN or infinite")
        return drawn


@dataclass(frozen=True)
class ExactStudy(Study):
    """Of one of our problems, whose exact posterior costs less than a fit."""

    problem: Counts

    def names(self) -> list[str]:
        if not self.problem.prior.proper:
            prior = self.problem.prior.describe()
            raise InputError(f"the prior {prior} is improper, and cannot be simulated from")
        return _scalars(self.problem)

    def _simulate(self, rng: np.random.Generator) -> tuple[Figures, Samples]:
        prior = _prior(self.problem)
        truth = prior.draw(1, rng)
        try:
            problem = self.problem.simulate({name: x[0] for name, x in truth.items()}, rng)
            posterior = solve(problem)
        except (NoExactAnswer, InputError) as error:  # such as more events than the limit
            raise _FailedFit(error) from error
        fit = partial(self.sampler or partial(_our_nuts, self.settings), problem)
        samples, where = self._fit(fit, problem, rng), f"({problem.describe_data()[:-1]})"

        scalars = exact_scalars(posterior, samples, rng)
        if strays := [scalar.name for scalar in scalars if scalar.impossible.any()]:
            raise _Fault(f"{where} draws of {strays[0]} lie outside the support.")
        if broken := posterior.broken_constraint(samples.variables):
            raise _Fault(f"{where}: {broken}")
        true = Samples.from_values({name: x[None] for name, x in truth.items()}, problem.parameters)
        after, before = (_scores(exact_scalars(each, true, rng))[0] for each in (posterior, prior))
        scores = _scores(scalars)
        figures = rank_figures(thinned(scores), after, rng) | cdf_figures(scores, after, before)
        apart = posterior.independent_scores(samples.variables, [s.scores for s in scalars], rng)
        if series := pooled_series(apart):
            figures["dependence"] = np.array([[each.mean() for each in series.values()]])
        return figures, samples


@dataclass(frozen=True)
class ModelStudy(Study):
    """Of a user's PyMC model. It travels pickled, so that a worker knows one it has compiled."""

    pickled: bytes

    def names(self) -> list[str]:
        simulator = _simulator(self.pickled)
        simulator.simulate(self.seed)
        return [*_scalars(simulator.problem), LOG_LIKELIHOOD]

    def _simulate(self, rng: np.random.Generator) -> tuple[Figures, Samples]:
        simulator = _simulator(self.pickled)
        problem = simulator.problem
        truth, data = simulator.simulate(int(rng.integers(2**32)))
        samples = self._fit(partial(self._draws, simulator, data), problem, rng)
        values = {}
        for each in problem.parameters:
            draws = samples.values[each.name].reshape(-1, *each.shape)
            if draws.min() < each.support.lower or draws.max() > each.support.upper:
                raise _Fault(f"draws of {each.name} lie outside the support.")
            values[each.name] = np.concatenate([truth[each.name][None], thinned(draws)])
        ranked = np.column_stack([problem.join(values), simulator.log_likelihood(values, data)])
        return rank_figures(ranked[1:], ranked[0], rng), samples

    def _draws(self, simulator: "Simulator", data: Mapping[str, Array], seed: int) -> Any:
        if self.sampler:
            return self.sampler(simulator.model_with(data), seed)
        return _our_nuts(self.settings, simulator.problem.with_observed(data), seed)


def _our_nuts(settings: Settings, problem: Problem, seed: int) -> Samples:
    from ...models.run import run_nuts

    return Samples.from_run(run_nuts(problem, settings, seed))


@lru_cache(maxsize=2)
def _prior(problem: Counts) -> Posterior:
    """The prior, as the posterior of no data."""
    prior: Posterior = solve(problem.without_data())
    return prior


@lru_cache(maxsize=2)
def _simulator(pickled: bytes) -> "Simulator":
    from ...models.user.simulation import Simulator

    return Simulator(as_problem(cloudpickle.loads(pickled)))  # type: ignore[arg-type]


def _scalars(problem: Problem) -> list[str]:
    return [name for parameter in problem.parameters for name in parameter.scalars]


def _scores(scalars: list[Any]) -> Array:
    """Normal scores shaped (draw, scalar)."""
    return np.column_stack([scalar.scores.ravel() for scalar in scalars])
