import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch

import lmphos
from lmphos.files.provenance import file_sha256, provenance_of
from lmphos.prediction import predictor
from lmphos.prediction.models.catalog import SHIPPED, find_model
from lmphos.prediction.models.ensemble import EnsembleScorer
from lmphos.proteins.proteome import load_proteome
from lmphos.schemas.predictions import PREDICTIONS
from lmphos.workflow.prediction_source import PredictionSource

BF16_TOLERANCE = 0.02


@pytest.fixture(scope="module")
def proteins(random_proteins):
    return random_proteins(80) | {"one": "S", "none": "MAK", "rare": "XUOBZJSUT"}


@pytest.fixture(scope="module")
def whole(proteins):
    return lmphos.predict(proteins, precision="fp32")


@pytest.fixture
def scored(monkeypatch):
    """Every sequence that reaches the network."""
    seen = []
    logits = EnsembleScorer.logits
    monkeypatch.setattr(EnsembleScorer, "logits", lambda s, b: seen.extend(b) or logits(s, b))
    return seen


def test_one_row_for_each_site_in_order(proteins, whole):
    expected = [
        (name, index + 1, residue, ("_" * 7 + sequence + "_" * 7)[index : index + 15])
        for name, sequence in proteins.items()
        for index, residue in enumerate(sequence)
        if residue in "STY"
    ]
    assert list(whole[["protein", "position", "residue", "window"]].itertuples(False)) == expected
    assert whole.probability.between(0, 1, "neither").all()
    calibration = find_model("compact").card.calibration["human"]
    thresholds = np.where(
        whole.residue == "Y", calibration["Y"].threshold, calibration["ST"].threshold
    )
    assert (whole.predicted == (whole.probability > thresholds)).all()


def test_the_shipped_model_knows_a_kinase_motif():
    flank = "GEKAQEAGNDKAEQGA"
    frame = lmphos.predict({"motif, then membrane": f"M{flank}PASPKK{flank}LLVAILFVSLLAVIGLLW"})
    assert frame.predicted.tolist() == [True, False]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", BF16_TOLERANCE)])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_protein_alone_scores_as_in_a_batch(proteins, whole, precision, tolerance, threads):
    together = lmphos.predict(proteins, precision=precision, threads=threads)
    assert np.abs(together.probability - whole.probability).max() < tolerance
    for name in [max(proteins.keys(), key=lambda name: len(proteins[name])), "p0", "one", "rare"]:
        alone = lmphos.predict({name: proteins[name]}, precision=precision, threads=threads)
        expected = whole.probability[whole.protein == name].to_numpy()
        assert np.abs(alone.probability - expected).max() < tolerance


@pytest.mark.parametrize("length", [1, 2, 3, 5, 8, 9, 12, 16, 17, 30])
def test_a_batch_of_peptides_scores_as_they_do_beside_a_protein(random_proteins, length):
    peptides = random_proteins(40, length, length) | {"full": "S" * length}
    together = lmphos.predict(peptides | {"protein": "MKSPT" * 20}, precision="fp32")
    for chosen in (peptides, dict(list(peptides.items())[:-1])):
        alone = lmphos.predict(chosen, precision="fp32").probability
        np.testing.assert_allclose(alone, together.probability[: len(alone)], atol=1e-5)


def test_a_very_long_protein_and_one_without_sites():
    assert lmphos.predict({"titin": "MKSPEL" * 6000}).position.tolist() == list(range(3, 36_000, 6))
    assert list(lmphos.predict({"a": "MAK"}).columns) == PREDICTIONS.names


