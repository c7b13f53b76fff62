"""Does the prior matter? Power-scaling (Kallioinen, Paananen, Bürkner and Vehtari, 2024).

Raise one part of the density, exp(L), to the power α. Then p(θ | α) ∝ p(θ | data) exp((α − 1) L),
and at α = 1 the mean of any function moves at the rate

    d E[f] / d log α = Cov(f, L).

That is the limit of reweighting the draws to powers near 1, and unlike the weights it stays
accurate however many parameters there are. Rates are given for each doubling: times log 2.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...display import Block, Result, Table, plain
from ...problems import Array, InputError
from ...problems.validation import shown
from ..model_posterior import ModelPosterior
from ..summary import MAX_ROWS
from ..variables import measured
from ..weighted.figures import with_error
from ..weighted.replicates import Replicates
from .top_level import top_level

NOTABLE_SHIFT = 0.2
"""In sd. A weak normal prior moves a normal mean at this rate if it has pulled it 0.3 sd from the
data's estimate."""
NOTABLE_NARROWING = 0.1
"""A normal prior narrows a normal posterior at this rate if it gives 29% of the precision."""
_NAMED = 3
"""A sentence names so many scalars, and counts the rest."""


@dataclass(frozen=True)
class Response:
    """The rates at which each scalar moves, for a doubling of one power. NaN with no variance."""

    shift: Array
    """Of the mean, in posterior sd."""
    shift_error: Array
    widening: Array
    """Of the log of the sd."""
    widening_error: Array

    @property
    def strength(self) -> Array:
        """The greater of the two rates, as a multiple of what is notable."""
        shift, widening = np.abs([self.shift, self.widening])
        return np.asarray(np.maximum(shift / NOTABLE_SHIFT, widening / NOTABLE_NARROWING))


def power_scaling(post: ModelPosterior, priors: Collection[str] | None) -> "PowerScaling":
    """Scale these terms as the prior, and the observed variables and other Potentials as data."""
    problem, replicates = post.problem, post.replicates
    terms = problem.log_terms(replicates.points)
    if not terms.keys() >= problem.shapes.keys():
        raise InputError("a log density does not say which part of it is the prior: use a model")
    if terms.keys() == problem.shapes.keys():
        raise InputError("the model has no data, so its posterior is its prior")
    if priors is None:
        priors = top_level(problem, *replicates.draw(2, np.random.default_rng(0)))
    priors = [priors] if isinstance(priors, str) else list(priors)
    possible = [name for name in terms if name not in problem.observed]
    if not priors or not set(priors) <= set(possible):
        raise InputError(f"priors must name some of {shown(possible)}, not {shown(priors)}")
    likelihood = [name for name in terms if name not in problem.shapes and name not in priors]
    if not likelihood:
        raise InputError("priors names every term of the model, which leaves no likelihood")

    derived = problem.deterministics(replicates.points, post.reported).values()
    values = np.hstack([replicates.points, *(each.reshape(len(each), -1) for each in derived)])
    names = [*post.names, *(name for each in post.reported for name in post.variables[each].names)]
    scores = np.column_stack([_standardised(replicates, column) for column in values.T])
    return PowerScaling(
        names=names,
        priors=tuple(priors),
        data=tuple(likelihood),
        unscaled=tuple(name for name in problem.shapes if name not in priors),
        prior=_response(replicates, scores, np.sum([terms[name] for name in priors], axis=0)),
        likelihood=_response(replicates, scores, np.sum([terms[n] for n in likelihood], axis=0)),
    )


def _standardised(replicates: Replicates, values: Array) -> Array:
    """(x − mean) / sd. It is 0 for a constant, and NaN if there is no sd to measure by."""
    marginal = measured(replicates, values)
    if marginal is None or math.isinf(marginal.std_error()):
        return np.full(len(values), np.nan)
    centred = np.where(replicates.weights > 0, values - marginal.mean(), 0)
    return np.asarray(centred / (marginal.std() or math.inf))


def _response(replicates: Replicates, scores: Array, log_density: Array) -> Response:
    # A draw that was rounded onto a bound may have no finite density. It says nothing here.
    is_usable = np.isfinite(log_density) & (replicates.weights > 0)
    centre = np.average(log_density[is_usable], weights=replicates.weights[is_usable])
    doubled = math.log(2) * np.where(is_usable, log_density - centre, 0)[:, None]
    shift = replicates.mean(scores * doubled)
    # d log sd = d variance / (2 variance). Taking 1 off the squares only lowers the noise.
    variances = np.where(scores.any(axis=0), 1, 0)
    widening = replicates.mean((scores**2 - variances) / 2 * doubled)
    return Response(shift.value, shift.se, widening.value, widening.se)


