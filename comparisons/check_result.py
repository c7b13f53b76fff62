"""What a check found."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..analytic import Posterior
from ..display import Block, Result, Table, number, plain
from ..problems import Problem
from .claims.samples import Samples
from .findings.draws import DrawsLeg
from .findings.estimates import NEXT_TRIAL, Estimate, estimates
from .verdict import DensityLeg, Verdict

MAX_SHOWN = 8
"""Parameters in the printed table. `table` and `to_dict` hold them all."""


@dataclass(frozen=True, repr=False, eq=False)
class Check(Result):
    """A verdict, with its reason and the figures behind it.

    Attributes
    ----------
    verdict, reason
        "agree", "disagree" or "inconclusive", and why.
    posterior
        The exact answer, if there is one.
    densities, draws
        What each leg found, if it was run.
    closed_form_gap
        How far the truncated normal's closed form and its quadrature are apart, where both apply.
    """

    verdict: Verdict
    reason: str
    problem: Problem | str
    alpha: float
    random_seed: int
    posterior: Posterior | None = None
    densities: DensityLeg | None = None
    draws: DrawsLeg | None = None
    samples: Samples | None = None
    closed_form_gap: float | None = None
    _idata: Callable[[], Any] | None = field(default=None)

    def __bool__(self) -> bool:
        """Whether the verdict is "agree", so that `assert check(...)` can fail."""
        return self.verdict == "agree"

    @property
    def rhat(self) -> float:
        """The largest R-hat."""
        return self.draws.rhat if self.draws else math.nan

    @property
    def ess(self) -> float:
        """The smallest effective sample size, for a mean or a variance."""
        return self.draws.ess if self.draws else math.nan

    @property
    def divergences(self) -> int | None:
        """The number of divergent transitions, if the draws recorded it."""
        return self.draws.divergences if self.draws else None

    @property
    def detectable_shift(self) -> float:
        """The smallest shift, in posterior sd, that would be caught 95% of the time."""
        return self.draws.detectable_shift if self.draws else math.nan

    @property
    def log_evidence(self) -> float | None:
        """The exact log evidence, or the one that follows from a normalised claim that agrees."""
        if self.posterior:
            return self.posterior.log_evidence
        return self.densities.log_evidence if self.densities else None

    @cached_property
    def idata(self) -> Any:
        """The NUTS draws as ArviZ data, if this check made them."""
        return self._idata() if self._idata else None

    @cached_property
    def table(self) -> Any:
        """A DataFrame of exact against sampled figures, indexed by parameter and statistic."""
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index(["parameter", "statistic"])

    def columns(self) -> dict[str, list[Any]]:
        """The same table as plain columns."""
        names = Estimate.__dataclass_fields__
        return {name: [getattr(row, name) for row in self._all_estimates] for name in names}

    def to_dict(self) -> dict[str, Any]:
        problem, posterior = self.problem, self.posterior
        summary: dict[str, Any] = {"verdict": self.verdict, "reason": self.reason}
        if isinstance(problem, str):
            summary["model"] = problem
        else:
            summary |= problem.to_dict()
        if posterior:
            summary |= {
                "method": posterior.method,
                "mean": posterior.mean(),
                "std": posterior.std(),
            }
            if not isinstance(problem, str):
                summary |= {"eti": posterior.eti(), "hdi": posterior.hdi()}
        for name in (
            "log_evidence",
            "closed_form_gap",
            "rhat",
            "ess",
            "divergences",
            "detectable_shift",
            "alpha",
            "random_seed",
        ):
            summary[name] = getattr(self, name)
        summary["densities"] = self.densities and asdict(self.densities)
        summary["draws"] = self.draws and {
            k: v for k, v in vars(self.draws).items() if k != "scores"
        }
        summary["table"] = [asdict(row) for row in self._all_estimates]
        return dict(plain(summary))

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [str(self.problem)]
        if rows := _merged(self._estimates(MAX_SHOWN)):
            assert self.posterior
            parameters = len(self.posterior.coordinates())
            header = (
                "parameter",
                "statistic",
                "exact",
                "NUTS" if self._idata else "draws",
                "MC error",
            )
            omitted = max(parameters - MAX_SHOWN, 0) * len(rows) // MAX_SHOWN
            blocks.append(Table(header, _cells(rows), labels=2, omitted=omitted))
        if facts := self._facts():
            blocks.append(Table((), facts, labels=2))
        return [*blocks, f"{self.verdict.upper()}. {self.reason}"]

    @cached_property
    def _all_estimates(self) -> list[Estimate]:
        return self._estimates(None)

    def _estimates(self, limit: int | None) -> list[Estimate]:
        if not (self.posterior and self.samples):
            return []
        pairs = [(c, self.samples.of(c).values) for c in self.posterior.coordinates()[:limit]]
        return [
            row for c, draws in pairs if np.isfinite(draws).all() for row in estimates(c, draws)
        ]

    def _facts(self) -> list[tuple[str, str]]:
        facts, densities, draws = [], self.densities, self.draws
        if self.log_evidence is not None:
            method = f", by {self.posterior.method}" if self.posterior else ""
            facts.append(("log evidence", number(self.log_evidence, 1e-4) + method))
        if self.closed_form_gap is not None:
            facts.append(("closed form vs quadrature", f"{self.closed_form_gap:.1g} apart"))
        if densities and math.isfinite(densities.gap):
            gap = f"{densities.gap:.2g} nats apart (rounding allows {densities.tolerance:.2g})"
            facts.append(("densities", gap))
        if draws:
            seed = f", seed {self.random_seed}" if self._idata else ""
            facts.append(("chains x draws", f"{draws.chains:,} x {draws.draws:,}{seed}"))
        if draws and math.isfinite(draws.ess):
            diverged = "not recorded" if draws.divergences is None else f"{draws.divergences:,}"
            facts.append(
                ("R-hat, ESS, divergences", f"{draws.rhat:.3f}, {draws.ess:,.0f}, {diverged}")
            )
        if draws and draws.tests:
            shift = f"{draws.detectable_shift:.2g} sd, at alpha = {self.alpha:g}"
            facts.append(("smallest detectable shift", shift))
        return facts


def _merged(rows: list[Estimate]) -> list[Estimate]:
    """The next-trial probability is the mean, so for reading they share a row."""
    predicting = {row.parameter for row in rows if row.statistic == NEXT_TRIAL}
    return [
        replace(row, statistic=f"mean, {NEXT_TRIAL}")
        if row.statistic == "mean" and row.parameter in predicting
        else row
        for row in rows
        if row.statistic != NEXT_TRIAL
    ]


def _cells(rows: list[Estimate]) -> list[tuple[str, ...]]:
    cells: list[tuple[str, ...]] = []
    for before, row in zip([None, *rows], rows, strict=False):
        name = "" if before and before.parameter == row.parameter else row.parameter
        exact, sampled = (number(value, 10 * row.mcse) for value in (row.exact, row.sampled))
        error = f"{row.mcse:.2g}" if math.isfinite(row.mcse) else "none"
        cells.append((name, row.statistic, exact, sampled, error))
    return cells
