"""Which intensities count for which site, in the generic table."""

import random

import pandas as pd
import pytest

import lmphos

SURE_S = "GGS[Phospho#g1(0.99)]AAT[#g1(0.01)]PLR"
SURE_T = "GGS[#g1(0.1)]AAT[Phospho#g1(0.9)]PLR"
TIED_S = "GGS[Phospho#g1(0.5)]AAT[#g1(0.5)]PLR"
TIED_T = "GGS[#g1(0.5)]AAT[Phospho#g1(0.5)]PLR"
HEADER = "run | spectrum | peptidoform | charge | proteins | intensity | transferred"


def test_a_precursor_counts_once_and_precursors_add_up(quantify, sums):
    found = quantify(f"""{HEADER}
        a | 1 | AAS[Phospho]PEK | 2 | P1 | 100 |
        a | 2 | AAS[Phospho]PEK | 2 | P1 | 100 |
        a | 3 | AAS[Phospho]PEK | 2 | P1 | 70 |
        a | 4 | AAS[Phospho]PEK | 3 | P1 | 20 |
        a | 5 | MKAAS[Phospho]PEK | 2 | P1 | 3 |
        a | 6 | AASPEK | 2 | P1 | 5000 |
        b | 1 | AAS[Phospho]PEK | 2 | P1 | 0 |
    """)
    assert sums(found) == {("P1:S5", 1, "a"): 123}
    assert found.n_features.tolist() == [3]
    assert found.attrs["lmphos"]["values"] == {"used": 3, "precursor_repeated": 2}


def test_multiplicities_stay_apart(quantify, sums):
    assert sums(
        quantify(f"""{HEADER}
            a | 1 | {SURE_S} | 2 | P1 | 100 |
            a | 2 | GGS[Phospho]AAT[Phospho]PLR | 2 | P1 | 7 |
            a | 3 | AAS[Phospho]PEKGGS[Phospho]AAT[Phospho]PLRDDY[Phospho]EEK | 2 | P1 | 1 |
        """)
    ) == {
        **{("P1:S11", 1, "a"): 100, ("P1:S11", 2, "a"): 7, ("P1:T14", 2, "a"): 7},
        **{(f"P1:{site}", 3, "a"): 1 for site in ("S5", "S11", "T14", "Y20")},
    }


def test_localization_is_decided_over_the_study(quantify, sums):
    found = quantify(f"""{HEADER}
        a | 1 | {SURE_S} | 2 | P1 | 100 |
        b | 1 | {TIED_S} | 2 | P1 | 200 |
        c | | GGS[Phospho]AATPLR | 3 | P1 | 300 | true
        d | 1 | {TIED_T} | 2 | P1 | 400 |
        e | | GGSAAT[Phospho]PLR | 2 | P1 | 500 | true
    """)
    assert sums(found) == {
        ("P1:S11", 1, run): n for run, n in zip("abc", (100, 200, 300), strict=True)
    }
    assert found.transferred.tolist() == [False, False, True]
    assert found.attrs["lmphos"]["values"] == {"used": 3, "not_localized": 2}


def test_one_peak_never_goes_to_two_isomers(quantify, sums):
    assert sums(
        quantify(f"""{HEADER}
            a | 1 | {SURE_S} | 2 | P1 | 100 |
            a | 2 | {SURE_T} | 2 | P1 | 30 |
            b | 1 | {TIED_S} | 2 | P1 | 200 |
            b | 2 | {SURE_T} | 2 | P1 | 200 |
            c | 1 | {TIED_S} | 2 | P1 | 300 |
            c | | GGSAAT[Phospho]PLR | 2 | P1 | 300 | true
        """)
    ) == {
        **{("P1:S11", 1, "a"): 100, ("P1:T14", 1, "a"): 30},
        **{("P1:T14", 1, "b"): 200, ("P1:S11", 1, "c"): 300},
    }


def test_the_localizer_overrules_the_engine(quantify, sums):
    found = quantify("""
        Annotated Sequence | Modifications | Spectrum File | First Scan | Charge | Protein Accessions | Precursor Abundance | ptmRS: Best Site Probabilities
        [K].GGsAATPLR.[D] | S3(Phospho) | a.raw | 1 | 2 | P1 | 100 | T6(Phospho): 99
    """)  # noqa: E501
    assert sums(found) == {("P1:T14", 1, "a"): 100}


def test_a_sure_probability_overrules_the_written_place(quantify, sums):
    found = quantify(f"""{HEADER}
        a | 1 | GGS[Phospho#g1(0.1)]AAT[#g1(0.9)]PLR | 2 | P1 | 100 |
        b | 1 | {TIED_T} | 2 | P1 | 200 |
        c | 1 | [Phospho]?AASPEK | 2 | P1 | 300 |
    """)
    assert sums(found) == {("P1:T14", 1, "a"): 100, ("P1:T14", 1, "b"): 200, ("P1:S5", 1, "c"): 300}


