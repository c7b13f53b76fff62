"""Bayes' rule over finitely many named hypotheses."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...display import Block, Result, Table, from_log, plain
from ...problems import Array, NoPosterior
from ...problems import validation as valid
from ...problems.labels import distinct_labels, label
from ...problems.matching import aligned, labelled
from ..numerics.special import log, log_sum, normalise
from ..summary import IMPOSSIBLE, MAX_ROWS


def bayes_rule(
    priors: Mapping[Any, float] | Iterable[Any],
    likelihoods: Mapping[Any, float],
    *,
    in_logs: bool = False,
) -> "Hypotheses":
    """P(H | data) = P(data | H) P(H) / Σ P(data | H') P(H').

    Parameters
    ----------
    priors
        {name: probability}, {name: whole-number odds}, or a list of names at even odds.
    likelihoods
        {name: the probability, or density, of the data under that hypothesis}.
    in_logs
        Whether `likelihoods` holds logarithms.

    Returns
    -------
    Hypotheses
        The posterior probabilities, the evidence and the Bayes factors.

    Raises
    ------
    ValueError
        If the names of `priors` and `likelihoods` differ, or a number is out of range.

    Examples
    --------
    >>> urn = bayes_rule({"3 black": 0.5, "6 black": 0.5}, {"3 black": 0.3, "6 black": 0.6})
    >>> print(f"{urn['3 black']:.4f} {urn.evidence:.2f} {urn.bayes_factor('6 black'):.1f}")
    0.3333 0.45 2.0
    """
    valid.refuse_model("bayes_rule", priors, "the prior probability of each hypothesis")
    weights = labelled("priors", priors)
    if weights is None:
        weights = dict.fromkeys(distinct_labels("priors", priors, valid.MAX_POINTS), 1)
    if not weights:
        raise ValueError("there must be at least one hypothesis, but priors is empty")
    given = [valid.real(f"the prior of {name!r}", weight, 0) for name, weight in weights.items()]
    log_priors = log(valid.probabilities("the prior probabilities", given))
    before = Hypotheses(tuple(weights), log_priors, np.zeros(len(weights)))
    return before.update(likelihoods, in_logs=in_logs)


@dataclass(frozen=True, repr=False, eq=False)
class Hypotheses(Result):
    """What `bayes_rule` returns. ``result[name]`` is that hypothesis's posterior probability."""

    names: tuple[str, ...]
    log_priors: Array
    log_likelihoods: Array
    """Of all the data so far."""

    def __getitem__(self, name: Any) -> float:
        return math.exp(self._log_posterior()[self._index(name)])

    @property
    def probabilities(self) -> dict[str, float]:
        """The posterior probability of each hypothesis."""
        return {name: math.exp(value) for name, value in self.log_probabilities.items()}

    @property
    def log_probabilities(self) -> dict[str, float]:
        """Their logarithms, which do not underflow."""
        return dict(zip(self.names, self._log_posterior().tolist(), strict=True))

    @property
    def log_evidence(self) -> float:
        """log P(data)."""
        return normalise(self.log_priors + self.log_likelihoods)[0]

    @property
    def evidence(self) -> float:
        """P(data)."""
        return _exp(self.log_evidence)

    def log_bayes_factor(self, name: Any, against: Any = None) -> float:
        """log(P(data | name) / P(data | against)); by default against all the others together.

        It is NaN if the data are impossible under both.
        """
        index = self._index(name)
        if against is not None:
            rival = self.log_likelihoods[self._index(against)]
        else:
            is_other = np.arange(len(self.names)) != index
            total, weights = normalise(np.where(is_other, self.log_priors, -np.inf))
            if total == -np.inf:
                raise ValueError(f"no hypothesis but {name!r} has any prior probability")
            rival = log_sum((weights + self.log_likelihoods)[is_other])
        return float(self.log_likelihoods[index]) - float(rival)

    def bayes_factor(self, name: Any, against: Any = None) -> float:
        """How many times likelier the data are under `name` than under `against`."""
        return _exp(self.log_bayes_factor(name, against))

    def update(self, likelihoods: Mapping[Any, float], *, in_logs: bool = False) -> "Hypotheses":
        """The result after more data, given their likelihoods in the light of the earlier data."""
        if labelled("likelihoods", likelihoods) is None:
            found = valid.shown(likelihoods)
            raise valid.refusal("likelihoods", f"must be given as {{name: number}}, not {found}")
        given = zip(self.names, aligned("likelihoods", likelihoods, self.names), strict=True)
        more = [_log_likelihood(name, value, in_logs) for name, value in given]
        return Hypotheses(self.names, self.log_priors, self.log_likelihoods + more)

    def columns(self) -> dict[str, Any]:
        """One row for each hypothesis, unrounded."""
        possible = self.log_evidence > -np.inf
        log_posterior = self._log_posterior() if possible else np.full(len(self.names), np.nan)
        return {
            "name": list(self.names),
            "prior": np.exp(self.log_priors),
            "log_likelihood": self.log_likelihoods,
            "probability": np.exp(log_posterior),
            "log_probability": log_posterior,
        }

    def to_dict(self) -> dict[str, Any]:
        columns = plain(self.columns())
        return {"names": columns.pop("name"), **columns, "log_evidence": self.log_evidence}

    def blocks(self) -> list[Block]:
        if self.log_evidence == -np.inf:
            return [f"{self._listed()} {IMPOSSIBLE}"]
        logs = np.column_stack([self.log_priors, self.log_likelihoods, self._log_posterior()])
        rows = [(name, *map(from_log, row)) for name, row in zip(self.names, logs, strict=True)]
        header = ("hypothesis", "prior", "likelihood", "posterior")
        table = Table(header, rows[:MAX_ROWS], omitted=len(rows[MAX_ROWS:]))
        return [table, f"Evidence: {from_log(self.log_evidence)}."]

    def _index(self, name: Any) -> int:
        if label(name) not in self.names:
            known = valid.shown(list(self.names))
            raise ValueError(f"{name!r} is not among the hypotheses {known}")
        return self.names.index(label(name))

    def _log_posterior(self) -> Array:
        total, log_posterior = normalise(self.log_priors + self.log_likelihoods)
        if total == -np.inf:
            raise NoPosterior.impossible(self._listed())
        return log_posterior

    def _listed(self) -> str:
        return f"Hypotheses: {valid.shown(list(self.names))}."


def _log_likelihood(name: str, value: Any, in_logs: bool) -> float:
    if not in_logs:
        return float(log(valid.real(f"the likelihood of {name!r}", value, 0)))
    impossible = np.ndim(value) == 0 and value == -math.inf
    return -math.inf if impossible else valid.real(f"the log likelihood of {name!r}", value)


def _exp(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(value))
