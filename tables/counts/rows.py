"""The rows of a table that are observations, with their numbers parsed."""

import re
from fractions import Fraction
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...problems.errors import InputError, Option
from ..cells import SPREADSHEET_ERROR, as_amount, as_count, decimal_mark, tidy
from ..formats.sheet import FLAWS, Chunk, Sheet
from . import coincidences, running, totals
from .headers import last_header_row
from .options import Columns, Rules
from .streams import Rows, long_table, raw_rows
from .table import Floats, Table

MAX_HELD = 50_000
"""Rows of counts that are held whole. A longer table is streamed, and refused if it has totals."""
WATCHED = 12
"""How many of the columns that were not named are searched for signs of totals and headers."""
_SAMPLE = 500


def observations(sheet: Sheet, columns: Columns, rules: Rules) -> Rows:
    """A table's rows, but for those that continue the header or sum other rows."""
    used = [*columns.labels, *columns.numbers]
    watched = sorted({*used, *[at for at in range(sheet.width) if at not in used][:WATCHED]})
    if (head := next(sheet.chunks(watched), None)) is None:
        raise ValueError("there are no rows")
    last_header = last_header_row(sheet, head, columns, rules)
    mark = _decimal_mark(sheet, head.where(head.numbers > last_header), columns)
    chunks = sheet.chunks(watched if columns.counts else sorted({0, *used}))
    if last_header:
        chunks = chain([(first := next(chunks)).where(first.numbers > last_header)], chunks)
        sheet.skipped["header row"] += int((head.numbers <= last_header).sum())
    rows = ((chunk, _numbers(sheet, chunk, columns, rules, mark)) for chunk in chunks)
    if columns.counts:
        return _counted(sheet, rows, columns, rules)
    if rules.running_totals:
        raise InputError(Option("running_totals"), " needs columns of counts")
    return raw_rows(sheet, rows, columns, rules)


def _decimal_mark(sheet: Sheet, head: Chunk, columns: Columns) -> str | None:
    cells = {at: list(map(tidy, head.texts(at)[:_SAMPLE].to_pylist())) for at in head.cells}
    if sheet.unit == "row" and columns.amount is not None:
        return "."  # A cell that is stored as a number is written with a point.
    if (mark := decimal_mark(chain.from_iterable(cells.values()))) or sheet.delimiter == ",":
        return mark or "."
    # Counts are whole. Written with three decimals, all of them would be, and would end in 000.
    counts = [text for at in columns.counts for text in cells[at]]
    plain = any(map(str.isdigit, counts))
    for separator, other in (".,", ",."):
        grouped = [text for text in counts if re.fullmatch(rf"\d+[{separator}]\d{{3}}", text)]
        usual = (sheet.delimiter == ";") == (separator == ".")
        if grouped and plain and (usual or sheet.delimiter != ";"):
            return other
        if usual and any(not text.endswith("000") for text in grouped):
            return other
    return None


def _numbers(
    sheet: Sheet, chunk: Chunk, columns: Columns, rules: Rules, mark: str | None
) -> Floats:
    values = np.empty((len(chunk.numbers), len(columns.numbers)), order="F")
    for place, column in enumerate(columns.numbers):
        array = chunk.cells[column]
        if (
            plain := _plain(chunk.texts(column), column == columns.amount and mark == ".")
        ) is not None:
            values[:, place] = plain
            continue
        typed = pa.types.is_floating(array.type) or pa.types.is_decimal(array.type)
        texts, held = chunk.coded(column)
        numbers = np.full(len(texts), np.nan)
        for at, text in enumerate(texts):
            try:
                if text[:1] in FLAWS:
                    raise ValueError(FLAWS[text[0]])
                if not text and column != columns.amount and rules.blank in ("tails", "zero"):
                    numbers[at] = 0 if place == 0 or not columns.trials else np.nan
                elif SPREADSHEET_ERROR.fullmatch(text) or not rules.is_missing(text):
                    numbers[at] = _number(text, column == columns.amount, mark, typed)
                elif text and columns.faces and rules.blank is None:
                    remedy = Option("blank"), " whether it is 'zero', or the row is 'missing'"
                    raise InputError(f"{text!r} is not a count: say with ", *remedy)
            except ValueError as error:
                where = f"{sheet.unit} {chunk.numbers[np.argmax(held == at)]}"
                raise InputError(f"{where}, {sheet.title(column)}: ", error) from None
        values[:, place] = numbers[held]
    return values


