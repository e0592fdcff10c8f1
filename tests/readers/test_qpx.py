import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lmphos import InputError


def score(name, value):
    return {"score_name": name, "score_value": value}


def phosphate(*places):
    positions = [{"position": at, "scores": scores} for at, scores in places]
    return [{"name": "Phospho", "accession": "UNIMOD:21", "positions": positions}]


def test_current_qpx(read):
    def candidate(at, name, probability):
        return {"position": at, "name": name, "probability": probability}

    table = {
        "peptidoform": ["AS[UNIMOD:21]TK"] * 3,
        "modifications": [
            phosphate((2, [score("localization_probability", 0.9)])),
            phosphate((2, [score("ascore", 0.9)])),
            phosphate((2, None)),
        ],
        "modification_candidates": [
            None,
            None,
            [candidate(2, "Phospho", 0.7), candidate(3, "Phospho", 0.3), candidate(3, "Sulfo", 1)],
        ],
        "run_file_name": ["a"] * 3,
        "scan": [[1], [2], [3, 1]],
        "protein_accessions": [["P1", "P2"], None, ["P1"]],
        "posterior_error_probability": [0.2, 0.2, 0.001],
        "additional_scores": [
            [score("pg_global_qvalue", 0.5), score("global_qvalue", q)] for q in (0.01, 0, 0.02)
        ],
    }
    found = read(pa.table(table))
    assert found.probabilities == [{2: 0.9}, {}, {2: 0.7, 3: 0.3}]
    assert found["localization_kind"] == ["probability", "ascore", "probability"]
    assert (found["spectrum"], found["proteins"]) == (["1", "2", "3,1"], [["P1", "P2"], [], ["P1"]])
    assert found["accepted"] == [True, True, False]


def test_an_openms_folder(read, tmp_path):
    metavalues = {"Luciphor_site_scores": "{2: 0.9, 3: -0.9}", "Luciphor_global_flr": "0.2"}
    table = {
        "peptidoform": ["AS[UNIMOD:21]TK", "AST[UNIMOD:21]K"],
        "modifications": [phosphate(("S.2", 0.9)), phosphate(("T.3", None))],
        "protein_accessions": [[{"accession": "P1", "start": 0}]] * 2,
        "reference_file_name": ["a.mzML"] * 2,
        "spectrum_reference": ["scan=1"] * 2,
        "hit_index": [0, 1],
        "score": [0.005, 0.005],
        "score_type": ["q-value"] * 2,
        "higher_score_better": [False] * 2,
        "psm_metavalues": [[{"name": k, "value": v} for k, v in metavalues.items()], []],
    }
    (folder := tmp_path / "a.idparquet").mkdir()
    pq.write_table(pa.table(table), folder / "psms.parquet")
    found = read(folder)
    assert [tuple(c.values()) for c in found["candidates"][0]] == [
        (2, None, True, 0.9),
        (3, None, False, -0.9),
    ]
    row = found.rows[0]
    assert (row["false_localization_rate"], row["q_value"], row["proteins"]) == (0.2, 0.005, ["P1"])
    assert found.outcomes == {"accepted": 1, "lower_rank": 1}


def test_a_missing_field_is_named(read):
    table = {"peptidoform": ["ASK"], "run_file_name": ["a"], "protein_accessions": [[{"id": "P1"}]]}
    with pytest.raises(InputError, match="lacks the field 'accession'"):
        read(pa.table(table))
