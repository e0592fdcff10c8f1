"""TMT plexes and ratios, with answers worked out by hand."""

# ruff: noqa: E501

import numpy as np
import pandas as pd
import pytest

import lmphos

# In log2. The site rises by 1 with the drug. The second plex sees it 3 higher than the first.
LEVELS = {"p1": {"126": 10, "127": 10.9, "128": 11.1}, "p2": {"126": 13, "127": 12.9, "128": 13.1}}
STEADY = ["DDY[Phospho]EEK", "VVS[Phospho]PLK", "LLT[Phospho]PGR", "GGS[Phospho]AAT[Phospho]PLR"]
LOADING = {"126": 0, "127": 1, "128": -1}
DESIGN = """
    run | channel | sample | condition
    p1 | 126 | pool | reference
    p1 | 127 | d1 | drug
    p1 | 128 | d2 | drug
    p2 | 126 | pool | reference
    p2 | 127 | c1 | ctrl
    p2 | 128 | c2 | ctrl
"""


@pytest.fixture
def psms():
    return pd.DataFrame(
        {"run": run, "spectrum": scan, "peptidoform": form, "channel": channel}
        | {"intensity": 2.0 ** ((15 + scan if scan else level) + LOADING[channel])}
        for run, levels in LEVELS.items()
        for scan, form in enumerate(["AAS[Phospho]PEK", *STEADY])
        for channel, level in levels.items()
    )


def test_a_reference_bridges_the_plexes(quantify, psms, table, tmp_path):
    design = table(DESIGN)
    found = quantify(psms, design, output=tmp_path / "q.tsv")
    levels = found[found.site_group == "P1:S5"].set_index("sample").log2_intensity
    expected = {"pool (p1)": 0, "d1": 0.9, "d2": 1.1, "pool (p2)": 0, "c1": -0.1, "c2": 0.1}
    assert (levels - 11.5).to_dict() == pytest.approx(expected, abs=1e-3)
    for quantities in (found, tmp_path / "q.tsv", quantify(psms)):
        changes = lmphos.compare(quantities, design, ("drug", "ctrl")).set_index("site_group")
        assert changes.log2_fold_change.tolist() == pytest.approx([1, 0, 0, 0, 0, 0], abs=1e-3)


def test_the_references_noise_is_in_the_error(quantify, psms, table):
    """Two means of two, and two single references: a variance of 1/2 + 1/2 + 1 + 1."""
    quantities = quantify(psms, table(DESIGN), normalize=False)
    one_site = quantities[quantities.site_group == "P1:S5"]
    (change,) = lmphos.compare(one_site, table(DESIGN), ("drug", "ctrl")).itertuples()
    assert change.standard_error == pytest.approx(np.sqrt(3 * 2 * 0.9**2))


def test_a_site_without_its_reference_is_not_bridged(quantify, psms, table):
    found = quantify(psms[1:], table(DESIGN))
    own = found[(found.site_group == "P1:S5") & (found.plex == "p1")]
    assert own.intensity.notna().all()
    assert own.log2_intensity.isna().tolist() == [True, True]


def test_without_a_reference_plexes_are_blocks(quantify, psms, table):
    design = table(DESIGN).replace({"reference": "exclude"})
    with pytest.raises(lmphos.InputError, match=r"confounded.*drug is in plex p1"):
        lmphos.compare(quantify(psms, design), design, ("drug", "ctrl"))
    design["condition"] = ["exclude", "ctrl", "drug"] * 2
    change = lmphos.compare(quantify(psms, design), design, ("drug", "ctrl")).iloc[0]
    assert change.log2_fold_change == pytest.approx(0.2, abs=1e-3)
    assert change.q_value < 0.001


@pytest.mark.parametrize("heavy", ["\nf2 | A | AAS[Phospho]PEK[+8.0142] | 0", ""])
def test_a_fraction_that_lacks_a_channel_stays_in_its_plex(quantify, sums, heavy):
    found = quantify(f"""run | sample | peptidoform | intensity
        f1 | A | AAS[Phospho]PEK | 1
        f1 | A | AAS[Phospho]PEK[+8.0142] | 2
        f2 | A | AAS[Phospho]PEK | 10{heavy}""")
    assert sums(found) == {("P1:S5", 1, "A_L"): 11, ("P1:S5", 1, "A_H"): 2}


def test_a_design_must_name_the_channels(quantify, psms):
    with pytest.raises(lmphos.InputError, match="no channel for p1, which has 126, 127, 128"):
        quantify(psms, "run | condition\np1 | a\np2 | b")


