import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

import lmphos
from benchmarks.simulated_study import made_up_predictions, proforma
from lmphos.errors import InputError, OutputError
from lmphos.proteins.proteome import load_proteome
from lmphos.schemas.sites import EVIDENCE, SITES
from lmphos.sites import evidence as evidence_module
from lmphos.sites import peptide_sites

FASTA = {
    "A": "MKAASATAKGGSGGKDDSDTDKEESEETEKWWSWK",  # sites 5 7, 12, 18 20, 25 28, 33
    "B": "MMMKGGSGGKNNTNNK",  # sites 7, 13
    "C": "MYYK",
    "decoy_A": "MKASAATAK",
}


def merge(rows, fasta=FASTA, prior=None, **options):
    if isinstance(rows, list) and isinstance(rows[0], str):
        rows = pd.DataFrame({"peptidoform": rows})
    sites = lmphos.merge(
        rows, fasta=fasta, predictions=made_up_predictions(fasta, prior), **options
    )
    return sites.set_index(["protein", "position"])


def test_every_status_and_count():
    rows = [
        ("AAS[Phospho#g1(0.9)]AT[#g1(0.1)]AK", "r1", 0.001),
        ("AAS[Phospho#g1(0.6)]AT[#g1(0.4)]AK", "r2", 0.001),
        ("AAS[Phospho#g1(0.8)]AT[#g1(0.2)]AK", "r2", 0.001),
        ("AAS[#g1(0.01)]AT[Phospho#g1(0.99)]AK", "r3", 0.5),
        ("GGS[Phospho]GGK", "r1", 0.001),
        ("DDS[Phospho]DTDK", "r1", 0.001),
        ("EESEETEK", "r1", 0.001),
    ]
    sites = merge(
        pd.DataFrame(rows, columns=["peptidoform", "run", "q_value"]).assign(proteins="A")
    )
    assert set(sites.index.get_level_values(0)) == {"A"}
    a = sites.loc["A"]
    assert a.ms_status.to_dict() == {
        **{5: "localized", 7: "ambiguous", 12: "localized", 18: "unscored"},
        **{20: "covered", 25: "covered", 28: "covered", 33: "uncovered"},
    }
    assert a.loc[5, ["n_psms", "n_localized_psms", "n_runs"]].tolist() == [3, 2, 2]
    assert a.n_psms.tolist() == [3, 0, 1, 1, 0, 0, 0, 0]
    assert a.ms_probability.dropna().to_dict() == {5: 0.9, 7: 0.4}
    assert a.posterior.dropna().index.tolist() == [5, 7, 12, 18]
    assert a.site_q_value.dropna().index.tolist() == [5, 7, 12]
    assert a.shared[a.shared].index.tolist() == [12]
    assert not a.rescued.any()


def test_the_prior_never_changes_a_status():
    rows = ["AAS[Phospho#g1(0.55)]AT[#g1(0.45)]AK"]
    sites = merge(rows, {"A": "MKAASATAK"}, [0.01, 0.99])
    assert sites.ms_status.tolist() == ["ambiguous", "ambiguous"]
    assert sites.ms_probability.tolist() == [0.55, 0.45]
    assert (sites.n_psms.tolist(), sites.n_moved_psms.tolist()) == ([1, 0], [0, 1])
    assert sites.posterior.iloc[1] > 0.5
    assert merge(rows, min_localization=0.55).ms_status["A", 5] == "localized"


def test_alternatives_with_no_numbers_are_ambiguous():
    a = merge(["AAS[Phospho#g1]AT[#g1]AK"]).loc["A"].loc[[5, 7]]
    assert a.ms_status.tolist() == ["ambiguous", "ambiguous"]
    assert a.ms_probability.isna().all()
    assert a.posterior.sum() == pytest.approx(1)