def _plain(texts: pa.Array, fractions: bool) -> Floats | None:
    """A column of nothing but digits, as most are. Arrow converts it far faster than Python."""
    digits = pc.replace_substring(texts, ".", "", max_replacements=1) if fractions else texts
    short = fractions or (pc.max(pc.binary_length(texts)).as_py() or 0) < 13
    if short and pc.all(pc.ascii_is_decimal(digits)).as_py():
        return np.asarray(texts.cast(pa.float64()))
    return None


def _number(text: str, amount: bool, mark: str | None, typed: bool) -> float:
    if not amount:
        whole = typed and re.fullmatch(r"\d+\.0+", text)
        return as_count(text.split(".")[0] if whole else text, decimal_point=mark and mark == ".")  # type: ignore[arg-type]
    if re.fullmatch(r"\d+/[1-9]\d*", text):
        return float(Fraction(text))
    return float(as_amount(text.removesuffix("%").strip(), mark)) / (100 if "%" in text else 1)


def _counted(sheet: Sheet, rows: Rows, columns: Columns, rules: Rules) -> Rows:
    held, length = [], 0
    while length <= MAX_HELD and (part := next(rows, None)):
        held.append(part)
        length += len(part[1])
    numbers = np.concatenate([chunk.numbers for chunk, _ in held])
    cells = {at: _joined([chunk for chunk, _ in held], at) for at in held[0][0].cells}
    chunk, values = Chunk(numbers, cells), np.concatenate([values for _, values in held])
    if length > MAX_HELD and rules.running_totals:
        raise ValueError(f"running totals are past the limit of {MAX_HELD:,} rows")
    keep = totals.without_totals(Table(sheet, columns, chunk, values), rules)
    if not keep.all():
        sheet.skipped["total row"] += int((~keep).sum())
    chunk, values = chunk.where(keep), values[keep]
    whole = (
        ~np.isnan(values).all(axis=1)
        if rules.running_totals is None
        else ~np.isnan(values).any(axis=1)
    )
    if whole.any():
        table = Table(sheet, columns, filled(chunk, columns, rules).where(whole), values[whole])
        if rules.running_totals:
            values[whole], values[~whole] = running.own_counts(table), np.nan
        else:
            if rules.running_totals is None:
                running.refuse_running_totals(table)
            coincidences.refuse_unlabelled_totals(table, rules)
    yield chunk, values
    if length > MAX_HELD:
        yield from long_table(sheet, chain([(chunk, values)], rows), columns, rules)


def _joined(chunks: list[Chunk], column: int) -> pa.Array:
    arrays = [chunk.cells[column] for chunk in chunks]
    alike = len({array.type for array in arrays}) == 1
    return pa.concat_arrays(arrays if alike else [chunk.texts(column) for chunk in chunks])


def filled(chunk: Chunk, columns: Columns, rules: Rules, before: Chunk | None = None) -> Chunk:
    """A chunk in which, if the user says so, a row with no group is in the group above it."""
    cells = dict(chunk.cells)
    for column in columns.labels if rules.blank == "above" else ():
        if column != columns.outcome:
            above = before.texts(column)[-1:] if before else pa.array([""])
            texts = pc.utf8_trim_whitespace(pa.concat_arrays([above, chunk.texts(column)]))
            cells[column] = pc.fill_null_forward(pc.if_else(pc.equal(texts, ""), None, texts))[1:]
    return Chunk(chunk.numbers, cells)
