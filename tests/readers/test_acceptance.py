import pandas as pd
import pytest

from lmphos.errors import InputError
from lmphos.workflow.read import read_results


def table(**columns):
    size = max(len(values) for values in columns.values() if isinstance(values, list))
    return pd.DataFrame({"peptidoform": ["AS[Phospho]K"] * size, **columns})


def searched(offset=0):
    """200 targets above the first decoy, and 20 among the decoys."""
    return table(score=[offset - i for i in range(240)], is_decoy=[0] * 200 + [1, 0] * 20)


def test_q_values_decide(read):
    found = read(table(q_value=[0.01, 0.011, None, 0], is_decoy=[0, 0, 0, 1]))
    assert found.outcomes == {"accepted": 1, "above_fdr": 1, "no_q_value": 1, "decoy": 1}


def test_a_list_with_no_scores_is_accepted(read):
    assert read(table(charge=[2, 3]))["accepted"] == [True, True]


def test_error_probabilities_give_q_values(read):
    found = read(table(score=[3, 2, 1], pep=[0.001, 0.015, 0.9]))
    assert found["accepted"] == [True, True, False]
    assert found["q_value"][1] == pytest.approx(0.008)


def test_raw_scores_are_refused_until_the_user_vouches(read):
    with pytest.raises(InputError, match=r"--decoy-prefix.*--filtered"):
        read(table(score=[1, -5]))
    assert read(table(score=[1, -5]), filtered=True)["accepted"] == [True, True]


def test_vouching_does_not_turn_off_the_decoys(read):
    assert read(searched(), filtered=True)["accepted"] == read(searched())["accepted"]


def test_competition(read):
    found = read(searched())
    assert found["accepted"] == [True] * 200 + [False, True] + [False] * 38
    assert (found["q_value"][0], found["engine_q_value"][0]) == (1 / 200, None)
    assert "target-decoy competition" in found.file.rule


def test_files_compete_together_only_on_the_same_score():
    def accepted(other):
        return [f.outcomes["accepted"] for f in read_results([searched(), other]).files]

    assert accepted(searched(offset=1000).rename(columns={"score": "hyperscore"})) == [201, 201]
    assert accepted(searched(offset=1000)) == [0, 201]


def test_only_the_best_hit_of_a_spectrum_competes(read):
    frame = searched().assign(spectrum=range(240), run="a")
    frame.loc[200, ["spectrum", "score"]] = 0, 0
    frame.loc[201, "spectrum"] = 1
    frame.loc[203, ["spectrum", "run"]] = 1, "b"
    found = read(frame)
    assert [row for row, why in enumerate(found["set_aside"]) if why] == [0, 201]


def test_isomers_of_one_spectrum_count_once(read):
    written = ["S[Phospho]TK", "ST[Phospho]K", "AAK"]
    found = read(table(peptidoform=written, spectrum="1", score=[1, 2, 1], q_value=0))
    assert found["set_aside"] == ["repeated_spectrum", None, None]


def test_names_tell_decoys_and_contaminants(read):
    names = ["rev_P1", "DECOY_P1;P2", "CON__P1;rev_P2", "contam_P1;P2", "sp|P1|REV_HV1", "CONA_1"]
    found = read(table(proteins=names, q_value=0))
    assert found["is_decoy"] == [True] + [False] * 5
    assert found["is_contaminant"] == [False, False, True, False, False, False]


def test_proteins_may_be_lists_or_what_pandas_writes_for_them(read):
    for cells in ([["P1", "P2"], []], ["['P1', 'P2']", "[]"], ["P1; P2;", None]):
        assert read(table(proteins=cells))["proteins"] == [["P1", "P2"], []]


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (searched().drop(columns="score"), "decoys but no scores"),
        (searched().assign(score=range(240)), "a higher score must be better"),
        (table(q_value=[0, 5]), "row 2: 'q_value' is '5', not a number from 0 to 1"),
        (table(is_decoy=["maybe"]), "not true or false"),
    ],
)
def test_faults(read, frame, cause):
    with pytest.raises(InputError, match=cause):
        read(frame)


@pytest.mark.parametrize("word", ["Total", "TOTAL"])
def test_a_spreadsheets_total_is_no_peptide(read, word):
    found = read(
        f"Annotated Sequence | Modifications | First Scan\nAsK | S2(Phospho) | 4\n{word} | | 4"
    )
    assert found.outcomes == {"accepted": 1, "no_peptide": 1}


def test_a_scan_that_pandas_wrote_with_a_point(read):
    assert read("peptidoform | spectrum\nASK | 12.0\nATK | a.12.0")["spectrum"] == ["12", "a.12.0"]


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        *(("FDR", 0.001, 0.2), ("PSM q-value", 0.001, 0.2), ("qval", 0.001, 0.2)),
        *(("Hit rank", 1, 2), ("passThreshold", True, False), ("Confidence", "High", "Low")),
        *(("rejected", 0, 1), ("Match type", "MS/MS", "MBR")),
    ],
)
def test_a_verdict_counts_under_any_plain_name(read, column, good, bad):
    assert read(table(**{column: [good, bad]})).outcomes["accepted"] == 1


@pytest.mark.parametrize("doubtful", ["AS[Phosphoo]K", "AS[pS/T?]K", "AS[Homemade]K"])
def test_what_might_be_a_phosphate_is_counted_and_warned_of(read, caplog, doubtful):
    found = read(pd.DataFrame({"peptidoform": ["AS[Phospho]K", "AC[Homemade]K", doubtful]}))
    assert found.outcomes == {"accepted": 2, "unknown_modification": 1}
    assert "might be a phosphate" in caplog.text
    with pytest.raises(InputError, match="2 of its 3 matches"):
        read(pd.DataFrame({"peptidoform": ["AS[Phospho]K", doubtful, doubtful]}))
