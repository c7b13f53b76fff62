"""Data typed on the command line, in the ways that more than one kind of problem takes them."""

from collections.abc import Callable, Iterable
from typing import Any

from ...problems import validation as valid
from ...problems.labels import is_missing
from .. import values
from ..request import Request, read, spelled


def count_lists(request: Request, **readers: Callable[[str], list[Any]]) -> list[list[Any]]:
    """Options that each give a number for every group, unless a comma may mark thousands."""
    texts = request.pick(*readers)
    lists = {name: read(name, readers[name], text) for name, text in texts.items()}
    doubtful = [name for name, text in texts.items() if values.THOUSANDS.fullmatch(text.strip())]
    surely_lists = len(doubtful) < len(texts) or request.pick("names", "pooling")
    if doubtful and not (surely_lists and len(set(map(len, lists.values()))) == 1):
        raise ValueError(f"{spelled(doubtful[0])} {values.one_or_several(texts[doubtful[0]])}")
    valid.same_length(**lists)
    return list(lists.values())


def without_missing(request: Request, name: str, stated: Iterable[str]) -> list[str]:
    """Raw outcomes, less those that stand for a missing value and that the user has not stated."""
    known = set(stated)
    kept = [outcome for outcome in request[name] if outcome in known or not is_missing(outcome)]
    if left_out := len(request[name]) - len(kept):
        request.notes.append(f"Left out {valid.counted(left_out, 'missing value')} of --{name}.")
    request[name] = kept
    return kept
