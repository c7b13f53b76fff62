"""Decide what a table's labels stand for: heads, faces and groups."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ..problems import validation as valid
from ..problems.labels import distinct_labels, heads_among, natural_order
from .cells import NUMBER, as_label, as_text, fold, option
from .layout import COIN_WORDS
from .tally import Tally


def given_label(value: Any) -> str:
    """A label that the user gave, tidied as the table's are."""
    return as_label(as_text(value))


def given_faces(faces: int | Iterable[Any] | None) -> list[str]:
    """The faces that the user listed or counted."""
    if faces is None:
        return []
    if not isinstance(faces, Iterable):
        faces = range(1, valid.count("faces", faces, 2, valid.MAX_FACES) + 1)
    labels = map(given_label, distinct_labels("faces", faces, valid.MAX_FACES))
    return list(distinct_labels("faces", list(labels), valid.MAX_FACES))


def heads_label(seen: Sequence[str], success: Any) -> str | None:
    """Which of a coin's one or two labels means heads, if either does."""
    try:
        heads = heads_among(seen, None if success is None else given_label(success))
    except ValueError:
        if success is not None:
            raise
        raise ValueError(
            f"cannot tell which of {valid.shown(list(seen))} is heads: "
            f"name the success with {option('success')}"
        ) from None
    return next(iter(heads), None)


def match_faces(seen: Sequence[str], given: Sequence[str]) -> list[str]:
    """The face that each label stands for. Only `given` faces can settle letter case."""
    spellings: dict[str, list[str]] = {}
    for face in given:
        spellings.setdefault(fold(face), []).append(face)
    matched = [
        alike[0] if len(alike := spellings.get(fold(name), [])) == 1 else name for name in seen
    ]
    if twins := case_twins([*matched, *given], set(given)):
        raise ValueError(
            f"{twins[0]!r} and {twins[1]!r} differ only in letter case or width: list one "
            f"spelling in {option('faces')} to merge them, or both to keep them apart"
        )
    words = [name for name in matched if not NUMBER.fullmatch(name)]
    strays = [name for name in words if name.startswith("#") and name not in given]
    if strays and len(strays) == len(words) < len(matched):
        raise ValueError(
            f"{valid.shown(strays[0])} stands among numbers: if it is a comment, put a space "
            f"after the #; if it is a face, list it in {option('faces')}"
        )
    return matched


def case_twins(names: Iterable[str], allowed: Collection[str] = ()) -> tuple[str, str] | None:
    """Two names that differ only in letter case, and are not both `allowed`."""
    first: dict[str, str] = {}
    for name in names:
        twin = first.setdefault(fold(name), name)
        if twin != name and not (twin in allowed and name in allowed):
            return twin, name
    return None


def group_order(tally: Tally) -> Sequence[int]:
    """Groups keep the order of a table of their counts, and are sorted otherwise."""
    names = tally.groups.names
    if tally.by is not None and (twins := case_twins(names)):
        tally.sheet.notes.append(f"{twins[0]!r} and {twins[1]!r} are separate groups.")
    if tally.outcome is None:
        return range(len(names))
    places = {name: place for place, name in enumerate(names)}
    return [places[name] for name in natural_order(names)]


def check_first_value(tally: Tally, known: Collection[str]) -> None:
    """Refuse a bare list that starts with a word found nowhere else, as a header would."""
    if tally.sheet.header is None and tally.counts[0, 0] == 1:
        word = tally.outcomes.names[0]
        flip = tally.coin and fold(word) in COIN_WORDS
        if not (flip or NUMBER.fullmatch(word) or fold(word) in known):
            cure = "add a header" if tally.coin else f"list it in {option('faces')}"
            raise ValueError(
                f"{valid.shown(word)} comes first and never again. If it is a header, "
                f"name it with {option('column')}; if it is data, {cure}"
            )


def check_last_values(tally: Tally, known: Collection[str]) -> None:
    """Refuse rolls that end in a phrase found nowhere else, as a footnote would.

    It must follow an empty row, or be the only label in a single column that is not a number.
    """
    names, first, run = tally.outcomes.names, tally.outcomes.first, tally.last_run
    if tally.counted or len(names) < 3:
        return
    after_gap = len(run) < len(names) and first[-len(run)] == run.start
    alone = len(tally.sheet.header or ()) < 2 and all(map(NUMBER.fullmatch, names[:-1]))
    at = -len(run) if after_gap else -1
    phrase = (": " in names[at] or names[at].count(" ") > 1) and fold(names[at]) not in known
    if phrase and (after_gap or (alone and first[at] == run[-1])):
        raise ValueError(
            f"{valid.shown(names[at])} on {tally.sheet.unit} {first[at]} looks like a footnote. "
            f"If it is, put '# ' before it; if it is a face, list it in {option('faces')}"
        )
