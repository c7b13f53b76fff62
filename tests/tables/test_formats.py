"""One table, saved in many ways, gives one answer."""

import csv
import gzip
import io
import struct
import zipfile
from collections import Counter
from unittest import mock

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart

from obverse.problems import Coin, Coins
from obverse.tables.formats import delimited, sources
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


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(encoding):
    assert read(io.BytesIO(TEXT.encode(encoding))).problem == EXPECTED


def test_what_was_skipped_is_counted():
    reading = read(io.StringIO(f"Results\n# May\n{TEXT}arm,won\n\n# old,no\n#7,yes"))
    assert reading.problem == Coins([1, 1, 1], [0, 2, 0], ["New café", "old", "#7"])
    skipped = {"title line": 1, "comment line": 2, "empty row": 1, "repeated header": 1}
    assert reading.skipped == skipped
    assert "line 10 does, '# old', are comments" in reading.summary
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
    assert (
        read(FRAME.value_counts(), count_column="count").problem.ordered_like(EXPECTED) == EXPECTED
    )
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
    with pytest.raises(ValueError, match=r"choose among .*'Data', 'Notes'.* sheet="):
        read(saved(book))
    book["Data"]["C8"] = "#DIV/0!"
    assert read(saved(book), sheet="Data").blanks == 1
    assert read_die(saved(workbook(Rolls=[[10], [2.0], [10]]))).problem.counts == (1, 2)


def open_document(*rows, row=""):
    """An .ods file. A cell is its text, or its text and its attributes."""

    def cell(text, attributes='office:value-type="string"'):
        if text is None:
            return "<table:covered-table-cell/>"
        content = text and f"<text:p>{text}</text:p>"
        return f"<table:table-cell {attributes}>{content}</table:table-cell>"

    lines = ["".join(cell(*c) if isinstance(c, tuple) else cell(c) for c in each) for each in rows]
    table = "".join(f"<table:table-row {row}>{line}</table:table-row>" for line in lines)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<a {spaces}><table:table table:name="a">{table}</table:table></a>'
        )
    file.seek(0)
    return file


def test_merged_labels_in_open_document():
    old = ("old", 'office:value-type="string" table:number-rows-spanned="3"')
    rows = [["arm", "won"], ["New café", "yes"], [old, "no"], [None, "yes"], [None, "no"]]
    assert read(open_document(*rows)).problem == EXPECTED


def test_rows_that_a_filter_hides_in_open_document():
    file = open_document(["arm", "won"], ["a", "yes"], ["b", "no"], row='table:visibility="filter"')
    assert "including 3 hidden rows" in read(file).summary


def test_a_merged_number_is_a_label_but_no_count():
    book = workbook(Data=[["dose", "k", "n"], [5, 1, 10], [None, 2, 10], [8, 4, 10]])
    book["Data"].merge_cells("A2:A3")
    options = {"heads_column": "k", "trials_column": "n", "by": "dose"}
    assert read_coin(saved(book), **options).problem == Coins([3, 4], [17, 6], ["5", "8"])
    book["Data"].merge_cells("C2:C3")
    with pytest.raises(ValueError, match="row 3, column 'n': a number merged"):
        read_coin(saved(book), **options)


def test_formulas_with_no_stored_value():
    book = workbook(Data=[["g", "a", "b", "share"], ["x", 1, "=2+3", "=B2/C2"]])
    ods = open_document(["g", "a", "b"], ["x", "1", ("", 'table:formula="of:=2+3"')])
    for file in (saved(book), ods):
        with pytest.raises(ValueError, match="row 2, column 'b': the formula has no stored value"):
            read_die(file, count_columns=["a", "b"])
    book["Data"]["C2"] = 5
    assert read_die(saved(book), count_columns=["a", "b"]).problem.counts == (1, 5)


