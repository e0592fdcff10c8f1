"""`compare` against limma, and against simulated studies whose changes are known."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lmphos
from benchmarks.limma import as_quantities, has_limma, limma_command
from benchmarks.simulated_quantities import Scenario, discoveries, log_values, simulate
from lmphos.quantities.normalization import loading_offsets

CONTRAST = "treated", "control"


def samples(conditions, **columns):
    names = [f"s{n}" for n in range(len(conditions))]
    return pd.DataFrame({"sample": names, "condition": conditions, **columns})


TWO = ["control"] * 4 + ["treated"] * 4
DESIGNS = {
    "two groups": samples(TWO),
    "three groups": samples(["another"] * 2 + ["control"] * 3 + ["treated"] * 3),
    "pairs": samples(TWO, block=list("abcdabcd")),
    "uneven batches": samples(TWO, block=list("aaababbb")),
    "plexes and batches": samples(TWO, block=list("aaababbb"), plex=list("xyzxyzxy")),
}


@pytest.mark.skipif(not has_limma(), reason="R with limma is not installed")
@pytest.mark.parametrize(("missing", "varies"), [(0, True), (0.3, True), (0, False)])
@pytest.mark.parametrize("name", DESIGNS)
def test_it_equals_limma(name, missing, varies, tmp_path):
    design, random = DESIGNS[name], np.random.default_rng(1)
    values = log_values(600, 8, Scenario(loading=0), seed=1)[0]
    if not varies:  # so that the prior has infinite degrees of freedom
        values = (
            20 + random.choice([-0.3, 0.3], values.shape) + random.normal(0, 0.05, values.shape)
        )
    values[random.random(values.shape) < missing] = np.nan
    subprocess.run(limma_command(values, design, tmp_path), check=True, capture_output=True)
    theirs = pd.read_csv(tmp_path / "limma.tsv", sep="\t")
    quantities = as_quantities(values, design["sample"])
    if "plex" in design:
        quantities = quantities.merge(design[["sample", "plex"]])
    ours = lmphos.compare(quantities, design, CONTRAST).set_index("position")
    ours = ours.reindex(theirs.index + 1).reset_index()
    # Without the control, limma's coefficient is the difference from some other condition.
    is_comparable = ours.n_control > 0
    assert (ours.t.notna() == theirs.t.notna())[is_comparable].all()
    assert ours.t.notna().sum() > 400
    pairs = {"log2_fold_change": "logFC", "t": "t", "p_value": "P.Value"}
    for own, other in (pairs | ({} if missing else {"q_value": "adj.P.Val"})).items():
        np.testing.assert_allclose(
            ours[own][is_comparable], theirs[other][is_comparable], rtol=1e-6
        )


@pytest.mark.parametrize(
    ("scenario", "fewest_true"),
    [
        (Scenario(), 200),
        (Scenario(changed=0), 0),
        (Scenario(missing=1 / 3), 100),
        (Scenario(changed=0, missing=1 / 3, treated_loading=1), 0),
        (Scenario(fractions=3), 200),
    ],
    ids=["plain", "nothing changed", "missing", "nothing changed but the loading", "fractions"],
)
def test_the_false_discovery_rate_holds(scenario, fewest_true):
    found = []
    for seed in range(20):
        psms, proteins, design, sites = simulate(scenario, seed)
        quantities = lmphos.quantify(psms, proteins, design=design)
        found.append(discoveries(lmphos.compare(quantities, design, CONTRAST), sites))
    n_true, n_false = np.array(found).T
    assert n_true.min() >= fewest_true
    if scenario.changed:
        assert (n_false / (n_true + n_false)).mean() <= 0.06
    else:  # one study in 20 may have a discovery, and chance gives over three in 2% of such tests
        assert (n_false > 0).sum() <= 3


@pytest.mark.parametrize("scenario", [Scenario(missing=1 / 3), Scenario(changed=0.3, doubled=1)])
def test_missing_values_and_changes_do_not_bias_the_loading(scenario):
    values, _, loading = log_values(3000, 8, scenario, seed=0)
    site, sample = np.nonzero(~np.isnan(values))
    offsets, _ = loading_offsets(site, sample, values[site, sample], 8)
    errors, of_medians = offsets - loading, np.nanmedian(values, axis=0) - loading
    assert errors.std() < 0.06 < of_medians.std()


def test_sites_that_cannot_be_tested_say_why():
    nan = np.nan
    rows = [[1, 2, 4, 6], [nan, nan, 4, 5], [1, nan, nan, nan], [1, nan, nan, 5], [nan] * 4]
    design = samples(["control"] * 2 + ["treated"] * 2, block=list("abab"))
    changes = lmphos.compare(as_quantities(np.array(rows), design["sample"]), design, CONTRAST)
    assert changes.status.tolist() == [
        "tested",
        "treated only",
        "control only",
        "no block in common",
    ]
    assert changes[["n_treated", "n_control"]].to_numpy().tolist() == [
        [2, 2],
        [2, 0],
        [0, 1],
        [1, 1],
    ]
    assert changes[["log2_fold_change", "t", "p_value", "q_value"]][1:].isna().all(axis=None)


@pytest.mark.parametrize("others", [[], ["another"] * 3])
def test_without_replicates_there_are_no_p_values(others):
    design = samples(["control", "treated", *others])
    values = np.random.default_rng(0).normal(20, 1, (50, len(design)))
    changes = lmphos.compare(as_quantities(values, design["sample"]), design, CONTRAST)
    np.testing.assert_allclose(changes.log2_fold_change, values[:, 1] - values[:, 0])
    assert changes[["t", "p_value", "q_value"]].isna().all(axis=None)
    assert set(changes.status) == {"no replicates"}


def test_each_contrast_has_its_own_q_values_and_row_order_does_not_matter():
    design = DESIGNS["three groups"]
    quantities = as_quantities(log_values(300, 8, Scenario(loading=0), 0)[0], design["sample"])
    both = lmphos.compare(quantities.sample(frac=1), design, [CONTRAST, ("another", "control")])
    for _, own in both.groupby("contrast"):
        np.testing.assert_allclose(own.q_value, stats.false_discovery_control(own.p_value))
    first = both[:300].sort_values("position", ignore_index=True)
    pd.testing.assert_frame_equal(first, lmphos.compare(quantities, design, CONTRAST))
    with pytest.raises(lmphos.InputError, match="several rows"):
        lmphos.compare(pd.concat([quantities, quantities[:1]]), design, CONTRAST)


@pytest.fixture(scope="module")
def with_proteins():
    """Each site follows its protein, and a tenth change beyond that."""
    design, names = samples(TWO), [f"Q{n:05}" for n in range(1000)]
    sites, change, _ = log_values(1000, 8, Scenario(loading=0), seed=2)
    proteins, protein_change, _ = log_values(1000, 8, Scenario(changed=0.3), seed=3)
    sites += np.outer(protein_change, design.condition == "treated")
    quantities = as_quantities(sites, design["sample"])
    quantities["protein"] = [f"sp|{names[n - 1]}|X" for n in quantities.position]
    return quantities, design, pd.DataFrame(2**proteins, names, design["sample"]), change


@pytest.mark.parametrize(
    "layout", ["wide", "long", "maxquant", "fragpipe", "diann", "spectronaut", "other runs"]
)
def test_changes_net_of_the_protein(with_proteins, layout):
    quantities, design, levels, change = with_proteins
    levels, options = levels[1:].rename_axis(index="protein", columns=None), {}
    table = levels.reset_index()
    if layout == "long":
        table = table.melt("protein", var_name="sample", value_name="intensity")
    elif layout == "maxquant":
        table = levels.add_prefix("LFQ intensity ").join((levels * 0 + 1).add_prefix("Intensity "))
        table = table.assign(**{"Majority protein IDs": levels.index + ";A0A000"})
    elif layout == "fragpipe":
        table = levels.add_suffix(" MaxLFQ Intensity").join(
            (levels * 0 + 1).add_suffix(" Intensity")
        )
        table = table.assign(**{"Protein": "sp|" + levels.index + "|X", "Protein ID": levels.index})
    elif layout == "diann":
        table = (
            levels.add_prefix("D:\\raw\\")
            .add_suffix(".d")
            .assign(**{"Protein.Group": levels.index})
        )
    elif layout == "spectronaut":
        table = table.melt("protein", var_name="R.FileName", value_name="PG.Quantity")
        table = pd.concat([table, table[::2]]).rename(columns={"protein": "PG.ProteinGroups"})
    elif layout == "other runs":
        table = levels.add_suffix("_total.raw").reset_index()
        options["proteome_design"] = pd.DataFrame(
            {"run": design["sample"] + "_total", "condition": TWO}
        )
    found = lmphos.compare(quantities, design, CONTRAST, proteome=table, **options)
    assert found.net_log2_fold_change.isna().tolist() == [True] + [False] * 999
    found, change = found[1:], change[1:]
    np.testing.assert_allclose(
        found.net_log2_fold_change, found.log2_fold_change - found.protein_log2_fold_change
    )
    assert (found.net_standard_error > found.standard_error).all()
    assert (change[found.q_value <= 0.05] == 0).mean() > 0.5
    assert (change[found.net_q_value <= 0.05] == 0).mean() <= 0.1
    assert 0.03 < (found.net_p_value[change == 0] < 0.05).mean() < 0.07


def test_a_table_of_other_proteins_or_samples_is_refused(with_proteins):
    quantities, design, levels, _ = with_proteins
    table = levels.rename_axis(index="protein", columns=None).reset_index()
    with pytest.raises(lmphos.InputError, match="none of the sites' proteins"):
        lmphos.compare(
            quantities, design, CONTRAST, proteome=table.assign(protein="X" + table.protein)
        )
    with pytest.raises(lmphos.InputError, match="--proteome-design"):
        lmphos.compare(
            quantities,
            design,
            CONTRAST,
            proteome=table.rename(columns=lambda c: c.replace("s", "t")),
        )
