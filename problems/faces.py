"""Numbers given for a die's faces: one for all, a list in order, or a mapping by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .labels import distinct_labels
from .validation import MAX_FACES, listed, shown


class ByName(Mapping[str, float]):
    """An immutable mapping from faces to numbers."""

    def __init__(self, items: Iterable[tuple[str, float]]) -> None:
        self._items = dict(items)

    def __getitem__(self, face: str) -> float:
        return self._items[face]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


PerFace = float | tuple[float, ...] | ByName


def is_named(values: Any) -> bool:
    """Whether `values` is a mapping, or a pandas Series with labels of its own."""
    numbered = type(getattr(values, "index", None)).__name__ == "RangeIndex"
    return hasattr(values, "keys") and not numbered


def per_face(name: str, values: Any, check: Callable[[str, Any], float]) -> PerFace:
    """Validate each number with `check`, keeping the form in which they were given."""
    if is_named(values):
        faces = distinct_labels(f"the faces of {name}", list(values.keys()), MAX_FACES)
        numbers = (check(f"{name} for face {face!r}", item) for face, item in values.items())
        return ByName(zip(faces, numbers, strict=True))
    scalar = isinstance(values, str) or getattr(values, "ndim", None) == 0
    if isinstance(values, Iterable) and not scalar:
        return tuple(check(f"each of {name}", item) for item in listed(name, values, MAX_FACES))
    return check(name, values)


def aligned(name: str, values: PerFace, faces: Sequence[str]) -> tuple[float, ...]:
    """One number for each face, in the die's order."""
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
