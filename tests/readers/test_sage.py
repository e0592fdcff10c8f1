import pytest


def test_results(read):
    found = read("""
        peptide | proteins | filename | scannr | rank | label | rt | hyperscore | sage_discriminant_score | posterior_error | spectrum_q
        [+42.0106]-AS[+79.96633]TK | P1;rev_P2 | a.mzML.gz | scan=1 | 1 | 1 | 2 | 30 | 1.5 | -2 | 0.001
        AST[+79.96633]K | P1 | a.mzML.gz | scan=1 | 2 | 1 | 2 | 29 | 1.4 | -2 | 0.001
        KTS[+79.96633]A | P1 | a.mzML.gz | scan=2 | 1 | -1 | 2 | 9 | -1 | 0 | 0.001
        ASTK | P1 | a.mzML.gz | scan=3 | 1 | 1 | 2 | 9 | -1 | -3 | 0.2
    """)  # noqa: E501
    assert found.outcomes == {"accepted": 1, "lower_rank": 1, "decoy": 1, "above_fdr": 1}
    assert (found.assigned, found.probabilities) == ([[2], [3], [3], []], [{}] * 4)
    row = found.rows[0]
    assert (row["run"], row["proteins"], row["retention_time"]) == ("a", ["P1", "rev_P2"], 120)
    assert (row["score"], row["engine_pep"]) == (1.5, pytest.approx(0.01))
