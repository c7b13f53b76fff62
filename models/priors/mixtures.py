"""A prior as point masses and densities.

The exact side splits a mixture with code of its own, so that a fault in either shows in a check.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problems import Array, ByGroup, Discrete, Gamma, Mixture, Point, Prior


def weights_of(prior: Prior) -> dict[Prior, float]:
    """Each distinct point or density in a prior, with its probability."""

    def leaves(part: Prior, weight: float) -> Iterator[tuple[Prior, float]]:
        match part:
            case Mixture(weights, parts):
                for inner, share in zip(parts, weights, strict=True):
                    yield from leaves(inner, weight * share)
            case Discrete(values, weights):
                yield from zip(map(Point, values), weight * np.array(weights), strict=True)
            case _:
                yield part, weight

    found: dict[Prior, float] = defaultdict(float)
    for leaf, weight in leaves(prior, 1.0):
        if weight > 0:
            found[leaf] += weight
    return dict(found)


@dataclass(frozen=True)
class SplitPrior:
    """The priors of some groups. If they share one, there is a single row for them all."""

    points: Array
    """Every value that is a point mass in any group's prior."""
    chances: Array
    """Shaped (row, point + 1): each point's probability, and last that of the densities."""
    densities: list[dict[Prior, float]]
    """For each row, its densities with their probabilities."""

    @classmethod
    def of(cls, prior: Prior, names: Sequence[str] = ()) -> Self:
        """Split a prior, or that of each of the groups with these names."""
        own = [prior.priors[name] for name in names] if isinstance(prior, ByGroup) else [prior]
        rows = [weights_of(each) for each in own]
        points = [*dict.fromkeys(part for row in rows for part in row if isinstance(part, Point))]
        densities = [{p: w for p, w in row.items() if not isinstance(p, Point)} for row in rows]
        chances = [
            [*(row.get(point, 0.0) for point in points), sum(rest.values())]
            for row, rest in zip(rows, densities, strict=True)
        ]
        return cls(np.array([point.value for point in points]), np.array(chances), densities)

    @property
    def is_certain(self) -> bool:
        """Whether it is one point, and nothing else."""
        return len(self.points) == 1 and not any(self.densities)

    def slab(self) -> Self:
        """The densities alone, renormalised. A group that has none borrows another's."""
        proper = (row for row in self.densities if row and all(part.proper for part in row))
        for_a_rate: dict[Prior, float] = {Gamma(1, 1): 1.0}  # Only a rate's can be improper.
        spare = next(proper, for_a_rate)
        rows = [row or spare for row in self.densities]
        rows = [{part: w / sum(row.values()) for part, w in row.items()} for row in rows]
        return type(self)(self.points[:0], np.ones((len(rows), 1)), rows)

    def by_density(self, groups: int) -> dict[Prior, Array]:
        """Each distinct density, with its probability in each of the groups."""
        found: dict[Prior, Array] = defaultdict(lambda: np.zeros(len(self.densities)))
        for index, row in enumerate(self.densities):
            for part, weight in row.items():
                found[part][index] = weight
        return {part: np.broadcast_to(weights, groups) for part, weights in found.items()}

    def component_of(self, values: Array) -> Array:
        """Which point each value is, or one past the last. Groups are on the last such axis."""
        entries = tuple(range(1 - self.points.ndim, 0))
        found = np.full(values.shape[: values.ndim - len(entries)], len(self.points))
        for index, point in enumerate(self.points):
            found[(values == point).all(axis=entries) & (self.chances[:, index] > 0)] = index
        return found
