"""Keep the rows that have the values which the user has chosen."""

import re
from collections import defaultdict
from itertools import compress

import numpy as np

from ...problems.errors import Argument, InputError
from ...problems.validation import counted, shown
from ..cells import as_label, loosely
from ..formats.sheet import Chunk, Sheet, label_in
from .labels import named_once, refuse_twins
from .options import Rules

_LISTED = 20
"""The most values that a message names."""


class Selection:
    """The rows that `where` keeps: those with one of its values in each of its columns."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.kept = self.left_out = 0
        self.key = str if rules.letter_case == "keep" else _key
        self.matched: dict[str, dict[str, None]] = defaultdict(dict)
        self.examples: dict[str, list[str]] = {}

    def of(self, sheet: Sheet, chunk: Chunk) -> Chunk:
        """The chosen rows of a chunk."""
        if not (self.rules.where and len(chunk)):
            return chunk
        keep = np.ones(len(chunk), dtype=bool)
        for title, values in self.rules.where.items():
            column = sheet.position(title)
            texts, indices = sheet.decode(chunk, column, lambda text: as_label(label_in(text)))
            keys = set(map(self.key, values))
            chosen = [self.key(text) in keys for text in texts]
            self.matched[title] |= dict.fromkeys(compress(texts, chosen))
            self.examples.setdefault(title, texts[:_LISTED])
            # A pivot table names each value only on the first of its rows, so that there are as
            # many filled cells as labels besides the blank, and half the cells or more are blank.
            filled = np.array(list(map(bool, texts)))[indices]
            each_once = filled[0] and 1 < filled.sum() == len(texts) - 1 <= len(chunk) / 2
            if each_once and self.rules.blank is None:
                raise named_once(texts[0])
            keep &= np.array(chosen, dtype=bool)[indices]
        self.kept += int(keep.sum())
        self.left_out += int((~keep).sum())
        return chunk.filter(keep)

    def finished(self) -> list[str]:
        """Notes of what was chosen. A value that no row has is refused."""
        choices = []
        for title, values in self.rules.where.items():
            found = set(map(self.key, self.matched[title]))
            for value in (value for value in values if self.key(value) not in found):
                there = ", ".join(map(shown, self.examples.get(title, [])))
                fault = f"no row has {shown(value)} in column {title!r}, which has {there}"
                raise InputError(Argument("where"), f": {fault}")
            if self.rules.letter_case is None:
                refuse_twins(self.matched[title], "values", values)
            choices.append(f"{title} is {' or '.join(map(repr, self.matched[title]))}")
        if not choices:
            return []
        chosen = " and ".join(choices)
        if not self.kept:
            raise InputError(Argument("where"), f": there is no row in which {chosen}")
        return [f"Kept the rows where {chosen}, which leaves out {counted(self.left_out, 'row')}."]


def _key(text: str) -> str:
    """A value as it is matched: 0.50 is 0.5, and a stored date is its day."""
    if re.fullmatch(r"-?0[.,]\d*[1-9]0+", text):  # 1.10 could be a version, and 1.100 a count.
        return text.rstrip("0")
    return loosely(text.removesuffix(" 00:00:00"))