def test_shared_places_are_one_group_until_a_peptide_tells_them_apart():
    sites = merge(["GGS[Phospho]GGK"])
    both = sites.loc[[("A", 12), ("B", 7)]]
    assert both.shared.all()
    assert both.site_group.tolist() == ["A:S12", "A:S12"]
    assert sites.attrs["lmphos"]["site_groups"]["localized"] == 1

    both = merge(["GGS[Phospho]GGK", "MMKGGS[Phospho]GGK"]).loc[[("A", 12), ("B", 7)]]
    assert both.shared.tolist() == [True, False]
    assert both.site_group.tolist() == ["B:S7", "B:S7"]
    apart = merge(["GGS[Phospho]GGK", "MMKGGS[Phospho]GGK", "GGS[Phospho]GGKDD"])
    assert apart.site_group.dropna().tolist() == ["A:S12", "B:S7"]


def test_a_psm_counts_once_on_a_site_in_a_repeat():
    sites = merge(["S[Phospho]RS[Phospho]R"], {"A": "MSRSRSRK"})
    assert sites.n_psms.tolist() == [1, 1, 1]


def test_one_lucky_spectrum_is_no_proof_and_isomers_are():
    first, second = "AAS[Phospho#g1(1)]AT[#g1(0)]AK", "AAS[#g1(0)]AT[Phospho#g1(1)]AK"
    lucky = merge([first] * 23 + [second]).loc["A"]
    assert lucky.ms_status[7] == "localized"
    assert lucky.site_error[7] > 0.9
    assert lucky.site_q_value[7] > 0.05 > lucky.site_q_value[5]
    isomers = merge([first] * 14 + [second] * 10).loc["A"]
    assert (isomers.site_error[[5, 7]] < 0.02).all()


@pytest.mark.parametrize(
    ("n_minor", "probability", "n_major", "is_site"),
    [
        *((11, 0.99, 108, True), (12, 1, 200, True), (60, 1, 2500, True)),
        *((1, 1, 100, False), (10, 1, 1000, False), (11, 0.8, 108, False)),
    ],
)
def test_a_minor_isomer_needs_more_spectra_than_mistakes_explain(
    n_minor, probability, n_major, is_site
):
    major, minor = (proforma("AASATAK", {3: 1 - p, 5: p}) for p in (0, probability))
    error = merge([major] * n_major + [minor] * n_minor).site_error["A", 7]
    assert error <= 0.05 if is_site else error > 0.9


def test_an_unmodified_psm_changes_no_error_wherever_it_stands():
    fasta = {"A": "MKAHSATAKGGSGGK"}
    rows = ["AHSATAK", "AH[Phospho#g1(0.6)]S[#g1(0.4)]AT[#g1(0)]AK", "GGS[Phospho]GGK"]
    errors = [merge(order, fasta).site_error for order in (rows, rows[::-1], rows[1:])]
    assert errors[0]["A", 5] > 0.59
    for others in errors[1:]:
        pd.testing.assert_series_equal(errors[0], others)


def test_a_peptide_of_5000_proteins(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence_module, "_ROWS_AT_ONCE", 15_000)
    fasta = {f"p{n}": "M" * (1 + n % 9) + "KAASATAK" for n in range(5000)}
    sites = merge(
        ["AAS[Phospho#g1(0.9)]AT[#g1(0.1)]AK"] * 5, fasta, evidence=tmp_path / "e.parquet"
    )
    localized = sites[sites.ms_status == "localized"]
    assert localized.index.tolist() == [(f"p{n}", 5 + n % 9) for n in range(5000)]
    assert (localized.site_group.nunique(), set(localized.n_psms)) == (1, {5})
    evidence = pd.read_parquet(tmp_path / "e.parquet")
    assert evidence.groupby("source_row").size().tolist() == [10_000] * 5


