"""Designs in each of their forms, and the samples that follow from them."""

# ruff: noqa: E501

import numpy as np
import pandas as pd
import pytest

import lmphos
from lmphos.quantities.channels import channel_key, matched_channels

RESULTS = """
    run | peptidoform | intensity
    a1 | AAS[Phospho]PEK | 100
    a2 | AAS[Phospho]PEK | 10
    a3 | AAS[Phospho]PEK | 120
    b1 | AAS[Phospho]PEK | 400
    b2 | AAS[Phospho]PEK | 500
"""
RUNS = [("a1", "ctrl", 1), ("a2", "ctrl", 1), ("a3", "ctrl", 2), ("b1", "egf", 3), ("b2", "egf", 4)]
FORMS = {
    "own": ("run | sample | condition", "{run} | s{n} | {condition}"),
    "as typed": (
        "My study\n\nRun | Sample | CONDITION | ",
        "D:\\raw\\{run}.RAW | s{n} | {condition} |\n| | |",
    ),
    "replicates": ("run | condition | replicate", "{run} | {condition} | {n}"),
    "sdrf": (
        "source name | comment[x] | comment[x] | comment[label] | comment[data file] | factor value[ligand]",
        "s{n} | 1 | 2 | AC=MS:1002038;NT=label free sample | {run}.raw | {condition}",
    ),
    "manifest": ("", "/data/{run}.mzML | {condition} | {n} | DDA"),
    "msstats": (
        "Raw.file | Condition | BioReplicate | IsotopeLabelType",
        "{run} | {condition} | {n} | L",
    ),
}


def design_text(form):
    header, row = FORMS[form]
    return "\n".join([header, *(row.format(run=r, condition=c, n=n) for r, c, n in RUNS)])


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_samples(quantify, save, form, separator):
    design = save(design_text(form), "design.txt", separator)
    found = quantify(RESULTS, design)
    assert found.intensity.tolist() == [110, 120, 400, 500]
    (change,) = lmphos.compare(found, design, ("EGF", "ctrl")).itertuples()
    assert (change.contrast, change.n_treated, change.n_control) == ("egf vs ctrl", 2, 2)
    assert change.log2_fold_change == pytest.approx(np.log2(400 * 500 / 110 / 120) / 2)


def test_a_design_may_be_a_workbook_or_a_frame(quantify, table, tmp_path):
    design = table(design_text("own"))
    design.to_excel(tmp_path / "design.xlsx", index=False)
    pd.testing.assert_frame_equal(
        quantify(RESULTS, tmp_path / "design.xlsx"), quantify(RESULTS, design)
    )


@pytest.mark.parametrize("suffix", [".parquet", ".tsv", ".csv"])
@pytest.mark.parametrize("knew_design", [False, True])
def test_compare_joins_fractions_that_quantify_kept_apart(
    quantify, table, tmp_path, suffix, knew_design
):
    design = table(design_text("own")).replace({"s1": "=s1", "s2": "NA"})
    expected = lmphos.compare(quantify(RESULTS, design), design, ("egf", "ctrl"))
    quantify(RESULTS, design if knew_design else None, output=tmp_path / f"q{suffix}")
    found = lmphos.compare(tmp_path / f"q{suffix}", design, ("egf", "ctrl"))
    pd.testing.assert_frame_equal(found, expected)


def test_compare_cannot_part_what_was_summed(quantify, table):
    design = table(design_text("own"))
    with pytest.raises(lmphos.InputError, match=r"parts the runs a1; a2.*quantify again"):
        lmphos.compare(quantify(RESULTS, design), design.assign(sample=design.run), ("egf", "ctrl"))


