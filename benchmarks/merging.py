"""The cost of `merge` at scale and on awkward shapes, and of `run` against `predict`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.measure import DATA, HUMAN_FASTA, LMPHOS, measure, print_table
from benchmarks.simulated_study import made_up_predictions, proforma
from lmphos.proteins.proteome import load_proteome

_PART = 500_000


def write_fasta(proteins: dict[str, str], path: Path) -> Path:
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in proteins.items()))
    return path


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


def merge_cost(name, results, proteins, folder):
    """Beside `pandas.read_csv` of the same files, in a process of its own."""
    fasta, predictions = write_fasta(proteins, folder / "p.fasta"), folder / "p.parquet"
    pq.write_table(made_up_predictions(proteins), predictions)
    output = ["-o", folder / "sites.parquet"]
    cost = measure(
        *LMPHOS, "merge", *results, "--fasta", fasta, "--predictions", predictions, *output
    )
    script = "import pandas, sys; [pandas.read_csv(p, sep='\\t') for p in sys.argv[1:]]"
    baseline = measure(LMPHOS[0], "-c", script, *results)
    ratio = cost.cpu_seconds / baseline.cpu_seconds
    return name, f"{cost.cpu_seconds:.1f}", f"{ratio:.1f}", f"{cost.megabytes:,.0f}"


def merge_costs(folder: Path, largest: int):
    human = {p.name: p.sequence for p in load_proteome(HUMAN_FASTA).proteins if p.name[:3] == "sp|"}
    study = folder / "study.tsv"
    for n_psms in (largest // 10, largest):
        write_study(study, human, n_psms)
        yield merge_cost(f"{n_psms:,} PSMs", [study], human, folder)

    study.write_text("peptidoform\n" + "AAS[Phospho#g1(0.6)]AT[#g1(0.4)]AK\n" * 1000)
    family = {f"p{n}": "M" * (1 + n % 50) + "KAASATAK" for n in range(5000)}
    yield merge_cost("1,000 PSMs of a peptide in 5,000 proteins", [study], family, folder)

    tied = proforma("SA" * 20 + "K", dict.fromkeys(range(1, 40, 2), 0.25))
    study.write_text("peptidoform\n" + f"{tied}\n" * 10_000)
    rich = {"p": "MK" + "SA" * 20 + "K"}
    yield merge_cost("10,000 PSMs with 5 phosphates tied on 20 sites", [study], rich, folder)


def run_cost(folder: Path) -> None:
    """`predict` gets the proteins of the sites table that `run` wrote."""
    results = DATA / "ms/fragpipe/cptac_bi_p1.psm.tsv.xz"
    run = measure(*LMPHOS, "run", results, "--fasta", HUMAN_FASTA, "--outdir", folder)
    names = set(pq.read_table(folder / "sites.parquet")["protein"].to_pylist())
    needed = {p.name: p.sequence for p in load_proteome(HUMAN_FASTA).proteins if p.name in names}
    fasta = write_fasta(needed, folder / "needed.fasta")
    predict = measure(*LMPHOS, "predict", fasta, "-o", folder / "predictions.parquet")
    print_table(
        ["seconds", "`run`", f"`predict`, {len(needed):,} proteins", "1.5 times that, plus 10"],
        (
            [name, f"{run[n]:.1f}", f"{predict[n]:.1f}", f"{1.5 * predict[n] + 10:.1f}"]
            for n, name in enumerate(["wall", "CPU"])
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["merge", "run"])
    parser.add_argument("--psms", type=int, default=5_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "run":
            run_cost(Path(scratch))
        else:
            header = ["`merge`", "CPU seconds", "times `pandas.read_csv`", "peak MB"]
            print_table(header, merge_costs(Path(scratch), arguments.psms))