def test_outputs_and_accounting(tmp_path):
    names = {
        "output": "s.parquet",
        "evidence": "e.parquet",
        "unmapped": "u.tsv",
        "summary": "s.json",
    }
    paths = {option: tmp_path / name for option, name in names.items()}
    rows = ["NNTNNK", "AAS[Phospho#g1(0.9)]AT[#g1(0.1)]AK", "AS[Phospho]AATAK"]
    merge(rows, **paths)
    assert pq.read_schema(paths["output"]).equals(SITES)
    assert pq.read_schema(paths["evidence"]).equals(EVIDENCE)
    evidence = pd.read_parquet(paths["evidence"])
    columns = ["protein", "position", "source_row", "n_phosphates", "ms_probability", "posterior"]
    assert evidence[columns].values.tolist() == [["A", 5, 2, 1, 0.9, 0.9], ["A", 7, 2, 1, 0.1, 0.1]]
    assert pd.read_csv(paths["unmapped"], sep="\t").peptide.tolist() == ["ASAATAK"]
    (file,) = json.loads(paths["summary"].read_text())["files"]
    assert (file["outcomes"]["accepted"], file["outcomes"]["unmapped"]) == (2, 1)
    assert sum(file["outcomes"].values()) == file["rows_read"]
    assert file["notes"]["mapped_by_sequence"] == 2


def test_nothing_accepted_gives_empty_tables(tmp_path):
    rows = pd.DataFrame({"peptidoform": ["GGS[Phospho]GGK"], "q_value": [0.5]})
    assert merge(rows, evidence=tmp_path / "e.tsv", unmapped=tmp_path / "u.tsv").empty
    assert len((tmp_path / "e.tsv").read_text().splitlines()) == 1


def test_refusals(tmp_path):
    with pytest.raises(InputError, match=r"2 of the 3 accepted peptides .* wrong FASTA"):
        merge(["GGSGGK", "QQQQK", "HHHHK"])
    with pytest.raises(InputError, match="min-localization"):
        merge(["GGSGGK"], min_localization=75)
    with pytest.raises(InputError, match="table of sites"):
        merge(["GGSGGK"], annotated=tmp_path / "a.tsv")
    with pytest.raises(OutputError, match="same name"):
        merge(["GGSGGK"], output=tmp_path / "a.tsv", evidence=tmp_path / "a.tsv")


def test_a_plain_list_of_sites(tmp_path):
    path = tmp_path / "sites.tsv"
    path.write_text("protein\tposition\nA\t5\nA\t12\nA\t18\nA\t6\nA\t999\nB\t7\nB-2\t13\n")
    sites = merge(path, evidence=tmp_path / "e.parquet", unmapped=tmp_path / "u.parquet")
    observed = [("A", 5), ("A", 12), ("A", 18), ("B", 7)]
    assert sites.ms_status.dropna().to_dict() == dict.fromkeys(observed, "unscored")
    assert sites.site_q_value.isna().all()
    assert (sites.n_psms == 0).all()
    assert pd.read_parquet(tmp_path / "e.parquet").source_row.tolist() == [1, 2, 3, 6]
    assert pd.read_parquet(tmp_path / "u.parquet").source_row.tolist() == [4, 5, 7]


MAXQUANT_SITES = """\
Proteins\tPositions within proteins\tLocalization prob\tAmino acid\tSequence window\t\
Phospho (STY) Probabilities\tPosition in peptide\tIntensity a\tReverse\tPotential contaminant
B;A\t7;12\t1\tS\t____MMMKGGSGGKNNTNNK_\tGGS(1)GGK\t3\t1.50E+07\t\t
REV__A\t4\t1\tS\t_______MKASAATAK_____\tAS(1)AATAK\t2\t007\t+\t
A\t6\t0.6\tT\t____MKAASATAKGGSGGKDD\tAAS(0.4)AT(0.6)AK\t5\t\t\t
"""