def test_repeats_are_averaged_where_the_design_shows_them(quantify):
    found = quantify(
        RESULTS,
        """
        run | sample | fraction | condition
        a1 | a | 1 | ctrl
        a2 | a | 2 | ctrl
        a3 | a | 1 | ctrl
        b1 | b | 1 | egf
        b2 | | 1 | exclude
        """,
    )
    assert found.intensity.tolist() == [230, 400]
    assert found.log2_intensity.tolist() == pytest.approx([np.log2(110 * 120) / 2, np.log2(400)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d[d.run != "b2"], "no row for b2"),
        (lambda d: d.drop(columns="condition"), "no column `condition`"),
        (lambda d: d.assign(condition=[None, *d.condition[1:]]), "row 1: a1 has no condition"),
        (
            lambda d: d.assign(condition=["egf", *d.condition[1:]]),
            "a1 and a2 are both the sample s1",
        ),
        (lambda d: pd.concat([d, d[:1].assign(condition="egf")]), "rows 1 and 6 both fit a1"),
        (lambda d: d.assign(block=["x", "x", "y", None, "y"]), "row 4: it has no block"),
        (lambda d: d.assign(block=d.condition), "confounded.*egf is in block egf"),
        (lambda d: d.replace({"egf": "hgf"}), "condition 'egf'; there are ctrl; hgf"),
        (
            lambda d: d.drop(columns="sample").assign(fraction=range(5)),
            "fractions, and no `sample`",
        ),
    ],
)
def test_a_faulty_design_is_refused_by_name(quantify, table, change, message):
    with pytest.raises(lmphos.InputError, match=message):
        lmphos.compare(quantify(RESULTS), change(table(design_text("own"))), ("egf", "ctrl"))


def test_one_name_in_two_folders_needs_its_folder(quantify):
    results = "run | peptidoform | intensity\nx/a | AAS[Phospho]PEK | 1\ny/a | AAS[Phospho]PEK | 2"
    design = "run | sample | condition\n/d/y/a.raw | s2 | egf\n/d/x/a.raw | s1 | ctrl"
    found = quantify(results, design)
    assert dict(zip(found["sample"], found.intensity, strict=True)) == {"s1": 1, "s2": 2}
    with pytest.raises(lmphos.InputError, match="fits both x/a and y/a"):
        quantify(results, "run | condition\na | ctrl")


def test_similar_names_are_not_confused(quantify):
    results = (
        "run | peptidoform | intensity\nr.1.12 | AAS[Phospho]PEK | 1\nr_11_2 | AAS[Phospho]PEK | 2"
    )
    found = quantify(results, "run | sample | condition\nr_11_2 | two | a\nr-1-12 | one | b")
    assert dict(zip(found["sample"], found.intensity, strict=True)) == {"one": 1, "two": 2}
    with pytest.raises(lmphos.InputError, match="no row for EGF-"):
        quantify(
            "run | peptidoform | intensity\nEGF- | AAS[Phospho]PEK | 1", "run | condition\nEGF+ | a"
        )


@pytest.mark.parametrize(
    ("own", "named", "expected"),
    [
        ("0 1 2", "1 2 3", "1 2 3"),
        ("1 2 3", "channel.3 channel.1", "1 - 3"),
        ("1 2 3 4 5 6", "TMT131 TMT126 TMT127", "126 127 - - - 131"),
        ("1 2 3 4 5 6 7 8 9 10", "127C 127N 131N", "- 127N 127C - - - - - - 131N"),
        ("126 127N 127C 128N 128C 129N 129C 130N 130C 131N", "131 126", "126 - - - - - - - - 131"),
        ("w x y z", "iTRAQ117 114 115 116", "114 115 116 117"),
        ("L H", "SILAC_heavy light", "L H"),
        ("1 2 3", "126 127N", "- - -"),
        ("2 3 1", "1 2 3", "2 3 1"),
        ("127C 126 127N", "1 2 3", "3 1 2"),
        ("2 1", "126 127", "127 126"),
    ],
)
def test_channels_match_by_name_or_by_their_place_in_the_kit(own, named, expected):
    matched = matched_channels(own.split(), [channel_key(name) for name in named.split()])
    assert [matched.get(name, "-") for name in own.split()] == expected.split()
