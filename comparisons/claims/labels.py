"""Match someone's labels to ours. Position counts only where one side has no labels."""

from collections.abc import Sequence

from ...problems import InputError, Parameter
from ...problems.validation import shown


def axis_labels(parameter: Parameter) -> list[list[str]]:
    """The labels along each of a parameter's axes."""
    return [[*map(str, axis)] for axis in parameter.coords or map(range, parameter.shape)]


def label_order(theirs: Sequence[str], ours: Sequence[str], whose: str) -> list[int]:
    """Where each of our labels lies among theirs, which are as many.

    Raises
    ------
    InputError
        If both sides have labels, and they differ.
    """
    if {*theirs} == {*ours}:
        index = {label: at for at, label in enumerate(theirs)}
        return [index[label] for label in ours]
    apart = not {*theirs} & {*ours}
    if is_numbering(ours, 0) or (apart and (is_numbering(ours) or is_numbering(theirs))):
        return [*range(len(ours))]
    raise InputError(f"{whose} labelled {shown([*theirs])}, not {shown([*ours])}")


def is_numbering(labels: Sequence[str], *starts: int) -> bool:
    """Whether the labels merely count the entries, from 0 or 1 unless `starts` says otherwise."""
    return any(
        [*labels] == [str(n + start) for n in range(len(labels))] for start in starts or (0, 1)
    )
