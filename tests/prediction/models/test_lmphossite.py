import functools
import http.server
import shutil
import threading

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

import lmphos
from lmphos.prediction.models import published
from lmphos.prediction.models.lmphossite import encode_windows
from lmphos.training.label_files import read_labels
from lmphos.training.labels import joined_targets


@pytest.fixture(scope="module")
def keras_files(shared_data):
    return shared_data / "peers" / "lmphossite"


def stack_of(keras_files, group):
    return published.read_stack((keras_files / f"{group}_model.h5").read_bytes())


def test_windows_use_the_authors_alphabet():
    (window,) = encode_windows(["ARSVXU"])
    assert window.tolist() == [20] * 23 + [0, 1, 15, 19] + [20] * 24


@pytest.mark.parametrize(("group", "auc"), [("ST", 0.806), ("Y", 0.713)])
@torch.no_grad()
def test_the_window_branch_on_the_test_split(shared_data, keras_files, group, auc):
    proteins = read_labels(shared_data / "sites" / "human.parquet").split("test")
    targets, layout = joined_targets(proteins)
    chosen = (targets >= 0) & np.isin(layout.residues, list(group.encode()))
    windows = torch.from_numpy(encode_windows([p.sequence for p in proteins])[chosen])
    branch = stack_of(keras_files, group).window
    scores = torch.cat([branch(part) for part in windows.split(1024)])
    assert roc_auc_score(targets[chosen], scores) == pytest.approx(auc, abs=0.002)


@pytest.mark.parametrize("group", ["ST", "Y"])
@torch.no_grad()
def test_parity_with_tensorflow(keras_files, random_proteins, group):
    keras = pytest.importorskip("tf_keras", reason="needs the `parity` extra, with TensorFlow")
    windows = encode_windows(list(random_proteins(20).values()))
    embeddings = np.random.default_rng(0).normal(0, 0.2, (len(windows), 1024)).astype(np.float32)
    model = keras.models.load_model(keras_files / f"{group}_model.h5", compile=False)
    expected = model.predict([windows.astype(np.float32), embeddings], verbose=0)[:, 1]
    found = stack_of(keras_files, group)(torch.from_numpy(windows), torch.from_numpy(embeddings))
    assert expected.std() > 0.05
    assert np.abs(found.sigmoid().numpy() - expected).max() < 1e-5


@pytest.fixture
def served(keras_files, tmp_path, monkeypatch):
    """A folder of the two files, which a local server offers for download."""
    folder = shutil.copytree(keras_files, tmp_path / "served", copy_function=shutil.copyfile)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(published, "URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LMPHOS_HOME", str(tmp_path / "home"))
        yield folder
        server.shutdown()


def test_download_then_predict(served, tiny_t5, cli, random_proteins):
    assert cli("models", "download", "lmphossite", "--backbone", tiny_t5).status == 0
    assert lmphos.list_models().set_index("name").status["lmphossite"] == "ready"
    frame = lmphos.predict(random_proteins(5) | {"long": "MKSPUYEL" * 500}, model="lmphossite")
    assert (frame.protein == "long").sum() == 1000
    share = np.where(frame.residue == "Y", 0.1767, 0.1586)
    odds = frame.balanced_score / (1 - frame.balanced_score) * share / (1 - share)
    assert np.allclose(frame.probability, odds / (1 + odds), atol=1e-4)
    assert (frame.predicted == (frame.balanced_score > 0.5)).all()


def test_a_cut_off_download_leaves_no_model(served, tiny_t5, cli, tmp_path):
    (served / "Y_model.h5").write_bytes((served / "Y_model.h5").read_bytes()[:100_000])
    outcome = cli("models", "download", "lmphossite", "--backbone", tiny_t5, "-o", tmp_path / "m")
    assert outcome.status == 2
    assert "Y_model.h5 is cut off" in outcome.stderr
    assert list(tmp_path.iterdir()) == [served]


def test_a_downloaded_folder_stands_alone(keras_files, tiny_t5, tmp_path):
    backbone = shutil.copytree(tiny_t5, tmp_path / "t5")
    folder = lmphos.download_model(
        "lmphossite", tmp_path / "m", source=keras_files, backbone=backbone
    )
    shutil.rmtree(backbone)
    assert len(lmphos.predict({"a": "MKSPYT"}, model=folder.rename(tmp_path / "moved"))) == 3
