import json

import numpy as np
import pandas as pd
import pytest

import lmphos
from lmphos.prediction.models.card import Model
from lmphos.training import fit, stacks


def card_of(folder):
    return json.loads((folder / "card.json").read_text())


def auc_of(model, labels, **options):
    table = lmphos.evaluate(labels, model=model, resamples=0, **options)
    return table.set_index("residues").auc["S/T"]


@pytest.fixture(scope="module")
def labels(motif_labels):
    return motif_labels().assign(split=["train"] * 40 + ["validation"] * 10 + ["test"] * 10)


@pytest.fixture(scope="module")
def trained(labels, tmp_path_factory):
    return lmphos.train(labels, tmp_path_factory.mktemp("trained"), epochs=3)


def test_a_trained_model_learns_and_says_how_it_was_made(trained, motif_labels):
    assert sorted(path.name for path in trained.iterdir()) == ["card.json", "weights.safetensors"]
    assert auc_of(trained, motif_labels(30, seed=1)) > 0.95
    about = card_of(trained)["about"]
    assert about["training"]["seed"] == 0
    assert about["metrics"]["human"]["test"]["S/T"]["auc"] > 0.95


def test_a_stopped_run_resumes_to_the_same_weights(trained, labels, tmp_path, monkeypatch):
    loss, steps = fit._loss, []

    def stopping(*arguments):
        steps.append(None)
        if len(steps) == 21:
            raise KeyboardInterrupt
        monkeypatch.setattr(fit, "_CHECKPOINT_SECONDS", 0 if len(steps) == 20 else 1000)
        return loss(*arguments)

    monkeypatch.setattr(fit, "_loss", stopping)
    with pytest.raises(KeyboardInterrupt):
        lmphos.train(labels, tmp_path, epochs=3)
    with pytest.raises(lmphos.ModelError, match="not a model"):
        Model.open(tmp_path)
    lmphos.train(labels, tmp_path, epochs=3)
    assert len(steps) == 60 + 1, "60 steps, and the one that was stopped"
    assert card_of(tmp_path)["weights_sha256"] == card_of(trained)["weights_sha256"]


def test_no_test_label_reaches_the_model(trained, labels, tmp_path):
    changed = labels.assign(
        sites=[s[:1] if t == "test" else s for s, t in zip(labels.sites, labels.split, strict=True)]
    )
    leak = labels[labels.split == "test"].assign(split="train", protein=lambda t: t.protein + "b")
    card = card_of(lmphos.train(pd.concat([changed, leak]), tmp_path, epochs=3))
    for key in ("weights_sha256", "calibration"):
        assert card[key] == card_of(trained)[key]


def test_a_teacher_passes_on_what_the_labels_lack(trained, labels, motif_labels, tmp_path):
    few = labels.iloc[38:]
    unlabelled = motif_labels(60, seed=2)
    lmphos.train(few, tmp_path, teacher=trained, unlabelled=unlabelled, epochs=3)
    assert auc_of(tmp_path, motif_labels(30, seed=1)) > 0.95


def test_distillation_changes_only_the_teachers_organism(trained, labels, motif_labels, tmp_path):
    options = {"also": {"plant": motif_labels(20, "E", 1)}, "epochs": 1}
    taught = lmphos.train(labels, tmp_path / "taught", teacher=trained, **options)
    plain = lmphos.train(labels, tmp_path / "plain", **options)
    for organism, same in (("plant", True), ("human", False)):
        first, second = (
            lmphos.predict(labels, model=m, organism=organism) for m in (taught, plain)
        )
        assert first.probability.equals(second.probability) == same


def test_organisms_share_a_network_and_borrow_what_they_lack(labels, motif_labels, tmp_path):
    also = {
        "plant": motif_labels(40, "E", 1),
        "yeast": motif_labels(40, "E", 2).assign(labelled="ST"),
    }
    card = card_of(lmphos.train(labels, tmp_path, also=also, epochs=6))
    assert auc_of(tmp_path, motif_labels(20, "E", 3), organism="plant") > 0.9
    assert auc_of(tmp_path, motif_labels(20, "P", 3), organism="human") > 0.9
    assert card["settings"]["outputs"]["yeast"] == {"ST": 2, "Y": 1}
    assert card["calibration"]["yeast"]["Y"] == card["calibration"]["plant"]["Y"]


