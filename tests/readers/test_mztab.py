import lzma

import pytest
from pyteomics import mztab

from lmphos.errors import InputError
from lmphos.sites.psm_sites import listed_sites

METADATA = """MTD | mzTab-version | 1.0.0
MTD | ms_run[1]-location | file://C:\\data\\run%201.mzML
MTD | psm_search_engine_score[1] | {score}
COM | made up
PRH | accession
PRT | P1
"""
MASCOT = "[MS, MS:1001171, Mascot:score, ]"


def document(*modifications, option="opt_global_note", values=None, score=MASCOT, scores=None):
    lines = [
        f"PSM | ASTSYK | {i} | P1,P2 | {scores[i] if scores else 50} | {cell} | 61.5|62 | 2"
        f" | ms_run[1]:scan={i} | {values[i] if values else 'null'}"
        for i, cell in enumerate(modifications)
    ]
    header = (
        "PSH | sequence | PSM_ID | accession | search_engine_score[1] | modifications"
        f" | retention_time | charge | spectra_ref | {option}\n"
    )
    return METADATA.format(score=score) + header + "\n".join(lines)


def term(value, name="MS:1001876, modification probability"):
    return f"[MS, {name}, {value}]"


def test_a_psm_keeps_what_the_file_says(read):
    (row,) = read(document(f"0-UNIMOD:1,2{term(0.8)}|3{term(0.2)}-UNIMOD:21")).rows
    assert row["peptidoform"] == "[UNIMOD:1]-AS[Phospho]TSYK"
    assert (row["run"], row["spectrum"], row["proteins"]) == ("run 1", "scan=0", ["P1", "P2"])
    assert (row["charge"], row["retention_time"], row["engine_score"]) == (2, 61.5, 50)
    assert [tuple(c.values()) for c in row["candidates"]] == [
        (2, 0.8, True, None),
        (3, 0.2, False, None),
    ]


def test_names_of_a_phosphate(read):
    names = "UNIMOD:21 MOD:00696 MOD:00047 CHEMMOD:+79.9663 CHEMMOD:79.97 CHEMMOD:+H(1)O(3)P(1)"
    others = ["3-CHEMMOD:+79.9568", "3-CHEMMOD:-18.01", "0-UNIMOD:21", "null", "0"]
    loss = term(97.98, "MS:1001524, fragment neutral loss")
    with_loss = [f"3-UNIMOD:21,{loss}", f"3-{loss},3-UNIMOD:21", f"3-UNIMOD:21|{loss}"]
    found = read(document(*(f"3-{name}" for name in names.split()), *with_loss, *others))
    assert found.assigned == [[3]] * 9 + [[]] * 5
    assert found.probabilities == [{}] * 14


def test_alternatives(read):
    marginals = f"2{term(0.9)}|3{term(0.5)}|4{term(0.6)}-UNIMOD:21"
    found = read(
        document(
            "3|4-UNIMOD:21",
            "2-UNIMOD:21,4|5-UNIMOD:21",
            "null-UNIMOD:21",
            f"{marginals},{marginals}",
            f"2{term(0.3)}|3{term(0.7)}-UNIMOD:21, 4{term(0.5)}|5{term(0.5)}-UNIMOD:21",
        )
    )
    offsets = [[c["offset"] for c in cs] for cs in found["candidates"]]
    assert offsets == [[3, 4], [2, 4, 5], [2, 3, 4, 5], [2, 3, 4], [2, 3, 4, 5]]
    assert found.assigned == [[], [2], [], [2, 4], [3, 4]]
    assert found["n_phosphates"] == [1, 2, 1, 2, 2]
    assert found.probabilities[3] == {2: 0.9, 3: 0.5, 4: 0.6}


def test_no_phosphate_is_lost_where_groups_overlap(read):
    overlapping = f"2{term(0.6)}|3{term(0.4)}-UNIMOD:21,2{term(0.4)}-UNIMOD:21"
    found = read(document(overlapping, ",".join(["2|4-UNIMOD:21"] * 3)))
    assert (found["n_phosphates"], found.assigned[0]) == ([2, 3], [2, 3])
    assert len(found["candidates"][1]) == 4


def passing(found):
    return listed_sites(found.results.psms)["passes_score"].to_numpy()


def test_a_bracketed_value_is_read_by_its_term(read):
    rate, percent = "MS:1002380, false localization rate", 'MS:1001971, "phosphoRS, sites"'
    terms = [term(0.0, rate), term(0.9, rate), term(0.2, percent), term(0.99, ", delta")]
    found = read(document(*(f"2{text}-UNIMOD:21" for text in terms)))
    assert found.probabilities == [{}, {}, {2: 0.002}, {}]
    assert found["localization_kind"] == ["flr", "flr", "probability", "score"]
    assert found["false_localization_rate"] == [0.0, 0.9, None, None]
    assert passing(found).nonzero()[0].tolist() == [0]


