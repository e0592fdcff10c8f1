"""Fixtures that tests of several packages share."""

import logging
import random
import re
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parent.parent
RESIDUES = "ACDEFGHIKLMNPQRSSSTTVWYY"


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, which spares each test the import of torch."""
    from lmphos.cli.main import main

    def run(*arguments):
        log, on_terminate = logging.getLogger("lmphos"), signal.getsignal(signal.SIGTERM)
        monkeypatch.setattr(sys, "argv", ["lmphos", *map(str, arguments)])
        capsys.readouterr()
        try:
            with pytest.raises(SystemExit) as stop:
                main()
        finally:
            log.handlers.clear()
            log.setLevel(logging.NOTSET)
            signal.signal(signal.SIGTERM, on_terminate)
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def random_proteins():
    """A function from a count and a seed to {name: sequence}."""

    def make(count, seed=0, longest=300):
        rng = random.Random(seed)
        lengths = [rng.randint(1, longest) for _ in range(count)]
        return {f"p{i}": "".join(rng.choices(RESIDUES, k=n)) for i, n in enumerate(lengths)}

    return make


@pytest.fixture(scope="session")
def motif_labels():
    """A function that makes up a label table, in which a site is an S, T or Y before `after`."""
    import pandas as pd

    def make(count=60, after="P", seed=0):
        rng = random.Random(seed)
        sequences = ["".join(rng.choices(RESIDUES + after * 4, k=120)) for _ in range(count)]
        sites = [[m.start() + 1 for m in re.finditer(f"[STY]{after}", s)] for s in sequences]
        names = [f"p{i}" for i in range(count)]
        return pd.DataFrame({"protein": names, "sequence": sequences, "sites": sites})

    return make


@pytest.fixture(scope="session")
def tiny_esm(tmp_path_factory):
    """A folder with an ESM-2 of three layers and random weights."""
    import torch
    from transformers import EsmConfig, EsmForMaskedLM

    folder = tmp_path_factory.mktemp("esm")
    vocabulary = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-", "<mask>"]
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    torch.manual_seed(0)
    config = EsmConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=4,
        intermediate_size=64,
        position_embedding_type="rotary",
        token_dropout=True,
        pad_token_id=1,
        mask_token_id=len(vocabulary) - 1,
        initializer_range=0.2,
    )
    EsmForMaskedLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    """A folder with a T5 as wide as ProtT5, of random weights, and a real sentencepiece model."""
    import sentencepiece
    import torch
    from transformers import T5Config, T5EncoderModel

    folder = tmp_path_factory.mktemp("t5")
    letters = "ACDEFGHIKLMNPQRSTVWYX"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(letters)] * 10),
        model_prefix=str(folder / "spiece"),
        model_type="word",
        vocab_size=len(letters) + 3,
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "minloglevel": 2},
    )
    torch.manual_seed(0)
    config = T5Config(vocab_size=32, d_model=1024, d_kv=8, d_ff=16, num_layers=2, num_heads=2)
    T5EncoderModel(config).save_pretrained(folder)
    return folder
