import csv
import errno
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lmphos import InputError, OutputError
from lmphos.files.atomic import atomic
from lmphos.files.provenance import provenance_of, stamp
from lmphos.files.stored import load_table
from lmphos.files.writing import check_outputs, write_parts, write_table

TABLE = pa.table({"name": ["a", "b"], "value": [1.5, -2.0]})


def test_parquet_keeps_its_provenance(tmp_path):
    write_table(stamp(TABLE, "sites", {"model": "m"}), tmp_path / "new" / "t.parquet")
    record = provenance_of(pq.read_schema(tmp_path / "new" / "t.parquet"))
    assert (record["table"], record["model"], record["schema_version"]) == ("sites", "m", 4)


def test_a_table_from_a_later_version_is_refused():
    later = TABLE.replace_schema_metadata({"lmphos": '{"schema_version": 99}'})
    with pytest.raises(InputError, match="later lmphos"):
        load_table(later, "sites", [])


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("TSV", "\t")])
def test_text_stays_text(tmp_path, suffix, delimiter):
    names = ["=SUM(A1)", "@x", "-2+3", "+", "-1.5", 'a,"b"\tc', None]
    table = pa.table({"=name": names, "proteins": [["=a", "b"]] * 7, "number": [-1] * 7})
    write_table(table, path := tmp_path / f"t.{suffix}")
    header, *rows = csv.reader(path.read_text().splitlines(), delimiter=delimiter)
    assert header == ["'=name", "proteins", "number"]
    assert [row[0] for row in rows] == ["'=SUM(A1)", "'@x", "'-2+3", "+", "-1.5", 'a,"b"\tc', ""]
    assert rows[0][1:] == ["'=a;b", "-1"]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), OutputError)],
)
@pytest.mark.parametrize("name", ["t.parquet", "t.tsv"])
def test_a_fault_leaves_the_earlier_output_and_nothing_else(tmp_path, name, fault, raised):
    (path := tmp_path / name).write_text("earlier")

    def parts():
        yield TABLE
        raise fault

    with pytest.raises(raised):
        write_parts(TABLE.schema, parts(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


def test_nested_columns_are_json(tmp_path):
    sites = [[{"at": 1, "p": 0.25, "on": True}, {"at": None, "p": None, "on": False}], [], None]
    features = [[('a"\\b', 1e-7), ("=c", float("inf"))], None, []]
    table = pa.table(
        {"sites": sites, "features": pa.array(features, pa.map_(pa.string(), pa.float64()))}
    )
    write_table(pa.concat_tables([table, table.slice(1)]), path := tmp_path / "t.csv")
    rows = [
        [json.loads(c or "null") for c in row]
        for row in csv.reader(path.read_text().splitlines()[1:])
    ]
    assert rows[0] == [sites[0], [list(pair) for pair in features[0]]]
    assert rows[1:] == [[[], None], [None, []]] * 2


def test_a_folder_appears_whole(tmp_path):
    with atomic(tmp_path / "model") as partial:
        partial.mkdir()
        (partial / "file").touch()
        assert not (tmp_path / "model").exists()
    assert (tmp_path / "model" / "file").exists()


def test_an_output_is_never_an_input(tmp_path):
    (source := tmp_path / "in.tsv").touch()
    (link := tmp_path / "link.tsv").symlink_to(source)
    for inputs, output in [([source], source), ([source], link), ([tmp_path], source)]:
        with pytest.raises(OutputError, match="one of the inputs"):
            check_outputs(inputs, [output])


def test_outputs_that_cannot_be_written_are_refused_early(tmp_path, monkeypatch):
    with pytest.raises(OutputError, match="must end in"):
        check_outputs([], [tmp_path / "t.xlsx"])
    with pytest.raises(OutputError, match="same name"):
        check_outputs([], [tmp_path / "t.csv"], [tmp_path / "t.csv"])
    # Root may write anywhere, so the answer for a read-only folder is given here.
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(OutputError, match="not a folder open to writing"):
        check_outputs([], [tmp_path / "deep" / "t.csv"])
