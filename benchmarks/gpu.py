"""The engine on a GPU, against a length-sorted, batched bf16 `transformers` loop.

Needs no network and no data: the backbones have random weights of the right shape, and the
proteins are made up, with the lengths of a human proteome. `--small --device cpu` checks that the
benchmark itself runs.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

import click
import numpy as np
import sentencepiece
import torch
from transformers import EsmConfig, EsmModel, PreTrainedModel, T5Config, T5EncoderModel

from benchmarks.inputs import n_residues, write_fasta
from benchmarks.measure import LMPHOS, measure, print_table
from lmphos.prediction.devices import choose_runtime
from lmphos.prediction.models.card import Card, Model
from lmphos.prediction.models.catalog import SHIPPED, find_model
from lmphos.prediction.models.hub import BACKBONE_FOLDER
from lmphos.prediction.models.lmphossite import Stack, store_stacks
from lmphos.prediction.models.packing import AMINO_ACIDS
from lmphos.prediction.models.published import PROT_T5
from lmphos.prediction.predictor import Predictor
from lmphos.proteins.protein import Protein

LOOP_TOKENS = 16_384


def made_up_proteins(count: int) -> list[Protein]:
    random = np.random.default_rng(0)
    letters = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
    lengths = random.lognormal(6.03, 0.77, count).astype(int) + 1
    return [
        Protein(f"p{i}", random.choice(letters, n).tobytes().decode())
        for i, n in enumerate(lengths)
    ]


def random_esm2(folder: Path, small: bool) -> tuple[Model, PreTrainedModel]:
    vocabulary = [
        "<cls>",
        "<pad>",
        "<eos>",
        "<unk>",
        *AMINO_ACIDS,
        *"XBUZO.-",
        "<null_1>",
        "<mask>",
    ]
    config = EsmConfig(
        vocab_size=len(vocabulary),
        hidden_size=640,
        num_hidden_layers=30,
        num_attention_heads=20,
        intermediate_size=64 if small else 2560,
        position_embedding_type="rotary",
        token_dropout=True,
        pad_token_id=1,
        mask_token_id=len(vocabulary) - 1,
    )
    backbone = EsmModel(config, add_pooling_layer=False)
    backbone.save_pretrained(shutil.copytree(SHIPPED / "esm2", folder) / BACKBONE_FOLDER)
    (folder / BACKBONE_FOLDER / "vocab.txt").write_text("\n".join(vocabulary))
    return Model.open(folder), backbone


def random_lmphossite(folder: Path, small: bool) -> tuple[Model, PreTrainedModel]:
    layers, heads, inner = (1, 1, 64) if small else (24, 32, 16_384)
    config = T5Config(
        vocab_size=128, d_model=1024, d_kv=128, d_ff=inner, num_layers=layers, num_heads=heads
    )
    backbone = T5EncoderModel(config).bfloat16()
    backbone.save_pretrained(folder / BACKBONE_FOLDER)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(AMINO_ACIDS + "X")]),
        model_prefix=str(folder / BACKBONE_FOLDER / "spiece"),
        model_type="word",
        vocab_size=len(AMINO_ACIDS) + 4,
        minloglevel=2,
    )
    settings = {"backbone": asdict(replace(PROT_T5, layers=[layers])), "embedding_width": 1024}
    card = Card("lmphossite", "lmphossite", settings, find_model("compact").card.calibration)
    weights = store_stacks({group: Stack.blank(1024) for group in ("ST", "Y")})
    return Model.save(folder, card, weights), backbone


@torch.inference_mode()
def batched_loop(backbone: PreTrainedModel, proteins: list[Protein], longest: int) -> None:
    lengths = [len(protein.sequence) for protein in proteins]
    pieces = sorted(min(longest, n - start) + 2 for n in lengths for start in range(0, n, longest))
    while pieces:
        batch = torch.tensor([pieces.pop() for _ in pieces[: max(1, LOOP_TOKENS // pieces[-1])]])
        visible = (torch.arange(int(batch[0])) < batch[:, None]).to(backbone.device)
        tokens = torch.randint(4, 24, visible.shape, device=backbone.device)
        backbone(tokens, attention_mask=visible).last_hidden_state[:, 0, 0].cpu()


def speed(run: Callable[[list[Protein]], object], proteins: list[Protein]) -> float:
    run(proteins[: len(proteins) // 10 + 1])
    start = time.perf_counter()
    run(proteins)
    return n_residues(proteins) / (time.perf_counter() - start)


def compare(folder: Path, device: str, small: bool) -> Iterator[list[str]]:
    for build, count, longest in (
        (random_esm2, 5000, 1022),
        (random_lmphossite, 1000, PROT_T5.chunk),
    ):
        model, backbone = build(folder / build.__name__, small)
        backbone.to(device, torch.bfloat16).eval()
        proteins = made_up_proteins(2 if small else count)
        theirs = speed(lambda some, b=backbone, n=longest: batched_loop(b, some, n), proteins)
        ours = speed(Predictor(model, "human", choose_runtime(device, "bf16")).table, proteins)
        yield [model.card.name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}"]


@click.command(help=__doc__)
@click.option("--device", default="cuda")
@click.option("--small", is_flag=True)
def main(device: str, small: bool) -> None:
    choose_runtime(device)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(["model", "residues/s", "the loop's", "ratio"], compare(folder, device, small))
        proteins = made_up_proteins(20 if small else 20_416)
        fasta = write_fasta(folder / "proteome.fasta", proteins)
        cost = measure(*LMPHOS, "predict", fasta, "-o", folder / "p.parquet", "--device", device)
        print(f"compact, {n_residues(proteins):,} residues, whole process: {cost.seconds:.1f} s")


if __name__ == "__main__":
    main()