@dataclass(frozen=True, repr=False, eq=False)
class PowerScaling(Result):
    """What `sensitivity` returns for a model. Arrays have an entry for each of `names`."""

    names: Sequence[str]
    priors: tuple[str, ...]
    """The terms that were scaled as the prior."""
    data: tuple[str, ...]
    """Those that were scaled as the likelihood."""
    unscaled: tuple[str, ...]
    """The free variables whose distributions were left as they are, as a level of the model."""
    prior: Response
    likelihood: Response

    @property
    def sensitive(self) -> list[str]:
        """The scalars that the prior moves notably, the most moved first."""
        return [self.names[index] for index in self.order if self.prior.strength[index] >= 1]

    @property
    def order(self) -> Array:
        """The positions of the scalars, from the one that the prior moves most."""
        # Between two normal distributions, this is the Fisher-Rao distance for a small move.
        distance = np.hypot(self.prior.shift, math.sqrt(2) * self.prior.widening)
        return np.argsort(-distance, kind="stable")

    @property
    def diagnoses(self) -> list[str]:
        """For each scalar: "conflict", "weak data", "prior matters", "robust" or "unknown"."""
        prior, data = self.prior, self.likelihood
        is_opposed = prior.shift * data.shift < 0
        is_pulled = np.minimum(np.abs(prior.shift), np.abs(data.shift)) >= NOTABLE_SHIFT
        cases = {
            "unknown": np.isnan(prior.strength),
            "robust": prior.strength < 1,
            "conflict": is_opposed & is_pulled,
            "weak data": data.strength < 1,
        }
        return list(np.select([*cases.values()], [*cases], "prior matters").tolist())

    @property
    def sentence(self) -> str:
        """Which scalars move with the prior, and by how much."""
        sensitive, diagnoses = self.sensitive, dict(zip(self.names, self.diagnoses, strict=True))
        parts = []
        if sensitive:
            first = self.names.index(sensitive[0])
            parts.append(
                f"The prior matters for {_listed(sensitive)}. Doubling its weight would move the "
                f"mean of {sensitive[0]} by about {self.prior.shift[first]:+z.1f} sd, and its sd "
                f"by {math.expm1(self.prior.widening[first]):+z.0%}."
            )
        elif "robust" in diagnoses.values():
            parts.append(
                "The prior matters little: doubling its weight would move no mean by "
                f"{NOTABLE_SHIFT:g} sd, and no sd by {NOTABLE_NARROWING:.0%}."
            )
        readings = {
            "conflict": "The prior and the data pull {} in opposite directions.",
            "weak data": "The data say little about {}.",
            "unknown": "Nothing is known for {}, whose sd cannot be measured.",
        }
        for diagnosis, reading in readings.items():
            names = [self.names[i] for i in self.order if diagnoses[self.names[i]] == diagnosis]
            if names:
                parts.append(reading.format(_listed(names)))
        if self.unscaled:
            parts.append(f"The distribution of {_listed(self.unscaled)} was not scaled.")
        return " ".join(parts)

    def columns(self) -> dict[str, Any]:
        """One row for each scalar, unrounded."""
        rates = {
            f"{part}_{name}": values
            for part, response in (("prior", self.prior), ("likelihood", self.likelihood))
            for name, values in vars(response).items()
        }
        return {"name": list(self.names), **rates, "diagnosis": self.diagnoses}

    def to_dict(self) -> dict[str, Any]:
        scaled = {"priors": self.priors, "data": self.data, "unscaled": self.unscaled}
        return dict(plain({**scaled, "sensitive": self.sensitive, **self.columns()}))

    def blocks(self) -> list[Block]:
        diagnoses = self.diagnoses
        rows = [
            [self.names[i], diagnoses[i], *_cells(self.prior, i), *_cells(self.likelihood, i)]
            for i in self.order[:MAX_ROWS]
        ]
        header = ["", "", "prior: mean", "sd, %", "data: mean", "sd, %"]
        return [
            self.sentence,
            Table(header, rows, labels=2, omitted=len(self.names) - len(rows)),
            f"Each figure is a rate for a doubling of the power of the prior "
            f"({_listed(self.priors)}) or of the likelihood ({_listed(self.data)}). Means move in "
            "posterior sd, and each ± is a standard error.",
        ]


def _cells(response: Response, index: int) -> list[str]:
    ratio = math.exp(response.widening[index])
    return [
        with_error(response.shift[index], response.shift_error[index]),
        with_error(100 * (ratio - 1), 100 * ratio * response.widening_error[index]),
    ]


def _listed(names: Sequence[str]) -> str:
    if len(names) > _NAMED + 1:
        return f"{', '.join(names[:_NAMED])} and {len(names) - _NAMED:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
