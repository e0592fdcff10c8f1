import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lmphos
from lmphos.errors import InputError, OutputError
from lmphos.files.provenance import provenance_of, stamp
from lmphos.reporting import protein_view
from lmphos.workflow.report import report


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text("utf-8"))[1])


def test_the_command_writes_the_page_and_multiqc_content(cli, study, tmp_path):
    pq.write_table(study.sites, tmp_path / "sites.parquet")
    outcome = cli("report", tmp_path / "sites.parquet", "-o", tmp_path / "r.html", "--name", "<b>")
    assert outcome.status == 0, outcome.stderr
    sites = json.loads((tmp_path / "r_sites_mqc.json").read_text())
    assert sites["data"] == {"_b_": {"localized": 2, "ambiguous": 1, "unscored": 1}}
    summary = json.loads((tmp_path / "r_summary_mqc.json").read_text())["data"]["_b_"]
    assert (summary["proteins"], summary["rescued sites"], summary["rows read"]) == (3, 1, 2007)
    assert "lmphos: &lt;b&gt;" in (tmp_path / "r.html").read_text("utf-8")


def test_it_agrees_with_what_merge_counted(examples, tmp_path):
    fasta, search = examples / "proteins.fasta", examples / "made_up_search.mzTab"
    sites = lmphos.merge(search, fasta=fasta)
    page = lmphos.report(sites, tmp_path / "r.html", fasta=fasta, psms=lmphos.read(search))
    counts = json.loads((tmp_path / "r_sites_mqc.json").read_text())["data"]
    assert counts == {"made_up_search.mzTab": sites.attrs["lmphos"]["site_groups"]}
    assert sum(data_of(page)["view"]["proteins"]["n_sites"]) == len(sites)


@pytest.mark.parametrize("with_fasta", [True, False])
def test_a_study_with_no_sites(study, tmp_path, with_fasta):
    empty = {name: study.extras[name][:0] for name in ("psms", "candidates")}
    fasta = study.extras["fasta"] if with_fasta else None
    page = report(study.sites[:0], tmp_path / "r.html", fasta=fasta, **empty)
    assert "No protein has accepted evidence" in page.read_text("utf-8")


@pytest.mark.parametrize(("limit", "value"), [("MAX_VIEW_PROTEINS", 1), ("MAX_VIEW_RESIDUES", 35)])
def test_past_a_limit_the_view_keeps_the_most_evidence_and_says_so(
    study, tmp_path, monkeypatch, limit, value
):
    monkeypatch.setattr(protein_view, limit, value)
    page = report(study.sites, tmp_path / "r.html", **study.extras)
    assert data_of(page)["view"]["proteins"]["gene"] == ["ABC1"]
    assert "2 proteins with the least evidence" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("sequence", "cause"),
    [
        (None, "the FASTA lacks sp|P2"),
        ("MSKTAYGA", "do not match its sequence"),
        ("MSKTAYGGG", "do not match its sequence"),
        ("MS", "do not match its sequence"),
    ],
)
def test_another_fasta_is_refused(study, tmp_path, sequence, cause):
    fasta = {h: sequence if "TWO" in h else s for h, s in study.extras["fasta"].items()}
    with pytest.raises(InputError, match=re.escape(cause)):
        report(study.sites, tmp_path / "r.html", fasta={h: s for h, s in fasta.items() if s})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("position", 0, "positions of sites"),
        ("position", None, "no position"),
        ("position", 3, "do not match one another"),
        ("probability", 45.0, "outside 0 to 1"),
        ("probability", float("nan"), "outside 0 to 1"),
        ("window", "______msKTAYAAA", "window"),
        ("ms_status", "sure", "ms_status must be"),
    ],
)
def test_a_damaged_table_is_refused(study, tmp_path, column, value, cause):
    rows = study.sites.to_pylist()
    rows[0][column] = value
    with pytest.raises(InputError, match=cause):
        report(pa.Table.from_pylist(rows, study.sites.schema), tmp_path / "r.html")


def test_two_tables_joined_together_are_refused(study, tmp_path):
    with pytest.raises(InputError, match="has several rows"):
        report(pa.concat_tables([study.sites] * 2), tmp_path / "r.html")


def test_the_psms_of_another_study_are_refused(study, tmp_path):
    record = provenance_of(study.sites.schema)
    record["summary"]["files"][0]["sha256"] = "other"
    with pytest.raises(InputError, match="different search results"):
        report(study.sites, tmp_path / "r.html", psms=stamp(study.extras["psms"], "psms", record))


def test_the_wrong_table_or_name_is_refused(study, tmp_path):
    with pytest.raises(InputError, match="not a table of sites"):
        report(study.extras["psms"], tmp_path / "r.html")
    with pytest.raises(InputError, match="not a table of candidates"):
        report(study.sites, tmp_path / "r.html", candidates=study.sites)
    with pytest.raises(OutputError, match=r"must end in \.html"):
        report(study.sites, tmp_path / "sites.parquet")
