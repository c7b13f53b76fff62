"""A model's posterior from weighted draws, with the summaries of an exact one and their errors."""

import math
from typing import Any

import numpy as np

from ...display import Block, plain
from ...problems import Array
from ...problems.caching import cached_property
from ...problems.density import DensityProblem
from ...problems.problem import LogMass
from ..model_posterior import ModelPosterior
from ..summary import MAX_ROWS
from ..variables import SAMPLED
from ..weighted.figures import measured_table, with_error
from ..weighted.marginal import Measured, marginals_of
from ..weighted.replicates import Replicates


class EstimatedPosterior(ModelPosterior):
    """The posterior of a model that has no exact answer, as `estimate` found it.

    Each marginal has `mean_error`, `std_error`, `cdf_error` and `ppf_error`. Every error is a
    standard error, from the spread of 16 independent replicates.

    Attributes
    ----------
    log_evidence, evidence_error
        log P(data), and its standard error.
    replicates
        The weighted draws. `replicates.mean(f(replicates.points))` gives the mean of any function,
        with its error.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.estimate(ob.Die([8, 12, 9, 11, 5], ob.LogisticNormal(0, 1)), random_seed=1)
    >>> print(post.method, post.mean_error().max() < 0.001)
    importance sampling True
    """

    def __init__(
        self,
        problem: DensityProblem,
        replicates: Replicates,
        omitted: LogMass,
        random_seed: int | None = None,
    ) -> None:
        self.problem, self.replicates, self.random_seed = problem, replicates, random_seed
        self.log_omitted_mass, omitted_se = omitted
        self.log_evidence = replicates.log_integral - self.log_omitted_mass
        self.evidence_error = math.hypot(replicates.log_integral_se, omitted_se)

    @property
    def method(self) -> str:
        """Either "importance sampling" or "tempering"."""
        return self.replicates.method

    @property
    def log_normaliser(self) -> float:
        return self.replicates.log_integral

    @cached_property
    def marginals(self) -> list[Measured]:
        problem = self.problem
        return marginals_of(self.replicates, problem.bounds, problem.columns(*problem.discrete))

    def mean_error(self) -> Any:
        """The standard error of each `mean()`."""
        return self._each("mean_error")

    def std_error(self) -> Any:
        """The standard error of each `std()`."""
        return self._each("std_error")

    def draw_points(self, size: int, rng: np.random.Generator) -> Array:
        """Resampled from the weighted draws, so some repeat once `size` nears their ESS."""
        return self.replicates.draw(size, rng)

    def weighted_draws(self, count: int, rng: np.random.Generator) -> Replicates:
        return self.replicates.thinned(count, rng)

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        errors = {"mean_error": self.mean_error(), "std_error": self.std_error()}
        return super().columns(mass) | {name: np.atleast_1d(x) for name, x in errors.items()}

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        own = {
            "names": self.names,
            "evidence_error": self.evidence_error,
            "mean_error": self.mean_error(),
            "std_error": self.std_error(),
            "ess": self.replicates.ess,
            "random_seed": self.random_seed,
        }
        return {**super().to_dict(mass), **plain(own)}

    def blocks(self, mass: float = 0.95) -> list[Block]:
        shown = list(zip(self.names, self.marginals, strict=True))[:MAX_ROWS]
        blocks: list[Block] = [
            str(self.problem),
            measured_table(self.names, self.marginals[:MAX_ROWS], mass),
        ]
        if heavy := [name for name, marginal in shown if math.isinf(marginal.std_error())]:
            blocks.append(f"The tails of {', '.join(heavy)} are too heavy for every moment.")
        evidence = with_error(self.log_evidence, self.evidence_error)
        seed = "" if self.random_seed is None else f", with seed {self.random_seed}"
        return [
            *blocks,
            *(each for each in self._deterministic_tables(mass) if each != SAMPLED),
            f"Log evidence by {self.method}: {evidence}. Each ± is a standard error{seed}.",
        ]
