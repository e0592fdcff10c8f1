"""`lmphos predict`, whole process, against a plain fp32 `transformers` loop over ESM-2.

The loop is timed without its imports and loading, on evenly spaced proteins, and cuts proteins at
1,022 residues. All three favour it.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import click

from benchmarks.inputs import human_proteins, n_residues, write_fasta
from benchmarks.measure import LMPHOS, measure, print_table
from lmphos.prediction.models.catalog import find_model
from lmphos.proteins.protein import Protein

SMALLEST_ESM = "facebook/esm2_t6_8M_UR50D"


def plain_loop_speed(backbone: str, proteins: list[Protein]) -> float:
    import torch
    from transformers import AutoTokenizer, EsmModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    model = EsmModel.from_pretrained(backbone, add_pooling_layer=False).eval()
    with torch.inference_mode():
        model(**tokenizer("MKSP" * 50, return_tensors="pt"))
        start = time.perf_counter()
        for _, sequence, _ in proteins:
            for first in range(0, len(sequence), 1022):
                model(**tokenizer(sequence[first : first + 1022], return_tensors="pt"))
    return n_residues(proteins) / (time.perf_counter() - start)


def speeds(folder: Path, proteome: list[Protein]) -> Iterator[list[str]]:
    backbone = find_model("esm2").card.settings["backbone"]["name"]
    for model, proteins, precisions, baseline, sample in (
        ("compact", proteome, ["auto", "fp32"], SMALLEST_ESM, proteome[::200]),
        ("esm2", proteome[::200], ["auto"], backbone, proteome[::1600]),
    ):
        fasta = write_fasta(folder / "in.fasta", proteins)
        plain = plain_loop_speed(baseline, sample)
        for precision in precisions:
            options = ["--model", model, "--precision", precision, "--device", "cpu"]
            cost = measure(*LMPHOS, "predict", fasta, "-o", folder / "out.parquet", *options)
            speed = n_residues(proteins) / cost.seconds
            yield [
                *(model, precision, f"{len(proteins):,}", f"{cost.seconds:.1f}"),
                *(f"{cost.megabytes:,.0f}", f"{speed:,.0f}", baseline, f"{plain:,.0f}"),
                f"{speed / plain:.1f}",
            ]


def start_up(folder: Path, protein: Protein) -> Iterator[list[str]]:
    one = ["predict", write_fasta(folder / "one.fasta", [protein]), "-o", folder / "one.parquet"]
    for what, arguments, module in (
        ("--help", ["--help"], "pandas"),
        ("one protein", one, "torch"),
    ):
        commands = [*LMPHOS, *arguments], [sys.executable, "-c", f"import {module}"]
        turns = [[measure(*command).seconds for command in commands] for _ in range(9)]
        ours, theirs = map(median, zip(*turns, strict=True))
        yield [what, f"{ours:.2f}", f"import {module}", f"{theirs:.2f}", f"{ours / theirs:.2f}"]


@click.command(help=__doc__)
def main() -> None:
    proteome = human_proteins()
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "model,precision,proteins,s,MB,residues/s,plain loop,its residues/s,ratio".split(","),  # noqa: SIM905
            speeds(Path(folder), proteome),
        )
        print_table(
            ["lmphos", "s", "baseline", "its s", "ratio"], start_up(Path(folder), proteome[1])
        )


if __name__ == "__main__":
    main()
