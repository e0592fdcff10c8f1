import pandas as pd
import pyarrow.parquet as pq
import pytest

import lmphos
from benchmarks.simulated_study import made_up_predictions
from lmphos.errors import OutputError
from lmphos.prediction.predictor import Predictor
from lmphos.proteins.proteome import load_proteome
from lmphos.schemas.sites import SITES
from lmphos.workflow import run as module

OUTPUTS = {"sites.parquet", "psms.parquet", "evidence.parquet", "candidates.parquet", "report.html"}


@pytest.fixture
def inputs(examples):
    proteome = load_proteome(examples / "proteins.fasta")
    predictions = made_up_predictions({p.name: p.sequence for p in proteome.proteins})
    return examples / "made_up_search.mzTab", {"fasta": proteome, "predictions": predictions}


def test_the_demo_predicts_each_protein_once(examples, cli, tmp_path, monkeypatch):
    predicted, table = [], Predictor.table

    def recording(self, proteins):
        predicted.extend(protein.name for protein in proteins)
        return table(self, proteins)

    monkeypatch.setattr(Predictor, "table", recording)
    results, fasta = examples / "made_up_search.mzTab", examples / "proteins.fasta"
    done = cli("run", results, "--fasta", fasta, "--outdir", tmp_path / "demo")
    assert done.status == 0, done.stderr
    assert {path.name for path in (tmp_path / "demo").iterdir()} >= OUTPUTS
    assert sorted(predicted) == sorted(load_proteome(fasta).index)


def test_run_equals_its_steps(inputs, tmp_path):
    results, given = inputs
    sites = lmphos.run(results, outdir=tmp_path, **given)
    pd.testing.assert_frame_equal(sites, lmphos.merge(lmphos.rescore(results, **given), **given))
    pd.testing.assert_frame_equal(sites, lmphos.merge(tmp_path / "psms.parquet", **given))
    psms, evidence = (
        pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("psms", "evidence")
    )
    left = evidence[evidence.assigned & ~evidence.placed].source_row
    assert set(left) == set(psms[psms.accepted & psms.moved].source_row)


def test_without_results_the_targets_are_ranked(tmp_path):
    fasta = {"a": "MKAASPAATAAKYR", "decoy_a": "MRYKAATAAPSAAK", "CON__b": "MSSK"}
    lmphos.run(fasta=fasta, outdir=tmp_path, predictions=made_up_predictions(fasta))
    assert {path.name for path in tmp_path.iterdir()} >= OUTPUTS
    sites = pq.read_table(tmp_path / "sites.parquet")
    assert sites.schema.equals(SITES)
    assert (sites["protein"].to_pylist(), sites["ms_status"].null_count) == (["a"] * 3, 3)
    assert pd.read_parquet(tmp_path / "candidates.parquet")["rank"].tolist() == [1, 2, 3]


def test_a_failure_leaves_the_earlier_run_whole(inputs, tmp_path, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    (tmp_path / "sites.parquet").write_text("earlier")
    monkeypatch.setattr(module, "report", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lmphos.run(inputs[0], outdir=tmp_path, **inputs[1])
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"sites.parquet": "earlier"}


def test_an_input_is_never_overwritten(inputs, tmp_path):
    lmphos.read(inputs[0], output=tmp_path / "psms.parquet")
    with pytest.raises(OutputError, match="one of the inputs"):
        lmphos.run(tmp_path / "psms.parquet", outdir=tmp_path, **inputs[1])


def test_a_list_of_sites_runs_too(inputs, tmp_path):
    listed = pd.DataFrame({"protein": ["P04637", "P16949"], "position": [15, 16]})
    sites = lmphos.run(listed, outdir=tmp_path, **inputs[1])
    assert sites.site_group.dropna().str[-9:].tolist() == ["HUMAN:S15", "HUMAN:S16"]
    assert len(pd.read_parquet(tmp_path / "evidence.parquet")) == 2
