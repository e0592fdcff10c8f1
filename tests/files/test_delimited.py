import gzip

import pyarrow as pa
import pytest

from lmphos.errors import InputError
from lmphos.files import delimited
from lmphos.files.sheet import Sheet

CLEAN = "name\tQ value\tnote\na\t0.5\tx y\nb\t0.25\t\n"
SAVED = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ","),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "quoted decimal commas": 'name,Q value,note\na,"0,5",x y\nb,"0,25",\n',
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": "Results, final\n\t\t\n" + CLEAN,
    "empty rows and a note": CLEAN.replace("\nb", "\n\n\t\t\nb") + "# the end\n",
    "joined with cat": CLEAN.replace("\nb", "\nname\tQ value\tnote\nb"),
    "order and case": "NOTE,q_value,Name\nx y,50%,a\n,2.5E-01,b",
    "R": '"name" "Q.value" "note"\n"1" "a" 0.5 "x y"\n"2" "b" 0.25 NA\n',
    "spaces": 'name, Q value, note\n"a" , 0.5, "x y"\n b, 0.25, \n',
    "spare separators": CLEAN.replace("y\n", "y\t\t\n"),
    "a cell of two lines": 'name,Q value,note,more\na,0.5,x y,"1\n2"\nb,0.25,,\n',
}


def rows_of(path):
    head = delimited.read_head(path, "table")
    header = next(h for h in delimited.possible_headers(head) if {"name", "qvalue"} <= h.keys)
    sheet = delimited.open_delimited(path, "table", header)
    return [
        row
        for rows in sheet.batches({"name": ["name"], "q": ["q-value"], "note": ["note"]})
        for row in zip(
            rows.row_numbers,
            rows.text("name").to_pylist(),
            rows.numbers("q"),
            rows.text("note").to_pylist(),
            strict=True,
        )
    ]


@pytest.mark.parametrize("block_size", [5, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("saved", SAVED)
def test_however_it_is_saved(tmp_path, monkeypatch, saved, block_size, encoding):
    monkeypatch.setattr(delimited.read_blocks, "__defaults__", (block_size,))
    (path := tmp_path / "table").write_bytes(gzip.compress(SAVED[saved].encode(encoding)))
    assert rows_of(path) == [(1, "a", 0.5, "x y"), (2, "b", 0.25, None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN[:-4].encode(), "cut off"),
        (CLEAN[:-4].encode() + b"\n", "cut off"),
        (CLEAN.encode() + b'c\t1\t"x', "quote is not closed"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot read"),
        (CLEAN.replace("\t", ",").replace(".", ",").encode(), "row 1: more cells"),
        (CLEAN.replace("0.25", "high").encode(), "row 2: 'Q value' is 'high', not a number"),
        (CLEAN.replace("note", "name").encode(), "more than one column"),
        (b"PK\x03\x04", "workbook"),
        (b"\n", "empty"),
    ],
)
def test_faults(tmp_path, content, cause):
    (path := tmp_path / "table").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        rows_of(path)


def test_whole_numbers_may_have_their_digits_grouped():
    table = pa.table({"scan": ["23,620", "23.000", "1 234", "7"], "charge": ["2.000"] * 4})
    (rows,) = Sheet.of_table("table", table).batches({"scan": ["scan"], "charge": ["charge"]})
    assert rows.integers("scan").to_pylist() == [23620, 23000, 1234, 7]
    assert rows.integers("charge").to_pylist() == [2] * 4


def test_a_line_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "table").write_text(CLEAN + "x" * (delimited.MAX_LINE_CHARACTERS + 1))
    with pytest.raises(InputError, match="over 8,000,000 characters"):
        rows_of(path)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1,234"], [1234.5, 1.234]),
        (["1 234,5", "\u22121"], [1234.5, -1]),
    ],
)
def test_the_column_shows_its_decimal_mark(cells, expected):
    (rows,) = Sheet.of_table("table", pa.table({"x": cells})).batches({"x": ["x"]})
    assert rows.numbers("x").tolist() == expected
