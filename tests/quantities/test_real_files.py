"""The public files, against sums that pandas makes of them."""

import re

import numpy as np
import pandas as pd
import pytest

import lmphos
from lmphos.proteins.proteome import load_proteome


@pytest.fixture(scope="module")
def human(shared_data):
    return load_proteome(shared_data / "ms/fasta/human_sp_td.fasta.xz")


def by_any_member(quantities, sites):
    """A group's quantities under each of its sites, by accession."""
    members = sites.dropna(subset="site_group")[["accession", "position", "site_group"]]
    return quantities.drop(columns=["accession", "position"]).merge(members)


def test_maxquants_evidence(shared_data, human):
    from benchmarks.simulated_study import made_up_predictions

    path = shared_data / "ms/maxquant/artms_ph_evidence.txt.xz"
    rows = pd.read_csv(path, sep="\t").rename(columns={"Modified.sequence": "form"})
    rows = rows[(rows["Phospho..STY."] == 1) & rows.Reverse.isna()]
    rows = rows[rows["Potential.contaminant"].isna()]
    numbers = rows["Phospho..STY..Probabilities"].fillna("").str.findall(r"[\d.]+")
    rows["best"] = [max(map(float, own), default=0) for own in numbers]
    rows["offset"] = [len(re.sub(r"\(..\)|_", "", form.split("(ph)")[0])) for form in rows.form]
    by_peptide = rows.groupby("Sequence")
    rows = rows[
        (by_peptide.offset.transform("nunique") == 1) & (by_peptide.best.transform("max") >= 0.75)
    ]
    sequences = {protein.accession: protein.sequence for protein in human.proteins}
    rows = rows.assign(accession=rows["Leading.razor.protein"])
    starts = np.array(
        [sequences.get(a, "").find(p) for a, p in zip(rows.accession, rows.Sequence, strict=True)]
    )
    rows = rows.assign(position=starts + rows.offset)[(starts >= 0) & (rows.Intensity > 0)]
    rows["precursor"] = rows.form + rows.Charge.astype(str)
    sums = {"Intensity": "sum", "precursor": "nunique", "form": "size"}
    expected = rows.groupby(["accession", "position", "Experiment"]).agg(sums).reset_index()

    found = lmphos.quantify(path, human)
    predictions = made_up_predictions(
        {p.name: p.sequence for p in human.proteins if p.name[:3] == "sp|"}
    )
    sites = lmphos.merge(path, human, predictions=predictions)
    assert set(found.site_group) <= set(sites.site_group)
    sites["accession"] = sites.protein.str.split("|").str[1]
    found = by_any_member(found[found.multiplicity == 1], sites).rename(
        columns={"sample": "Experiment"}
    )
    cells = expected.merge(found, how="left")
    assert len(cells) > 3000
    assert cells.intensity.notna().mean() > 0.99
    is_equal = np.isclose(cells.intensity, cells.Intensity, rtol=0.01)
    assert is_equal.mean() > 0.9
    # The others have a precursor with two peaks, or one that only one of the two sums takes.
    assert is_equal[(cells.n_features == cells.precursor) & (cells.precursor == cells.form)].all()
    assert cells.transferred.sum() > 200


def assert_come_back(found, expected, keys, column="intensity"):
    cells = expected.merge(found, on=keys, how="outer")
    assert len(cells) > 30
    np.testing.assert_allclose(cells[column], cells.value, rtol=1e-12)


def test_ionquants_sites(shared_data):
    path = shared_data / "ms/fragpipe/prolfqua_combined_site_STY_79.9663.tsv"
    rows = pd.read_csv(path, sep="\t").query("`Best Localization Probability` >= 0.75")
    cells = rows.melt(["Protein", "Index"], rows.filter(regex="enriched Intensity").columns).query(
        "value > 0"
    )
    cells = cells.assign(
        protein=cells.Protein, position=cells.Index.str.extract(r"(\d+)$")[0].astype(int)
    )
    cells["sample"] = cells.variable.str.removesuffix(" Intensity")
    found = lmphos.quantify(path, shared_data / "ms/fasta/prolfqua_FP_combined_STY.fasta")
    assert_come_back(found, cells, ["protein", "position", "sample"])


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_tmt_integrators_sites(shared_data, kind):
    path = shared_data / f"ms/fragpipe/prolfqua_abundance_{kind}-site_None.tsv"
    rows = pd.read_csv(path, sep="\t").rename(columns={"ProteinID": "accession"})
    rows["position"] = rows.Index.str.rsplit("_").str[-1].str.findall(r"[STY](\d+)")
    rows = rows.explode("position").dropna(subset="position").astype({"position": int})
    keys = ["accession", "position"]
    if kind == "multi":
        rows["multiplicity"] = rows.Index.str.split("_").str[3].astype(int).clip(upper=3)
        keys.append("multiplicity")
    found = lmphos.quantify(path, shared_data / "ms/fasta/prolfqua_FP_multisite.fasta")
    rows = rows[~rows.accession.str.contains("Cont")]
    cells = rows.melt(keys, rows.filter(regex="^(WT|KO)").columns, "sample").dropna()
    cells = cells.groupby([*keys, "sample"]).value.sum().reset_index()
    assert_come_back(found, cells, [*keys, "sample"])


