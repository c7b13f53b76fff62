"""Models of the same data, ranked."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..analytic import CountsPosterior, solve
from ..display import Block, Result, Table, from_log, number, plain
from ..problems import Coin, Coins, Mixture
from ..problems.labels import label
from .verdict import Verdict

_STRENGTHS = ((100, "extreme"), (30, "very strong"), (10, "strong"), (3, "moderate"), (0, "weak"))
_SHOWN = 12


@dataclass(frozen=True)
class Sampled:
    """One model's figures from NUTS, or straight from its PyMC model if it has only points."""

    log_evidence: float = math.nan
    log_evidence_se: float = math.nan
    elpd_loo: float = math.nan
    elpd_loo_se: float = math.nan
    pareto_k: float = math.nan
    loo_is_reliable: bool = True


@dataclass(frozen=True)
class Entry:
    """One model."""

    name: str
    posterior: CountsPosterior
    prior_probability: float
    log_probability: float
    elpd_loo: float
    sampled: Sampled | None = None

    def figures(self) -> dict[str, float]:
        """Its row of the table."""
        sampled = self.sampled or Sampled()
        return {
            "log_evidence": self.posterior.log_evidence,
            "log_evidence_sampled": sampled.log_evidence,
            "log_evidence_se": sampled.log_evidence_se,
            "prior_probability": self.prior_probability,
            "probability": math.exp(self.log_probability),
            "log_probability": self.log_probability,
            "elpd_loo": self.elpd_loo,
            "elpd_loo_sampled": sampled.elpd_loo,
            "elpd_loo_se": sampled.elpd_loo_se,
            "pareto_k": sampled.pareto_k,
        }

    def model(self) -> str:
        """Its prior, and for groups its pooling."""
        problem = self.posterior.problem
        if not isinstance(problem, Coins):
            return str(problem.prior)
        rho = f", rho ~ {problem.rho_prior}" if problem.pooling == "partial" else ""
        return f"{problem.prior}{rho}, pooling {problem.pooling}"


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """What `compare` returns. `verdict` is None if nothing was sampled."""

    entries: list[Entry]
    """In the order given."""
    verdict: Verdict | None
    reason: str
    alpha: float
    random_seed: int | None

    def __bool__(self) -> bool:
        """False if NUTS ran and did not agree, so that `assert compare(...)` can fail."""
        return self.verdict in ("agree", None)

    @property
    def best(self) -> str:
        """The name of the most probable model."""
        return self._ranked[0].name

    @property
    def probabilities(self) -> dict[str, float]:
        """P(model | data), by name."""
        return {entry.name: math.exp(entry.log_probability) for entry in self.entries}

    def log_bayes_factor(self, model: str, against: str) -> float:
        """log P(data | model) − log P(data | against): positive if the data favour `model`."""
        first, second = (self._entry(name).posterior.log_evidence for name in (model, against))
        return first - second

    def bayes_factor(self, model: str, against: str) -> float:
        """The same as a ratio, which is 0 or infinite beyond the range of a double."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bayes_factor(model, against)))

    @property
    def prediction(self) -> Any:
        """The probabilities on the next trial, averaged over the models."""
        live = [entry for entry in self.entries if entry.log_probability > -math.inf]
        return sum(math.exp(entry.log_probability) * entry.posterior.mean() for entry in live)

    def predictive(self, trials: int = 1) -> Any:
        """The distribution of the next `trials` flips or rolls, averaged over the models."""
        problems = [entry.posterior.problem for entry in self.entries]
        if isinstance(first := problems[0], Coins):
            raise ValueError("for groups only the next trial is averaged: use `prediction`")
        weights = [entry.prior_probability for entry in self.entries]
        mixed = Mixture(weights, [problem.prior for problem in problems])
        return solve(replace(first, prior=mixed)).predictive(trials)

    @property
    def summary(self) -> str:
        """Which model the data favour, and how strongly."""
        first, second = self._by_evidence[:2]
        log_factor = self.log_bayes_factor(first.name, second.name)
        rival = f"the next best, {second.name!r}," if len(self.entries) > 2 else repr(second.name)
        if log_factor == math.inf:
            text = f"Only {first.name!r} gives the data any probability."
        elif log_factor < 5e-4:
            text = f"The data favour {first.name!r} and {second.name!r} equally."
        else:
            word = next(w for least, w in _STRENGTHS if math.exp(min(log_factor, 9)) >= least)
            text = (
                f"The data favour {first.name!r} over {rival} by a Bayes factor of "
                f"{from_log(log_factor)}: {word} evidence."
            )
        if len({entry.prior_probability for entry in self.entries}) > 1:
            chance = from_log(self._ranked[0].log_probability)
            text += f" With the prior odds, {self.best!r} is the most probable, at {chance}."
        return text

    @cached_property
    def table(self) -> Any:
        """A DataFrame indexed by name, the most probable model first."""
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index("name")

    def columns(self) -> dict[str, list[Any]]:
        """The same table as plain columns."""
        rows = [{"name": entry.name, **entry.figures()} for entry in self._ranked]
        return {key: [row[key] for row in rows] for key in rows[0]}

    def to_dict(self) -> dict[str, Any]:
        first, second = self._by_evidence[:2]
        log_factor = self.log_bayes_factor(first.name, second.name)
        summary = {
            **first.posterior.problem.data(),
            "models": [{"name": e.name, "prior": e.model(), **e.figures()} for e in self._ranked],
            "best": self.best,
            "favoured": first.name,
            "over": second.name,
            "log_bayes_factor": log_factor,
            "bayes_factor_text": from_log(log_factor),
            "summary": self.summary,
            "prediction": self.prediction,
            **{key: getattr(self, key) for key in ("verdict", "reason", "alpha", "random_seed")},
        }
        return dict(plain(summary))

    def blocks(self) -> list[Block]:
        top, problem = self._by_evidence[0], self.entries[0].posterior.problem
        rows = [
            (
                entry.name,
                number(entry.posterior.log_evidence, 1e-2),
                from_log(self.log_bayes_factor(entry.name, top.name)),
                from_log(entry.log_probability),
                number(entry.elpd_loo, 1e-1),
            )
            for entry in self._ranked
        ]
        header = ("model", "log evidence", "Bayes factor to best", "probability", "LOO score")
        blocks: list[Block] = [problem.describe_data()]
        if any(entry.name != entry.model() for entry in self.entries):
            priors = [(entry.name, entry.model()) for entry in self._ranked]
            blocks.append(Table(("model", "prior"), priors, labels=2))
        blocks += [Table(header, rows), self.summary, self._prediction_block()]
        if self.verdict:
            names = ("from NUTS", "log evidence", "error", "LOO score", "error", "Pareto k")
            sampled = Table(names, [_sampled_cells(entry) for entry in self._ranked])
            blocks += [sampled, f"{self.verdict.upper()} (seed {self.random_seed}). {self.reason}"]
        return blocks

    @property
    def _ranked(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: -entry.log_probability)

    @property
    def _by_evidence(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: -entry.posterior.log_evidence)

    def _entry(self, name: str) -> Entry:
        for entry in self.entries:
            if entry.name == label(name):
                return entry
        raise ValueError(f"{name!r} is not among the models {list(self.probabilities)}")

    def _prediction_block(self) -> Block:
        problem, chances = self.entries[0].posterior.problem, self.prediction
        if isinstance(problem, Coin):
            return f"Averaged over the models, P(next flip is heads) = {number(chances)}."
        names = problem.names if isinstance(problem, Coins) else problem.faces
        rows = [(name, number(p)) for name, p in zip(names[:_SHOWN], chances, strict=False)]
        header = ("group" if isinstance(problem, Coins) else "face", "P(next), over all models")
        return Table(header, rows, omitted=len(names) - len(rows))


def _sampled_cells(entry: Entry) -> tuple[str, ...]:
    sampled = entry.sampled or Sampled()
    return (
        entry.name,
        number(sampled.log_evidence, 1e-2),
        f"{sampled.log_evidence_se:.2g}",
        number(sampled.elpd_loo, 1e-1),
        f"{sampled.elpd_loo_se:.2g}",
        "none" if math.isnan(sampled.pareto_k) else f"{sampled.pareto_k:.2f}",
    )
