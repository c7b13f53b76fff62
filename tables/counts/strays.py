"""Refuse values that are probably no outcome: a header, a footnote, a sum, a missing code."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from ...problems.errors import InputError, Remedy
from ...problems.labels import is_number
from ...problems.validation import shown
from ..cells import COIN_WORDS, NUMBER, fold, tidy
from ..formats.delimited import matches
from ..formats.sheet import FILE_STRIDE, Chunk, Sheet
from .columns import Columns
from .options import Rules, not_data
from .tally import Tally
from .totals import ALL, TOTAL

_STATISTIC = r"^\W*(?:count|mean|average|avg|median|mittelwert|moyenne|promedio)\W*$"
_REMARK = re.compile(r".*(: |\w =|\w \w.*\.$).*|\(.*\)|\d+ (rows?|records?)\b.*")
_PLACEHOLDER = re.compile(r"[-–—]+|undefined")
_CODE = re.compile(r"-?(9+[789]|77+|88+)")
"""How questionnaires record "refused" and "don't know"."""
_SHORT_SCALE = 20
"""Among numbers up to this, as on the largest usual die, 99 is a code and not a value."""
_FOOT = 3
"""The lines at the end of a list that could hold its sum, its count and its mean."""


def refusing_summaries(
    sheet: Sheet, chunks: Iterator[Chunk], columns: Columns, rules: Rules
) -> Iterator[Chunk]:
    """Pass on a table's rows, but refuse a file's first or last if it is labelled as a summary."""
    first_chunks: dict[int, Chunk] = {}
    last_chunks: dict[int, Chunk] = {}
    for chunk in chunks:
        files = chunk.files
        for file in np.flatnonzero(np.bincount(files)).tolist():
            last_chunks[file] = chunk.filter(files == file)
            first_chunks.setdefault(file, last_chunks[file])
        yield chunk
    for file in first_chunks:
        _refuse_summary(sheet, first_chunks[file], columns, rules, is_last=False)
        _refuse_summary(sheet, last_chunks[file], columns, rules, is_last=True)


def _refuse_summary(
    sheet: Sheet, chunk: Chunk, columns: Columns, rules: Rules, *, is_last: bool
) -> None:
    """Refuse a chunk's first or last row, if any of its labels is that of a summary."""
    row = -1 if is_last else 0
    for column in set(chunk.cells) - set(columns.numeric):
        texts = pc.utf8_trim_whitespace(chunk.texts(column))
        label = tidy(texts[row].as_py())
        times = pc.sum(pc.equal(texts, texts[row])).as_py()
        can_drop = column in columns.labels
        is_answered = rules.keeps(label) or (can_drop and rules.lists_as_missing(label))
        # Totals have two rows each to sum, so a group that is called "total" is commoner.
        if is_answered or 3 * times > len(texts):
            continue
        patterns = [TOTAL]
        if is_last and times == 1 and column != columns.outcome:
            patterns += [_STATISTIC] if columns.counts else [_STATISTIC, ALL]
        if matches([label], "|".join(patterns))[0]:
            place = sheet.place(chunk.row_numbers[row])
            raise not_data(place, label, "a total", can_drop=can_drop)


def check_first_value(tally: Tally) -> None:
    """Refuse a bare list that starts with a word found nowhere else, as a header would."""
    word = tally.outcomes.names[0]
    files = len(tally.last_lines)
    if tally.sheet.header is None and word and tally.counts[..., 0].sum() <= files:
        flip = tally.coin and fold(word) in COIN_WORDS
        if not (flip or NUMBER.fullmatch(word) or tally.rules.keeps(word)):
            again = "never again" if files == 1 else "at most once for each file"
            raise InputError(
                f"{shown(word)} comes first and {again}. If it is a header, name it with ",
                Remedy("column"),
                "; if it is data, list it in ",
                Remedy("keep" if tally.coin else "faces"),
            )


def check_faces(tally: Tally) -> None:
    """Refuse a die whose faces include one that is probably something else."""
    names = tally.outcomes.names
    times = dict(zip(names, tally.counts.sum(axis=(0, 1, 2)).tolist(), strict=True))
    lines = dict(zip(names, tally.outcomes.first, strict=True))
    is_list_without_repeats = tally.sheet.width == 1 and tally.rows == len(names)
    numbers = [float(name) for name in names if is_number(name) and not _CODE.fullmatch(name)]
    is_short_scale = bool(numbers) and max(map(abs, numbers)) <= _SHORT_SCALE
    # A scale that went below 1 would pass through 0, or mirror its positive half.
    is_from_one = np.sign(numbers).sum() > 1 and not any(x == 0 or x % 1 for x in numbers)
    for name in (name for name in names if not tally.rules.keeps(name)):
        place = tally.sheet.place(lines[name])
        off_scale = _CODE.fullmatch(name) or (is_from_one and re.fullmatch(r"-\d+", name))
        if (_PLACEHOLDER.fullmatch(name) and "+" not in names) or (off_scale and is_short_scale):
            raise not_data(place, name, "a code for a missing value")
        if name.startswith("#") and len(numbers) > len(names) / 2:
            raise not_data(place, name, "a comment, but for a space after the #")
        if tally.columns.counts or times[name] > 1:
            continue
        if is_list_without_repeats and re.fullmatch(r"\d{3,}", names[0]):
            fault = f"{shown(name)} on {place} could be one roll or several, and no value repeats"
            raise InputError(f"{fault}: say what the faces are with ", Remedy("faces"))
        at_the_foot = lines[name] > tally.last_lines[lines[name] // FILE_STRIDE] - _FOOT
        if at_the_foot or name == names[0]:
            # What follows a statistic at the foot is another, and no part of the data.
            others = {other: times[other] for other in names if other != name}
            if at_the_foot:
                others = {other: times[other] for other in others if lines[other] < lines[name]}
            if _is_out_of_place(name, others, several_files=len(tally.last_lines) > 1):
                raise not_data(place, name, "a footnote, or the sum, count or mean of the others")


def _is_out_of_place(name: str, others: dict[str, float], *, several_files: bool) -> bool:
    """Whether a lone value is of another kind than all the others, or is their sum or count."""
    count = sum(others.values())
    if _kind(name) not in map(_kind, others):
        among_words = is_number(name) and not any(map(is_number, others))
        return float(name) == count > len(others) if among_words else count > 1
    if not all(map(is_number, [name, *others])):
        return False
    total = sum(float(other) * times for other, times in others.items())
    # A roll of up to 6 is believed, though it be the sum or the number of the others.
    largest = max(6, *map(float, others))
    if several_files:  # Each file's own sum is not kept, but a sum is far above any roll.
        return float(name) > 2 * largest
    return float(name) > largest and float(name) in (count, total) and count > 2


def _kind(name: str) -> str:
    if is_number(name):
        return "fraction" if float(name) % 1 else "whole number"
    return "remark" if _REMARK.fullmatch(name) else "word"


def check_total_column(tally: Tally, titles: list[str]) -> None:
    """Refuse a cross-tabulation's margin among its faces."""
    counts = tally.counts.reshape(-1, len(titles))
    sums_the_others = (2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0)
    # In one row, or with one other face, a sum may be chance.
    beyond_chance = counts.any(axis=1).sum() > 1 and len(titles) > 2
    label = r"\pL" if beyond_chance else f"{TOTAL}|{ALL}|{_STATISTIC}|^(n|base)$"
    for at in np.flatnonzero(sums_the_others & matches(titles, label)):
        if not tally.rules.keeps(titles[at]):
            raise not_data("a column", titles[at], "a total", can_drop=False)
