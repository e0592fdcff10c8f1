import numpy as np
import pandas as pd
import pytest

import lmphos

FASTA = ">sp|P00001|ONE_HUMAN one GN=ONE\nMKAASPEKGGSAATPLR\n"
ROWS = [
    ("a", "AAS[Phospho]PEK", 8),
    ("b", "AAS[Phospho]PEK", 32),
    ("a", "GGS[Phospho]AAT[Phospho]PLR", 4),
    ("a", "GGS[Phospho]AATPLR", 2),
    ("b", "GGS[Phospho]AATPLR", 2),
]
PSMS = pd.DataFrame(ROWS, columns=["run", "peptidoform", "intensity"]).assign(charge=2)
DESIGN = pd.DataFrame({"run": ["a", "b"], "sample": ["=a", "b"], "condition": ["ctrl", "egf"]})
VALUES = [[3, 5], [1, 1], [2, np.nan], [2, np.nan]]


@pytest.fixture
def written(tmp_path):
    def write(option, name, psms=PSMS, design=DESIGN):
        lmphos.quantify(psms, FASTA, design=design, normalize=False, **{option: tmp_path / name})
        return tmp_path / name

    return write


def test_matrix(written):
    table = pd.read_csv(written("matrix", "m.csv"))
    assert table[["position", "multiplicity"]].to_numpy().tolist() == [
        [5, 1],
        [11, 1],
        [11, 2],
        [14, 2],
    ]
    np.testing.assert_array_equal(table[["'=a", "b"]], VALUES)


def test_perseus(written):
    header, types, conditions, *rows = (
        line.split("\t") for line in written("perseus", "m.txt").read_text().splitlines()
    )
    assert types[:4] == ["#!{Type}E", "E", "T", "N"]
    assert conditions[:3] == ["#!{C:condition}ctrl", "egf", ""]
    assert len(header) == len(types) == len(conditions)
    assert [row[:2] for row in rows] == [["3", "5"], ["1", "1"], ["2", "NaN"], ["2", "NaN"]]


def test_phosr(written):
    table = pd.read_csv(written("phosr", "m.tsv"), sep="\t", index_col=0)
    assert table.index.is_unique
    assert table.index[0].split(";") == ["P00001", "ONE", "S5", "___MKAASPEKGGSA", "1"]
    np.testing.assert_array_equal(table, VALUES)


def test_gct_has_each_window_once(written, tmp_path):
    assert written("gct", "m.gct").read_text().splitlines() == [
        "#1.3",
        "3\t2\t3\t1",
        "id\tsite_group\tgene\tmultiplicity\t'=a\tb",
        "condition\tna\tna\tna\tctrl\tegf",
        "___MKAASPEKGGSA-p\tsp|P00001|ONE_HUMAN:S5\tONE\t1\t3\t5",
        "ASPEKGGSAATPLR_-p\tsp|P00001|ONE_HUMAN:S11\tONE\t1\t1\t1",
        "EKGGSAATPLR____-p\tsp|P00001|ONE_HUMAN:T14\tONE\t2\t2\tNA",
    ]
    quantities = lmphos.quantify(PSMS, FASTA, design=DESIGN, normalize=False)
    lmphos.compare(quantities, DESIGN, ("egf", "ctrl"), gct=tmp_path / "c.gct")
    lines = (tmp_path / "c.gct").read_text().splitlines()
    assert [line.split("\t")[-1] for line in lines[2:]] == [
        "egf vs ctrl",
        "log2_fold_change",
        "2",
        "0",
    ]


def test_anndata(written):
    anndata = pytest.importorskip("anndata", reason="`make test-anndata` runs it")
    data = anndata.read_h5ad(written("anndata", "m.h5ad"))
    np.testing.assert_array_equal(data.X.T, VALUES)
    np.testing.assert_array_equal(data.layers["intensity"], 2**data.X)
    assert data.obs.condition.to_dict() == {"=a": "ctrl", "b": "egf"}
    assert data.var_names[2] == "sp|P00001|ONE_HUMAN:S11_M2"
    assert data.var.position.tolist() == [5, 11, 11, 14]


def test_msstats_ptm(written):
    table = pd.read_csv(written("msstats_ptm", "m.csv", design=DESIGN.assign(block="mouse1")))
    assert list(table)[:6] == [
        *("ProteinName", "PeptideSequence", "PrecursorCharge", "FragmentIon", "ProductCharge"),
        "IsotopeLabelType",
    ]
    assert set(table.BioReplicate) == {"mouse1"}
    assert table.set_index(["ProteinName", "Condition"]).Intensity.fillna(0).to_dict() == {
        **{("P00001_S5", "ctrl"): 8, ("P00001_S5", "egf"): 32, ("P00001_S11", "ctrl"): 2},
        **{("P00001_S11", "egf"): 2, ("P00001_S11_T14", "ctrl"): 4, ("P00001_S11_T14", "egf"): 0},
    }


def test_msstats_ptm_with_plexes(written):
    psms = pd.DataFrame(
        {"run": run, "channel": channel, "spectrum": 1, "peptidoform": ROWS[0][1], "intensity": 5}
        for run in "pq"
        for channel in (126, 127)
    )
    design = psms[["run", "channel"]].assign(condition=["pool", "ctrl", "pool", "egf"])
    table = pd.read_csv(written("msstats_ptm", "m.csv", psms, design))
    assert table[["Mixture", "Channel", "Condition", "Intensity"]].to_numpy().tolist() == [
        *(["p", 126, "Norm", 5], ["p", 127, "ctrl", 5], ["q", 126, "Norm", 5], ["q", 127, "egf", 5])
    ]
    assert {"PSM", "Charge", "TechRepMixture", "Run", "BioReplicate"} <= set(table)