def test_swapped_silac_labels(quantify, table):
    psms = table("""
        run | peptidoform | intensity
        r1 | AAS[Phospho]PEK | 100
        r1 | AAS[Phospho]PEK[Label:13C(6)15N(2)] | 400
        r2 | AAS[Phospho]PEK | 16000
        r2 | AAS[Phospho]PEK[Label:13C(6)15N(2)] | 1000
    """)
    design = table(
        "run | channel | condition\nr1 | L | ctrl\nr1 | H | drug\nr2 | L | drug\nr2 | H | ctrl"
    )
    (change,) = lmphos.compare(quantify(psms, design), design, ("drug", "ctrl")).itertuples()
    # The ratios are 2 and 4 in log2, whose mean has a standard error of 1.
    assert (change.log2_fold_change, change.t) == pytest.approx((3, 3))


RATIOS = "protein | position | fw | Ratio H/L rv | null\nP1 | 5 | 2 | -4 | 0.3\nP1 | 20 | 0 | | 0.1"


@pytest.mark.parametrize(
    "design",
    [
        "run | condition | denominator\nfw | drug | ctrl\nRatio H/L rv | ctrl | drug\nnull | ctrl | ctrl",
        "column | value | heavy | light\nfw | log2 H/L | drug | ctrl\nRatio H/L rv | log2 H/L | ctrl | drug",
        "run | condition | denominator | sign\nfw | drug | ctrl | 1\nRatio H/L rv | drug | ctrl | -1",
        "run | condition\nfw | drug/ctrl\nRatio H/L rv | ctrl/drug",
        "run | channel | condition\nfw | H | drug\nfw | L | ctrl\nRatio H/L rv | L | drug\nRatio H/L rv | H | ctrl",
    ],
)
def test_ratios_are_tested_against_zero(quantify, table, design):
    design = pd.DataFrame([[c.strip() for c in line.split("|")] for line in design.splitlines()])
    design = design[1:].set_axis(design.iloc[0].tolist(), axis=1)
    found = quantify(RATIOS, design)
    assert found.intensity.isna().all()
    assert found.log2_ratio[:2].tolist() == [2, -4]
    changes = lmphos.compare(found, design, ("drug", "ctrl"))
    assert changes.log2_fold_change.tolist() == pytest.approx([3, 0])
    assert changes.t[0] == pytest.approx(3)
    assert changes.n_treated.tolist() == [2, 1]


def test_intensities_never_pass_for_ratios(quantify):
    with pytest.raises(lmphos.InputError, match="too large for ratios"):
        quantify(
            "protein | position | a\nP1 | 5 | 70000",
            "run | channel | condition\na | L | x\na | H | y",
        )


def test_a_mistyped_title_is_refused(quantify):
    with pytest.raises(lmphos.InputError, match="columns that the table lacks: fx"):
        quantify(RATIOS, "run | condition\nfx | drug\nnull | ctrl")


@pytest.mark.parametrize(
    ("cells", "value", "column", "expected"),
    [
        ("2.5 | 0.5", "ratio", "log2_ratio", [np.log2(2.5), -1]),
        ("1 | -1", "log10 ratio", "log2_ratio", [np.log2(10), -np.log2(10)]),
        ("6 | 7.5", "log10 intensity", "intensity", [1e6, 10**7.5]),
        ("20.5 | 21", "", "intensity", [2**20.5, 2**21]),
        ("1.5 | -1", "", "log2_ratio", [1.5, -1]),
        ("10 | 40", "", "intensity", [10, 40]),
    ],
)
def test_scales(quantify, cells, value, column, expected):
    design = f"run | condition | value\na | x | {value}\nb | y | {value}"
    found = quantify(f"protein | position | a | b\nP1 | 5 | {cells}", design)
    assert found[column].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "values", "message"),
    [
        ("2.5 | 0.5", ("", ""), "may be ratios or logarithms"),
        ("500 | -3", ("intensity", "intensity"), "b has values below 0"),
        ("500 | 3", ("intensity", "ratio"), "b holds ratios and a intensities"),
        ("500 | 3", ("intensity", "counts"), "row 2: the value 'counts'"),
    ],
)
def test_an_unclear_scale_is_refused(quantify, cells, values, message):
    design = "run | condition | value\na | x | {}\nb | y | {}".format(*values)
    with pytest.raises(lmphos.InputError, match=message):
        quantify(f"protein | position | a | b\nP1 | 5 | {cells}", design)
