"""Match someone's axes and labels to ours. Position counts only where one side has no labels."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from ...problems import InputError, Parameter
from ...problems.validation import shown

_DATE = re.compile(r"\d{4}-\d\d(-\d\d.*)?")
_DURATION = re.compile(r"-?\d+ (days|hours|minutes|\w*seconds).*")


def axis_labels(parameter: Parameter) -> list[list[str]]:
    """The labels along each of a parameter's axes."""
    return [[*map(str, axis)] for axis in parameter.coords or map(range, parameter.shape)]


def axis_order(
    parameter: Parameter, dims: Sequence[str], labels: Sequence[Sequence[str] | None]
) -> list[int]:
    """Where each of a parameter's axes lies among theirs, which have these `dims` and `labels`.

    An axis is found by its name, or else by its labels. The rest keep their order.

    Examples
    --------
    >>> effect = Parameter("effect", shape=(2, 2), dims=("site", "dose"))
    >>> axis_order(effect, ["dose", "site"], [None, None])
    [1, 0]
    """
    free, found = list(range(len(parameter.shape))), {}
    for axis, dim in enumerate(parameter.dims):
        named = [theirs for theirs in free if dims and dims[theirs] == dim]
        if named:
            found[axis] = named[0]
            free.remove(named[0])
    for axis, ours in enumerate(axis_labels(parameter)):
        alike = [theirs for theirs in free if _positions(labels[theirs] or [], ours) is not None]
        if axis not in found and len(alike) == 1 and not is_numbering(ours):
            found[axis] = alike[0]
            free.remove(alike[0])
    return [found[axis] if axis in found else free.pop(0) for axis in range(len(parameter.shape))]


def label_order(theirs: Sequence[str], ours: Sequence[str], whose: str) -> list[int]:
    """Where each of our labels lies among theirs, which are as many.

    Raises
    ------
    InputError
        If both sides have labels, and they differ.

    Examples
    --------
    >>> label_order(["2", "0.5", "1"], ["0.5", "1.0", "2.0"], "the draws are")
    [1, 2, 0]
    """
    positions = _positions(theirs, ours)
    if positions is not None:
        return positions
    none_shared = not {*map(_value, theirs)} & {*map(_value, ours)}
    if is_numbering(ours, 0) or (none_shared and (is_numbering(ours) or is_numbering(theirs))):
        return [*range(len(ours))]
    raise InputError(f"{whose} labelled {shown([*theirs])}, not {shown([*ours])}")


def is_numbering(labels: Sequence[str], *starts: int) -> bool:
    """Whether the labels merely count the entries, from 0 or 1 unless `starts` says otherwise."""
    return any(
        [*labels] == [str(n + start) for n in range(len(labels))] for start in starts or (0, 1)
    )


def is_shuffled_numbering(labels: Sequence[str]) -> bool:
    """Whether the labels count the entries, but out of order, as 2, 0, 1 do."""
    values = [*map(_value, labels)]
    countings = [list(range(start, start + len(labels))) for start in (0, 1)]
    return any({*values} == {*counting} and values != counting for counting in countings)


def _positions(theirs: Sequence[str], ours: Sequence[str]) -> list[int] | None:
    """Match the labels as text, or else by value. None unless they pair off one to one."""
    if len(theirs) != len(ours):
        return None
    for key in (str, _value):
        index = {key(label): position for position, label in enumerate(theirs)}
        wanted = [key(label) for label in ours]
        if len(index) == len(ours) and index.keys() == set(wanted):
            return [index[each] for each in wanted]
    return None


def _value(label: str) -> Hashable:
    """What a label stands for, however a library has spelled it."""
    text = " ".join(label.split())
    if ", " in text:  # It is an entry of a MultiIndex, with or without a tuple's punctuation.
        return tuple(_value(part.strip("'\"")) for part in text.strip("()").split(", "))
    with suppress(InvalidOperation, ValueError, OverflowError):
        if _DATE.fullmatch(text) or _DURATION.fullmatch(text):
            import pandas as pd

            time: Hashable = pd.Timestamp(text) if _DATE.fullmatch(text) else pd.Timedelta(text)
            return time
        number = Decimal(text)
        if number.is_finite():
            # A fraction may have been stored in single precision, or written to 15 digits.
            is_whole = number == number.to_integral_value()
            return number if is_whole else float(np.float32(text))
    return text
