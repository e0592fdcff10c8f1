"""Results on the public files that once depended on how they were given."""

import lzma

import pandas as pd
import pytest

import lmphos
from benchmarks.simulated_study import made_up_predictions
from lmphos.proteins.proteome import load_proteome

PIN, OUTPUT = (f"ms/percolator/phospho_rep1.{kind}.xz" for kind in ("pin", "percolator.psms.txt"))
EVIDENCE = "ms/maxquant/artms_ph_evidence.txt.xz"


@pytest.fixture(scope="module")
def human(shared_data):
    """Statuses do not depend on the predictions, so made-up ones serve."""
    records = load_proteome(shared_data / "ms/fasta/human_sp_td.fasta.xz").proteins
    targets = {p.name: p.sequence for p in records if not p.name.startswith("decoy_")}
    return {"fasta": load_proteome(targets), "predictions": made_up_predictions(targets)}


@pytest.fixture(scope="module")
def pin(shared_data):
    """Its header, its lines, and what is accepted of the whole."""
    header, *lines = lzma.decompress((shared_data / PIN).read_bytes()).decode().splitlines(True)
    return header, lines, lmphos.read(shared_data / PIN)


def written(folder, header, parts):
    paths = [folder / f"{number}.pin" for number in range(len(parts))]
    for path, lines in zip(paths, parts, strict=True):
        path.write_text("".join([header, *lines]))
    return paths


def with_label(lines, label):
    return [line for line in lines if line.split("\t", 2)[1] == label]


@pytest.mark.parametrize("shape", ["targets and decoys", "300 files"])
def test_one_search_in_several_files(pin, tmp_path, shape):
    header, lines, whole = pin
    parts = [lines[start::300] for start in range(300)]
    if shape == "targets and decoys":
        parts = [with_label(lines, "1"), with_label(lines, "-1")]
    psms = lmphos.read(written(tmp_path, header, parts))
    assert sorted(psms.spectrum[psms.accepted]) == sorted(whole.spectrum[whole.accepted])


def test_a_generic_table_whose_decoys_only_the_fasta_shows(pin, human):
    whole = pin[2]
    proteins = whole.proteins.str.join(";").str.replace("decoy_", "Shuf7_")
    table = whole[["peptidoform", "score"]].assign(proteins=proteins)
    with pytest.raises(lmphos.InputError, match="--decoy-prefix"):
        lmphos.read(table, fasta=human["fasta"])
    targets = {protein.name: protein.sequence for protein in human["fasta"].proteins}
    twins = {f"Shuf7_{name}": sequence[::-1] for name, sequence in targets.items()}
    share = lmphos.read(table, fasta=targets | twins).accepted.sum() / whole.accepted.sum()
    assert 0.95 <= share <= 1.02


def test_the_targets_alone_are_refused(pin, human, tmp_path):
    with pytest.raises(lmphos.InputError, match="neither q-values nor decoys"):
        lmphos.merge(written(tmp_path, pin[0], [with_label(pin[1], "1")]), **human)


def test_an_fdr_that_filters_nothing_changes_nothing(shared_data, human, caplog):
    usual = lmphos.merge(shared_data / EVIDENCE, **human)
    assert "cannot be applied" not in caplog.text
    for fdr in (0.001, 0.05):
        pd.testing.assert_frame_equal(lmphos.merge(shared_data / EVIDENCE, fdr=fdr, **human), usual)
        assert f"--fdr {fdr} cannot be applied" in caplog.text


def test_a_pin_and_its_percolator_output_are_one_run(shared_data, human, tmp_path):
    sites = lmphos.run([shared_data / PIN, shared_data / OUTPUT], outdir=tmp_path, **human)
    psms = pd.read_parquet(tmp_path / "psms.parquet", columns=["accepted", "spectrum"])
    assert psms.accepted.sum() > 25_000
    assert psms.spectrum[psms.accepted].is_unique
    assert sites.n_runs.max() == 1


def test_an_exported_mztab_gives_the_statuses_of_its_source(shared_data, human, tmp_path):
    psms = lmphos.rescore(shared_data / EVIDENCE, mztab=tmp_path / "a.mzTab", **human)
    first, again = (lmphos.merge(source, **human) for source in (psms, tmp_path / "a.mzTab"))
    columns = ["protein", "position", "ms_status", "n_localized_psms", "n_runs", "ms_probability"]
    pd.testing.assert_frame_equal(again[columns], first[columns])
    assert (first.ms_status == "covered").sum() > 2_722


def test_a_window_that_differs_near_its_end_keeps_its_site(shared_data, human):
    path = shared_data / "studies/sy351_cdk7_inhibitor_silac.tsv.xz"
    sites = lmphos.merge(path, **human)
    rows = pd.read_csv(path, sep="\t").rename(columns={"Amino.acid": "residue"})
    keys = ["protein", "position", "residue"]
    agreeing = rows[keys].merge(human["predictions"].select(keys).to_pandas())
    assert len(agreeing) > 14_000
    found = agreeing.merge(sites, "left", ["protein", "position"])
    assert found.ms_status.notna().all()


def test_rows_from_another_organism_are_warned_of(shared_data, human, caplog):
    lmphos.merge(shared_data / "ms/fragpipe/cptac_bi_p1.psm.tsv.xz", **human)
    (warning,) = (record for record in caplog.records if "(11%) are not in" in record.message)
    assert (warning.levelname, "MOUSE" in warning.message) == ("WARNING", True)


def test_a_table_of_sites_takes_no_knowledge_from_the_evidence(shared_data, human):
    alone = lmphos.merge(shared_data / EVIDENCE, **human)
    listed = alone[alone.ms_status == "localized"][["protein", "position", "residue"]]
    both = lmphos.merge([shared_data / EVIDENCE, listed.assign(probability=0.9)], **human)
    assert (alone.ms_status == "uncovered").sum() > 200_000
    pd.testing.assert_series_equal(both.ms_status, alone.ms_status)
