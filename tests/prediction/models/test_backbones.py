import random
import shutil

import huggingface_hub
import pytest
import torch

import lmphos
from lmphos.files.provenance import file_sha256
from lmphos.prediction.models.backbones import Backbone, Embedder, split_protein
from lmphos.prediction.models.hub import copy_backbone, locate_backbone
from lmphos.prediction.models.scorer import Runtime
from lmphos.training.backbone_choice import choose_backbone

SEQUENCES = ["MKSPTYELUSBZOXT", "S", "MAK", "GSTYPEAKLLSDE" * 5]


def embed(folder, layers, sequences=SEQUENCES, chunk=100, precision="fp32"):
    backbone = Backbone(str(folder), None, layers, chunk, 8, normalized=False)
    return Embedder(backbone, Runtime(torch.device("cpu"), precision, 1))(sequences).float()


def at_sites(states, sequence):
    return states[[index for index, residue in enumerate(sequence) if residue in "STY"]]


@torch.no_grad()
def esm_reference(folder, layers):
    from transformers import EsmModel, EsmTokenizer

    model = EsmModel.from_pretrained(folder, add_pooling_layer=False).eval()
    tokenizer = EsmTokenizer(str(folder / "vocab.txt"))
    rows = []
    for sequence in SEQUENCES:
        output = model(**tokenizer(sequence, return_tensors="pt"), output_hidden_states=True)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        rows.append(at_sites(torch.cat([states[n][0, 1:] for n in layers], 1), sequence))
    return torch.cat(rows)


@pytest.mark.parametrize("layers", [[1], [2, 3]])
def test_esm_matches_transformers(tiny_esm, layers):
    expected = esm_reference(tiny_esm, layers)
    assert torch.allclose(embed(tiny_esm, layers), expected, atol=1e-4)
    assert (embed(tiny_esm, layers, precision="bf16") - expected).abs().mean() < 0.03


def test_real_esm_matches_transformers():
    try:
        backbone = choose_backbone("esm2-8m", None, for_stack=True)
    except lmphos.ModelError as error:
        pytest.skip(f"the hub refused ESM-2: {error}")
    folder = locate_backbone(backbone.name, backbone.revision)
    assert torch.allclose(embed(folder, [3, 6]), esm_reference(folder, [3, 6]), atol=1e-3)


@torch.no_grad()
def test_t5_matches_the_steps_of_the_authors(tiny_t5):
    from sentencepiece import SentencePieceProcessor
    from transformers import T5EncoderModel

    model = T5EncoderModel.from_pretrained(tiny_t5).eval()
    tokenizer = SentencePieceProcessor(model_file=str(tiny_t5 / "spiece.model"))
    rows = []
    for sequence in SEQUENCES:
        pieces = ["▁X" if residue in "UZOB" else f"▁{residue}" for residue in sequence]
        tokens = torch.tensor([tokenizer.piece_to_id([*pieces, "</s>"])])
        assert tokenizer.unk_id() not in tokens
        rows.append(at_sites(model(tokens).last_hidden_state[0], sequence))
    assert torch.allclose(embed(tiny_t5, [2]), torch.cat(rows), atol=1e-4)


def test_pieces_keep_each_residue_once_and_away_from_a_cut():
    rng = random.Random(0)
    for _ in range(2000):
        chunk = rng.randint(2, 600)
        length, overlap = rng.randint(1, 3000), rng.randint(0, chunk // 2)
        pieces = split_protein(length, chunk, overlap)
        assert [p.keep_from for p in pieces] + [length] == [0] + [p.keep_to for p in pieces]
        assert (len(pieces) == 1) == (length <= chunk)
        for start, end, keep_from, keep_to in pieces:
            assert 0 <= start <= keep_from <= keep_to <= end <= min(length, start + chunk)
            assert start == 0 or keep_from - start >= overlap // 2
            assert end == length or end - keep_to >= overlap // 2


def test_each_site_of_a_long_protein_gets_the_vector_of_its_piece(tiny_esm):
    sequence = "".join(random.Random(0).choices("STY", k=95))
    expected = [
        embed(tiny_esm, [2], [sequence[start:end]])[keep_from - start : keep_to - start]
        for start, end, keep_from, keep_to in split_protein(95, 30, 8)
    ]
    found = embed(tiny_esm, [2], ["AAS", sequence], chunk=30)[1:]
    assert torch.allclose(found, torch.cat(expected), atol=1e-4)


def test_without_a_network_the_error_names_the_download_command(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(lmphos.ModelError, match="lmphos models download esm2 -o DIR"):
        lmphos.predict({"a": "MKSP"}, model="esm2")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-9] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("file", ["model.safetensors", "vocab.txt"])
def test_a_changed_bit_in_a_downloaded_folder_is_refused(tiny_esm, tmp_path, file):
    copy_backbone(tiny_esm, folder := tmp_path / "backbone")
    assert embed(folder, [2]).equal(embed(tiny_esm, [2]))
    flip_a_bit(folder / file)
    with pytest.raises(lmphos.ModelError, match=f"{file} is damaged"):
        embed(folder, [2])


def test_a_changed_bit_in_the_hubs_cache_is_refused(tiny_esm, tmp_path):
    weights = shutil.copytree(tiny_esm, tmp_path / "snapshot") / "model.safetensors"
    weights.symlink_to(weights.rename(tmp_path / file_sha256(weights)))
    flip_a_bit(weights)
    with pytest.raises(lmphos.ModelError, match="is damaged"):
        embed(weights.parent, [2])


@pytest.mark.parametrize("file", ["model.safetensors", "vocab.txt", "config.json"])
def test_a_cut_off_backbone_is_refused(tiny_esm, tmp_path, file):
    path = shutil.copytree(tiny_esm, tmp_path / "backbone") / file
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(lmphos.ModelError, match="backbone"):
        embed(path.parent, [2])


def test_a_backbone_runs_no_code_of_its_own(tiny_t5, tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    folder = shutil.copytree(tiny_t5, tmp_path / "backbone")
    (folder / "model.safetensors").unlink()
    torch.save({"shared.weight": Touches()}, folder / "pytorch_model.bin")
    with pytest.raises(lmphos.ModelError, match="cannot load the backbone"):
        embed(folder, [2])
    assert not (tmp_path / "ran").exists()
