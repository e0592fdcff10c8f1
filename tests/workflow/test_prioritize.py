from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import lmphos
from lmphos.errors import InputError
from lmphos.prioritization import ranking
from lmphos.schemas.sites import MS_STATUSES

PEPTIDE = "AGLSAGLSAGK"
PROTEINS = {
    "sp|P1|ONE_HUMAN A protein GN=GENE1 PE=1": f"MK{PEPTIDE}{'AGLAGLAGK' * 10}{PEPTIDE}",
    "sp|P2|TWO_HUMAN Its copy GN=GENE2 PE=1": f"MK{PEPTIDE}{'AGLAGLAGK' * 10}{PEPTIDE}",
    "no_trypsin": f"{'A' * 40}EGGGSGGGE{'A' * 40}",
    "no_protease": f"{'A' * 40}S{'A' * 40}",
    "unknown_residue": "MKAGXSAGLAGK",
    "decoy_P1": f"MK{PEPTIDE}",
    "CON__P3": f"MK{PEPTIDE}",
}
ONE, TWO = "sp|P1|ONE_HUMAN", "sp|P2|TWO_HUMAN"


@pytest.fixture
def predictions():
    rows = [
        (header.split()[0], at + 1, residue, f"_______{text}_______"[at : at + 15], 0.3)
        for header, text in PROTEINS.items()
        for at, residue in enumerate(text)
        if residue in "STY"
    ]
    return pd.DataFrame(rows, columns=["protein", "position", "residue", "window", "probability"])


@pytest.fixture
def sites(predictions):
    """S6 of the first protein is localized."""
    table = predictions.assign(ms_status="uncovered", n_psms=0)
    table.loc[0, ["ms_status", "n_psms"]] = "localized", 3
    table.loc[1, "ms_status"] = "covered"
    return table


def ranked(table, **options):
    return lmphos.prioritize(table, fasta=PROTEINS, **options).set_index(["protein", "position"])


def test_evidence_nearby_counts_for_more_than_evidence_on_the_protein(sites):
    found = ranked(sites)
    assert found["rank"].tolist() == list(range(1, len(found) + 1))
    assert found.score.is_monotonic_decreasing
    assert found.score[ONE, 10] > found.score[ONE, 111] > found.score[TWO, 111]
    assert found.reason[ONE, 10] == (
        "Predicted probability 0.30; covered by peptides with no phosphate here; 4 residues from "
        "the observed S6; 1 other site observed in the protein; "
        "trypsin gives a peptide of 11 residues"
    )
    assert "observed" not in found.reason[TWO, 6]


def test_predictions_alone_rank_by_probability_where_all_else_is_equal(predictions):
    predictions.loc[predictions.protein == TWO, "probability"] = 0.8
    found = ranked(predictions)
    assert (found.loc[TWO].score > found.loc[ONE].score).all()
    assert found.index[0][0] == TWO


def test_each_row_has_a_peptide_that_holds_its_site_or_comes_last(sites):
    found = ranked(sites)
    target = found[["protease", "peptide", "peptide_start"]]
    assert target.loc[ONE, 10].tolist() == ["trypsin", PEPTIDE, 3]
    assert target.loc["no_trypsin", 45].tolist() == ["Glu-C", "GGGSGGGE", 42]
    assert set(found.index[-2:]) == {("no_protease", 41), ("unknown_residue", 6)}
    assert target[-2:].isna().all(axis=None)
    assert found.reason[-2:].str.contains("no protease").all()


def test_decoys_and_contaminants_never_appear(sites):
    for fasta in (PROTEINS, dict(list(PROTEINS.items())[:-2])):
        found = lmphos.prioritize(sites, fasta=fasta, ms_status=MS_STATUSES)
        assert len(found) == len(sites) - 4
        assert not found.protein.isin(["decoy_P1", "CON__P3"]).any()


def test_narrowing_changes_no_score(sites):
    whole = ranked(sites)
    assert (ONE, 6) not in whole.index
    assert ranked(sites, ms_status="Localized").index.tolist() == [(ONE, 6)]
    covered = ranked(sites, ms_status="covered,ambiguous")
    assert covered.score.to_dict() == {(ONE, 10): whole.score[ONE, 10]}
    assert ranked(sites, top=2).score.equals(whole.score[:2])
    shuffled = ranked(sites.sample(frac=1, random_state=0))
    assert shuffled.score.to_dict() == pytest.approx(whole.score.to_dict())


