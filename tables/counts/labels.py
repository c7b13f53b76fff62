"""Decide what a table's labels stand for, and their order: heads, faces and groups."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...problems import validation as valid
from ...problems.die import face_names
from ...problems.errors import InputError, Remedy
from ...problems.labels import PAIRS, distinct_labels, heads_among, in_user_order, is_number
from ..cells import COIN_WORDS, NULLS, as_label, fold, is_missing_code, loosely
from . import strays
from .distinct import DistinctLabels
from .options import Rules, given_label
from .tally import Tally


def given_faces(faces: int | Iterable[Any] | None) -> list[str]:
    """The faces that the user listed or counted."""
    if faces is None:
        return []
    return list(distinct_labels("faces", list(map(given_label, face_names(faces)))))


def heads_label(tally: Tally, success: Any) -> str | None:
    """Which of a coin's labels means heads, if any does. A blank is never heads."""
    rules = tally.rules
    seen = list(filter(None, tally.outcomes.names))
    words = [name for name in seen if not is_missing_code(name)]
    if success is None and len(words) == 1:
        is_tick = rules.blank_is_zero and fold(words[0]) not in COIN_WORDS
        if is_tick or (len(seen) > 1 and fold(words[0]) in dict(PAIRS)):
            return words[0]
    heads = next(iter(heads_among(seen, None if success is None else given_label(success))), None)
    if len(seen) == 1 and rules.blank is None:
        # NULL is how a database writes the blank beside a tick. Among counts, any code may be.
        codes = list(filter(is_missing_code, tally.outcomes.seen))
        if not tally.columns.counts:
            codes = [code for code in codes if fold(code) in NULLS and success is None]
        unlisted = [code for code in codes if code not in seen and not rules.lists_as_missing(code)]
        if unlisted or (heads is not None and _has_blanks(tally)):
            gap = repr(unlisted[0]) if unlisted else "a blank"
            raise InputError(
                f"every cell is {seen[0]!r} or {gap}: say with ",
                Remedy("blank"),
                f" whether {gap} is 'tails' or 'missing'",
            )
    return heads


def _has_blanks(tally: Tally) -> bool:
    """In a single column an empty line is a blank, unless it merely ends the list."""
    empty_lines = tally.sheet.skipped["empty row"] if tally.sheet.width == 1 else 0
    # Over several files the span is vast, so that any empty line there is asked about.
    span = max(tally.last_lines.values()) - tally.outcomes.first[0] + 1
    is_flip = fold(tally.outcomes.names[0]) in COIN_WORDS
    just_the_end = span <= tally.rows and (empty_lines == 1 or is_flip)
    return tally.missing.only_in[tally.columns.outcome] > 0 or (
        empty_lines > 0 and not just_the_end
    )


def faces_of(
    tally: Tally, given: Sequence[str], faces: int | Iterable[Any] | None
) -> tuple[list[str], NDArray[np.int16], bool]:
    """A die's faces, the index among them of each outcome, and whether the user chose the order."""
    if tally.columns.outcome is None:
        titles = [(tally.sheet.header or [])[at] for at in tally.columns.counts]
        seen = _matched(titles, given or titles, tally.rules)
        strays.check_total_column(tally, titles)
    else:
        strays.check_first_value(tally)
        strays.check_faces(tally)
        seen = _matched(tally.outcomes.names, given, tally.rules)
    if isinstance(faces, Integral):
        for at in [at for at, face in enumerate(seen) if face not in given][:1]:
            first = tally.outcomes.first
            where = f" on {tally.sheet.place(first[at])}" if first else ""
            raise ValueError(f"{seen[at]!r}{where} is not a face from 1 to {faces}")
    names, order_stated = _in_order(tally, seen, given)
    if len(names) < 2:
        raise InputError(f"{names[0]!r} is the only face: add the rest with ", Remedy("faces"))
    index = {face: at for at, face in enumerate(names)}
    return names, np.array([index[face] for face in seen], dtype=np.int16), order_stated


def _matched(seen: Sequence[str], given: Sequence[str], rules: Rules) -> list[str]:
    """The face that each label stands for. `given` faces settle letter case."""
    spellings: dict[str, list[str]] = {}
    for face in given:
        spellings.setdefault(loosely(face), []).append(face)
    if rules.letter_case == "keep":
        return list(seen)
    matched = [
        alike[0] if len(alike := spellings.get(loosely(name), [])) == 1 else name for name in seen
    ]
    refuse_twins([*matched, *given], "faces", set(given))
    return matched


def _in_order(tally: Tally, seen: Sequence[str], given: Sequence[str]) -> tuple[list[str], bool]:
    """The faces in order, and whether the user chose that order."""
    if set(seen) <= set(given):
        return list(given), True
    levels = [as_label(each) for each in tally.outcomes.levels if not tally.rules.is_missing(each)]
    if levels and set(seen) <= {*levels, *given} and tally.rules.letter_case != "merge":
        return list(dict.fromkeys([*levels, *given])), True
    faces = list(dict.fromkeys([*seen, *given]))
    if tally.columns.outcome is None:
        return faces, True
    numbers = sorted(filter(is_number, faces), key=float)
    if len(numbers) == len(faces):
        return numbers, True
    if tally.columns.counts:
        return faces, len(faces) == len(set(seen))
    return [*numbers, *(face for face in faces if not is_number(face))], False


def group_order(tally: Tally, labels: DistinctLabels) -> list[int]:
    """The codes of the groups, or of the segments, in the user's order."""
    names = labels.names
    if tally.columns.row_groups or not names:
        return list(range(len(names) or 1))
    if tally.rules.letter_case is None:
        refuse_twins(names, "groups")
    # A pivot table, or a sheet with merged cells saved as text, names each group only once.
    each_once = tally.rows == len(names) * (len(tally.segments.names) or 1)
    if (
        each_once
        and tally.missing.only_in[labels.column] >= len(names) > 1
        and tally.rules.blank is None
    ):
        raise named_once(names[0])
    codes = {name: code for code, name in enumerate(names)}
    levels = [level for level in labels.levels if level in codes]
    order = levels if len(levels) == len(names) else in_user_order(labels.in_order())
    return [codes[name] for name in order]


def named_once(name: str) -> InputError:
    """The error for labels that seem to stand only on the first of their rows."""
    return InputError(
        f"{name!r} is named once, and rows with no group follow: say with ",
        Remedy("blank"),
        " whether they belong to the group 'above' or are 'missing'",
    )


def refuse_twins(names: Iterable[str], what: str, allowed: Iterable[str] = ()) -> None:
    """Refuse labels that differ only by a slip, unless both are `allowed`."""
    first: dict[str, str] = {}
    for name in names:
        twin = first.setdefault(loosely(name), name)
        if twin != name and not {twin, name} <= set(allowed):
            raise InputError(
                f"the {what} {valid.shown(twin)} and {valid.shown(name)} differ only in letter "
                "case, punctuation or encoding: say with ",
                Remedy("letter_case"),
                " whether to 'merge' them or 'keep' them apart",
            )
