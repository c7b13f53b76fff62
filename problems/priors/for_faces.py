"""Fit a prior to a die's faces, whether its numbers were given by name or by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import validation as valid
from ..faces import ByName, for_each_face
from .coin import Beta, Uniform
from .compound import ByGroup, Updated, map_components
from .die import MAX_LOGISTIC_FACES, Dirichlet, LogisticNormal
from .points import Fair, Point
from .rate import Gamma, Jeffreys
from .record import Prior, as_prior


def die_prior(prior: Any) -> Prior:
    """`prior` as a record that suits a die. None is the uniform prior."""
    return Dirichlet(1) if prior is None else map_components(as_prior(prior), _for_a_die)


def _for_a_die(part: Prior) -> Prior:
    match part:
        case Point(float()):
            raise ValueError(
                f"{part} is a prior for a coin: a die needs a probability for each face"
            )
        case Dirichlet() | LogisticNormal() | Point() | Fair():
            return part
        case Uniform(0, 1):
            return Dirichlet(1)
        case Beta(0.5, 0.5, 0, 1) | Jeffreys():
            return Dirichlet(0.5)
        case Updated(prior, counts):
            return Updated(_for_a_die(prior), counts)
    owner = {ByGroup: "several groups", Gamma: "a rate"}.get(type(part), "a coin")
    raise ValueError(f"{part.describe()} is a prior for {owner}, not for a die")


def in_face_order(part: Prior, faces: Sequence[str]) -> Prior:
    """One component of a die's prior, with a number for each of `faces`, in their order."""
    match part:
        case Point(value):
            return Point(for_each_face("the point", value, faces))
        case Dirichlet(alpha):
            return Dirichlet(for_each_face("alpha", alpha, faces))
        case LogisticNormal(mu, sigma, correlation):
            valid.count("the number of faces", len(faces), high=MAX_LOGISTIC_FACES)
            if correlation is not None:
                rows = for_each_face("correlation", correlation, faces)
                correlation = [for_each_face("correlation", row, faces) for row in rows]
            mu, sigma = for_each_face("mu", mu, faces), for_each_face("sigma", sigma, faces)
            return LogisticNormal(mu, sigma, correlation)
        case Updated(prior, counts):
            earlier = for_each_face("the earlier data", counts, faces)
            whole = valid.counts("the earlier count", list(earlier), "face", faces)
            return Updated(in_face_order(prior, faces), whole)
    return Point([1 / len(faces)] * len(faces))


def by_face(prior: Prior, faces: Sequence[str]) -> Prior:
    """The same prior with its lists, which are in the order of `faces`, given by name."""

    def named(value: Any) -> Any:
        if isinstance(value, Prior):
            return by_face(value, faces)
        is_list = isinstance(value, tuple)
        return ByName(zip(faces, map(named, value), strict=True)) if is_list else value

    return map_components(
        prior, lambda part: type(part)(**{name: named(x) for name, x in vars(part).items()})
    )


def depends_on_order(part: Prior) -> bool:
    """Whether a component would be another belief if the faces stood in another order."""

    def uneven(value: Any) -> bool:
        if isinstance(value, Prior):
            return depends_on_order(value)
        if not isinstance(value, tuple):
            return False
        numbers = np.array(value)
        if numbers.ndim == 2:
            numbers = numbers[~np.eye(len(numbers), dtype=bool)]
        return bool(numbers.min() < numbers.max())

    return any(map(uneven, vars(part).values()))