def test_a_site_table_comes_back_annotated_at_the_fastas_positions(tmp_path):
    path, output = tmp_path / "Phospho (STY)Sites.txt", tmp_path / "annotated.tsv"
    path.write_text(MAXQUANT_SITES)
    fasta = {"sp|A|A_HUMAN Alpha GN=Alp1 PE=1": FASTA["A"], "B": FASTA["B"]}
    plain = {name.split()[0]: sequence for name, sequence in fasta.items()}
    predictions = made_up_predictions(plain).to_pandas()
    is_a = predictions.protein != "B"
    predictions.loc[is_a, ["accession", "gene"]] = ["A", "Alp1"]
    sites = lmphos.merge(path, fasta=fasta, predictions=predictions, annotated=output)
    (file,) = sites.attrs["lmphos"]["summary"]["files"]
    assert file["notes"]["position_from_fasta"] == 1

    before, after = (pd.read_csv(p, sep="\t", dtype=str).fillna("") for p in (path, output))
    assert after.iloc[:, : before.shape[1]].equals(before)
    assert after.ms_status.tolist() == ["localized", "", "ambiguous"]
    assert after.position.tolist() == ["7", "", "7"]
    assert after.ptmsea_uniprot.tolist() == ["B;S7-p", "", "A;T7-p"]
    assert after.loc[2, ["ptmsea_flanking", "phosr_id", "phosr_site"]].tolist() == [
        "_MKAASATAKGGSGG-p",
        "A;Alp1;T7;_MKAASATAKGGSGG",
        "ALP1;T7;",
    ]


def test_the_example_shows_every_status(examples, cli, tmp_path):
    fasta = {p.name: p.sequence for p in load_proteome(examples / "proteins.fasta").proteins}
    pq.write_table(made_up_predictions(fasta), tmp_path / "p.parquet")
    done = cli(
        *("merge", examples / "made_up_search.mzTab", "--fasta", examples / "proteins.fasta"),
        *("--predictions", tmp_path / "p.parquet", "-o", tmp_path / "s.csv"),
    )
    assert done.status == 0, done.stderr
    sites = pd.read_csv(tmp_path / "s.csv").set_index(["protein", "position"])
    assert set(sites.ms_status) == {"localized", "ambiguous", "unscored", "covered", "uncovered"}
    assert sites.ms_status["sp|P28482|MK01_HUMAN"][[185, 187]].tolist() == ["localized"] * 2
    assert sites.site_group["sp|P24941|CDK2_HUMAN", 15] == "sp|P06493|CDK1_HUMAN:Y15"


def test_rescued_sites_rest_on_rescued_psms_alone():
    rows = ["AAS[Phospho]ATAK", "AAS[Phospho]ATAK", "DDS[Phospho]DTDK"]
    psms = lmphos.read(pd.DataFrame({"peptidoform": rows, "q_value": 0.005}))
    psms["q_value_before"] = [0.03, 0.005, 0.03]
    sites = merge(psms)
    assert sites.index[sites.rescued].tolist() == [("A", 18)]


def test_too_many_sites_over_all_places_are_refused(monkeypatch):
    monkeypatch.setattr(peptide_sites, "MAX_LOCATIONS", 50)
    with pytest.raises(InputError, match="over 100 times"):
        merge(["S[Phospho]SSSSSSS"], {"A": "S" * 40})


def test_a_score_localizes_without_becoming_a_probability(tmp_path):
    columns = "sequence PSM_ID accession modifications spectra_ref".split()  # noqa: SIM905
    rate = "3[MS, MS:1002380, false localization rate, {}]-UNIMOD:21"
    lines = [
        ["MTD", "mzTab-version", "1.0.0"],
        ["PSH", *columns],
        ["PSM", "AASATAK", "1", "A", rate.format(0.001), "ms_run[1]:scan=1"],
        ["PSM", "DDSDTDK", "2", "A", rate.format(0.9), "ms_run[1]:scan=2"],
    ]
    (tmp_path / "a.mzTab").write_text("".join("\t".join(line) + "\n" for line in lines))
    a = merge(tmp_path / "a.mzTab").loc["A"]
    assert a.ms_status[[5, 7, 18]].tolist() == ["localized", "covered", "ambiguous"]
    assert a.ms_probability.isna().all()
    assert a.site_q_value.isna().all()


def test_a_list_of_sites_in_memory_is_annotated_without_losing_a_column(tmp_path):
    own = pd.DataFrame({"Protein": ["A", "B"], "Position": [5, 13], "ratio": [0.5, 2.0]})
    merge([pd.DataFrame({"peptidoform": ["WWSWK"]}), own], annotated=tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert table[["Protein", "Position", "ratio"]].values.tolist() == own.values.tolist()
    assert table.lmphos_position.tolist() == [5, 13]
