import random
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import lmphos
from lmphos.errors import InputError
from lmphos.prediction.devices import choose_runtime
from lmphos.prediction.models.card import Card, Model
from lmphos.prediction.models.gao2009 import load
from lmphos.prediction.models.gao2009.features import site_windows
from lmphos.proteins.protein import Protein
from lmphos.training import gao2009
from lmphos.training.job import Job
from lmphos.training.labels import LabelledProtein, joined_targets, site_targets

RUNTIME = choose_runtime("cpu", "fp32", 1)


@pytest.fixture(autouse=True)
def stand_in_disorder(monkeypatch):
    def disorder(sequence):
        return np.array([letter in "PESKQ" for letter in sequence], np.float32)

    for module in ("lmphos.training.gao2009", "lmphos.prediction.models.gao2009.scorer"):
        monkeypatch.setattr(f"{module}.load_disorder", lambda: disorder)


def made_up(seed):
    """A sequence and its sites: the motif RRxSPP, which is three times as common on S as on T."""
    generator = random.Random(seed)
    parts = []
    for residue in "SSST":
        parts += [*generator.choices("ACDEFGHIKLMNQSSTTVWY", k=40), f"RRA{residue}PP"]
    sequence = "".join(parts)
    return sequence, [found.start() + 4 for found in re.finditer("RRA[ST]PP", sequence)]


def labelled(seeds, residues="STY"):
    proteins = [(Protein(f"p{seed}", made_up(seed)[0]), made_up(seed)[1]) for seed in seeds]
    return [LabelledProtein(p, site_targets(p, sites, residues)) for p, sites in proteins]


def fit(folder, proteins, seed=0):
    settings, weights = gao2009.fit(Job(proteins, RUNTIME, folder, seed=seed))
    return Model.save(folder, Card("made-up", "gao2009", settings, {}), weights)


def test_it_learns_a_motif_with_s_and_t_on_one_scale(tmp_path):
    scorer = load(fit(tmp_path, labelled(range(60))), "plant", RUNTIME)
    held_out = labelled(range(100, 120))
    targets, layout = joined_targets(held_out)
    logits = scorer.logits([protein.sequence for protein in held_out])
    assert roc_auc_score(targets, logits) > 0.95
    on_s, on_t = (logits[(layout.residues == ord(r)) & (targets == 1)].mean() for r in "ST")
    assert on_s > on_t


def test_scores_do_not_depend_on_the_batch(tmp_path):
    scorer = load(fit(tmp_path, labelled(range(20))), "plant", RUNTIME)
    sequences = [made_up(1)[0], "S", "AXUY", "AAAA", made_up(500)[0]]
    alone = np.concatenate([scorer.logits([sequence]) for sequence in sequences])
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(scorer.logits(sequences), alone, atol=1e-6)


def test_the_seed_alone_decides_the_weights(tmp_path):
    first, again, other = (
        fit(tmp_path / str(n), labelled(range(12)), seed).card.weights_sha256
        for n, seed in enumerate([1, 1, 2])
    )
    assert first == again != other


def test_a_residue_without_sites_borrows_a_classifier_but_keeps_its_own_odds(tmp_path, caplog):
    never_a_site, unlabelled = (
        fit(tmp_path / residues, labelled(range(20), residues)).card.settings["residues"]
        for residues in ("STY", "ST")
    )
    assert [never_a_site[residue]["classifier"] for residue in "STY"] == ["S", "T", "S"]
    assert never_a_site["Y"]["intercept"] < never_a_site["S"]["intercept"] - 2
    assert unlabelled["Y"] == unlabelled["S"]
    assert "Too few Y sites" in caplog.text


def test_too_few_sites_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"needs 10 distinct sites.*the most is 6"):
        fit(tmp_path, labelled([0, 1, 1, 1]))


def test_a_window_is_drawn_once_and_is_positive_if_any_copy_is():
    windows = site_windows(["ASA", "ASA", "CSC", "DSD", "DSD", "ESE", "FSF", "GSG"])
    targets = np.array([0, 1, 1, 0, 0, 0, np.nan, np.nan])
    drawn = gao2009.draw_balanced(windows, targets, 100, np.random.default_rng(0))
    assert [sorted(half) for half in np.split(drawn, 2)] == [[1, 2], [3, 5]]
    assert len(gao2009.draw_balanced(windows, targets, 1, np.random.default_rng(0))) == 2


def test_train_then_predict(tmp_path):
    rows = [(f"AT1G{seed:05}.1", *made_up(seed)) for seed in range(60)]
    labels = pd.DataFrame(rows, columns=["protein", "sequence", "sites"])
    labels["split"] = ["train"] * 40 + ["validation"] * 10 + ["test"] * 10
    lmphos.train(labels, tmp_path / "model", model="gao2009", device="cpu")
    sequence, sites = made_up(1000)
    table = lmphos.predict({"new": sequence}, model=tmp_path / "model", device="cpu")
    is_site = table["position"].isin(sites)
    assert roc_auc_score(is_site, table["probability"]) > 0.95
    assert list(Model.open(tmp_path / "model").card.calibration) == ["plant"]
