"""Priors that are made of other priors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import validation as valid
from ..faces import ByName, per_face
from ..matching import labelled, side_by_side
from .points import Discrete, Fair, Point
from .record import Prior, as_prior, settle, spell


@dataclass(frozen=True, repr=False)
class Mixture(Prior):
    """One of `components` holds. `weights` are their probabilities, or whole-number odds.

    Examples
    --------
    >>> print(Mixture([0.5, 0.5], [Point(0.5), "uniform"]))
    0.5*point(0.5) + 0.5*uniform
    """

    weights: Sequence[float]
    components: Sequence[Prior]

    def __post_init__(self) -> None:
        _, (weights, given) = side_by_side(weights=self.weights, components=self.components)
        parts = tuple(map(as_prior, given))
        for part in parts:
            if isinstance(part, ByGroup) or not part.proper:
                kind = "for several groups" if part.proper else "improper"
                raise ValueError(f"{part} is {kind}, so it can have no weight in a mixture")
        settle(self, weights=valid.probabilities("a mixture's weights", weights), components=parts)

    def __str__(self) -> str:
        return " + ".join(
            f"{spell(weight)}*{f'({part})' if isinstance(part, Mixture) else part}"
            for weight, part in zip(self.weights, self.components, strict=True)
        )


@dataclass(frozen=True, repr=False)
class Updated(Prior):
    """A density after some earlier data: a posterior that has no name of its own, as a prior.

    `data` are a coin's heads and tails, a rate's events and exposure, or a die's counts.

    Examples
    --------
    >>> print(Updated("truncnormal(0.5, 0.1)", [7, 3]))
    updated(truncnormal(0.5, 0.1), [7, 3])
    """

    spelling = "updated"
    prior: Prior
    data: Any

    def __post_init__(self) -> None:
        prior = as_prior(self.prior)
        if isinstance(prior, Mixture | Updated | ByGroup | Point | Fair | Discrete):
            raise ValueError(f"only a single density can be updated, not {prior.describe()}")
        data = per_face("the earlier data", self.data, lambda name, x: valid.real(name, x, 0))
        if isinstance(data, float):
            raise ValueError(f"the earlier data must be a list, not {valid.shown(self.data)}")
        settle(self, prior=prior, data=data)


@dataclass(frozen=True, repr=False)
class ByGroup(Prior):
    """A prior for each group, by name. A dict given as a prior becomes one of these.

    Examples
    --------
    >>> print(ByGroup({"control": "beta(11, 32)", "new": "uniform"}))
    {'control': beta(11, 32), 'new': uniform}
    """

    priors: Mapping[str, Prior]

    def __post_init__(self) -> None:
        given = labelled("prior", self.priors) or {}
        settle(self, priors=ByName((name, as_prior(each)) for name, each in given.items()))

    @property
    def proper(self) -> bool:
        """Whether every group's prior is."""
        return all(prior.proper for prior in self.priors.values())

    def __str__(self) -> str:
        return spell(self.priors)


as_prior.register(Mapping, ByGroup)


def components(prior: Prior) -> list[tuple[float, Prior]]:
    """A prior as a flat list of (weight, point or density), without the weightless."""
    match prior:
        case Mixture(weights, parts):
            pairs = zip(weights, parts, strict=True)
            return [(w * v, leaf) for w, part in pairs for v, leaf in components(part) if w * v]
        case Discrete(values, weights):
            return [(w, Point(value)) for w, value in zip(weights, values, strict=True) if w]
    return [(1.0, prior)]


def map_components(prior: Prior, change: Callable[[Prior], Prior]) -> Prior:
    """Apply `change` to a prior, or to every component of a mixture."""
    if isinstance(prior, Mixture):
        return Mixture(prior.weights, [map_components(part, change) for part in prior.components])
    return change(prior)
