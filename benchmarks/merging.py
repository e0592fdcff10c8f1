"""The cost of `merge` on millions of PSMs, and of `run` against `predict`."""

import tempfile
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.inputs import human_proteins, write_fasta
from benchmarks.measure import HUMAN_FASTA, LMPHOS, MS, measure, print_table
from benchmarks.simulated_study import made_up_predictions

_PART = 500_000


def write_study(path: Path, proteins: dict[str, str], n_psms: int) -> None:
    """Tryptic peptides seen 20 times each, with made-up probabilities on two sites."""
    pieces = pc.split_pattern(
        pc.replace_substring_regex(pa.array(proteins.values()), "([KR])", r"\1 "), " "
    )
    pattern = r"^(?P<a>[^STY]*[STY])(?P<b>[^STY]*[STY])(?P<c>.+)$"
    peptides = pa.Table.from_struct_array(pc.extract_regex(pieces.flatten(), pattern).drop_null())
    usable = pc.match_substring_regex(pieces.flatten(), pattern)
    owners = pc.list_parent_indices(pieces).filter(usable)
    peptides = peptides.append_column("protein", pa.array(proteins.keys()).take(owners))
    peptides = peptides.filter(pc.greater(pc.binary_length(pieces.flatten().filter(usable)), 6))
    random = np.random.default_rng(0)
    pool = random.choice(len(peptides), min(len(peptides), n_psms // 20), replace=False)
    first, second = (
        pa.array([f"[{'Phospho' * (n >= least)}#g1({n / 1000})]" for n in range(1001)])
        for least in (500, 501)
    )
    with path.open("wb") as file:
        for start in range(0, n_psms, _PART):
            size = min(_PART, n_psms - start)
            a, b, c, protein = peptides.take(random.choice(pool, size)).columns
            odds = (1000 * random.beta(0.6, 0.15, size)).round().astype(int)
            tags = first.take(odds), second.take(1000 - odds)
            table = {
                "peptidoform": pc.binary_join_element_wise(a, tags[0], b, tags[1], c, ""),
                "proteins": protein,
                "run": random.integers(24, size=size),
                "spectrum": np.arange(start, start + size),
                "q_value": (random.random(size) / 100).round(5),
            }
            options = pyarrow.csv.WriteOptions(
                include_header=start == 0, delimiter="\t", quoting_style="none"
            )
            pyarrow.csv.write_csv(pa.table(table), file, options)


def merge_costs(folder: Path, largest: int):
    """Beside `pandas.read_csv` of the same file, in a process of its own."""
    human = {protein.name: protein.sequence for protein in human_proteins()}
    fasta, predictions = write_fasta(folder / "p.fasta", human_proteins()), folder / "p.parquet"
    pq.write_table(made_up_predictions(human), predictions)
    study, stored = folder / "study.tsv", ("--fasta", fasta, "--predictions", predictions)
    script = "import pandas, sys; pandas.read_csv(sys.argv[1], sep='\\t')"
    for n_psms in (largest // 10, largest):
        write_study(study, human, n_psms)
        cost = measure(*LMPHOS, "merge", study, *stored, "-o", folder / "sites.parquet")
        ratio = cost.cpu_seconds / measure(LMPHOS[0], "-c", script, study).cpu_seconds
        yield (
            f"{n_psms:,} PSMs",
            f"{cost.cpu_seconds:.1f}",
            f"{ratio:.1f}",
            f"{cost.megabytes:,.0f}",
        )


def run_cost(folder: Path) -> None:
    """`predict` gets the proteins of the sites table that `run` wrote."""
    results = MS / "fragpipe/cptac_bi_p1.psm.tsv.xz"
    run = measure(*LMPHOS, "run", results, "--fasta", HUMAN_FASTA, "--outdir", folder)
    names = set(pq.read_table(folder / "sites.parquet")["protein"].to_pylist())
    needed = [protein for protein in human_proteins() if protein.name in names]
    fasta = write_fasta(folder / "needed.fasta", needed)
    predict = measure(*LMPHOS, "predict", fasta, "-o", folder / "predictions.parquet")
    print_table(
        ["seconds", "`run`", f"`predict`, {len(needed):,} proteins", "1.5 times that, plus 10"],
        (
            [name, f"{run[n]:.1f}", f"{predict[n]:.1f}", f"{1.5 * predict[n] + 10:.1f}"]
            for n, name in enumerate(["wall", "CPU"])
        ),
    )


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(["merge", "run"]))
@click.option("--psms", default=5_000_000)
def main(part: str, psms: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if part == "run":
            run_cost(Path(scratch))
        else:
            header = ["`merge`", "CPU seconds", "times `pandas.read_csv`", "peak MB"]
            print_table(header, merge_costs(Path(scratch), psms))


if __name__ == "__main__":
    main()