def binary_workbook():
    """An .xlsb file with a chart sheet, and then a sheet with the rolls a, b, a."""

    def record(kind, body=b""):
        return (
            (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7]))
            + bytes([len(body)])
            + body
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    kinds = ["chartsheet", "worksheet"]
    tabs = b"".join(record(156, struct.pack("<II", 0, 1) + text(k) + text(k)) for k in kinds)
    links = "".join(
        f'<Relationship Id="{k}" Target="{k}s/sheet1.bin" Type='
        f'"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{k}"/>'
        for k in kinds
    )
    rows = b"".join(
        record(0, struct.pack("<I21x", at)) + record(6, bytes(8) + text(value))
        for at, value in enumerate("aba")
    )
    ends = record(146) + record(130)
    size = record(148, struct.pack("<4I", 0, 2, 0, 0))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("xl/workbook.bin", tabs + record(144) + record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/chartsheets/sheet1.bin", record(129) + record(130))
        archive.writestr("xl/worksheets/sheet1.bin", size + record(145) + rows + ends)
    file.seek(0)
    return file


def test_a_chart_sheet_is_passed_over():
    assert read_die(binary_workbook()).problem.counts == (2, 1)
    book = workbook(Data=csv.reader(io.StringIO(TEXT)))
    book.create_chartsheet("Chart", 0).add_chart(BarChart())
    assert read(saved(book)).problem == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "arm,won\nNew café,yes,\nold,no,\nold,yes,\nold,no,",
        "arm,won,\nNew café,yes\nold,no,\nold,yes\nold,no",
        'arm\tnote\twon\nNew café\t"big\tyes\nold\t\tno\nold\t12"\tyes\nold\t"\tno',
        'arm,"a\nnote",won\nNew café,"one, two\nthree, four",yes\nold,"big,no\nold,,yes\nold,,no',
        "+---+---+\n| arm | won |\n+---+---+\n| New café | yes |\n|old|no|\n|old|yes|\n|old|no|",
    ],
)
def test_untidy_text(text):
    assert read(io.StringIO(text)).problem == EXPECTED


def test_a_file_joined_from_two_encodings_is_refused():
    with pytest.raises(ValueError, match=r"differ only in .*encoding"):
        read(io.BytesIO(TEXT.encode() + "New café,no".encode("cp1252")))


def test_windows_1252_whose_first_accent_comes_late():
    text = "région,ok\n" + "Côte,1\nCôte,0\nÎle,1\n"
    assert read_coin(io.BytesIO(text.encode("cp1252")), column="ok", by="région").problem.names == (
        "Côte",
        "Île",
    )
    late = "arm,won\n" + "old,no\n" * 20_000 + "Don’t,yes\n"
    assert read(io.BytesIO(late.encode("cp1252"))).problem.names == ("old", "Don’t")
    with mock.patch.object(sources, "_SAMPLE", 1000):
        assert read(io.BytesIO(late.encode())).problem.names == ("old", "Don’t")
        with pytest.raises(ValueError, match="save it as UTF-8"):
            read(io.BytesIO(late.encode("cp1252")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"arm,won\n\x81\x8d\x81,yes", "save it as UTF-8"),
        (TEXT.encode() + b"\0", "null bytes"),
        (b"PK\x03\x04 cut short", "cannot read this as a workbook"),
        (FRAME.to_parquet()[:-9], "Parquet"),
        (gzip.compress(TEXT.encode())[:-9], "ended before"),
        (b'arm,won\n"a,yes\nb,no\n', "line 2, column 'arm': a quotation mark opens"),
        (b'arm,won,n\na,yes,"big\nb,no,\nb,no,12"', "on line 2 encloses lines that look like rows"),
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


LABELS = st.sampled_from(["a", "b c", "None", 'say "x"', "1,5", "x;y", "two\nlines", "+", "é", ""])


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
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


def test_a_parquet_column_of_string_views(tmp_path):
    columns = {"arm": [*"aabbb"], "ok": ["yes", "no", "yes", "yes", "no"]}
    table = pa.table({title: pa.array(cells, pa.string_view()) for title, cells in columns.items()})
    pq.write_table(table, tmp_path / "views.parquet")
    coins = read_coin(tmp_path / "views.parquet", column="ok", by="arm").problem
    assert (list(coins.heads), list(coins.tails)) == ([1, 2], [1, 1])
