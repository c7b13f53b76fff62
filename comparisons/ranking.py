"""Models of the same data, ranked."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..analytic import solve
from ..analytic.die_predictive import DiePredictive
from ..analytic.predictive import Predictive
from ..analytic.summary import unit_of
from ..display import Block, Result, Table, number, plain
from ..models.choice import what_is_sampled
from ..models.evidence.estimate import Estimate
from ..problems import Array
from ..problems.caching import cached_property
from ..problems.errors import InputError, Remedy
from ..problems.labels import label
from .evidence import words
from .evidence.entry import Entry
from .verdict import Verdict

if TYPE_CHECKING:
    import pandas as pd

MAX_SHOWN = 12
"""Faces or groups in the printed prediction."""


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """What `compare` returns.

    Attributes
    ----------
    entries
        The models, in the order given.
    verdict, reason
        Whether the sampled figures hold, and why. The verdict is None if nothing was sampled.
    """

    entries: list[Entry]
    verdict: Verdict | None
    reason: str
    alpha: float
    random_seed: int | None
    loo_only: bool = False

    def __bool__(self) -> bool:
        """False if NUTS ran and did not agree, so that `assert compare(...)` can fail."""
        return self.verdict in ("agree", None)

    @property
    def best(self) -> str:
        """The name of the most probable model; with `loo_only`, of the one that predicts best."""
        return self._ranked[0].name

    @property
    def probabilities(self) -> dict[str, float]:
        """P(model | data), by name."""
        self._require_evidence()
        return {entry.name: math.exp(entry.log_probability) for entry in self.entries}

    def log_bayes_factor(self, model: str, against: str) -> float:
        """log P(data | model) − log P(data | against): positive if the data favour `model`."""
        return self._log_factor(model, against).value

    def log_bayes_factor_se(self, model: str, against: str) -> float:
        """Its standard error, which is 0 or nearly so where both evidences are exact."""
        return self._log_factor(model, against).se

    def bayes_factor(self, model: str, against: str) -> float:
        """The Bayes factor as a ratio, which is 0 or infinite beyond the range of a double."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bayes_factor(model, against)))

    def loo_difference(self, model: str, against: str) -> Estimate:
        """`model`'s leave-one-out score less `against`'s, and its standard error over observations.

        Examples
        --------
        >>> import obverse as ob
        >>> models = {"uniform": ob.Coin(130, 262), "fair": ob.Coin(130, 262, "fair")}
        >>> ob.compare(models, sampled=False).loo_difference("uniform", "fair")
        Estimate(value=21.66606..., se=6.54085...)
        """
        return self._entry(model).loo_difference(self._entry(against))

    @property
    def why_no_loo(self) -> dict[str, str]:
        """For each model that has no leave-one-out score, the reason."""
        reasons = {entry.name: entry.why_no_loo for entry in self.entries}
        return {name: why for name, why in reasons.items() if why}

    @property
    def sampled(self) -> dict[str, str]:
        """For each coin, die, rate or groups, what NUTS ran on: the model, or else what and why."""
        ours = [each for each in self.entries if self.verdict and each.problem.data_hold_design]
        return {each.name: what_is_sampled(each.problem) for each in ours}

    @property
    def prediction(self) -> float | Array | None:
        """The posterior mean, averaged over the models: for a coin, P(next flip is heads).

        It is None for PyMC models, whose parameters need not mean the same.
        """
        if self.loo_only or not all(e.posterior and e.problem.prediction for e in self.entries):
            return None
        live = [(math.exp(e.log_probability), e.posterior) for e in self.entries]
        return sum(weight * posterior.mean() for weight, posterior in live if weight and posterior)

    def predictive(self, trials: float = 1) -> Predictive | DiePredictive:
        """The distribution of the next `trials` flips or rolls, averaged over the models.

        For a rate, `trials` is an exposure.

        Raises
        ------
        ValueError
            For groups and PyMC models, and with `loo_only`.
        """
        self._require_evidence()
        problems: list[Any] = [entry.problem for entry in self.entries]
        weights = [entry.prior_probability for entry in self.entries]
        if self.prediction is None:
            raise InputError("the predictions of PyMC models are not averaged")
        average = solve(problems[0].averaged(problems, weights))
        return cast(Predictive | DiePredictive, average.predictive(trials))

    @property
    def summary(self) -> str:
        """Which model the data favour, over which, and how strongly."""
        if self.loo_only:
            return words.by_score(self._ranked)
        text = words.by_evidence(self._by_evidence)
        if len({entry.prior_probability for entry in self.entries}) > 1:
            chance = self._chance(self._ranked[0])
            text += f" With the prior odds, {self.best!r} is the most probable, at {chance}."
        return text

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A DataFrame indexed by name, the best model first."""
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index("name")

    def columns(self) -> dict[str, list[Any]]:
        """The same table as plain columns."""
        return {key: [row[key] for row in self._rows] for key in self._rows[0]}

    def to_dict(self) -> dict[str, Any]:
        first, second = self._by_evidence[:2]
        factor = first.log_evidence.minus(second.log_evidence)
        models = [
            {"name": e.name, "prior": e.problem.describe_model(), "why_no_loo": e.why_no_loo, **row}
            for e, row in zip(self._ranked, self._rows, strict=True)
        ]
        summary = {
            **first.problem.data(),
            "models": models,
            "sampled": self.sampled,
            "best": self.best,
            "favoured": first.name,
            "over": second.name,
            "log_bayes_factor": factor.value,
            "log_bayes_factor_se": factor.se,
            "bayes_factor_text": words.ratio(factor),
            "summary": self.summary,
            "prediction": self.prediction,
            **{key: getattr(self, key) for key in ("verdict", "reason", "alpha", "random_seed")},
        }
        return dict(plain(summary))

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [self.entries[0].problem.describe_data()]
        # A PyMC model's prior has no short spelling.
        described = [
            (e.name, e.problem.describe_model()) for e in self._ranked if e.problem.prediction
        ]
        if any(name != model for name, model in described):
            blocks.append(Table(("model", "prior"), described, labels=2))
        blocks += [_table([self._cells(entry) for entry in self._ranked]), self.summary]
        blocks += self._prediction_blocks()
        for name, why in self.why_no_loo.items():
            if not self._entry(name).problem.data_hold_design:
                blocks.append(f"{name!r} has no leave-one-out score: {why}.")
        if self.verdict:
            blocks.append(_table([_sampled_cells(entry) for entry in self._ranked]))
            blocks.append(f"{self.verdict.upper()} (seed {self.random_seed}). {self.reason}")
        return blocks

    @cached_property
    def _ranked(self) -> list[Entry]:
        if self.loo_only:
            return sorted(self.entries, key=lambda entry: -entry.elpd_loo)
        return sorted(self.entries, key=lambda entry: -entry.log_probability)

    @cached_property
    def _by_evidence(self) -> list[Entry]:
        if self.loo_only:
            return self._ranked
        return sorted(self.entries, key=lambda entry: -entry.log_evidence.value)

    @cached_property
    def _best_score(self) -> Entry:
        return self.entries[np.nan_to_num([e.elpd_loo for e in self.entries], nan=-np.inf).argmax()]

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        behind = [entry.loo_difference(self._best_score) for entry in self._ranked]
        return [
            {"name": entry.name, **entry.figures(), "elpd_diff": value, "elpd_diff_se": se}
            for entry, (value, se) in zip(self._ranked, behind, strict=True)
        ]

    def _entry(self, name: str) -> Entry:
        for entry in self.entries:
            if entry.name == label(name):
                return entry
        raise InputError(f"{name!r} is not among the models {[e.name for e in self.entries]}")

    def _require_evidence(self) -> None:
        if self.loo_only:
            raise InputError("no evidence was computed, because of ", Remedy("loo_only"))

    def _log_factor(self, model: str, against: str) -> Estimate:
        self._require_evidence()
        first, second = self._entry(model), self._entry(against)
        value, se = first.log_evidence.minus(second.log_evidence)
        return Estimate(value, 0.0 if first is second else se)

    def _chance(self, entry: Entry) -> str:
        """A model's probability, to the precision that all the evidences allow."""
        # The delta method: log P(model) has these slopes in the log evidences.
        slopes = [float(each is entry) - math.exp(each.log_probability) for each in self.entries]
        errors = np.multiply(slopes, [e.log_evidence.se for e in self.entries])
        return words.ratio(Estimate(entry.log_probability, min(math.hypot(*errors), 0.1)))

    def _cells(self, entry: Entry) -> dict[str, str]:
        cells = {"model": entry.name}
        if not self.loo_only:
            factor = self._log_factor(entry.name, self._by_evidence[0].name)
            cells["log evidence"] = words.to_precision(entry.log_evidence)
            cells |= {"Bayes factor": words.ratio(factor), "probability": self._chance(entry)}
        error = 0.0 if entry.exact_loo or not entry.sampled_loo else entry.sampled_loo.total.se
        value, se = entry.loo_difference(self._best_score)
        behind = f"{words.to_precision(Estimate(value, se / 10))} ± {words.number_of(se)}"
        cells["LOO score"] = words.to_precision(Estimate(entry.elpd_loo, error), 1e-1)
        cells["to the best"] = behind if se > 0 else number(value, 1)
        return cells

    def _prediction_blocks(self) -> list[Block]:
        if (means := self.prediction) is None:
            return []
        problem = self.entries[0].problem
        unit = unit_of(problem)
        if not np.ndim(means):
            mean = number(float(means), unit=unit)
            return [f"Averaged over the models, {problem.prediction} = {mean}."]
        parameter, values = problem.parameters[0], np.ravel(means)
        names = parameter.coords[0] if len(parameter.coords) == 1 else parameter.scalars
        rows = [
            (name, number(p, unit=unit)) for name, p in zip(names, values[:MAX_SHOWN], strict=False)
        ]
        header = (", ".join(parameter.dims), f"{problem.prediction}, over all models")
        return [Table(header, rows, omitted=len(values) - len(rows))]


def _sampled_cells(entry: Entry) -> dict[str, str]:
    figures = entry.figures()
    cells = {"from NUTS": entry.name}
    for heading, value, se, finest in (
        ("log evidence", "log_evidence_sampled", "log_evidence_se", 1e-2),
        ("second estimate", "log_evidence_second", "log_evidence_second_se", 1e-2),
        ("LOO score", "elpd_loo_sampled", "elpd_loo_se", 1e-1),
    ):
        cells[heading] = words.to_precision(Estimate(figures[value], figures[se]), finest)
        if figures[se] > 0:
            cells[heading] += f" ± {words.number_of(figures[se])}"
    return cells | {"Pareto k": words.number_of(round(figures["pareto_k"], 2))}


def _table(rows: list[dict[str, str]]) -> Table:
    """The rows, without any column in which none of them has a figure."""
    first, *others = rows[0]
    header = [first, *(key for key in others if any(row[key] != "none" for row in rows))]
    return Table(header, [[row[key] for key in header] for row in rows])