def test_unknown_coverage_counts_as_either(sites):
    sites.loc[2:, "ms_status"] = None
    assert len(ranked(sites, ms_status=["covered", "uncovered"])) == len(ranked(sites))
    assert ranked(sites, ms_status="uncovered").empty


@pytest.mark.parametrize("name", [TWO, "P2", "p2", "TWO_HUMAN", "gene2", ["P2", "GENE2"]])
def test_proteins_by_any_of_their_names(sites, name):
    assert set(ranked(sites, proteins=name).index.get_level_values(0)) == {TWO}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"proteins": "missing.txt"}, "names no file"),
        ({}, {"proteins": []}, "empty list"),
        ({}, {"ms_status": "seen"}, "takes localized"),
        ({}, {"top": 0}, "at least 1"),
        ({"protein": "other"}, {}, "FASTA lacks other"),
        ({"position": 7}, {}, "does not match the FASTA"),
        ({"position": 9999}, {}, "does not match the FASTA"),
        ({"window": "A" * 15}, {}, "does not match the FASTA"),
        ({"probability": None}, {}, "no probability"),
    ],
)
def test_refusals(sites, change, options, message):
    for column, value in change.items():
        sites.loc[0, column] = value
    with pytest.raises(InputError, match=message):
        ranked(sites, **options)


def test_more_refusals(sites, predictions):
    with pytest.raises(InputError, match="several rows"):
        ranked(pd.concat([sites, sites]))
    with pytest.raises(InputError, match="predictions alone"):
        ranked(predictions, ms_status="covered")


@pytest.mark.parametrize("seed", range(3))
def test_blocks_and_the_order_of_rows_change_no_score(monkeypatch, seed):
    stored = Path(__file__).parent.parent / "stored" / "1"
    sites, fasta = pd.read_parquet(stored / "sites.parquet"), stored / "proteins.fasta"
    # A block with no evidence of its own is still part of a study that has some.
    sites.loc[sites.protein == sites.protein[0], ["n_psms", "ms_probability", "ms_status"]] = None
    whole = lmphos.prioritize(sites, fasta)
    monkeypatch.setattr(ranking, "_SITES_AT_ONCE", 7 + 20 * seed)
    pd.testing.assert_frame_equal(lmphos.prioritize(sites, fasta), whole)
    pd.testing.assert_frame_equal(
        lmphos.prioritize(sites, fasta, top=50), whole[:50], check_dtype=False
    )
    shuffled = lmphos.prioritize(sites.sample(frac=1, random_state=seed), fasta)
    assert shuffled.score.equals(whole.score)
    assert len(shuffled.drop(columns="rank").merge(whole)) == len(whole)
    assert whole["rank"].tolist() == list(range(1, len(whole) + 1))


def test_scores_of_zero_rank_by_probability_and_equals_by_row():
    score, probability = np.random.default_rng(0).integers(5, size=(2, 500)) / 4
    for size in (0, 1, 500):
        expected = np.lexsort((-(probability * (score == 0))[:size], -score[:size]))
        rows = pa.table({"score": score, "probability": probability})[:size]
        assert ranking._best_first(rows).tolist() == expected.tolist()


def test_no_sites(sites):
    assert ranked(sites[:0]).empty


def test_command(cli, sites, tmp_path):
    fasta, listed, output = tmp_path / "a.fasta", tmp_path / "list.txt", tmp_path / "out.tsv"
    fasta.write_text("".join(f">{name}\n{text}\n" for name, text in PROTEINS.items()))
    listed.write_text("\ufeffGene\r\nGENE1\r\n\r\n", encoding="utf-8")
    sites.to_parquet(tmp_path / "sites.parquet")
    done = cli(
        *("prioritize", tmp_path / "sites.parquet", "--fasta", fasta, "-o", output),
        *("--proteins", listed, "no_trypsin", "--ms-status", "uncovered"),
    )
    assert done.status == 0
    assert "not in the FASTA: Gene" in done.stderr
    assert set(pd.read_csv(output, sep="\t").protein) == {ONE, "no_trypsin"}
