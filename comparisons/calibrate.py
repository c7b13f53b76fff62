"""Simulation-based calibration (Talts et al. 2018), sharpened by the exact posterior."""

from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..display import Block, Result, Table, plain
from ..display.progress import progress
from ..models.settings import Sampler, Settings
from ..models.user import as_problem
from ..problems import Array, Problem
from ..problems import validation as valid
from .claims.samples import VarName
from .simulation.judge import FAMILIES, MIN_SIMULATIONS, judge
from .simulation.study import Study, UserSampler
from .simulation.totals import BINS, Totals
from .verdict import Verdict
from .workers import in_order

MAX_SIMULATIONS = 10_000_000
"""At some tens of milliseconds each, this many take days on one core."""
_BATCH = 10
"""Simulations in one task, so that sending it costs little beside running it."""


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """What `calibrate` returns.

    Attributes
    ----------
    simulations, failed, diverged
        The simulations that were run; those whose fit raised an error or gave draws that are not
        numbers; and those in whose fit over 1% of the transitions diverged.
    solved
        Those whose fit was set against the exact posterior. A PyMC model is solved only in some.
    reparameterised
        Those in which NUTS sampled a reparameterisation, since it would fail on the model as
        written. `check` gives the reason for any one data set.
    parameters
        What was ranked: each scalar and, for a PyMC model, the log likelihood.
    p_values
        For each family of tests the smallest, times the number of tests in all.
    rank_histogram, cdf_histogram
        Shaped (parameter, bin), in simulations: the rank of the true value among the draws, and
        the exact CDF at the draws, which is NaN where there is none. Both are flat for a right
        sampler.
    """

    verdict: Verdict
    reason: str
    problem: Problem
    sampler: str
    simulations: int
    failed: int
    diverged: int
    solved: int
    reparameterised: int
    parameters: list[str]
    p_values: dict[str, float]
    rank_histogram: Array
    cdf_histogram: Array
    alpha: float
    random_seed: int

    def __bool__(self) -> bool:
        """Whether the verdict is "agree", so that `assert calibrate(...)` can fail."""
        return self.verdict == "agree"

    def columns(self) -> dict[str, Any]:
        """The histograms as the columns of a table."""
        return {
            "parameter": np.repeat(self.parameters, BINS).tolist(),
            "bin_start": np.tile(np.arange(BINS) / BINS, len(self.parameters)),
            "ranks": self.rank_histogram.ravel(),
            "exact_cdf": self.cdf_histogram.ravel(),
        }

    def to_dict(self) -> dict[str, Any]:
        figures = {key: value for key, value in vars(self).items() if key != "problem"}
        return dict(plain({**self.problem.to_dict(), **figures}))

    def blocks(self) -> list[Block]:
        rows = [(FAMILIES[key], f"{p:.2g}") for key, p in self.p_values.items()]
        note = f"NUTS sampled a reparameterisation in {self.reparameterised:,} of them."
        return [
            str(self.problem),
            f"{valid.counted(self.simulations, 'simulated data set')} of the same size, "
            f"sampled by {self.sampler}, seed {self.random_seed}.",
            *([note] if self.reparameterised else []),
            *([Table(("test", "adjusted p-value"), rows)] if rows else []),
            f"{self.verdict.upper()}. {self.reason}",
        ]


def calibrate(
    problem: Any = None,
    simulations: int = 1000,
    *,
    sampler: UserSampler | None = None,
    var_name: VarName = None,
    alpha: float = 0.001,
    draws: int = 1000,
    chains: int = 1,
    tune: int | None = None,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
    executor: Executor | None = None,
    jobs: int = 1,
    progressbar: bool = True,
) -> Calibration:
    """Test a sampler on many data sets simulated from the prior.

    Parameters
    ----------
    problem
        One of our problems, or a `pm.Model`. It gives the prior and the design. Its outcomes are
        replaced in each simulation.
    sampler, var_name
        A function from the problem or model with simulated data, and a seed, to draws in any form
        that `check` takes as `samples`. By default NUTS.
    alpha
        The most often that a right sampler may be said to disagree.
    draws, chains, tune, random_seed, nuts_sampler
        As in `sample`.
    executor, jobs
        Any `concurrent.futures.Executor`, or a number of local processes. Neither changes the
        result.

    Returns
    -------
    Calibration
        A fit that fails is counted in it, and rules out "agree".

    Raises
    ------
    InputError
        If the prior cannot be simulated from, or the sampler's draws do not fit the parameters.

    Examples
    --------
    >>> import obverse as ob
    >>> def ignores_the_data(coin, seed):
    ...     return np.random.default_rng(seed).uniform(size=500)
    >>> ob.calibrate(ob.Coin(7, 3), 100, sampler=ignores_the_data, random_seed=1).verdict
    'disagree'
    """
    problem = as_problem(problem)
    if sampler is not None and not callable(sampler):
        raise valid.refusal("sampler", f"must be a function, not {valid.shown(sampler)}")
    count = valid.count("simulations", simulations, 2, MAX_SIMULATIONS)
    alpha, seed = valid.positive("alpha", alpha, 1e-9, 0.5), valid.seed(random_seed)
    study = Study(problem, sampler, var_name, Settings(draws, chains, tune, nuts_sampler), seed)
    names = study.names()

    totals = _run(study, count, executor, jobs, progressbar)
    found, p_values = judge(totals, names, alpha)
    name = getattr(sampler, "__name__", "your sampler") if sampler else f"NUTS ({nuts_sampler})"
    return Calibration(
        verdict=found.verdict,
        reason=found.reason,
        problem=problem,
        sampler=name,
        simulations=totals.simulations,
        failed=totals.failed,
        diverged=totals.diverged,
        solved=totals.solved,
        reparameterised=totals.reparameterised,
        parameters=names,
        p_values=p_values,
        rank_histogram=totals.sums.get("rank_histogram", np.zeros((len(names), BINS))),
        cdf_histogram=_cdf_histogram(totals, len(names)),
        alpha=alpha,
        random_seed=seed,
    )


def _cdf_histogram(totals: Totals, rows: int) -> Array:
    """On the scale of the ranks' histogram, though fewer simulations may have been solved."""
    histogram = np.full((rows, BINS), np.nan)
    if totals.solved:
        of_scalars = totals.sums["cdf_histogram"]
        histogram[: len(of_scalars)] = of_scalars * (totals.fitted / totals.solved)
    return histogram


def _run(study: Study, count: int, executor: Executor | None, jobs: int, show: bool) -> Totals:
    """Add up the simulations, and stop early once more of them could not change the verdict."""
    batches = (range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH))
    totals = Totals()
    with (
        progress("Calibrating", count, show=show) as advance,
        closing(in_order(study, batches, executor, jobs)) as outcomes,
    ):
        for outcome in outcomes:
            totals += outcome
            advance(outcome.simulations)
            if totals.fault or (totals.failed >= MIN_SIMULATIONS and not totals.fitted):
                break
    return totals