def test_spectronauts_sites(shared_data):
    path = shared_data / "ms/spectronaut/prolfqua_site_report.tsv.xz"
    rows = pd.read_csv(path, sep="\t").rename(columns=lambda title: title.removeprefix("PTM."))
    rows = rows[rows.ModificationTitle.str.contains("Phos") & (rows.SiteProbability >= 0.05)]
    rows = rows[
        rows.groupby(["ProteinId", "SiteLocation"]).SiteProbability.transform("max") >= 0.75
    ]
    cells = pd.DataFrame(
        {"accession": rows.ProteinId, "position": rows.SiteLocation, "value": rows.Quantity}
    )
    found = lmphos.quantify(path, shared_data / "ms/fasta/prolfqua_BGS_site.fasta")
    assert_come_back(
        found,
        cells.assign(multiplicity=rows.Multiplicity),
        ["accession", "position", "multiplicity"],
    )


def test_maxquants_sites(shared_data):
    path = shared_data / "ms/maxquant/Phospho (STY)Sites.txt.xz"
    rows = pd.read_csv(path, sep="\t").query("Reverse != '+' and `Potential contaminant` != '+'")
    # Its FASTA is not public, so each row's window is put at its place in a protein of unknowns.
    proteins = {}
    for name, position, window in zip(
        rows.Protein, rows.Position, rows["Sequence window"], strict=True
    ):
        residues = proteins.setdefault(name, {})
        residues |= {at: r for at, r in enumerate(window[:31], int(position) - 15) if r != "_"}
    fasta = {
        name: "".join(own.get(n + 1, "X") for n in range(max(own)))
        for name, own in proteins.items()
    }
    rows = rows[rows["Localization prob"] >= 0.75]
    cells = rows.melt(
        ["Protein", "Position"], rows.filter(regex=r"^Intensity \d+___").columns
    ).query("value > 0")
    parts = cells.variable.str.extract(r" (\d+)___(\d)")
    cells = cells.assign(
        protein=cells.Protein,
        position=cells.Position,
        sample=parts[0],
        multiplicity=parts[1].astype(int),
    )
    assert_come_back(
        lmphos.quantify(path, fasta), cells, ["protein", "position", "multiplicity", "sample"]
    )


def test_proteome_discoverer_and_spectronaut_have_their_runs(shared_data):
    for results, fasta, column in [
        ("pd/msstatsptm_pd_psms.txt.xz", "pd_fasta.fasta", "Precursor.Area"),
        ("spectronaut/msstatsptm_report.tsv.xz", "spectronaut_fasta.fasta", "F.PeakArea"),
    ]:
        found = lmphos.quantify(shared_data / "ms" / results, shared_data / "ms/fasta" / fasta)
        given = pd.read_csv(shared_data / "ms" / results, sep="\t")[column]
        assert found["sample"].nunique() > 20
        assert found.intensity[found.n_features == 1].round(3).isin(given.round(3)).all()


def study(shared_data, human, name, *contrasts):
    path, design = (shared_data / f"studies/{name}{end}" for end in (".tsv.xz", ".design.tsv"))
    quantities = lmphos.quantify(path, human, design=design)
    rows = pd.read_csv(path, sep="\t")
    cells = rows.melt(
        ["protein", "position"], pd.read_csv(design, sep="\t").column, "sample"
    ).dropna()
    alone = quantities[quantities.n_features == 1].merge(cells)
    is_equal = np.isclose(alone.intensity.fillna(alone.log2_ratio), alone.value, rtol=1e-12)
    is_found = pd.Series(is_equal).groupby([alone[c] for c in ("site_group", "sample")]).any()
    assert is_found.mean() > 0.999
    assert len(quantities) > 0.97 * len(cells)
    return lmphos.compare(quantities, design, list(contrasts))


def test_egf_activates_erk(shared_data, human):
    changes = study(shared_data, human, "francavilla2016_egf_silac", ("EGF_8", "unstimulated"))
    sites = ["sp|P28482|MK01_HUMAN:T185", "sp|P28482|MK01_HUMAN:Y187"]
    sites += ["sp|P27361|MK03_HUMAN:T202", "sp|P27361|MK03_HUMAN:Y204"]
    erk = changes.set_index("site_group").loc[sites]
    assert (erk.log2_fold_change > 2).all()
    assert (erk.q_value < 0.05).all()


def test_the_label_swap_is_undone(shared_data, human):
    changes = study(shared_data, human, "sy351_cdk7_inhibitor_silac", ("SY-351", "DMSO"))
    med14 = changes.query("accession == 'O60244' and position == 1136 and multiplicity == 3")
    assert med14.log2_fold_change.item() == pytest.approx((0.952 + 0.801 + 1.104) / 3, abs=0.03)


def test_replicates_with_missing_values(shared_data, human):
    contrasts = ("EGF_10min", "control_0min"), ("EGF_24h", "HGF_24h")
    changes = study(shared_data, human, "smartphos_egf_hgf_dia", *contrasts)
    assert changes.groupby("contrast").status.agg(set).tolist() == [
        {"tested", "treated only", "control only"},
        {"no replicates", "treated only", "control only"},
    ]
