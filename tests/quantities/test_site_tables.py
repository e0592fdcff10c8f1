"""The values in tables of sites, laid out as each tool's are."""

# ruff: noqa: E501

import pytest

from lmphos import InputError
from lmphos.files.sheet import ValueRequest
from lmphos.workflow.read import read_results

S5, Y20 = "P1:S5", "P1:Y20"
EVIDENCE = (
    "Modified sequence | Proteins | Type | Raw file | Experiment | Charge | MS/MS scan number"
)
PSM = "Spectrum | Peptide | Assigned Modifications | Charge | Hyperscore | Protein | Intensity"
SITES = "Proteins | Positions within proteins | Localization prob | Amino acid"


def test_maxquants_site_table(quantify, save, sums):
    split = " | ".join(f"Intensity {run}___{n}" for run in "AB" for n in (1, 2, 3))
    sites = save(
        f"""{SITES} | Intensity | Intensity___1 | Intensity A | Intensity B | {split} | Identification type A | Identification type B
            P1 | 5 | 1 | S | 60 | 40 | 30 | 30 | 10 | 20 | 0 | 30 | 0 | 0 | By MS/MS | By matching
            P1 | 11 | 0.5 | S | 60 | 40 | 30 | 30 | 10 | 20 | 0 | 30 | 0 | 0 | By MS/MS | By MS/MS
        """,
        "Phospho (STY)Sites.txt",
    )
    found = quantify(sites)
    assert sums(found) == {(S5, 1, "A"): 10, (S5, 1, "B"): 30, (S5, 2, "A"): 20}
    assert found.transferred.tolist() == [False, True, False]
    for name in ("A", "Intensity A"):
        design = f"run | condition | sample\n{name} | x | one\nB | exclude |"
        assert sums(quantify(sites, design)) == {(S5, 1, "one"): 10, (S5, 2, "one"): 20}
    # Its PSMs are the same measurements.
    evidence = save(
        f"{EVIDENCE} | Intensity\n_AAS(ph)PEK_ | P1 | MULTI-MSMS | f | A | 2 | 1 | 10",
        "evidence.txt",
    )
    assert sums(quantify([sites, evidence])) == {(S5, 1, "A"): 10, (S5, 1, "B"): 30}


@pytest.mark.parametrize(
    ("titles", "channels"),
    [
        ("Intensity L A | Intensity H A | Intensity L | Intensity H", "LH"),
        (
            "Reporter intensity corrected 1 A | Reporter intensity corrected 2 A | Reporter intensity 1 A | Reporter intensity 2 A",
            "12",
        ),
    ],
)
def test_channels_of_maxquants_site_table(quantify, sums, titles, channels):
    found = quantify(f"{SITES} | Intensity A | {titles}\nP1 | 5 | 1 | S | 300 | 100 | 200 | 7 | 7")
    assert sums(found) == {(S5, 0, f"A_{channels[0]}"): 100, (S5, 0, f"A_{channels[1]}"): 200}


def test_several_tables_of_sites(quantify, save, sums):
    header = "protein | position | Intensity a"
    pieces = [
        save(f"{header}\nP1 | 5 | 100", "1.tsv"),
        save(f"{header}\nP1 | 5 | 111\nP1 | 20 | 200", "2.tsv"),
    ]
    assert sums(quantify(pieces)) == {(S5, 0, "a"): 100, (Y20, 0, "a"): 200}
    each = [save(f"protein | position | intensity\nP1 | 5 | {n}00", f"{n}.tsv") for n in (3, 4)]
    assert sums(quantify(each)) == {(S5, 0, "3.tsv"): 300, (S5, 0, "4.tsv"): 400}


def test_a_long_list_of_sites(quantify, sums):
    found = quantify("site | sample | intensity\nP1_S5_M2 | a | 100\nP1_S5_M2 | b | 200")
    assert sums(found) == {(S5, 2, "a"): 100, (S5, 2, "b"): 200}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            f"{PSM} | Quan Usage | x | x\nf.1.1.2 | AASPEK | 3S(79.9663) | 2 | 3 | P1 | 9 | true | 1 | 2",
            "more than one column named 'x'",
        ),
        (
            "protein | position | Multiplicity | Intensity a\nP1 | 5 | single | 100",
            "'Multiplicity' is 'single'",
        ),
        ("protein | position | Intensity a\nP1 | 5 | n.d.", "row 1: 'Intensity a' is 'n.d.'"),
    ],
)
def test_a_fault_among_the_values_stops_quantify_alone(quantify, save, text, cause):
    with pytest.raises(InputError, match=cause):
        quantify(text)
    (file,) = read_results(save(text), values=ValueRequest()).files
    assert (file.outcomes["accepted"], file.notes["unreadable_intensities"]) == (1, 1)


def test_tmt_integrators_logarithms(quantify, sums):
    found = quantify("""
        Index | ProteinID | Peptide | MaxPepProb | ReferenceIntensity | a | b
        P1_5_5_1_1_S5 | P1 | AAsPEK | 1 | 15.5 | 20 | 15.5
        P1_11_14_2_2_S11T14 | P1 | GGsAAtPLR | 1 | 15.5 | 16 | NA
    """)
    assert sums(found) == pytest.approx(
        {
            (S5, 1, "a"): 2**20,
            (S5, 1, "b"): 2**15.5,
            ("P1:S11", 2, "a"): 2**16,
            ("P1:T14", 2, "a"): 2**16,
        }
    )
