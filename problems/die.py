"""A die: a count for each face, with a prior for the faces' probabilities."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from . import validation as valid
from .coin import counted
from .faces import aligned, is_named
from .labels import distinct_labels, label, labels_by_frequency, natural_order
from .priors.die import MAX_LOGISTIC_FACES, Dirichlet, LogisticNormal
from .priors.foreign import as_prior
from .priors.probability import Beta, Fair, Mixture, Point, Uniform, components, map_components
from .priors.record import Prior, settle


@dataclass(frozen=True)
class Die:
    """counts ~ Multinomial(sum(counts), θ), with θ ~ prior.

    Parameters
    ----------
    counts
        A count for each face, as a list or {face: count}. For raw rolls use `Die.from_rolls`.
    prior
        `Dirichlet`, `LogisticNormal`, `Point`, `Fair`, or a `Mixture` of them.
    faces
        Names for a list of counts; "1", "2", ... by default.

    Examples
    --------
    >>> Die.from_rolls([10, 2, 2], faces=[1, 2, 10]).counts
    (0, 2, 1)
    """

    counts: Sequence[int]
    prior: Prior = field(default_factory=lambda: Dirichlet(1))
    faces: Sequence[str] = ()

    def __post_init__(self) -> None:
        given: Any = self.counts
        names = valid.listed("faces", self.faces)
        if is_named(given):
            if names:
                raise ValueError(f"the counts name their faces, so leave out faces={names}")
            names, given = list(given.keys()), [number for _, number in given.items()]
        given = valid.listed("counts", given, valid.MAX_FACES)
        if len(given) < 2:
            raise ValueError(f"a die needs counts for two or more faces, not {valid.shown(given)}")
        faces = distinct_labels("faces", names or range(1, len(given) + 1), valid.MAX_FACES)
        valid.same_length(counts=given, faces=faces)
        counts = tuple(
            valid.count(f"the count of face {face!r}", number)
            for face, number in zip(faces, given, strict=True)
        )
        valid.count("the number of rolls", sum(counts))
        prior = map_components(as_prior(Uniform() if self.prior is None else self.prior), _for_dice)
        settle(self, counts=counts, faces=faces, prior=prior)
        self.components()

    @classmethod
    def from_rolls(
        cls, rolls: Iterable[Any], prior: Any = None, *, faces: int | Iterable[Any] | None = None
    ) -> Self:
        """A die from raw rolls. `faces` lists them all, or counts them from 1."""
        names, positions = read_rolls(rolls, faces)
        seen = Counter(positions)
        return cls([seen[position] for position in range(len(names))], prior, names)

    @property
    def trials(self) -> int:
        """The number of rolls."""
        return sum(self.counts)

    def components(self) -> list[tuple[float, Prior]]:
        """The prior's weighted components, each with one entry a face, in the die's order."""
        return [(weight, self._aligned(part)) for weight, part in components(self.prior)]

    def position(self, face: Any) -> int:
        """Where the face with this name stands."""
        if label(face) not in self.faces:
            raise ValueError(f"{face!r} is not among the faces {valid.shown(list(self.faces))}")
        return self.faces.index(label(face))

    def in_order(self, counts: Any) -> list[Any]:
        """A list or {face: count} as a list in the die's order. Faces left out count 0."""
        if not is_named(counts):
            ordered = valid.listed("counts", counts)
            valid.same_length(counts=ordered, faces=self.faces)
            return ordered
        by_position = {self.position(face): number for face, number in counts.items()}
        return [by_position.get(position, 0) for position in range(len(self.faces))]

    def reordered(self, faces: Sequence[str]) -> Self:
        """The same die and prior, with the faces in this order."""
        if tuple(faces) == self.faces:
            return self
        order = [self.position(face) for face in faces]

        def moved(part: Prior) -> Prior:
            lists = {key: np.array(value)[order] for key, value in vars(part).items() if value}
            if "correlation" in lists:
                lists["correlation"] = lists["correlation"][:, order]
            return replace(part, **lists)

        weights, parts = zip(*self.components(), strict=True)
        prior = Mixture(weights, [*map(moved, parts)]) if len(parts) > 1 else moved(parts[0])
        return type(self)([self.counts[index] for index in order], prior, faces)

    def with_counts(self, counts: Iterable[int]) -> Self:
        """The same prior and faces with other data."""
        return replace(self, counts=list(counts))

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {"faces": list(self.faces), "counts": list(self.counts)}

    def to_dict(self) -> dict[str, Any]:
        """The data and the prior."""
        return {**self.data(), "prior": str(self.prior)}

    def describe_data(self) -> str:
        """The data in words."""
        return f"Die: {counted(self.trials, 'roll')} of {len(self.faces):,} faces."

    def __str__(self) -> str:
        return f"{self.describe_data()} Prior: {self.prior}."

    def _aligned(self, part: Prior) -> Prior:
        faces = self.faces
        match part:
            case Fair():
                return Point([1 / len(faces)] * len(faces))
            case Point(value):
                return Point(aligned("the point", value, faces))
            case Dirichlet(alpha):
                return Dirichlet(aligned("alpha", alpha, faces))
            case LogisticNormal(mu, sigma, correlation):
                valid.count("the number of faces", len(faces), high=MAX_LOGISTIC_FACES)
                valid.same_length(correlation=correlation or faces, faces=faces)
                return LogisticNormal(
                    aligned("mu", mu, faces), aligned("sigma", sigma, faces), correlation
                )
        raise ValueError(f"{part} is a prior for a coin, not for a die")


def face_names(faces: Any) -> tuple[str, ...]:
    """The faces of a die, given as a list, or as a number that counts them from 1."""
    if isinstance(faces, Integral):
        faces = range(1, valid.count("faces", faces, 2, valid.MAX_FACES) + 1)
    return distinct_labels("faces", faces, valid.MAX_FACES)


def read_rolls(rolls: Iterable[Any], faces: Any = None) -> tuple[tuple[str, ...], list[int]]:
    """A die's faces, and the position among them of each raw roll, in order."""
    if faces is None:  # a pandas categorical knows its faces, those never rolled included
        faces = getattr(getattr(rolls, "dtype", None), "categories", None)
    items = valid.listed("rolls", rolls)
    labels = labels_by_frequency("rolls", items)
    seen = set(labels.values())
    names = face_names(natural_order(seen) if faces is None else faces)
    if strays := natural_order(seen - set(names)):
        raise ValueError(f"the roll {strays[0]!r} is not among the faces {valid.shown(names)}")
    positions = {name: position for position, name in enumerate(names)}
    return names, [positions[labels[item]] for item in items]


def _for_dice(part: Prior) -> Prior:
    """Give the uniform and Jeffreys priors their meaning for a die."""
    if isinstance(part, Point) and isinstance(part.value, float):
        raise ValueError(f"{part} is a prior for a coin: a die needs a probability for each face")
    if part == Uniform():
        return Dirichlet(1)
    return Dirichlet(0.5) if part == Beta(0.5, 0.5) else part
