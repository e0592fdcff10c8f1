import pytest

from lmphos.errors import InputError
from lmphos.workflow.read import read_results

EVIDENCE = """
Modified sequence | Phospho (STY) Probabilities | Proteins | Leading proteins | Type | Raw file | MS/MS scan number | Retention time | Score | Reverse | Potential contaminant
_AS(Phospho (STY))TYK_ | AS(0.8)T(0.2)YK | P1;P2 | P1 | MULTI-MSMS | a | 10 | 1.5 | 90 | |
_(ac)S(ph)M(ox)K_ | S(1)MK | P3 | P3 | MULTI-SECPEP | a | 10 | 1.5 | 50 | |
_AS(ph)TYK_ | | P1;P2 | P1 | MULTI-MATCH | b | | 1.6 | NaN | |
_KT(ph)A_ | KT(1)A | | REV__P1 | MSMS | a | 11 | 2 | 95 | + |
_LVK_ | | CON__P9;P9 | CON__P9 | MSMS | a | 12 | 2 | 70 | | +
"""  # noqa: E501
MSMS = """
Raw file,Scan number,Modified sequence,Phospho..STY..Probabilities,Proteins,Reverse
a,10,_AS(ph)TYK_,AS(0.8)T(0.2)YK,P1;P2,
a,13,_AS(ph)TYK_,AS(0.6)T(0.4)YK,P1;P2,
a,12,_LVK_,,CON__P9;P9,
"""
SITES = """
Proteins | Positions within proteins | Protein | Position | Localization prob | Number of Phospho (STY) | Amino acid | Sequence window | Phospho (STY) Probabilities | Position in peptide | Reverse
P1;P2 | 12;30 | P1 | 12 | 0.8 | 1;2 | S | LLKASTYKL | AS(0.8)T(0.2)YK | 2 |
P3 | 2 | P3 | 2 | 1 | 1 | S | ___MSMKAA | | |
| | REV__P1 | 7 | 1 | 1 | T | | KT(1)A | 2 | +
"""  # noqa: E501


def test_evidence(read):
    found = read(EVIDENCE)
    assert found.outcomes == {"accepted": 2, "decoy": 1, "contaminant": 1, "match_between_runs": 1}
    assert found["source_row"] == [1, 2, 4, 5]
    assert found["proteins"] == [["P1", "P2"], ["P3"], ["REV__P1"], ["CON__P9", "P9"]]
    assert found.probabilities == [{2: 0.8, 3: 0.2}, {1: 1}, {2: 1}, {}]
    assert found["retention_time"][0] == 90


def test_a_spectrum_in_evidence_and_msms_counts_once(read, tmp_path):
    (tmp_path / "msms.txt").write_text(MSMS)
    read(EVIDENCE)
    psms = read_results([tmp_path / "results", tmp_path / "msms.txt"]).psms.to_pylist()
    accepted = [(row["spectrum"], row["peptide"]) for row in psms if row["accepted"]]
    assert accepted == [("10", "ASTYK"), ("10", "SMK"), ("13", "ASTYK")]


def test_sites(read):
    found = read(SITES)
    assert found["proteins"] == [["P1", "P2"], ["P3"], ["REV__P1"]]
    assert found["positions"] == [[12, 30], [2], [7]]
    assert (found["peptide"], found["offset"]) == (["ASTYK", "MSMKAA", "KTA"], [2, 2, 2])
    assert (found["probability"], found["accepted"]) == ([0.8, 1, 1], [True, True, False])
    assert not found.file.shows_coverage


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SITES.replace("Phospho (STY)", "HexNAc (ST)"), "another modification"),
        (EVIDENCE.replace("Modified sequence", "Sequence"), "no column 'Modified sequence'"),
        (EVIDENCE.replace("AS(0.8)T", "GS(0.8)T"), "row 1: the localization is of GSTYK"),
    ],
)
def test_faults(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_modification_specific_peptides_do_not_say_where(read):
    found = read("""
    Sequence | Modifications | Proteins | Charges | Raw file | MS/MS scan number | Score | Reverse
    AMSTYK | Oxidation (M),2 Phospho (STY) | P1 | 2;3 | a | 12 | 90 |
    AAK | Unmodified | P1 | 2 | a | 13 | 80 |
    AMSTYR | Oxidation\u00a0(M), 2\u00a0Phospho\u00a0(STY) | P1 | 2 | a | 14 | 70 |
    ASK | | P1 | 2 | a | 15 | 60 |
    """)
    assert (found.file.format, found["n_phosphates"]) == ("maxquant-peptides", [2, 0, 2])
    assert (found.assigned, found.outcomes) == ([[], [], []], {"accepted": 3, "no_peptide": 1})
