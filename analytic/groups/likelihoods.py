"""All that sets groups of coins, of dice and of rates apart from each other."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ...problems import Array, Beta, Coins, Dice, Groups, Prior, Rates, Uniform
from ...problems import validation as valid
from ...problems.matching import aligned, labelled, labelled_rows
from ...problems.priors.record import settle
from ...problems.rate import poisson
from .. import coin, rate
from ..distributions import Distribution
from ..marginals import Marginals
from ..numerics.special import log_multinomial, log_orderings
from ..ordering import DIFFERENCE, LIFT, ODDS_RATIO, RATIO, GapMeasure
from ..predictive import Events, Heads, Predictive


class GroupLikelihood(ABC):
    """The data of some groups, and what follows from their kind. By default that is binomial."""

    measures: ClassVar[tuple[GapMeasure, ...]] = (DIFFERENCE, LIFT, ODDS_RATIO)
    """The contrasts that a summary shows."""
    design: ClassVar[str] = "trials"
    """The argument that says how much further data is meant."""

    def __init__(self, problem: Any) -> None:
        self.problem = problem
        self.data = np.array(self._totals(problem), float)
        """For each group, a row of the totals that its likelihood depends on."""

    @property
    def sizes(self) -> Array:
        """How much data each group has."""
        return self.sizes_of(self.data)

    @staticmethod
    def sizes_of(rows: Array) -> Array:
        """How much data each row of totals stands for."""
        return np.asarray(rows.sum(axis=1))

    @property
    def counts(self) -> Array:
        """What each scalar counts: a number for each group, or for dice a row of them."""
        return self.data[:, 0]

    def labels(self) -> dict[str, list[Any]]:
        """The columns that say which scalar each row of a table is about."""
        return {"group": list(self.problem.names)}

    def columns(self) -> dict[str, list[Any]]:
        """The data for those rows."""
        return {name: list(getattr(self.problem, name)) for name in self.problem.per_group}

    def with_data(self, rows: Array) -> Groups:
        """The problem with these rows of totals in place of `data`."""
        columns = dict(zip(self.problem.per_group, rows.T.tolist(), strict=True))
        return replace(self.problem, **columns)  # type: ignore[no-any-return]

    @abstractmethod
    def with_batch(self, *args: Any, **kwargs: Any) -> Groups:
        """The problem with further data."""

    @staticmethod
    def log_split(data: Array) -> Array:
        """log P(each group's counts | their totals), if the groups share one parameter.

        `data` may have leading axes, such as one for the steps of a sequence.
        """
        totals = data.sum(axis=-2)
        # Any θ gives the same ratio, and at the best fit no large terms cancel.
        theta = totals / np.maximum(totals.sum(axis=-1, keepdims=True), 1)
        each = log_multinomial(data, theta[..., None, :])
        return np.asarray(each.sum(axis=-1) - log_multinomial(totals, theta))

    @staticmethod
    def sampling_variance(sizes: Array, rates: Array) -> Array:
        """The variance of a count in data of each size, at a known rate."""
        return np.asarray(sizes * rates * (1 - rates))

    log_tail = staticmethod(coin.log_tail)
    """The log probability of more than a count, or of at most that, at a known rate."""

    def log_orderings(self) -> float:
        """The log of the number of sequences that have each group's counts."""
        return float(log_orderings(self.data).sum())

    def conjugate(self, prior: Prior) -> Any:
        """The prior as a distribution, if it may be conjugate. No other need be normalised yet."""
        return coin.prior_distribution(prior) if isinstance(prior, Uniform | Beta) else None

    def predictive(self, parameter: Distribution, size: Any, progressbar: bool) -> Predictive:
        """One group's count in further data of this size."""
        return Heads.of(parameter, size, self.problem.words, progressbar)

    def checked_size(self, size: Any) -> float:
        """The size of further data, if it is one."""
        return valid.count("trials", size)

    def variance(self, parameter: Marginals, size: Array) -> Array:
        """The variance of each count in further data of this size."""
        one_trial = parameter.mean() * parameter._mean_complement()
        return np.asarray(size * one_trial + size * (size - 1) * parameter.var())

    def simulate(self, values: Array, sizes: Array, rng: np.random.Generator) -> Array:
        """Counts in further data of these sizes, at these values of the parameters."""
        return np.asarray(rng.binomial(sizes, values))

    def in_words(self, value: float, digits: int = 3, gap: bool = False) -> str:
        """A group's parameter, or the gap between two, for a sentence."""
        shown = _rounded(100 * value, digits)
        if not gap:
            return f"{shown}%"
        return "1 percentage point" if shown == "1" else f"{shown} percentage points"

    def _aligned(self, **columns: Any) -> dict[str, Any]:
        """Columns in the groups' order. One with labels may leave groups out, which then get 0."""
        names = self.problem.names
        labels = [tuple(labelled(*each) or ()) for each in columns.items()]
        if not all(labels) and set(labels) - {(), names}:
            raise ValueError(
                f"only one of {' and '.join(columns)} has labels, in another order than the "
                "groups, so the other could follow either order: label it too"
            )
        return {name: aligned(name, given, names, default=0) for name, given in columns.items()}

    def _totals(self, problem: Any) -> Array:
        return np.transpose([getattr(problem, name) for name in problem.per_group])

    def _plus(self, batch: Groups) -> Groups:
        """The problem with this batch added to its totals, and to its rows if it has any."""
        more = self._totals(batch)
        updated = self.with_data(self._totals(self.problem) + more)
        if self.problem.rows:
            settle(updated, rows=self.problem.rows.with_batch(more))
        return updated


class CoinLikelihood(GroupLikelihood):
    """heads_j ~ Binomial(flips_j, θ_j)."""

    def with_batch(self, heads: Any = None, tails: Any = None) -> Groups:
        given = {side: x for side, x in {"heads": heads, "tails": tails}.items() if x is not None}
        zeros: dict[str, Any] = dict.fromkeys(Coins.per_group, [0] * len(self.data))
        return self._plus(Coins(**zeros | self._aligned(**given), names=self.problem.names))


class DieLikelihood(GroupLikelihood):
    """counts_j ~ Multinomial(rolls_j, θ_j)."""

    measures = ()  # A die has several probabilities, so there is no one contrast.

    @property
    def counts(self) -> Array:
        return self.data

    def labels(self) -> dict[str, list[Any]]:
        names, faces = self.problem.names, self.problem.faces
        return {"group": [name for name in names for _ in faces], "face": [*faces] * len(names)}

    def columns(self) -> dict[str, list[Any]]:
        return {"count": [count for row in self.problem.counts for count in row]}

    def with_data(self, rows: Array) -> Groups:
        return self.problem.with_counts(rows.tolist())  # type: ignore[no-any-return]

    def with_batch(self, counts: Any) -> Groups:
        names, faces = self.problem.names, self.problem.faces
        if (rows := labelled_rows("counts", counts)) is not None:
            counts = aligned("counts", rows, names, default=[0] * len(faces))
        return self._plus(Dice(counts, names, faces))

    def simulate(self, values: Array, sizes: Array, rng: np.random.Generator) -> Array:
        return rng.multinomial(sizes, values)

    def _totals(self, problem: Dice) -> Array:
        return np.array(problem.counts)


class RateLikelihood(GroupLikelihood):
    """events_j ~ Poisson(λ_j × exposure_j)."""

    measures = (DIFFERENCE, LIFT, RATIO)
    design = "exposure"

    @staticmethod
    def sizes_of(rows: Array) -> Array:
        return rows[:, 1]

    @staticmethod
    def sampling_variance(sizes: Array, rates: Array) -> Array:
        return np.asarray(sizes * rates)

    log_tail = staticmethod(rate.log_tail)  # type: ignore[assignment]

    def with_batch(self, events: Any, exposure: Any = 1.0) -> Groups:
        names = self.problem.names
        if np.isscalar(exposure):  # It is that of each group that the events are about.
            exposure = dict.fromkeys(labelled("events", events) or names, exposure)
        return self._plus(Rates(**self._aligned(events=events, exposure=exposure), names=names))

    @staticmethod
    def log_split(data: Array) -> Array:
        events, exposure = data[..., 0], data[..., 1]
        total = exposure.sum(axis=-1, keepdims=True)
        return log_multinomial(events, exposure / np.where(total > 0, total, 1))

    def log_orderings(self) -> float:
        return np.nan

    def conjugate(self, prior: Prior) -> Any:
        return rate.prior_distribution(prior)

    def predictive(self, parameter: Distribution, size: Any, progressbar: bool) -> Predictive:
        return Events.of(parameter, size, self.problem.words, progressbar)

    def checked_size(self, size: Any) -> float:
        return valid.positive("exposure", size, *valid.EXPOSURES)

    def variance(self, parameter: Marginals, size: Array) -> Array:
        return np.asarray(size * parameter.mean() + size**2 * parameter.var())

    def simulate(self, values: Array, sizes: Array, rng: np.random.Generator) -> Array:
        return poisson(values * sizes, rng)

    def in_words(self, value: float, digits: int = 3, gap: bool = False) -> str:
        shown = _rounded(value, digits)
        return f"{shown} per unit of {self.problem.words.size}" if gap else shown


def _rounded(value: float, digits: int) -> str:
    """To so many significant digits, as 12,500 and not 1.25e+04."""
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def likelihood_of(groups: Groups) -> GroupLikelihood:
    """The likelihood that these groups have."""
    if isinstance(groups, Dice):
        return DieLikelihood(groups)
    return RateLikelihood(groups) if isinstance(groups, Rates) else CoinLikelihood(groups)
