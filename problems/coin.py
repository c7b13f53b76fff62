"""A coin: counts of heads and tails, with a prior for its chance of heads."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import validation as valid
from .arrays import Array
from .labels import heads_among, label, outcomes
from .origin import COIN_WORDS, Words
from .priors.coin import Beta, TruncatedNormal, Uniform
from .priors.compound import ByGroup, Updated, components, map_components
from .priors.family import Family
from .priors.function import LogDensity
from .priors.points import Discrete, Fair, Point, as_probabilities
from .priors.rate import Gamma, HalfNormal, Jeffreys, LogNormal
from .priors.record import CoinDensity, Prior, as_prior, settle
from .problem import UNIT, Parameter, Single
from .validation import counted


@dataclass(frozen=True)
class Coin(Single):
    """heads ~ Binomial(heads + tails, θ), with θ ~ prior.

    Parameters
    ----------
    heads, tails
        Counts. For raw flips use `Coin.from_flips`.
    prior
        One of our priors, its spelling, a SciPy, PreliZ or PyMC distribution, or a log density.

    Raises
    ------
    ValueError
        If a count is not a whole number from 0 to 1e13, or the prior does not suit a coin.

    Examples
    --------
    >>> print(Coin.from_flips("HHTH"))
    Coin: 3 heads and 1 tail. Prior: uniform.
    """

    heads: int = 0
    tails: int = 0
    prior: Prior = field(default_factory=Uniform)
    words: Words = field(default=COIN_WORDS, compare=False, repr=False, kw_only=True)

    prediction = "P(next trial)"

    def __post_init__(self) -> None:
        heads, tails = valid.count("heads", self.heads), valid.count("tails", self.tails)
        valid.count("the number of flips", heads + tails)
        settle(self, heads=heads, tails=tails, prior=coin_prior(self.prior))
        require_no_underflow(self.prior, heads, tails)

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
        heads = read_flips(flips, success)
        return cls.from_trials(int(heads.sum()), len(heads), prior)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The chance of heads."""
        return (Parameter("theta", UNIT),)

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

    def simulate(self, values: Mapping[str, Array], rng: np.random.Generator) -> Self:
        """As many flips again, at this θ."""
        heads = int(rng.binomial(self.trials, values["theta"]))
        return self.with_counts((heads, self.trials - heads))

    def without_data(self) -> Self:
        """The same prior before any flips."""
        return self.with_counts((0, 0))

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {"heads": self.heads, "tails": self.tails}

    def describe_data(self) -> str:
        """The data in words."""
        if self.words.from_table:
            return f"{self.words.share(self.heads, self.trials)}."
        return f"Coin: {counted(self.heads, 'head')} and {counted(self.tails, 'tail')}."


def coin_prior(prior: Any) -> Prior:
    """`prior` as a record that suits a coin. None is the uniform prior."""
    return Uniform() if prior is None else map_components(as_prior(prior), _for_a_coin)


def _for_a_coin(part: Prior) -> Prior:
    match part:
        case CoinDensity():
            return part
        case Point(float()) | Discrete():
            return as_probabilities(part)
        case Fair():
            return Point(0.5)
        case Jeffreys():
            return Beta(0.5, 0.5)
        case HalfNormal(sigma):
            return TruncatedNormal(0, sigma)
        case LogNormal(mu, sigma):
            return Family("lognorm", [sigma], scale=math.exp(mu))
        case Updated(prior, (heads, tails)):
            earlier = Coin(heads, tails, prior)
            return Updated(earlier.prior, earlier.counts)
        case Gamma(alpha):
            raise ValueError(
                f"{part} is a prior for a rate: for a coin, write gamma({alpha:g}, scale=...)"
            )
    owner = "several groups" if isinstance(part, ByGroup) else "a die"
    raise ValueError(f"{part.describe()} is a prior for {owner}, not for a coin")


def require_no_underflow(prior: Prior, heads: Any, tails: Any) -> None:
    """Refuse a prior written as a function if it underflows where a posterior lies."""
    for _, part in components(prior):
        match part:
            case LogDensity():
                part.require_no_underflow(heads, tails)
            case Updated(LogDensity() as function, (earlier_heads, earlier_tails)):
                function.require_no_underflow(
                    np.add(heads, earlier_heads), np.add(tails, earlier_tails)
                )


def read_flips(flips: Iterable[Any], success: Any = None) -> Array:
    """Raw flips, in order, as True for heads. A string is read one letter at a time."""
    if type(flips) is np.ndarray and flips.ndim == 1 and flips.dtype.kind in "biu":
        # None of these can be missing, and NumPy counts a million ten times as fast.
        values, counts = np.unique(flips, return_counts=True)
        by_label = {label(value): value for value in values[np.argsort(-counts)].tolist()}
        return np.isin(flips, [by_label[each] for each in heads_among(by_label, success)])
    if isinstance(flips, str):
        flips = [letter for letter in flips if not letter.isspace() and letter != ","]
    items = valid.listed("flips", flips)
    labels = outcomes("flips", items, stated=[] if success is None else [success])
    heads = heads_among([labels[item] for item, _ in Counter(items).most_common()], success)
    return np.array([labels[item] in heads for item in items], dtype=bool)
