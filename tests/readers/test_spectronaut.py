import pytest

from lmphos.errors import InputError

PRECURSOR = "_S[Phospho (STY)]M[Oxidation (M)]TK_.2"
SITES = "_S[Phospho (STY): 0.7%]M[Oxidation (M): 100%]T[Phospho (STY): 99.3%]K_"
REPORT = f"""
R.FileName | PG.ProteinGroups | EG.PrecursorId | EG.PTMLocalizationProbabilities | EG.Qvalue | EG.IsDecoy | F.FrgIon
a | P1;P2 | {PRECURSOR} | {SITES} | 0.001 | False | y3
a | P1;P2 | {PRECURSOR} | {SITES} | 0.001 | False | y4
b | P1;P2 | {PRECURSOR} | {SITES.replace(".", ",")} | 0,02 | False | y3
a | P1;P2 | {PRECURSOR} | {SITES} | 0.001 | False | b2
a | P1;P2 | {PRECURSOR} | | 0.001 | True | b2
c | P1;P2 | {PRECURSOR} | | NaN | False | b2
"""  # noqa: E501


def test_a_precursor_counts_once_in_each_run(read):
    found = read(REPORT)
    expected = {"accepted": 1, "above_fdr": 1, "decoy": 1, "no_q_value": 1, "fragment_row": 2}
    assert found.outcomes == expected
    assert found.probabilities[:2] == [{1: 0.007, 3: 0.993}] * 2
    assert (found.assigned[0], found["proteins"][0]) == ([3], ["P1", "P2"])


def test_lists_of_positions_and_probabilities(read):
    found = read(f"""
        R.FileName | EG.PrecursorId | EG.PTMPositions [Phospho (STY)] | EG.PTMProbabilities [Phospho (STY)]
        a | {PRECURSOR} | 1;3 | 0.86;0.14
    """)  # noqa: E501
    assert found.probabilities == [{1: 0.86, 3: 0.14}]


def test_a_report_with_no_localization_says_how_to_add_it(read, caplog):
    assert read(f"R.FileName | EG.PrecursorId\na | {PRECURSOR}").assigned == [[1]]
    assert "tick EG.PTMLocalizationProbabilities" in caplog.text


def test_a_missing_column_is_named_with_its_setting(read):
    with pytest.raises(InputError, match=r"no column 'EG.ModifiedSequence': tick it"):
        read(REPORT.replace("EG.PrecursorId", "PEP.StrippedSequence"))
