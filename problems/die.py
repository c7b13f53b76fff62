"""A die: a count for each face, with a prior for the faces' probabilities."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from . import matching
from . import validation as valid
from .arrays import Array
from .errors import InputError, Remedy
from .labels import distinct_labels, is_number, label, outcomes
from .origin import DIE_WORDS, Words
from .priors.compound import components
from .priors.die import Dirichlet
from .priors.for_faces import by_face, depends_on_order, die_prior, in_face_order
from .priors.record import Prior, settle
from .problem import SIMPLEX, Parameter, Problem, Single


@dataclass(frozen=True)
class Die(Single):
    """counts ~ Multinomial(sum(counts), θ), with θ ~ prior.

    Parameters
    ----------
    counts
        A count for each face: a list, or anything labelled by face, such as a dict or a Series.
        For raw rolls use `Die.from_rolls`.
    prior
        `Dirichlet`, `LogisticNormal`, `Point`, `Fair`, or a `Mixture` of them.
    faces
        The faces, in order; by default the labels of `counts`, or "1", "2", ... A face that
        labelled counts leave out never came up.

    Raises
    ------
    ValueError
        If a count is not a whole number, labels do not match, or the prior does not suit the die.

    Examples
    --------
    >>> Die.from_rolls([10, 2, 2], faces=[1, 2, 10]).counts
    (0, 2, 1)
    """

    counts: Sequence[int]
    prior: Prior = field(default_factory=lambda: Dirichlet(1))
    faces: Sequence[str] = ()
    words: Words = field(default=DIE_WORDS, compare=False, repr=False, kw_only=True)

    prediction = "P(next trial)"

    def __post_init__(self) -> None:
        given: Any = self.counts
        stated: Any = face_names(self.faces) if isinstance(self.faces, Integral) else self.faces
        if stated is None or (isinstance(stated, tuple | list) and not stated):
            stated = levels(getattr(given, "index", None))
        faces, (numbers,) = matching.named_columns(
            "faces", stated, valid.MAX_FACES, default=0, counts=given
        )
        if len(faces) < 2:
            raise ValueError(f"a die needs counts for two or more faces, not {numbers}")
        counts = valid.counts("the count", numbers, "face", faces)
        valid.count("the number of rolls", sum(counts))
        if stated is None:
            matching.refuse_total(faces, counts)
        settle(self, counts=counts, faces=faces, prior=die_prior(self.prior))
        self.components()  # This refuses a prior that does not suit the faces.
        if stated is None and _is_sorted_by_count(given):
            self.require_stated_order()

    @classmethod
    def from_rolls(
        cls, rolls: Iterable[Any], prior: Any = None, *, faces: int | Iterable[Any] | None = None
    ) -> Self:
        """A die from raw rolls. `faces` lists them all, or counts them from 1.

        Without `faces`, they are a Categorical's levels; or else numbers come first, by size, and
        words follow in the order in which they first came up.
        """
        names, indices = read_rolls(rolls, faces)
        seen = Counter(indices)
        die = cls([seen[index] for index in range(len(names))], prior, names)
        if faces is None and levels(rolls) is None:
            die.require_stated_order()
        return die

    def require_stated_order(self) -> None:
        """Refuse an uneven prior given by position. For faces in an order that nobody chose."""
        numbered = all(map(is_number, self.faces))
        if numbered and list(self.faces) == sorted(self.faces, key=float):
            return
        if any(depends_on_order(part) for _, part in components(self.prior)):
            raise InputError(
                f"the prior {self.prior.describe()} goes by position, but nothing fixes the order "
                f"of the faces {valid.shown(list(self.faces))}: list them with ",
                Remedy("faces"),
                ", or give the prior's numbers by name, as {face: number, ...}",
            )

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The probability of each face."""
        return (Parameter.labelled("theta", SIMPLEX, face=self.faces),)

    @property
    def trials(self) -> int:
        """The number of rolls."""
        return sum(self.counts)

    def components(self) -> list[tuple[float, Prior]]:
        """The prior's weighted components, each with one entry a face, in the die's order."""
        return [(w, in_face_order(part, self.faces)) for w, part in components(self.prior)]

    def index(self, face: Any) -> int:
        """Where the face with this name stands."""
        if label(face) not in self.faces:
            raise ValueError(f"{face!r} is not among the faces {valid.shown(list(self.faces))}")
        return self.faces.index(label(face))

    def in_order(self, counts: Any) -> list[Any]:
        """A list, or anything labelled by face, in the die's order. Faces left out count 0."""
        return matching.aligned("counts", counts, self.faces, default=0)

    def ordered_like(self, other: Problem) -> Self:
        """This die and its prior with the faces in `other`'s order, if it has the same ones."""
        if not (isinstance(other, Die) and matching.is_shuffle(other.faces, self.faces)):
            return self
        counts = dict(zip(self.faces, self.counts, strict=True))
        return self._with(counts=counts, prior=by_face(self.prior, self.faces), faces=other.faces)

    def with_counts(self, counts: Iterable[int]) -> Self:
        """The same prior and faces with other data."""
        return replace(self, counts=self.in_order(counts))

    def simulate(self, values: Mapping[str, Array], rng: np.random.Generator) -> Self:
        """As many rolls again, at these probabilities."""
        theta = np.asarray(values["theta"])
        return self.with_counts(rng.multinomial(self.trials, theta / theta.sum()))

    def without_data(self) -> Self:
        """The same prior and faces before any rolls."""
        return self.with_counts([0] * len(self.faces))

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {"faces": list(self.faces), "counts": list(self.counts)}

    def describe_data(self) -> str:
        """The data in words."""
        if self.words.from_table:
            return f"{self.words.values(self.trials, len(self.faces))}."
        return f"Die: {valid.counted(self.trials, 'roll')} of {len(self.faces):,} faces."


def face_names(faces: Any) -> tuple[str, ...]:
    """The faces of a die, given as a list, or as a number that counts them from 1."""
    if isinstance(faces, Integral):
        faces = range(1, valid.count("faces", faces, 2, valid.MAX_FACES) + 1)
    return distinct_labels("faces", faces, valid.MAX_FACES)


def levels(values: Any) -> list[Any] | None:
    """The levels of a pandas Categorical or a Polars Enum, seen or not; otherwise None."""
    dtype: Any = getattr(values, "dtype", None)
    return list(dtype.categories) if type(dtype).__name__ in ("CategoricalDtype", "Enum") else None


def read_rolls(rolls: Iterable[Any], faces: Any = None) -> tuple[tuple[str, ...], list[int]]:
    """A die's faces, and the index among them of each raw roll, in order."""
    faces = levels(rolls) if faces is None else faces
    stated = () if faces is None else face_names(faces)
    items = valid.listed("rolls", rolls)
    labels = outcomes("rolls", items, stated)
    seen = list(dict.fromkeys(labels.values()))
    numbers = sorted(filter(is_number, seen), key=float)
    names = stated or face_names([*numbers, *(face for face in seen if not is_number(face))])
    indices = {name: index for index, name in enumerate(names)}
    if strays := [face for face in seen if face not in indices]:
        raise ValueError(f"the roll {strays[0]!r} is not among the faces {valid.shown(names)}")
    return names, [indices[labels[item]] for item in items]


def _is_sorted_by_count(counts: Any) -> bool:
    """Whether `counts` come from pandas' `value_counts`, whose order the data chose."""
    if getattr(counts, "name", None) != "count" or not hasattr(counts, "iloc"):
        return False
    return bool(matching.labelled("counts", counts) and counts.is_monotonic_decreasing)