@pytest.mark.parametrize("count", [3, 200])
def test_shards_are_the_parts_of_the_whole(proteins, whole, count):
    few = dict(list(proteins.items())[: 600 // count])
    shards = [lmphos.predict(few, shard=f"{i}/4", precision="fp32") for i in range(1, 5)]
    joined, expected = pd.concat(shards), whole[whole.protein.isin(few)]
    assert joined.window.tolist() == expected.window.tolist()
    assert np.allclose(joined.probability, expected.probability, atol=1e-4)
    sizes = [sum(len(few[name]) for name in set(shard.protein)) for shard in shards]
    assert max(sizes) - min(sizes) <= 600


def test_row_groups_stream_and_repeats_are_computed_once(
    tmp_path, cli, monkeypatch, proteins, scored
):
    monkeypatch.setattr(predictor, "_PART_RESIDUES", 3000)
    records = proteins | {"again": proteins["p0"]}
    (fasta := tmp_path / "a.fasta").write_text("".join(f">{n}\n{s}\n" for n, s in records.items()))
    outcome = cli("predict", fasta, "-o", tmp_path / "p.parquet", "--precision", "fp32")
    assert (outcome.status, outcome.stdout) == (0, "")
    assert len(scored) == len(set(scored))

    file = pq.ParquetFile(tmp_path / "p.parquet")
    assert file.num_row_groups > 2
    by_protein = file.read().to_pandas().groupby("protein").probability.agg(list)
    assert by_protein["again"] == by_protein["p0"]
    record = provenance_of(file.schema_arrow)
    assert record["inputs"] == [{"name": "a.fasta", "sha256": file_sha256(fasta)}]
    assert record["weights_sha256"] == file_sha256(SHIPPED / "compact" / "weights.safetensors")
    assert (record["model"], record["organism"], record["precision"]) == (
        "compact",
        "human",
        "fp32",
    )


def test_the_cache_resumes_and_mends_itself(tmp_path, proteins, whole, scored):
    lmphos.predict(proteins, shard="1/2", precision="fp32", cache=tmp_path)
    entries = [path for path in tmp_path.rglob("*") if path.is_file()]
    entries[0].write_bytes(entries[0].read_bytes()[:-4])
    resumed = lmphos.predict(proteins, precision="fp32", cache=tmp_path)
    assert len(scored) == len(set(scored)) + 1
    assert np.allclose(resumed.probability, whole.probability, atol=1e-4)
    plant = lmphos.predict(proteins, precision="fp32", cache=tmp_path, organism="plant")
    assert np.allclose(
        plant.probability,
        lmphos.predict(proteins, precision="fp32", organism="plant").probability,
        atol=1e-4,
    )


def test_two_jobs_share_a_cache(tmp_path, proteins, whole):
    with ThreadPoolExecutor(2) as pool:
        jobs = [
            pool.submit(lmphos.predict, proteins, precision="fp32", cache=tmp_path) for _ in "ab"
        ]
    for job in jobs:
        assert np.allclose(job.result().probability, whole.probability, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shard", "5/4"], "I/N"),
        (["--model", "nothing"], "neither a model folder"),
        (["--model", "gao2009"], "lmphos train"),
        (["--model", "lmphossite"], "lmphos models download lmphossite"),
        (["--device", "cuda"], "no CUDA GPU"),
        (["--threads", "0"], "--threads"),
    ],
)
def test_bad_usage_gives_one_line(tmp_path, cli, monkeypatch, options, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("LMPHOS_HOME", str(tmp_path))
    (fasta := tmp_path / "a.fasta").write_text(">a\nMKSP\n")
    outcome = cli("predict", fasta, "-o", tmp_path / "p.parquet", *options)
    assert (outcome.status, outcome.stderr.count("\n")) == (2, 1)
    assert message in outcome.stderr
    assert list(tmp_path.iterdir()) == [fasta]


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.safetensors", lambda data: data[:-1] + b"?", "SHA-256"),
        ("card.json", lambda data: data[:100], "damaged"),
        (
            "card.json",
            lambda data: data.replace(b"site-network", b"os.system"),
            "unknown architecture",
        ),
        (
            "card.json",
            lambda data: data.replace(b'"site_width": ', b'"site_width": 1'),
            "cannot load",
        ),
        ("card.json", lambda data: re.sub(rb'"slope": [\d.]+', b'"slope": NaN', data), "finite"),
        ("card.json", lambda data: re.sub(rb'"slope": [\d.]+', b'"slope": "1"', data), "damaged"),
        ("card.json", lambda data: re.sub(rb'"slope": [\d.]+,', b"", data), "damaged"),
        ("card.json", lambda data: json.dumps({"format_version": 2}).encode(), "later lmphos"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, file, damage, message):
    folder = shutil.copytree(SHIPPED / "compact", tmp_path / "model")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(lmphos.ModelError, match=message):
        lmphos.predict({"a": "MKSP"}, model=folder)


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from lmphos.cli.main import cli; cli(['--help'], standalone_mode=False);"
        "sys.exit(any(name in sys.modules for name in ('torch', 'numpy', 'pyarrow')))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


class TestPredictionSource:
    def test_stored_rows_come_in_the_order_of_the_fasta(self, proteins, whole):
        halves = [whole.iloc[len(whole) // 2 :], whole.iloc[::-1]]
        rows = PredictionSource(load_proteome(proteins), halves).for_proteins(["p7", "p2", "none"])
        assert rows["window"].to_pylist() == whole.window[whole.protein.isin(["p2", "p7"])].tolist()

    def test_each_protein_is_predicted_once(self, proteins, scored):
        source = PredictionSource(load_proteome(proteins))
        source.for_proteins(["p1", "p2"])
        assert set(source.for_proteins(["p2", "p3"])["protein"].to_pylist()) == {"p2", "p3"}
        assert sorted(scored) == sorted(proteins[name] for name in ("p1", "p2", "p3"))

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"new": "MKS"}, "lack new"),
            ({"one": "SA"}, "do not match"),
            ({"one": "AS"}, "do not match"),
        ],
    )
    def test_predictions_from_another_fasta(self, proteins, whole, change, message):
        with pytest.raises(lmphos.InputError, match=message):
            PredictionSource(load_proteome(proteins | change), whole).for_proteins(change)

    def test_predictions_of_two_models(self, proteins, whole):
        plant = lmphos.predict({"x": "MKS"}, organism="plant")
        with pytest.raises(lmphos.InputError, match="different models"):
            PredictionSource(load_proteome(proteins), [whole, plant])
        with pytest.raises(lmphos.InputError, match="for human, not for plant"):
            PredictionSource(load_proteome(proteins), whole, organism="plant")
