"""Numbers given for a die's faces: one for all, a list in order, or a mapping by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from . import matching
from .validation import MAX_FACES, listed, shown

T = TypeVar("T")


class ByName(Mapping[str, T]):
    """An immutable mapping from labels."""

    def __init__(self, items: Iterable[tuple[str, T]]) -> None:
        self._items = dict(items)

    def __getitem__(self, name: str) -> T:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


PerFace = float | tuple[float, ...] | ByName[float]


def per_face(name: str, values: Any, check: Callable[[str, Any], float]) -> PerFace:
    """Validate each number with `check`, keeping the form in which they were given."""
    if (by_face := matching.labelled(name, values)) is not None:
        return ByName((face, check(f"{name} for face {face!r}", x)) for face, x in by_face.items())
    scalar = isinstance(values, str) or getattr(values, "ndim", None) == 0
    if isinstance(values, Iterable) and not scalar:
        return tuple(check(f"each of {name}", item) for item in listed(name, values, MAX_FACES))
    return check(name, values)


def for_each_face(name: str, values: Any, faces: Sequence[str]) -> tuple[Any, ...]:
    """What `per_face` gave, as one entry for each face, in the die's order."""
    if isinstance(values, ByName):
        if set(values) != set(faces):
            raise ValueError(
                f"{name} names the faces {shown(list(values))}, "
                f"but the die's are {shown(list(faces))}"
            )
        return tuple(values[face] for face in faces)
    if not isinstance(values, tuple):
        return (values,) * len(faces)
    if len(values) != len(faces):
        raise ValueError(
            f"{name} has {len(values):,} values, {shown(list(values))}, "
            f"but the die has {len(faces):,} faces"
        )
    return values
