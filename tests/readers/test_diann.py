import pandas as pd
import pytest

from lmphos.errors import InputError

Q_VALUES = ["Q.Value", "Global.Q.Value", "Lib.Q.Value", "Peptidoform.Q.Value"]


def report(size=1, **columns):
    return pd.DataFrame(
        {
            "Run": [f"run{number}" for number in range(size)],
            "Protein.Ids": "P1;P2",
            "Modified.Sequence": "(UniMod:1)AS(UniMod:21)TM(UniMod:35)K",
            "Stripped.Sequence": "ASTMK",
            "Precursor.Charge": 2,
            "RT": 1.5,
            **dict.fromkeys(Q_VALUES, 0.01),
            **columns,
        }
    )


@pytest.mark.parametrize("suffix", ["parquet", "tsv"])
def test_report(read, tmp_path, suffix):
    occupancy = "(UniMod:1){1.000000}AS(UniMod:21){0.790000}T{0.210000}M(UniMod:35){1.000000}K2"
    frame = report(**{"Site.Occupancy.Probabilities": occupancy}).astype({"Q.Value": "float32"})
    path = tmp_path / "report"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_csv(path, sep="\t", index=False)
    found = read(path)
    assert found["peptidoform"] == ["[UNIMOD:1]-AS[Phospho]TM[UNIMOD:35]K"]
    assert (found.probabilities, found["proteins"]) == ([{2: 0.79, 3: 0.21}], [["P1", "P2"]])
    assert (found["accepted"], found["retention_time"], found.file.is_dia) == ([True], [90], True)


def test_every_q_value_must_pass(read):
    frame = report(5)
    for row, title in enumerate(Q_VALUES):
        frame.loc[row, title] = 0.02
    assert read(frame)["accepted"] == [False] * 4 + [True]
    assert read(report(2, **{"Peptidoform.Q.Value": 1.0}))["accepted"] == [True, True]


def test_version_1_8_has_one_confidence(read):
    assert read(report(**{"PTM.Site.Confidence": 0.6})).probabilities == [{2: 0.6}]


def test_channels_of_one_precursor_count_once(read):
    found = read(report(2, Run="a", **{"Q.Value": [0.04, 0.001]}))
    assert found.outcomes == {"accepted": 1, "repeated_precursor": 1}


def test_a_matrix_is_refused(read):
    with pytest.raises(InputError, match="main report"):
        read(report(**{"Precursor.Id": "ASTMK2"}).drop(columns=["Run", *Q_VALUES]))


def test_a_matrix_of_precursors(read):
    found = read(r"""
    Protein.Group | Stripped.Sequence | Modified.Sequence | Precursor.Charge | Precursor.Id | D:\a.raw | D:\b.raw
    P1 | ASTK | AS(UniMod:21)TK | 2 | AS(UniMod:21)TK2 | 1e6 |
    P1 | AYK | AY(UniMod:21)K | 2 | AY(UniMod:21)K2 | 0 | 25.5
    """)  # noqa: E501
    assert (found.file.format, found["run"]) == ("diann-matrix", ["a", "b"])
    assert found.outcomes == {"accepted": 2, "not_observed": 2}
    assert found["localization_kind"] == [None, None]


def test_a_site_report_lists_candidates(read):
    found = read("""
    Run | Precursor.Id | Protein | Residue | Site | Modification | Occupied | Probability
    a | AS(UniMod:21)TMK2 | P1 | S | 11 | UniMod:21 | 1 | 0.98
    a | AS(UniMod:21)TMK2 | P1 | T | 12 | UniMod:21 | 0 | 0.02
    a | AS(UniMod:21)TMK2 | P1 | M | 13 | UniMod:35 | 0 | 0
    a | AY(UniMod:21)K2 | P1 | Y | 30 | UniMod:21 | 1 | 0
    """)
    assert (found.file.format, found.outcomes["other_modification"]) == ("diann-site-report", 1)
    assert (found["probability"], found["offset"]) == ([0.98, 0.02, None], [2, 3, 2])
