"""Several coins, such as the arms of an A/B test."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import matching
from . import validation as valid
from .arrays import Array
from .coin import Coin, coin_prior, require_no_underflow
from .groups import Groups, Pooling
from .origin import COIN_WORDS, RowCounts, Words
from .priors.coin import Uniform
from .priors.compound import ByGroup, components
from .priors.points import Point
from .priors.record import Prior, settle
from .problem import UNIT, Parameter
from .validation import counted


@dataclass(frozen=True)
class Coins(Groups):
    """heads_j ~ Binomial(heads_j + tails_j, θ_j) for each group j.

    Parameters
    ----------
    heads, tails
        A count for each group: lists, or anything labelled by group, such as dicts or Series.
    names
        The groups, in order; by default the counts' labels, or "1", "2", ...
    prior
        The prior of each θ_j, of the shared θ, or of μ, according to `pooling`. With no pooling,
        {name: prior} gives each group its own.
    pooling
        "none": the θ_j are independent. "complete": they are equal.
        "partial": θ_j ~ Beta(μκ, (1 − μ)κ), with κ = 1/ρ − 1.
    rho_prior
        The prior of ρ under partial pooling; uniform by default.

    Raises
    ------
    ValueError
        If a count is not a whole number, labels do not match, or a prior does not suit.

    Examples
    --------
    >>> print(Coins(heads=[80, 50], tails=[1420, 950], names=["a", "b"]))
    Coins: 130 heads and 2,370 tails in 2 groups. Pooling: none. Prior: uniform.
    """

    heads: Sequence[int]
    tails: Sequence[int]
    names: Sequence[str] = ()
    prior: Prior = field(default_factory=Uniform)
    pooling: Pooling = "none"
    rho_prior: Prior = field(default_factory=Uniform)
    words: Words = field(default=COIN_WORDS, compare=False, repr=False, kw_only=True)
    rows: RowCounts | None = field(default=None, compare=False, repr=False, kw_only=True)

    prediction = Coin.prediction
    poolings = ("none", "partial", "complete")
    per_group = ("heads", "tails")

    def __post_init__(self) -> None:
        heads, tails = self._read_columns(heads=self.heads, tails=self.tails)
        settle(
            self,
            heads=valid.counts("heads", heads, "group", self.names),
            tails=valid.counts("tails", tails, "group", self.names),
            prior=self._read_prior(UNIT, coin_prior),
            rho_prior=coin_prior(self.rho_prior),
        )
        valid.count("the number of flips", self.trials)
        matching.refuse_total(self.names, self.heads, self.tails)
        self._check_priors()
        self._forget_stale_rows()

    def _check_priors(self) -> None:
        """Refuse priors that do not suit the pooling. Making a `Coin` checks its prior and data."""
        if self.pooling != "partial" and self.rho_prior != Uniform():
            raise ValueError(f"the prior {self.rho_prior} for rho needs partial pooling")
        if isinstance(self.prior, ByGroup):
            for index in range(len(self.names)):
                self.group(index)
        elif self.pooling == "none":
            require_no_underflow(self.prior, self.heads, self.tails)
        elif self.pooling == "complete":
            self.pooled()
        else:
            for prior in (self.prior, self.rho_prior):
                if any(isinstance(part, Point) for _, part in components(prior)):
                    raise ValueError(
                        f"partial pooling needs densities, but {prior} has point masses"
                    )

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Each group's θ, after the population's μ and ρ if pooling is partial."""
        population = ("mu", "rho") if self.pooling == "partial" else ()
        return (*(Parameter(name, UNIT) for name in population), *super().parameters)

    @property
    def trials(self) -> int:
        """The number of flips in all groups."""
        return sum(self.heads) + sum(self.tails)

    @property
    def counts(self) -> tuple[int, ...]:
        """The count of each outcome: every group's heads, then every group's tails."""
        return (*self.heads, *self.tails)

    def with_counts(self, counts: Iterable[int]) -> Self:
        """The same priors and groups with other data."""
        counts, groups = list(counts), len(self.names)
        return replace(self, heads=counts[:groups], tails=counts[groups:])

    def simulate(self, values: Mapping[str, Array], rng: np.random.Generator) -> Self:
        """As many flips again in each group, at these θ."""
        trials = np.add(self.heads, self.tails)
        heads = rng.binomial(trials, values["theta"])
        return replace(self, heads=heads.tolist(), tails=(trials - heads).tolist())

    def group(self, index: int) -> Coin:
        """One group on its own, with its prior."""
        return Coin(self.heads[index], self.tails[index], self.prior_of(index), words=self.words)

    def pooled(self) -> Coin:
        """All the groups as one coin."""
        return Coin(sum(self.heads), sum(self.tails), self.prior, words=self.words)

    def to_dict(self) -> dict[str, Any]:
        """The data, the pooling and the priors."""
        rho = {"rho_prior": str(self.rho_prior)} if self.pooling == "partial" else {}
        return {**super().to_dict(), **rho}

    def describe_data(self) -> str:
        """The data in words."""
        if self.words.from_table:
            return self._in_groups(self.words.share(sum(self.heads), self.trials))
        flips = f"{counted(sum(self.heads), 'head')} and {counted(sum(self.tails), 'tail')}"
        return f"Coins: {flips} in {counted(len(self.names), 'group')}."

    def __str__(self) -> str:
        if self.pooling != "partial":
            return super().__str__()
        priors = f"mu ~ {self.prior.describe()}, rho ~ {self.rho_prior.describe()}"
        return f"{self.describe_data()} Pooling: partial. Priors: {priors}."
