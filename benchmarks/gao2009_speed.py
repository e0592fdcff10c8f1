"""`predict` with a gao2009 model against metapredict alone, on the Arabidopsis proteins."""

import sys
import tempfile
from pathlib import Path

import click
import pandas as pd

from benchmarks.inputs import write_fasta
from benchmarks.measure import DATA, LMPHOS, measure, print_table
from lmphos.proteins.protein import Protein

# Its own batches, with nothing written.
METAPREDICT = """
import sys, metapredict
sequences = open(sys.argv[1]).read().split()[1::2]
metapredict.predict([sequence.replace("X", "G") for sequence in sequences], use_device="cpu")
"""


@click.command(help=__doc__)
@click.argument("model")
@click.option("--every", default=1, help="Take one in this many proteins.")
def main(model: str, every: int) -> None:
    table = pd.read_parquet(DATA / "sites" / "arabidopsis.parquet")[::every]
    proteins = list(map(Protein, table["protein"], table["sequence"].str.replace("*", "X")))
    with tempfile.TemporaryDirectory() as folder:
        fasta, output = Path(folder, "proteins.fasta"), Path(folder, "predictions.parquet")
        write_fasta(fasta, proteins)
        costs = {
            "metapredict alone": measure(sys.executable, "-c", METAPREDICT, fasta),
            "gao2009": measure(
                *LMPHOS, "predict", fasta, "-o", output, "--model", model, "--device", "cpu"
            ),
        }
    baseline = costs["metapredict alone"].cpu_seconds
    print_table(
        [f"{len(proteins):,} proteins", "CPU seconds", "ratio", "seconds", "peak MB"],
        (
            [name, round(cpu), f"{cpu / baseline:.2f}", round(seconds), round(megabytes)]
            for name, (seconds, cpu, megabytes) in costs.items()
        ),
    )


if __name__ == "__main__":
    main()