def test_a_shared_peptide_counts_for_one_group(quantify, sums):
    rows = f"""{HEADER} | leading_protein
        a | 1 | {SURE_S} | 2 | P1;P2 | 100 | | P2
    """
    assert sums(quantify(rows)) == {("P2:S11", 1, "a"): 100}
    # A peptide of its own makes each protein's site a group, and the razor protein gets the rest.
    rows += """a | 2 | EKGGS[Phospho#g1(1)]AAT[#g1(0)]PLR | 2 | P1 | 10 | | P1
        a | 3 | LKGGS[Phospho#g1(1)]AAT[#g1(0)]PLR | 2 | P2 | 1 | | P2
    """
    assert sums(quantify(rows)) == {("P1:S11", 1, "a"): 10, ("P2:S11", 1, "a"): 101}


def test_rejected_matches_and_decoys_give_nothing(quantify, sums):
    found = quantify("""
        run | peptidoform | proteins | intensity | q_value | is_decoy
        a | AAS[Phospho]PEK | P1 | 100 | 0.001 | false
        b | AAS[Phospho]PEK | P1 | 200 | 0.5 | false
        c | AAS[Phospho]PEK | rev_P1 | 300 | 0.001 | true
    """)
    assert sums(found) == {("P1:S5", 1, "a"): 100}


def test_a_place_that_no_localizer_scored_is_marked(quantify):
    found = quantify("""
        run | peptidoform | intensity
        a | AAS[Phospho]PEK | 1
        a | GGS[Phospho]AATPLR | 2
    """)
    assert found.ms_status.tolist() == ["localized", "unscored"]


@pytest.mark.parametrize("cell", ["high", "-5", "inf"])
def test_a_bad_intensity_stops_quantify_alone(quantify, save, tmp_path, cell):
    path = save(
        f"run | peptidoform | intensity\na | AAS[Phospho]PEK | 1\nb | AAS[Phospho]PEK | {cell}"
    )
    with pytest.raises(lmphos.InputError, match=f"row 2: 'intensity' is '{cell}'"):
        quantify(path)
    assert lmphos.read(path, tmp_path / "psms.parquet").accepted.all()
    with pytest.raises(lmphos.InputError, match=r"intensities of results.txt cannot be read"):
        quantify(tmp_path / "psms.parquet")


@pytest.mark.parametrize(
    "cells",
    ["7,358,000 | 12,500 | 900", "7.358.000 | 12.500 | 900", "7.358.000,0 | 12.500,0 | 900,0"],
)
def test_marks_between_thousands(quantify, cells):
    rows = [f"r{n} | AAS[Phospho]PEK | {cell}" for n, cell in enumerate(cells.split(" | "))]
    found = quantify("\n".join(["run | peptidoform | intensity", *rows]))
    assert found.intensity.tolist() == [7_358_000, 12_500, 900]
    wide = quantify(
        f"protein | position | Intensity a | Intensity b | Intensity c\nP1 | 5 | {cells}"
    )
    assert wide.intensity.tolist() == [7_358_000, 12_500, 900]


def test_a_comma_of_either_kind_is_refused(quantify):
    with pytest.raises(lmphos.InputError, match="thousands or decimals"):
        quantify("protein | position | Intensity a | Intensity b\nP1 | 5 | 12,500 | 900")


def test_transfers_follow_their_run_when_stored_tables_share_its_name(quantify, sums, tmp_path):
    for study, peptide in enumerate(["AAS[Phospho]PEK", "VVS[Phospho]PLK"]):
        rows = [("a", scan, peptide, 0, False) for scan in range(10)]
        rows += [
            ("b", 1, "DDY[Phospho]EEK", 0, False),
            ("a", None, "DDY[Phospho]EEK", 7 + study, True),
        ]
        table = pd.DataFrame(
            rows, columns=["run", "spectrum", "peptidoform", "intensity", "transferred"]
        )
        table.to_csv(tmp_path / f"{study}.csv", index=False)
        lmphos.read(tmp_path / f"{study}.csv", tmp_path / f"{study}.parquet")
    found = quantify([tmp_path / "0.parquet", tmp_path / "1.parquet"])
    assert sums(found) == {("P1:Y20", 1, "0.csv/a"): 7, ("P1:Y20", 1, "1.csv/a"): 8}


def test_results_without_intensities_are_refused(quantify):
    with pytest.raises(lmphos.InputError, match="no intensities"):
        quantify("run | peptidoform\na | AAS[Phospho]PEK")


@pytest.mark.parametrize("seed", range(5))
def test_order_files_and_storage_change_nothing(quantify, tmp_path, seed):
    rng = random.Random(seed)
    forms = [SURE_S, SURE_T, TIED_S, TIED_T, "AAS[Phospho]PEK", "GGS[Phospho]AAT[Phospho]PLR"]
    rows = pd.DataFrame(
        {
            "run": rng.choice("abcd"),
            "spectrum": n,
            "peptidoform": rng.choice(forms),
            "charge": rng.choice([2, 3]),
            "intensity": rng.randint(0, 6),
            "transferred": rng.random() < 0.3,
        }
        for n in range(80)
    )
    whole = quantify(rows)
    shuffled = rows.sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(quantify([shuffled[:30], shuffled[30:]]), whole)
    pd.testing.assert_frame_equal(quantify(lmphos.read(rows, tmp_path / "psms.parquet")), whole)
    pd.testing.assert_frame_equal(quantify(tmp_path / "psms.parquet"), whole)
