import pytest

from lmphos.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        "protein | position\nP04637 | 15\nP1 | 7",
        "My protein site list\n\nUniProt;Site\nP04637;S15\nP1;pT7",
        "P04637 | 15\nP1 | 7",
        "P04637 S15\nP1 T7",
    ],
)
def test_a_list_of_sites(read, text):
    found = read(text)
    assert (found["proteins"], found["positions"]) == ([["P04637"], ["P1"]], [[15], [7]])
    assert (found["probability"], found["accepted"]) == ([None] * 2, [True] * 2)


def test_other_residues_and_modifications_are_counted(read):
    found = read("""
        protein,position,modification
        P1;P2,S4;S9,Phospho (STY)
        P1,K5,Phospho
        P1,S6,HexNAc
        P1,,
    """)
    assert (found["positions"], found["residue"]) == ([[4, 9]], ["S"])
    expected = {"accepted": 1, "other_residue": 1, "other_modification": 1, "no_site": 1}
    assert found.outcomes == expected


@pytest.mark.parametrize("position", ["0", "1.5", "abc", "3;4"])
def test_a_bad_position_is_refused(read, position):
    with pytest.raises(InputError, match="row 1: 'position' is"):
        read(f"protein | position\nP1 | {position}")


def test_predictions_do_not_pass_for_observed_sites(read):
    with pytest.raises(InputError, match="not search results"):
        read("protein,position,window,probability,predicted\nP1,2,MSK,0.2,false")
