"""A rate: a count of events in an exposure, with a prior for the events in each unit of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import validation as valid
from .arrays import Array
from .origin import RATE_WORDS, Words
from .priors.compound import ByGroup, Updated, map_components
from .priors.foreign import foreign_rate_prior
from .priors.points import Discrete, Point
from .priors.rate import Gamma, HalfNormal, Jeffreys, LogNormal
from .priors.record import Prior, settle
from .priors.spelling import parse_rate_prior
from .problem import POSITIVE, Parameter, Single


@dataclass(frozen=True)
class Rate(Single):
    """events ~ Poisson(λ × exposure), with λ ~ prior.

    Parameters
    ----------
    events
        A count.
    exposure
        The time, area or population in which they were counted, in the unit that λ is to have.
    prior
        `Gamma`, `LogNormal`, `HalfNormal`, `Point`, a `Mixture` of them, its spelling, or the same
        from SciPy, PreliZ or PyMC. The default, `Jeffreys`, is improper and so has no evidence.

    Raises
    ------
    ValueError
        If there are events in no exposure, or the prior does not suit a rate.

    Examples
    --------
    >>> print(Rate(events=9, exposure=3))
    Rate: 9 events in an exposure of 3. Prior: jeffreys.
    """

    events: int
    exposure: float = 1.0
    prior: Prior = field(default_factory=Jeffreys)
    words: Words = field(default=RATE_WORDS, compare=False, repr=False, kw_only=True)

    prediction = "events in the next unit of exposure"
    counted, design, fair = "events", "exposure", None

    def __post_init__(self) -> None:
        events = valid.count("events", self.events)
        exposure = checked_exposure("exposure", self.exposure, events)
        settle(self, events=events, exposure=exposure, prior=rate_prior(self.prior))

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The events in each unit of exposure."""
        return (Parameter("rate", POSITIVE),)

    @property
    def counts(self) -> tuple[int]:
        """The one count."""
        return (self.events,)

    @staticmethod
    def size_of(totals: Array) -> Array:
        """The exposure in each row of events and exposure."""
        return totals[..., 1]

    def with_counts(self, counts: Iterable[int]) -> Self:
        """The same prior and exposure with another count."""
        (events,) = counts
        return replace(self, events=events)

    def simulate(self, values: Mapping[str, Array], rng: np.random.Generator) -> Self:
        """The same exposure again, at this rate."""
        return self.with_counts([int(poisson(values["rate"] * self.exposure, rng))])

    def without_data(self) -> Self:
        """The same prior before any exposure."""
        return replace(self, events=0, exposure=0)

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {"events": self.events, "exposure": self.exposure}

    def describe_data(self) -> str:
        """The data in words."""
        if self.words.from_table:
            return f"{self.words.rate(self.events, self.exposure)}."
        events = valid.counted(self.events, "event")
        return f"Rate: {events} in an exposure of {self.exposure:,.12g}."


def checked_exposure(name: str, exposure: Any, events: int) -> float:
    """An exposure that can hold `events`. It may be 0, for no data, only if they are 0."""
    if not events and valid.real(name, exposure, 0) == 0:
        return 0.0
    return valid.positive(name, exposure, *valid.EXPOSURES)


def poisson(mean: Array, rng: np.random.Generator) -> Array:
    """Poisson counts, if they can be within the limit of a count."""
    if np.max(mean) > valid.MAX_TRIALS:
        raise ValueError(
            f"the prior gives {np.max(mean):.3g} events in this exposure, "
            f"past the limit of {valid.MAX_TRIALS:,}"
        )
    return np.asarray(rng.poisson(mean))


def rate_prior(prior: Any) -> Prior:
    """`prior` as a record that suits a rate. None is Jeffreys' prior."""
    if prior is None:
        return Jeffreys()
    if not isinstance(prior, Prior):
        prior = parse_rate_prior(prior) if isinstance(prior, str) else foreign_rate_prior(prior)
    return map_components(prior, _for_a_rate)


def _for_a_rate(part: Prior) -> Prior:
    match part:
        case Gamma() | LogNormal() | HalfNormal() | Jeffreys() | Point(float()) | Discrete():
            return part
        case Updated(prior, (events, exposure)) if prior.proper:
            earlier = Rate(events, exposure, prior)
            return Updated(earlier.prior, (earlier.events, earlier.exposure))
        case ByGroup():
            raise ValueError(f"{part.describe()} is a prior for several groups, not for one rate")
    raise ValueError(
        f"{part.describe()} is not a prior for a rate: use Gamma, LogNormal, HalfNormal or Point"
    )
