"""Several coins, such as the arms of an A/B test, and how much they have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from . import validation as valid
from .coin import Coin, coin_prior, counted
from .labels import distinct_labels, label
from .priors.probability import Point, Uniform, components
from .priors.record import Prior, settle

Pooling = Literal["none", "partial", "complete"]


@dataclass(frozen=True)
class Coins:
    """heads_j ~ Binomial(heads_j + tails_j, θ_j) for each group j.

    Parameters
    ----------
    heads, tails
        A count for each group.
    names
        The groups' names; "1", "2", ... by default.
    prior
        The prior of each θ_j, of the shared θ, or of μ, according to `pooling`.
    pooling
        "none": the θ_j are independent. "complete": they are equal.
        "partial": θ_j ~ Beta(μκ, (1 − μ)κ), with κ = 1/ρ − 1.
    rho_prior
        The prior of ρ under partial pooling; uniform by default.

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

    def __post_init__(self) -> None:
        heads = valid.listed("heads", self.heads, valid.MAX_GROUPS)
        tails = valid.listed("tails", self.tails, valid.MAX_GROUPS)
        given = [] if self.names is None else valid.listed("names", self.names)
        names = (
            distinct_labels("names", given, valid.MAX_GROUPS)
            if given
            else tuple(map(str, range(1, len(heads) + 1)))
        )
        valid.same_length(heads=heads, tails=tails)
        valid.same_length(heads=heads, names=names)
        if not heads:
            raise ValueError("there must be at least one group, but heads and tails are empty")
        if self.pooling not in get_args(Pooling):
            raise ValueError(f"pooling must be none, partial or complete, not {self.pooling!r}")
        settle(
            self,
            heads=_counts("heads", heads, names),
            tails=_counts("tails", tails, names),
            names=names,
            prior=coin_prior(self.prior),
            rho_prior=coin_prior(self.rho_prior),
        )
        valid.count("the number of flips", self.trials)
        self._check_priors()

    def _check_priors(self) -> None:
        if self.pooling != "partial" and self.rho_prior != Uniform():
            raise ValueError(f"the prior {self.rho_prior} for rho needs partial pooling")
        for prior in (self.prior, self.rho_prior) if self.pooling == "partial" else ():
            if any(isinstance(part, Point) for _, part in components(prior)):
                raise ValueError(f"partial pooling needs densities, but {prior} has point masses")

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

    def position(self, name: Any) -> int:
        """Where the group with this name stands."""
        if label(name) not in self.names:
            raise ValueError(f"{name!r} is not among the groups {valid.shown(list(self.names))}")
        return self.names.index(label(name))

    def group(self, position: int) -> Coin:
        """One group on its own."""
        return Coin(self.heads[position], self.tails[position], self.prior)

    def pooled(self) -> Coin:
        """All groups as one coin."""
        return Coin(sum(self.heads), sum(self.tails), self.prior)

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {"names": list(self.names), "heads": list(self.heads), "tails": list(self.tails)}

    def to_dict(self) -> dict[str, Any]:
        """The data, the pooling and the priors."""
        rho = {"rho_prior": str(self.rho_prior)} if self.pooling == "partial" else {}
        return {**self.data(), "pooling": self.pooling, "prior": str(self.prior), **rho}

    def describe_data(self) -> str:
        """The data in words."""
        flips = f"{counted(sum(self.heads), 'head')} and {counted(sum(self.tails), 'tail')}"
        return f"Coins: {flips} in {counted(len(self.names), 'group')}."

    def __str__(self) -> str:
        partial = f"Priors: mu ~ {self.prior}, rho ~ {self.rho_prior}"
        priors = partial if self.pooling == "partial" else f"Prior: {self.prior}"
        return f"{self.describe_data()} Pooling: {self.pooling}. {priors}."


def _counts(what: str, values: list[Any], names: Sequence[str]) -> tuple[int, ...]:
    if set(map(type, values)) == {int}:
        array = np.asarray(values)
        if array.min() >= 0 and array.max() <= valid.MAX_TRIALS:
            return tuple(values)
    return tuple(
        valid.count(f"{what} of group {name!r}", value)
        for name, value in zip(names, values, strict=True)
    )
