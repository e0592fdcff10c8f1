import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

import lmphos
from lmphos.cli.result_options import FORMATS
from lmphos.readers import formats
from lmphos.workflow.read import read, read_results

TABLE = """peptidoform,proteins,spectrum,score,q_value
AS[Phospho#g1(0.6)]T[#g1(0.4)]K,P1,1,3,0.001
AST[Phospho]K,P1,2,2,0.03
AK,rev_P1,3,1,0.03
,P1,4,1,0.03
"""


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "table.csv").write_text(TABLE)
    return path


def test_the_summary_is_on_stderr_in_the_table_and_in_json(cli, table, tmp_path):
    output, summary = tmp_path / "psms.parquet", tmp_path / "summary.json"
    outcome = cli("read", table, "-o", output, "--summary", summary)
    assert "4 rows read = 1 accepted + 1 decoy + 1 above the FDR + 1 no peptide" in outcome.stderr
    stored = json.loads(pq.read_schema(output).metadata[b"lmphos"])["summary"]
    assert stored == json.loads(summary.read_text())
    assert stored["rows_read"] == sum(stored["outcomes"].values()) == 4


def test_results_with_no_phosphopeptide_are_valid(cli, tmp_path):
    for rows in ("AK\n", ""):
        (path := tmp_path / "table.csv").write_text(f"peptidoform\n{rows}")
        outcome = cli("read", path, "-o", tmp_path / "psms.tsv")
        assert (outcome.status, "No phosphopeptide" in outcome.stderr) == (0, True)


def test_a_table_of_psms_reads_back_as_it_was(table, tmp_path):
    read(table, stored := tmp_path / "psms.parquet", fdr=0.05)
    first = read_results(table, fdr=0.05)
    for source in (stored, lmphos.read(stored), [table, stored, table]):
        again = read_results(source)
        assert again.psms.equals(first.psms)
        assert (again.files, again.fdr) == (first.files, 0.05)
    assert read_results(stored, fdr=0.01).files == read_results(table).files


def test_rows_that_a_user_removed_are_counted(table):
    (file,) = read_results(lmphos.read(table).iloc[:1]).files
    assert (file.rows_read, file.outcomes["removed_from_table"]) == (4, 2)


def test_files_of_one_name_are_told_apart(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "psm.tsv").write_text(f"peptidoform\n{folder.upper()}K\n")
    frame = lmphos.read([*sorted(tmp_path.glob("*/psm.tsv")), pd.DataFrame({"peptidoform": ["K"]})])
    assert list(frame["source"]) == ["a/psm.tsv", "b/psm.tsv", "table"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b">P1\nMSK\n", [], "is FASTA"),
        (b"a,b\n1,2\n", [], "no format that lmphos knows (its columns: 'a', 'b')"),
        (b"<html/>", [], "neither mzIdentML nor pepXML"),
        (b"PAR1 and no more", [], "cut off"),
        (TABLE.encode(), ["--format", "maxquant"], "no column 'Modified sequence'"),
        (TABLE.encode(), ["--format", "mztab"], "no PSM section"),
        (TABLE.encode(), ["--format", "pepxml"], "XML"),
        (b"<html/>", ["--format", "mzidentml"], "neither mzIdentML nor pepXML"),
        (b"source_row,peptidoform,candidates,accepted\n", [], "only Parquet can be read back"),
        (None, [], "no such file"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, content, options, cause):
    path = tmp_path / "results"
    if content is not None:
        path.write_bytes(content)
    status, _, stderr = cli("read", path, "-o", tmp_path / "psms.parquet", *options)
    assert (status, stderr.count("\n")) == (2, 1)
    assert cause in stderr
    assert not (tmp_path / "psms.parquet").exists()


def test_the_command_offers_every_format():
    assert list(FORMATS) == [*formats.DOCUMENTS, *formats.TABLES]


def test_every_real_file_reads(shared_data):
    folder = shared_data / "ms"
    manifest = pd.read_csv(folder / "MANIFEST.tsv", sep="\t")
    manifest = manifest[
        ~manifest["path"].str.match("fasta|synthetic") & (manifest["format"] != "aux")
    ]
    assert len(manifest) > 20
    for path, n_rows in zip(manifest["path"], manifest["rows"], strict=True):
        has_raw_scores = "hupo_labelfree" in path or "pyascore" in path
        if has_raw_scores:
            with pytest.raises(lmphos.InputError, match="--filtered"):
                read_results(folder / path)
        (file,) = read_results(folder / path, filtered=has_raw_scores).files
        assert file.rows_read == n_rows or pd.isna(n_rows), path
        # Its one match has a PeptideProphet probability of 0.51.
        assert (file.outcomes["accepted"] > 0) == ("PXD053286" not in path), path
