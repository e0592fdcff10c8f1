"""What users stored with a release opens in this one. `stored/N` was written with format version N.

It is the examples, predicted by a very small network that learnt made-up labels.
A new version adds a folder, and leaves these as they are.
"""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lmphos
from lmphos.columns.arrays import with_columns
from lmphos.files.provenance import SCHEMA_VERSION
from lmphos.prediction.models.card import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"


@pytest.fixture(params=range(1, max(SCHEMA_VERSION, FORMAT_VERSION) + 1))
def stored(request, monkeypatch):
    monkeypatch.chdir(STORED / str(request.param))
    return request.param


def assert_holds(table, name, but=()):
    """Every stored column is there, with its type and values."""
    before = pd.read_parquet(name)
    assert table[before.columns].dtypes.equals(before.dtypes)
    before = before.drop(columns=list(but))
    pd.testing.assert_frame_equal(table[before.columns], before, atol=1e-5, check_flags=False)


def test_a_model_gives_the_numbers_that_it_gave(stored):
    predictions = lmphos.predict("proteins.fasta", model="model", precision="fp32")
    assert_holds(predictions, "predictions.parquet")


def test_psms_open_whole(stored):
    psms = lmphos.read("psms.parquet")
    assert_holds(psms, "psms.parquet")
    record = json.loads(pq.read_schema("psms.parquet").metadata[b"lmphos"])
    assert psms.attrs["lmphos"]["summary"] == record["summary"]


def test_psms_and_predictions_merge_as_they_did(stored, tmp_path):
    options = {"predictions": "predictions.parquet", "evidence": tmp_path / "e.parquet"}
    sites = lmphos.merge("psms.parquet", "proteins.fasta", **options)
    # Tables before schema 3 hold the estimates of a model that knew no minor isomers.
    estimates = ["site_error", "site_q_value"] if stored < 3 else []
    assert_holds(sites, "sites.parquet", but=estimates)
    before = pd.read_parquet("sites.parquet")
    pd.testing.assert_frame_equal(sites[estimates], before[estimates], atol=0.01)
    assert_holds(pd.read_parquet(options["evidence"]), "evidence.parquet")


@pytest.mark.parametrize("version", range(4, SCHEMA_VERSION + 1))
def test_intensities_give_the_quantities_and_changes_that_they_gave(version, monkeypatch):
    monkeypatch.chdir(STORED / str(version))
    assert_holds(lmphos.read("intensities.psms.parquet"), "intensities.psms.parquet")
    quantities = lmphos.quantify("intensities.psms.parquet", "proteins.fasta", design="design.tsv")
    assert_holds(quantities, "quantities.parquet")
    changes = lmphos.compare("quantities.parquet", "design.tsv", ("EGF", "control"))
    assert_holds(changes, "changes.parquet")


def test_sites_are_ranked_and_reported(stored, tmp_path):
    ranked, before = (
        lmphos.prioritize("sites.parquet", "proteins.fasta"),
        pd.read_parquet("candidates.parquet"),
    )
    assert ranked[before.columns].dtypes.equals(before.dtypes)
    assert set(zip(ranked.protein, ranked.position, strict=True)) == set(
        zip(before.protein, before.position, strict=True)
    )
    tables = {"psms": "psms.parquet", "candidates": "candidates.parquet"}
    page = lmphos.report("sites.parquet", tmp_path / "r.html", **tables).read_text()
    assert before.reason[0] in page


@pytest.mark.parametrize(
    ("record", "message"), [('{"schema_version": 99}', "later lmphos"), ("{", "damaged")]
)
def test_psms_of_a_later_version_are_refused(stored, record, message):
    table = pq.read_table("psms.parquet").replace_schema_metadata({"lmphos": record})
    with pytest.raises(lmphos.InputError, match=message):
        lmphos.read(table)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("peptide", "AéK", "row 1: it has a `peptide` that is no sequence"),
        ("peptidoform", "K", "not that of its row's peptide"),
        ("candidates", [{"offset": None, "probability": 1.0}], "outside its peptide"),
        ("candidates", [{"offset": 1, "probability": 99.0}], "probability outside 0 to 1"),
        ("q_value", 5.0, "outside 0 to 1"),
        ("elution_error", "late", "mistyped"),
    ],
)
def test_a_wrongly_edited_table_of_psms_is_refused(stored, column, value, message):
    psms = pq.read_table("psms.parquet")
    kind = None if column == "elution_error" else psms[column].type
    edited = with_columns(psms, **{column: pa.array([value] * len(psms), kind)})
    with pytest.raises(lmphos.InputError, match=message):
        lmphos.rescore(edited, "proteins.fasta", predictions="predictions.parquet")


@pytest.mark.parametrize(("column", "value"), [("n_psms", -1), ("ms_probability", "high")])
def test_a_wrongly_edited_table_of_sites_is_refused(stored, column, value):
    with pytest.raises(lmphos.InputError, match=f"{column}|{value}"):
        lmphos.prioritize(
            pd.read_parquet("sites.parquet").assign(**{column: value}), "proteins.fasta"
        )


def test_predictions_with_other_residues_are_refused(stored):
    predictions = pd.read_parquet("predictions.parquet").assign(residue="s")
    with pytest.raises(lmphos.InputError, match="do not match"):
        lmphos.merge("psms.parquet", "proteins.fasta", predictions=predictions)
