"""The Nextflow pipeline against the bare command, on the human proteome and two real files.

Four shards in fp32 must give the sites and statuses of one `lmphos run`, with probabilities
within 1e-4. The pipeline predicts the whole FASTA and `run` only what it needs, so the time is
also set against the same verbs, typed one after another.
"""

import lzma
import os
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from itertools import islice
from pathlib import Path

import click
import pandas as pd

from benchmarks.inputs import human_proteins, write_fasta
from benchmarks.measure import LMPHOS, MS, ROOT, Cost, measure, print_table
from lmphos.prediction.devices import given_cores

ORIGINALS = [
    MS / "maxquant" / "artms_ph_evidence.txt.xz",
    MS / "fragpipe" / "cptac_bi_p1.psm.tsv.xz",
]
RESULTS = [path.stem for path in ORIGINALS]
FASTA, N_SHARDS, TOLERANCE = "human.fasta", 4, 1e-4


def write_inputs(n_lines: int | None) -> None:
    """The proteome without its decoys; or for a slice, the proteins that its lines name."""
    for original, name in zip(ORIGINALS, RESULTS, strict=True):
        with lzma.open(original) as lines:
            Path(name).write_bytes(b"".join(islice(lines, n_lines)))
    proteins = human_proteins()
    if n_lines:
        words = {word for name in RESULTS for word in re.findall(r"\w+", Path(name).read_text())}
        proteins = [protein for protein in proteins if protein.accession in words]
    write_fasta(Path(FASTA), proteins)


def through_pipeline(cores: int) -> Cost:
    Path("sheet.csv").write_text("study,results\n" + "".join(f"study,{p}\n" for p in RESULTS))
    Path("cores.config").write_text(f"executor.cpus = {cores}\n")
    return measure(
        *("sh", "-c", 'exec "$@" >&2', "sh"),  # Nextflow reports its faults on standard output
        shutil.which("nextflow") or ROOT / "nextflow" / "tests" / "engine" / "nextflow",
        *("run", ROOT / "nextflow", "-c", "cores.config", "--input", "sheet.csv"),
        *("--fasta", FASTA, "--outdir", "pipeline", "--precision", "fp32"),
        *("--shards", str(N_SHARDS), "--predict_cpus", str(max(1, cores // N_SHARDS))),
    )


def verb_by_verb() -> Cost:
    stored = ("--fasta", FASTA, "--predictions", "all.parquet")
    tables = ("--psms", "psms.parquet", "--candidates", "candidates.parquet")
    steps = [
        ("predict", FASTA, "--precision", "fp32", "-o", "all.parquet"),
        ("rescore", *RESULTS, *stored, "-o", "psms.parquet"),
        ("merge", "psms.parquet", *stored, "--evidence", "evidence.parquet", "-o", "sites.parquet"),
        ("quantify", "psms.parquet", "--fasta", FASTA, "--matrix", "m.tsv", "-o", "q.parquet"),
        ("prioritize", "sites.parquet", "--fasta", FASTA, "-o", "candidates.parquet"),
        ("report", "sites.parquet", "--fasta", FASTA, *tables, "-o", "report.html"),
    ]
    seconds, cpu_seconds, megabytes = zip(*(measure(*LMPHOS, *s) for s in steps), strict=True)
    return Cost(sum(seconds), sum(cpu_seconds), max(megabytes))


def agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    exact = ["protein", "position", "ms_status", "n_psms"]
    if not ours[exact].equals(theirs[exact]):
        print(f"The sites or statuses differ ({len(ours):,} rows against {len(theirs):,})")
        return False
    print(f"The same {len(ours):,} sites and statuses, {(ours['n_psms'] > 0).sum():,} with PSMs")
    gaps = {name: (ours[name] - theirs[name]).abs().max() for name in ("probability", "posterior")}
    print("Largest differences:", ", ".join(f"{name} {gap:.1e}" for name, gap in gaps.items()))
    return all(gap <= TOLERANCE for gap in gaps.values())


@click.command(help=__doc__)
@click.option("--lines", "limit", type=int, help="A quick check, on each result's first lines.")
def main(limit: int | None) -> None:
    cores = given_cores()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs(limit)
        run = ("run", *RESULTS, "--fasta", FASTA, "--precision", "fp32", "--outdir", "run")
        costs = {
            f"pipeline, {N_SHARDS} shards": (pipeline := through_pipeline(cores)),
            "the same verbs, one after another": verb_by_verb(),
            "`lmphos run`, which predicts only what it needs": measure(*LMPHOS, *run),
        }
        print_table(
            [f"on {cores} cores", "s", "CPU s", "the pipeline's time over this"],
            [
                [
                    name,
                    f"{c.seconds:.0f}",
                    f"{c.cpu_seconds:.0f}",
                    f"{pipeline.seconds / c.seconds:.2f}",
                ]
                for name, c in costs.items()
            ],
        )
        tables = map(pd.read_parquet, ("pipeline/study/sites.parquet", "run/sites.parquet"))
        sys.exit(0 if agree(*tables) else 1)


if __name__ == "__main__":
    main()
