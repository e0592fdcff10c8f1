"""A shared group is named as the engine names it, and never by the order of the FASTA."""

from itertools import permutations

import pandas as pd
import pytest

import lmphos
from benchmarks.measure import HUMAN_FASTA, MS
from benchmarks.simulated_study import made_up_predictions
from lmphos.proteins.proteome import load_proteome

SHARED = "GEGTY[Phospho]GVVK"
CDKS = {"sp|Q1|CDK3": "MKGEGTYGVVKAAAK", "sp|P1|CDK1": "MMKGEGTYGVVKDDDK"}


def groups(results, fasta, **options):
    """The observed groups and their members, which must be the same in any order of the FASTA."""
    found = set()
    for order in map(dict, permutations(fasta.items())):
        sites = lmphos.merge(results, order, predictions=made_up_predictions(order), **options)
        observed = sites.dropna(subset="site_group").fillna({"site_group_members": ""})
        found.add(frozenset(zip(observed.site_group, observed.site_group_members, strict=True)))
    (only,) = found
    return sorted(only)


def psms(*rows):
    return pd.DataFrame(rows, columns=["peptidoform", "leading_protein"]).assign(proteins="Q1;P1")


def test_the_engines_protein_leads_though_another_has_more_evidence():
    rows = psms((SHARED, "Q1"), ("DDDK", "P1"), ("DDDK", "P1"))
    assert groups(rows, CDKS) == [("sp|Q1|CDK3:Y7", "sp|P1|CDK1:Y8")]


def test_where_runs_disagree_most_psms_decide():
    rows = psms((SHARED, "Q1"), (SHARED, "Q1"), ("K" + SHARED, "P1"))
    assert groups(rows, CDKS) == [("sp|Q1|CDK3:Y7", "sp|P1|CDK1:Y8")]


def test_failing_that_the_protein_with_the_most_evidence():
    assert groups(psms((SHARED, None), ("AAAK", None)), CDKS)[0][0] == "sp|Q1|CDK3:Y7"
    assert groups(psms((SHARED, "absent"), ("DDDK", None)), CDKS)[0][0] == "sp|P1|CDK1:Y8"


def test_and_then_the_reviewed_canonical_entry():
    fasta = {"tr|A0|X": "MGEGTYGVVK", "sp|P1-2|X": "MMGEGTYGVVK", "sp|P1|X": "MMMGEGTYGVVK"}
    rows = pd.DataFrame({"peptidoform": [SHARED]})
    assert groups(rows, fasta) == [("sp|P1|X:Y8", "sp|P1-2|X:Y7;tr|A0|X:Y6")]


def test_a_peptide_of_one_protein_outranks_the_engine():
    rows = psms((SHARED, "Q1"), (SHARED + "DDDK", "P1"))
    assert groups(rows, CDKS) == [("sp|P1|CDK1:Y8", "sp|Q1|CDK3:Y7")]


@pytest.mark.parametrize(
    "columns",
    [
        {
            **{"Raw file": "a", "Modified sequence": "_GEGTY(ph)GVVK_", "Proteins": "P1;Q1"},
            **{"Leading proteins": "P1;Q1", "Leading razor protein": "Q1"},
        },
        {
            **{"Proteins": "P1;Q1", "Positions within proteins": "8;7", "Protein": "Q1"},
            **{"Position": 7, "Localization prob": 1, "Amino acid": "Y"},
            **{"Phospho (STY) Probabilities": "GEGTY(1)GVVK", "Position in peptide": 5},
        },
        {
            **{"Spectrum": "a.1.1.2", "Peptide": "GEGTYGVVK", "Protein": "sp|Q1|CDK3"},
            **{"Assigned Modifications": "5Y(79.9663)", "Mapped Proteins": "sp|P1|CDK1"},
        },
        {
            **{"Annotated Sequence": "GEGTyGVVK", "Modifications": "Y5(Phospho)"},
            **{"Protein Accessions": "P1; Q1", "Master Protein Accessions": "Q1"},
        },
        {
            **{"Run": "a", "Modified.Sequence": "GEGTY(UniMod:21)GVVK", "Precursor.Id": "x2"},
            **{"Protein.Ids": "P1;Q1", "Protein.Group": "Q1", "Q.Value": 0.001},
        },
        {
            **{"R.FileName": "a", "EG.ModifiedSequence": "_GEGTY[Phospho (STY)]GVVK_"},
            **{"PEP.AllOccurringProteinAccessions": "P1;Q1", "PG.ProteinGroups": "Q1"},
        },
    ],
    ids=["maxquant", "maxquant-sites", "fragpipe", "proteome-discoverer", "diann", "spectronaut"],
)
def test_each_engines_column(columns, tmp_path):
    pd.DataFrame([columns]).to_csv(path := tmp_path / "results.tsv", sep="\t", index=False)
    assert groups(path, CDKS) == [("sp|Q1|CDK3:Y7", "sp|P1|CDK1:Y8")]


def test_the_leader_survives_the_stored_table_and_the_mztab(tmp_path):
    outputs = {"output": tmp_path / "psms.parquet", "mztab": tmp_path / "a.mzTab"}
    lmphos.rescore(psms((SHARED, "Q1")), CDKS, predictions=made_up_predictions(CDKS), **outputs)
    for path in outputs.values():
        assert groups(path, CDKS)[0][0] == "sp|Q1|CDK3:Y7"


@pytest.mark.parametrize("seed", range(3))
def test_random_studies_in_any_order_of_the_fasta(random_study, seed):
    fasta, *results = random_study(seed)
    forward, backward = (
        lmphos.merge(results, order, predictions=made_up_predictions(order))
        .set_index(["protein", "position"])
        .sort_index()
        for order in (fasta, dict(reversed(fasta.items())))
    )
    assert forward.site_group_members.notna().sum() > 50
    columns = ["site_group", "site_group_members", "shared", "site_error", "site_q_value"]
    pd.testing.assert_frame_equal(forward[columns], backward[columns], atol=1e-9)


def test_a_very_long_list_of_members_stands_once():
    fasta = {f"p{n:03}": "MGEGTYGVVK" for n in range(150)}
    rows = pd.DataFrame({"peptidoform": [SHARED]})
    sites = lmphos.merge(rows, fasta, predictions=made_up_predictions(fasta))
    (row,) = sites.dropna(subset="site_group_members").itertuples()
    assert (row.protein, len(row.site_group_members.split(";"))) == ("p000", 149)


@pytest.mark.skipif(not HUMAN_FASTA.exists(), reason="the public data is absent")
def test_maxquants_razor_proteins_lead_a_real_study():
    path = MS / "maxquant/artms_ph_evidence.txt.xz"
    table = pd.read_csv(path, sep="\t", low_memory=False)
    named = set(table.Proteins.dropna().str.split(";").explode())
    proteins = load_proteome(HUMAN_FASTA).proteins
    fasta = {p.accession: p.sequence for p in proteins if p.accession in named}
    sites = lmphos.merge(path, fasta, predictions=made_up_predictions(fasta))
    sites["is_razor"] = sites.protein.isin(table["Leading.razor.protein"])
    by_group = sites.groupby("site_group").agg(
        q=("site_q_value", "min"), size=("protein", "size"), has_razor=("is_razor", "any")
    )
    shared = by_group.query("q <= 0.01 and size > 1 and has_razor").index
    assert len(shared) > 40
    assert shared.str.split(":").str[0].isin(table["Leading.razor.protein"]).all()
