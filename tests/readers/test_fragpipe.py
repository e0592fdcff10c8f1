import pytest


@pytest.mark.parametrize("title", ["STY:79.9663", "STY:79.966331", "STY.79.9663"])
def test_psms_with_ptmprophet(read, title):
    found = read(f"""
        Spectrum | Peptide | Assigned Modifications | M:15.9949 | {title} | {title} Best Localization | Protein | Mapped Proteins | Qvalue | Is Decoy
        a.b.00010.00010.2 | SMTYK | 1S(79.9663), 2M(15.9949), 4Y(79.9663), N-term(42.0106) | SM(1.0)TYK | S(0.9)MT(0.3)Y(0.8)K | 0.9 | sp|P1|A | sp|P2|B, rev_P3 | 0.001 | false
        a.b.00011.00011.2 | AYK | 2Y(79.9568) | | | | contam_sp|P4|C | | 0.001 | false
        a.b.00012.00012.2 | AYK | | | | | P5 | | 0.02 | false
    """)  # noqa: E501
    assert found["peptidoform"][:2] == [
        "[+42.0106]-S[Phospho]M[+15.9949]TY[Phospho]K",
        "AY[+79.9568]K",
    ]
    assert found.probabilities == [{1: 0.9, 3: 0.3, 4: 0.8}, {}, {}]
    assert (found["run"][0], found["proteins"][0]) == ("a.b", ["sp|P1|A", "sp|P2|B", "rev_P3"])
    assert found.outcomes == {"accepted": 1, "contaminant": 1, "above_fdr": 1}


def test_psms_with_only_the_modified_peptide(read):
    found = read("""
        Spectrum | Peptide | Modified Peptide | Protein
        a.1.1.2 | ASTK | n[230]AST[181]K | P1
        a.2.2.2 | ASTK | | P1
    """)
    assert (found.assigned, found.probabilities) == ([[3], []], [{}, {}])


def test_msstats_rows_are_precursors_that_a_run_saw(read):
    found = read("""
        ProteinName,PeptideSequence,PrecursorCharge,Run,Intensity,STY:79.9663
        P1,AS[79.9663]TK,2,a,100,AS(0.9)T(0.1)K
        P1,AS[79.9663]TK,2,b,NA,NA
        P1,AS[79.9663]TK,2,c,100,NA
        P1,ASTK,2,c,100,NA
    """)
    assert found.outcomes == {"accepted": 2, "not_observed": 1, "match_between_runs": 1}
    assert found.probabilities == [{2: 0.9, 3: 0.1}, {}]


def test_sites(read):
    found = read("""
        Index | Protein | Peptide | Best Localization Probability
        P_1_S12 | sp|P_1|A | AsTyK;AsTYK | 0.96
        P_1_Y14 | sp|P_1|A | AsTyK | 0.5
        P_1_M20 | sp|P_1|A | AmK | 1
    """)
    assert (found["proteins"], found["positions"]) == ([["sp|P_1|A"]] * 2, [[12], [14]])
    assert (found["peptide"], found["offset"]) == (["ASTYK", None], [2, None])
    assert found["probability"] == [0.96, 0.5]
    assert found.outcomes == {"accepted": 2, "other_residue": 1}


def test_a_multi_site_table_gives_its_localized_sites(read):
    found = read("""
    Index | Gene | Peptide | MaxPepProb | ReferenceIntensity
    P1_11_14_2_2_S11Y14 | A | AsTAyK | 1 | 20
    P1_31_34_1_0 | A | GsTAYK | 1 | 20
    """)
    assert (found["positions"], found["offset"]) == ([[11], [14]], [2, 5])
    assert found.outcomes == {"accepted": 2, "not_localized": 1}
