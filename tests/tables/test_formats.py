"""One table, saved in many ways, gives one answer."""

import csv
import gzip
import io
import zipfile
from collections import Counter
from unittest import mock

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from obverse.problems import Coin, Coins
from obverse.tables import delimited
from obverse.tables.read import read_coin, read_die

TEXT = "arm,won\nNew café,yes\nold,no\nold,yes\nold,no\n"
FRAME = pd.DataFrame({"arm": ["New café", "old", "old", "old"], "won": [True, False, True, False]})
EXPECTED = Coins([1, 1], [0, 2], ["New café", "old"])


def read(source, **options):
    return read_coin(source, column="won", by="arm", **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    file.seek(0)
    return file


@pytest.mark.parametrize("block", [2**20, 70])
@pytest.mark.parametrize(
    "text",
    [
        *(TEXT.replace(",", mark) for mark in (",", ";", "\t", "|", "   ", " , ")),
        *(TEXT.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,\n", ",\n", " \n")),
        TEXT.rstrip(),
        TEXT.replace("é", "e\u0301"),
        TEXT.replace("arm,won", " ARM ,Won"),
        TEXT.replace("New café,", ' "New café" ,'),
        TEXT.replace("New café,", '"New\ncafé",'),
        TEXT.replace("old,yes", '# a "quote\n#tight\n# checked, twice\n"old","yes"'),
        TEXT.replace("old,yes", "\ufeffarm,won\nold,yes"),
        TEXT.replace("won\n", "won\n---,---\n"),
        '"arm" "won"\n"New café" "yes"\n"old" "no"\n"old" "yes"\n"old" "no"\n',
        *(top + TEXT for top in ("# ", "sep=,\n", "Who won, by arm\n", "By,Ann\nOn,Monday\n\n")),
    ],
)
def test_text(text, block):
    with mock.patch.object(delimited, "BLOCK", block):
        assert read(io.BytesIO(text.encode())).problem == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings(encoding):
    assert read(io.BytesIO(TEXT.encode(encoding))).problem == EXPECTED


def test_what_was_skipped_is_counted():
    reading = read(io.StringIO(f"Results\n# May\n{TEXT}\n# old,no\narm,won\n#7,yes"))
    assert reading.problem == Coins([1, 1, 1], [0, 0, 2], ["#7", "New café", "old"])
    skipped = {"title line": 1, "comment line": 2, "empty row": 1, "repeated header": 1}
    assert reading.skipped == skipped
    assert "line 9 does, '# old', are comments" in reading.summary
    assert "line 11 does, '#7', are data" in reading.summary


def test_paths_and_standard_input(tmp_path, monkeypatch):
    path = tmp_path / "any.name"
    path.write_bytes(gzip.compress(TEXT.encode()))
    assert read(path).problem == read(str(path)).problem == EXPECTED
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FRAME.to_parquet())))
    reading = read("-")
    assert (reading.problem, reading.source) == (EXPECTED, "standard input")
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype("category"),
        FRAME.astype(object),
        FRAME.astype({"won": float}),
        FRAME.assign(won=[1, "0", 1.0, 0]),
        FRAME.convert_dtypes().reindex(range(6)),
        FRAME.set_index("arm"),
        pa.Table.from_pandas(FRAME),
    ],
)
def test_frames(frame):
    assert read(frame).problem == EXPECTED


def test_series():
    assert read_coin(FRAME["won"]).problem == Coin(2, 2)
    assert read(FRAME.value_counts(), count_column="count").problem == EXPECTED
    with pytest.raises(ValueError, match="name a column"):
        read_die(pd.Series([1, 1, 2]).value_counts())


@pytest.mark.filterwarnings("error")
def test_workbooks():
    rows = [[], [None, "Results"], [], *([None, *row] for row in csv.reader(io.StringIO(TEXT)))]
    book = workbook(Data=rows)
    book["Data"].merge_cells("B6:B8")
    assert read(saved(book)).problem == EXPECTED
    book.create_sheet("Notes").append(["x"])
    assert read(saved(book)).problem == EXPECTED
    book["Notes"].append(["won", "arm"])
    assert read(saved(book), sheet="data").problem == EXPECTED
    with pytest.raises(ValueError, match=r"choose among .*'Data', 'Notes'.* --sheet"):
        read(saved(book))
    book["Data"]["C8"] = "#DIV/0!"
    with pytest.raises(ValueError, match="'#DIV/0!' on row 8"):
        read(saved(book), sheet="Data")
    assert read_die(saved(workbook(Rolls=[[10], [2.0], [10]]))).problem.counts == (1, 2)


def test_open_document():
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(f"<table:table-row>{cell.format(n)}</table:table-row>" for n in (1, 0, 1))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    file.seek(0)
    assert read_coin(file).problem == Coin(2, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("cp1252"), "near .*caf.* save it as UTF-8"),
        (b"\x01\x02\x03\x04\x00", "null bytes"),
        (b"PK\x03\x04 cut short", "cannot read this as a workbook"),
        (FRAME.to_parquet()[:-9], "Parquet"),
        (gzip.compress(TEXT.encode())[:-9], "ended before"),
        (b'arm,won\n"a,yes\nb,no\n', "quotes on line 2"),
        (b"arm,won\na,yes\nwon,arm\nno,b", "line 3 repeats the header in another order"),
        (b"arm,won\na,yes\n" + b"-" * 99 + b"x\n", "line 3 has 1 cell"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files(content, message):
    with pytest.raises(ValueError, match=message):
        read(io.BytesIO(content))


@pytest.mark.parametrize("filler", ["a,yes\n\n", '"a\n",yes\n', "# note\na,yes\n"])
def test_lines_are_numbered_across_blocks(filler):
    text = "arm,won\na,no\na,no\n" + filler * 100 + "a,maybe\n"
    with mock.patch.object(delimited, "BLOCK", 64), pytest.raises(ValueError, match="line 204 "):
        read(io.StringIO(text))


LABELS = st.sampled_from(["a", "b c", "NA", 'say "x"', "1,5", "x;y", "two\nlines", "-", "é", ""])


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(LABELS, LABELS), max_size=30),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([40, 2**20]),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, delimiter, quoting, block):
    rows = [("x", "p"), ("x", "q"), *rows]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("note", "face"), *rows])
    with mock.patch.object(delimited, "BLOCK", block):
        reading = read_die(io.StringIO(file.getvalue()), column="face", ordered=True)
    faces = [face.replace("\n", " ") for _, face in rows if face]
    assert dict(zip(reading.problem.faces, reading.problem.counts, strict=True)) == Counter(faces)
    assert [reading.problem.faces[at] for at in reading.batches] == faces