@pytest.mark.parametrize(
    ("recipe", "backbone", "options"),
    [
        ("esm2", "tiny_esm", {"members": 1}),
        ("lmphossite-esm2", "tiny_esm", {}),
        ("lmphossite", "tiny_t5", {}),
    ],
)
def test_models_on_a_backbone(
    request, monkeypatch, labels, motif_labels, tmp_path, recipe, backbone, options
):
    monkeypatch.setattr(stacks, "_LEAST_STEPS", 60)
    monkeypatch.setattr(stacks, "_META_STEPS", 50)
    folder = request.getfixturevalue(backbone)
    lmphos.train(labels, tmp_path, model=recipe, backbone=folder, epochs=3, **options)
    assert auc_of(tmp_path, motif_labels(30, seed=1)) > 0.7
    reported = card_of(tmp_path)["about"]["metrics"]["human"]["test"]["S/T"]["auc"]
    assert auc_of(tmp_path, labels) == pytest.approx(reported, abs=0.005)


def test_merged_sites_fine_tune_the_shipped_model(motif_labels, tmp_path, cli):
    table = motif_labels(150, "W")
    rows = table.explode("sites").dropna().rename(columns={"sites": "position"})
    rows[["protein", "position"]].assign(ms_status="localized").to_parquet(tmp_path / "s.parquet")
    fasta = tmp_path / "a.fasta"
    fasta.write_text("".join(">" + table.protein + "\n" + table.sequence + "\n"))
    outcome = cli("train", tmp_path / "s.parquet", "--fasta", fasta, "-o", tmp_path / "own")
    assert outcome.status == 0
    assert "The new model beats compact on 15 held-out proteins" in outcome.stderr
    against = card_of(tmp_path / "own")["about"]["against_start"]
    assert 0 < against["gain_low"] < against["auc_after"] - against["auc_before"]
    again = auc_of(tmp_path / "own", tmp_path / "s.parquet", fasta=fasta)
    assert again == pytest.approx(against["auc_after"], abs=0.005), "evaluate finds the same split"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "esm2-8m"}, "--backbone does not apply to compact"),
        ({"unlabelled": {"a": "S"}}, "needs a --teacher"),
        ({"epochs": 0}, "at least 1"),
        ({"organism": "mouse"}, "an organism is one of"),
    ],
)
def test_bad_options(labels, tmp_path, options, message):
    with pytest.raises(lmphos.InputError, match=message):
        lmphos.train(labels, tmp_path, **options)


def test_a_model_is_never_trained_over_its_own_start(trained, labels):
    with pytest.raises(lmphos.OutputError, match="one of the inputs"):
        lmphos.train(labels, trained, model=trained)


def test_evaluate_reports_each_group_and_the_remote_subset(labels, tmp_path, cli):
    labels.assign(remote=labels.index >= 55).to_parquet(source := tmp_path / "labels.parquet")
    outcome = cli("evaluate", source, "-o", tmp_path / "m.tsv", "--plots", tmp_path / "m.png")
    assert outcome.status == 0
    table = pd.read_csv(tmp_path / "m.tsv", sep="\t").set_index(["subset", "residues"])
    assert list(table.index) == [(s, r) for s in ("all", "remote") for r in ("S", "T", "S/T", "Y")]
    assert table.n_proteins.xs("S/T", level=1).tolist() == [10, 5]
    assert table.n_sites["all", "Y"] == labels.sequence[50:].str.count("Y").sum()
    assert np.all((table.auc_low <= table.auc) & (table.auc <= table.auc_high))
    assert f"{table.auc['all', 'S/T']:.3f}" in outcome.stdout
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("file", "floors"),
    [
        ("human", {"S/T": (0.820, 0.510), "Y": (0.740, 0.405)}),
        ("arabidopsis", {"S/T": (0.853, 0.3)}),
        ("yeast", {"S/T": (0.90, 0.35)}),
    ],
)
def test_the_shipped_model_keeps_its_accuracy(shared_data, file, floors):
    organism = {"arabidopsis": "plant"}.get(file, file)
    table = lmphos.evaluate(
        shared_data / "sites" / f"{file}.parquet", organism=organism, resamples=0
    )
    table = table[table.subset == "all"].set_index("residues")
    assert (table.calibration_error < 0.02).all()
    for residues, (auc, aupr) in floors.items():
        assert table.auc[residues] >= auc
        assert table.aupr[residues] >= aupr
