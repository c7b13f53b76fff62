"""Simulation-based calibration (Talts et al. 2018), sharpened by the exact posterior."""

import math
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from ..display import Block, Result, Table, plain
from ..display.progress import progress
from ..models.settings import Sampler, Settings
from ..problems import Array, Problem
from ..problems import validation as valid
from .claims.samples import VarName
from .findings.faults import name_of
from .simulation import BINS, Study, Totals, UserSampler
from .verdict import Verdict
from .workers import in_order

MAX_SIMULATIONS = 10_000_000
MIN_SIMULATIONS = 20
"""Fewer may show a fault, but cannot show that there is none."""
_BATCH = 10
_MAX_MEMORY = 0.1
"""The autocorrelation of thinned draws past which ranks mean nothing."""

_FAMILIES = {
    "draws": "exact CDF at the draws",
    "ranks": "ranks of the true value",
    "truth": "exact CDF at the true value",
    "dependence": "dependence",
}
# What each statistic of the draws means when it is too low, and too high.
_FAULTS = [
    ("are shifted down", "are shifted up"),
    ("are too narrow", "are too wide, or do not follow the data"),
    ("are wrongly skewed",) * 2,
    ("have the wrong tails",) * 2,
    ("follow the data too little, as under a stronger prior", "follow the data too closely"),
]


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """What `calibrate` returns.

    Attributes
    ----------
    p_values
        For each family of tests the smallest, times the number of tests in all.
    rank_histogram, cdf_histogram
        Shaped (parameter, bin), in simulations: the rank of the true value among the draws, and
        the exact CDF at the draws. Both are flat for a right sampler.
    """

    verdict: Verdict
    reason: str
    problem: Problem
    sampler: str
    simulations: int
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
        rows = [(_FAMILIES[key], f"{p:.2g}") for key, p in self.p_values.items()]
        return [
            str(self.problem),
            f"{self.simulations:,} simulations of {self.problem.trials:,} trials each, "
            f"sampled by {self.sampler}, seed {self.random_seed}.",
            *([Table(("test", "adjusted p-value"), rows)] if rows else []),
            f"{self.verdict.upper()}. {self.reason}",
        ]


def calibrate(
    problem: Problem,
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
        Gives the prior and the number of trials. Its counts are replaced in each simulation.
    sampler, var_name
        A function from a problem and a seed to draws, in any form that `check` takes as
        `samples`. By default our own NUTS.
    alpha
        The most often that a right sampler may be said to disagree.
    draws, chains, tune, random_seed, nuts_sampler
        As in `sample`.
    executor, jobs
        Any `concurrent.futures.Executor`, or a number of local processes. Neither changes the
        result.

    Examples
    --------
    >>> import obverse as ob
    >>> def ignores_the_data(coin, seed):
    ...     return np.random.default_rng(seed).uniform(size=500)
    >>> ob.calibrate(ob.Coin(7, 3), 100, sampler=ignores_the_data, random_seed=1).verdict
    'disagree'
    """
    if not isinstance(problem, Problem):
        raise ValueError(f"calibrate needs a Coin, a Die or Coins, not {valid.shown(problem)}")
    if sampler is not None and not callable(sampler):
        raise ValueError(f"sampler must be a function, not {valid.shown(sampler)}")
    count = valid.count("simulations", simulations, 2, MAX_SIMULATIONS)
    alpha, seed = valid.positive("alpha", alpha, 1e-9, 0.5), valid.seed(random_seed)
    study = Study(problem, sampler, var_name, Settings(draws, chains, tune, nuts_sampler), seed)
    names = [name_of(c) for c in study.prior().coordinates() if c.variable == "theta"]

    batches = (range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH))
    totals = Totals()
    with (
        progress("Calibrating", count, show=progressbar) as advance,
        closing(in_order(study, batches, executor, jobs)) as outcomes,
    ):
        for outcome in outcomes:
            totals += outcome
            advance(outcome.simulations)
            if totals.fault:
                break
    verdict, reason, p_values = (
        (*totals.fault, {}) if totals.fault else _judge(totals, names, alpha)
    )
    empty = np.zeros((len(names), BINS))
    ranks, cdf = (totals.sums.get(f"{key}_histogram", empty) for key in ("rank", "cdf"))
    who = getattr(sampler, "__name__", "your sampler") if sampler else f"NUTS ({nuts_sampler})"
    return Calibration(
        verdict, reason, problem, who, totals.simulations, names, p_values, ranks, cdf, alpha, seed
    )


def _judge(totals: Totals, names: list[str], alpha: float) -> tuple[Verdict, str, dict[str, float]]:
    """Student's t across simulations, which are independent however the chains behave."""
    n, t = totals.simulations, {}
    for key in _FAMILIES:
        if totals.squares[key].any():
            mean = totals.sums[key] / n
            variance = (totals.squares[key] - n * mean**2) / (n - 1)
            least = 1 if key in ("ranks", "truth") else 1e-9  # these two are known to be 1
            t[key] = mean / np.sqrt(np.maximum(variance, least) / n)
    tests = sum(values.size for values in t.values())
    p = {key: min(float(2 * tests * stdtr(n - 1, -np.abs(t[key]).max())), 1) for key in t}
    sticky = totals.sums["memory"].max() / n > _MAX_MEMORY + 1 / math.sqrt(n)

    def worst(key: str) -> tuple[str, int, bool]:
        row, column = np.unravel_index(np.abs(t[key]).argmax(), t[key].shape)
        return names[row], int(column), bool(t[key][row, column] > 0)

    if p["truth"] < alpha:
        return "disagree", f"The exact posterior of {worst('truth')[0]} is itself miscalibrated.", p
    if p.get("draws", 1) < alpha:
        name, statistic, high = worst("draws")
        blind = " Ranks alone would have passed them." if p["ranks"] >= alpha else ""
        return "disagree", f"The draws of {name} {_FAULTS[statistic][high]}.{blind}", p
    if p.get("dependence", 1) < alpha:
        return "disagree", "Each marginal looks right, but the draws have the wrong dependence.", p
    if sticky:
        return "inconclusive", "The chains move too slowly for ranks: take more draws.", p
    if p["ranks"] < alpha:
        return "disagree", f"The ranks of the true {worst('ranks')[0]} are not uniform.", p
    if n < MIN_SIMULATIONS:
        return (
            "inconclusive",
            f"No test failed, but a verdict needs {MIN_SIMULATIONS} simulations.",
            p,
        )
    return "agree", f"Ranks and exact CDF values are uniform in all {tests:,} tests.", p
