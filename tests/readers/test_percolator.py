import pytest

HEADER = "SpecId | Label | ScanNr | ExpMass | lnExpect | noise | Charge3 | Peptide | Proteins\n"


def test_input_competes_on_its_best_feature(read):
    rows = [
        f"a_{i}_3_1 | 1 | {i} | 900 | {-50 + i / 10} | {i % 7} | 1 | K.AS[79.97]K.A | P1"
        for i in range(150)
    ]
    rows += [
        f"a_{i}_3_1 | -1 | {i} | 900 | {i} | {i % 7} | 1 | K.SAK.A | decoy_P1"
        for i in range(145, 160)
    ]
    rows[0] += " | decoy_P2 | P3"
    found = read(HEADER + "DefaultDirection | - | - | 0 | 1 | 0 | 0\n" + "\n".join(rows))
    assert found.outcomes == {"accepted": 150, "decoy": 15}
    assert found["set_aside"][150:] == ["lower_rank"] * 5 + [None] * 10
    row = found.rows[0]
    assert (row["proteins"], row["is_decoy"]) == (["P1", "decoy_P2", "P3"], False)
    assert row["features"] == [("lnExpect", -50), ("noise", 0), ("Charge3", 1)]
    assert (row["engine_score"], row["score"], row["engine_q_value"]) == (-50, 50, None)
    assert (row["q_value"], found.assigned[0]) == (1 / 150, [2])


@pytest.mark.parametrize(
    ("identifier", "run"),
    [
        ("target_0_12_3_-1", "results:0"),
        ("my.run.00012.00012.3_1", "my.run"),
        ("my_run_SII_5_1_12_3_1", "my_run"),
        ("/data/my_run_12_3_1", "my_run"),
    ],
)
def test_output(read, identifier, run):
    found = read(f"""
        PSMId | score | q-value | posterior_error_prob | peptide | proteinIds
        {identifier} | 2.5 | 0.01 | 0.3 | K.S[229.16,79.97]AT[79.97]K3.A | P1 | P2
    """)
    (row,) = found.rows
    assert (row["run"], row["spectrum"], row["charge"]) == (run, "12", 3)
    assert (row["proteins"], found.assigned, row["accepted"]) == (["P1", "P2"], [[1, 3]], True)
