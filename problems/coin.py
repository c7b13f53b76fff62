"""A coin: counts of heads and tails, with a prior for its chance of heads."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from . import validation as valid
from .labels import heads_among, labels_by_frequency
from .priors.die import Dirichlet, LogisticNormal
from .priors.foreign import as_prior
from .priors.probability import Fair, Point, Uniform, map_components
from .priors.record import Prior, settle


@dataclass(frozen=True)
class Coin:
    """heads ~ Binomial(heads + tails, θ), with θ ~ prior.

    Parameters
    ----------
    heads, tails
        Counts. For raw flips use `Coin.from_flips`.
    prior
        One of our priors, its spelling, a SciPy, PreliZ or PyMC distribution, or a log density.

    Examples
    --------
    >>> print(Coin.from_flips("HHTH"))
    Coin: 3 heads and 1 tail. Prior: uniform.
    """

    heads: int = 0
    tails: int = 0
    prior: Prior = field(default_factory=Uniform)

    def __post_init__(self) -> None:
        heads, tails = valid.count("heads", self.heads), valid.count("tails", self.tails)
        valid.count("the number of flips", heads + tails)
        settle(self, heads=heads, tails=tails, prior=coin_prior(self.prior))

    @classmethod
    def from_trials(cls, heads: int, trials: int, prior: Any = None) -> Self:
        """A coin that gave `heads` heads in `trials` flips."""
        heads, trials = valid.count("heads", heads), valid.count("trials", trials)
        if heads > trials:
            raise ValueError(f"{heads} heads cannot come from {trials} trials")
        return cls(heads, trials - heads, prior)

    @classmethod
    def from_flips(cls, flips: Iterable[Any], prior: Any = None, *, success: Any = None) -> Self:
        """A coin from raw flips: 1/0, true/false, yes/no, H/T, or any pair with `success`."""
        outcomes = read_flips(flips, success)
        return cls(sum(outcomes), len(outcomes) - sum(outcomes), prior)

    @property
    def trials(self) -> int:
        """The number of flips."""
        return self.heads + self.tails

    @property
    def counts(self) -> tuple[int, int]:
        """The count of each outcome."""
        return self.heads, self.tails

    def with_counts(self, counts: Iterable[int]) -> Self:
        """The same prior with other data."""
        heads, tails = counts
        return replace(self, heads=heads, tails=tails)

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {"heads": self.heads, "tails": self.tails}

    def to_dict(self) -> dict[str, Any]:
        """The data and the prior."""
        return {**self.data(), "prior": str(self.prior)}

    def describe_data(self) -> str:
        """The data in words."""
        return f"Coin: {counted(self.heads, 'head')} and {counted(self.tails, 'tail')}."

    def __str__(self) -> str:
        return f"{self.describe_data()} Prior: {self.prior}."


def counted(number: int, noun: str) -> str:
    """A count with its noun, such as "1 head" or "5,067 heads"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def coin_prior(prior: Any) -> Prior:
    """`prior` as a record that suits a coin. None is the uniform prior."""

    def suited(part: Prior) -> Prior:
        for_dice = isinstance(part, Point) and not isinstance(part.value, float)
        if for_dice or isinstance(part, Dirichlet | LogisticNormal):
            raise ValueError(f"{part} is a prior for a die, not for a coin")
        return Point(0.5) if isinstance(part, Fair) else part

    return Uniform() if prior is None else map_components(as_prior(prior), suited)


def read_flips(flips: Iterable[Any], success: Any = None) -> list[bool]:
    """Raw flips, in order, as True for heads. A string is read one letter at a time."""
    if isinstance(flips, str):
        flips = [letter for letter in flips if not letter.isspace() and letter != ","]
    items = valid.listed("flips", flips)
    labels = labels_by_frequency("flips", items)
    heads = heads_among(labels.values(), success)
    return [labels[item] in heads for item in items]
