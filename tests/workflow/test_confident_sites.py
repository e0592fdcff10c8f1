import logging

import pandas as pd
import pytest

import lmphos
from benchmarks.simulated_study import made_up_predictions
from lmphos.schemas.sites import CONFIDENT_SITES

FASTA = {"A": "MKAASATAKGGSGGKDDSDTDK", "B": "MMMKGGSGGKNNTNNK"}


@pytest.fixture
def listed(tmp_path, caplog):
    def merge(results, **options):
        caplog.set_level(logging.INFO, "lmphos")
        path = tmp_path / "list.parquet"
        predictions = made_up_predictions(FASTA)
        lmphos.merge(results, FASTA, predictions=predictions, confident_sites=path, **options)
        return pd.read_parquet(path).set_index("site_group")

    return merge


def psms():
    rows = [
        ("AAS[Phospho#g1(0.9)]AT[#g1(0.1)]AK", "r1", 1, 0.0001, None),
        ("AAS[Phospho#g1(0.999)]AT[#g1(0.001)]AK", "r1", 2, 0.0003, None),
        ("KAAS[Phospho#g1(0.999)]AT[#g1(0.001)]AK", "r2", 3, 0.0002, None),
        ("GGS[Phospho]GGK", "r1", 4, 0.0001, "B"),
        ("DDS[Phospho#g1(0.8)]DT[#g1(0.2)]DK", "r1", 5, 0.0001, None),
    ]
    columns = ["peptidoform", "run", "spectrum", "q_value", "leading_protein"]
    return pd.DataFrame(rows, columns=columns)


def test_one_row_for_each_group_with_its_best_spectrum(listed, caplog):
    table = listed(psms())
    assert table.index.tolist() == ["A:S5", "B:S7"]
    expected = {
        **{"site": "S5", "window": "___MKAASATAKGGS", "best_peptide": "KAASATAK"},
        **{"best_run": "r2", "best_spectrum": "3", "source_row": 3, "n_psms": 3, "n_runs": 2},
        **{"localization_probability": 0.999, "rule": "site q-value at most 0.01"},
    }
    assert table.loc["A:S5", list(expected)].to_dict() == expected
    shared = table.loc["B:S7", ["protein", "position", "site_group_members", "best_peptidoform"]]
    assert shared.tolist() == ["B", 7, "A:S12", "GGS[Phospho]GGK"]
    assert (table.site_q_value <= 0.01).all()
    assert caplog.messages[-1] == "Confident sites: 2 site groups at a site FDR of 0.01"


def test_the_rate_is_the_users(listed):
    table = listed(psms(), site_fdr=0.1)
    assert table.index.tolist() == ["A:S5", "A:S18", "B:S7"]
    assert set(table.rule) == {"site q-value at most 0.1"}
    with pytest.raises(lmphos.InputError, match="--site-fdr is a fraction"):
        listed(psms(), site_fdr=5)


def test_with_no_localizer_only_a_peptides_one_site_is_confident(listed, caplog):
    table = listed(pd.DataFrame({"peptidoform": ["AAS[Phospho]ATAK", "NNT[Phospho]NNK"]}))
    assert table.index.tolist() == ["B:T13"]
    assert table.localization_probability.isna().all()
    assert "1 site groups have no site error and are not listed" in caplog.messages[-2]


def test_a_table_of_sites_goes_by_its_probabilities_and_says_so(listed, caplog):
    sites = pd.DataFrame({"protein": "A", "position": [5, 18], "probability": [0.8, 0.6]})
    table = listed(sites)
    rule = "no site error: localization probability at least 0.75 in a table of sites"
    assert table.rule.to_dict() == {"A:S5": rule}
    assert table[["site_q_value", "n_psms", "best_spectrum"]].isna().all(axis=None)
    assert "by their localization alone" in caplog.messages[-2]
    assert caplog.messages[-1].startswith("Confident sites: 1 site groups (0 at a site FDR")


def test_a_q_value_is_not_overruled_by_a_table_of_sites(listed):
    sites = pd.DataFrame({"protein": ["A", "B"], "position": [18, 13], "probability": 1.0})
    table = listed([psms(), sites])
    assert table.rule.str.startswith("no site error").to_dict() == {
        **{"A:S5": False, "B:S7": False, "B:T13": True}
    }


def test_a_score_is_named_as_the_rule(listed):
    table = lmphos.read(pd.DataFrame({"peptidoform": ["AAS[Phospho]ATAK"]}))
    table = table.assign(localization_kind="flr", false_localization_rate=0.001)
    assert "false localization rate at most 0.01" in listed(table).rule["A:S5"]


def test_nothing_accepted_gives_an_empty_list(listed):
    assert listed(psms().assign(q_value=0.5)).empty


def test_run_writes_the_groups_of_its_sites_and_ends_with_their_count(cli, examples, tmp_path):
    fasta = "--fasta", examples / "proteins.fasta"
    done = cli("run", examples / "made_up_search.mzTab", *fasta, "--outdir", tmp_path / "a")
    table = pd.read_csv(path := tmp_path / "a" / "confident_sites.tsv", sep="\t")
    sites = pd.read_parquet(tmp_path / "a" / "sites.parquet")
    assert sorted(table.site_group) == sorted(set(sites.site_group[sites.site_q_value <= 0.01]))
    assert table.columns.tolist() == CONFIDENT_SITES.names
    assert ("MAPK1", "Y187") in zip(table.gene, table.site, strict=True)
    assert f"Confident sites: {len(table)} site groups" in done.stderr.splitlines()[-1]

    again = lmphos.merge(path, fasta[1], predictions=sites).dropna(subset="site_group")
    assert {*zip(table.protein, table.position, strict=True)} <= {
        *zip(again.protein, again.position, strict=True)
    }
    assert cli("run", *fasta, "--outdir", tmp_path / "a").status == 0
    assert pd.read_csv(path, sep="\t").empty