def test_ascores_localize_from_19(read):
    cells = [f"2{term(score, 'MS:1001985, Ascore')}-UNIMOD:21" for score in (0.99, 19, 18.9)]
    found = read(document(*cells))
    assert found.probabilities == [{}] * 3
    assert passing(found).nonzero()[0].tolist() == [4]
    found = read(document("2-UNIMOD:21", option="opt_global_AScore_1", values=[25]))
    assert passing(found).tolist() == [True, False, False, False]


@pytest.mark.parametrize("cell", ["{1: 0.5, 2: 99.5, 4: 0}", "{2: 0.5, 3: 99.5, 5: 0}"])
def test_phosphors_counts_from_0_or_1(read, cell):
    found = read(document("3-UNIMOD:21", option="opt_global_PhosphoRS_site_probs", values=[cell]))
    assert found.probabilities == [{2: 0.005, 3: 0.995, 5: 0}]


@pytest.mark.parametrize("spelling", ["decoy_peptide", "decoy__peptide"])
def test_rows_for_each_protein_are_one_psm(read, spelling):
    found = read(f"""
        MTD | mzTab-version | 1.0
        PSH | sequence | PSM_ID | accession | modifications | opt_global_q-value | opt_global_cv_MS:1002217_{spelling}
        PSM | ASK | 1 | X1 | null | 0 | 1
        PSM | ATK | 2 | X2 | null | 0 | 1
        PSM | ASK | 1 | P1 | null | 0 | 0
    """)  # noqa: E501
    assert found["proteins"] == [["X1", "P1"], ["X2"]]
    assert found.outcomes == {"accepted": 1, "decoy": 1, "repeated_for_protein": 1}


def test_an_error_probability_is_not_taken_for_a_q_value(read):
    def accepted(name):
        return read(document("null", "null", score=name, scores=[0.001, 0.015]))["accepted"]

    assert accepted("[MS, MS:1001491, percolator:Q value, ]") == [True, False]
    assert accepted("[MS, MS:1003115, OpenMS:Target-decoy PSM q-value, ]") == [True, False]
    assert accepted("[MS, MS:1001493, percolator:PEP, ]") == [True, True]  # the mean is 0.008


@pytest.mark.parametrize("name", ["[MS, MS:1001330, X!Tandem:expect, ]", "[, , homemade, ]"])
def test_lower_scores_can_be_better(read, name):
    text = document(
        *["null"] * 130,
        option="opt_global_cv_MS:1002217_decoy_peptide",
        values=[0] * 120 + [1, 0] * 5,
        score=name,
        scores=[(i + 1) / 1000 for i in range(130)],
    )
    assert read(text)["accepted"] == [True] * 120 + [False] * 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document("9-UNIMOD:21"), "row 1: position 9 is outside"),
        (document("null", "2[MS, x, 1-UNIMOD:21"), "row 2: the brackets"),
        (document("2|3"), "row 1: "),
        (document("null", "null").rpartition("| ms_run")[0], "cut off"),
        (METADATA, "no PSM section"),
    ],
)
def test_faults(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_real_files_give_the_psms_that_pyteomics_reads(read, shared_data):
    paths = sorted((shared_data / "ms" / "mztab").iterdir())
    assert paths
    for path in paths:
        with (lzma.open if path.suffix == ".xz" else open)(path, "rt") as file:
            table = mztab.MzTab(file, table_format="dict").spectrum_match_table["rows"]
        theirs, first_rows = {}, {}
        for number, row in enumerate(table, start=1):
            key = row["PSM_ID"], row["spectra_ref"], row["sequence"], row["modifications"]
            first = first_rows.setdefault(key, number)
            theirs.setdefault(first, (row, []))[1].extend(row["accession"].strip('"').split(","))
        found = read(path, filtered=True)
        assert found["source_row"] == list(theirs), path
        for ours, (row, proteins) in zip(found.rows, theirs.values(), strict=True):
            assert (ours["peptide"], ours["charge"]) == (row["sequence"], row["charge"])
            assert set(ours["proteins"]) == set(proteins)
            assert ours["n_phosphates"] == str(row["modifications"]).count("UNIMOD:21")
            assert all(ours["peptide"][c["offset"] - 1] in "STY" for c in ours["candidates"])
