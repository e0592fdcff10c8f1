"""`predict` with a gao2009 model against metapredict alone, on the Arabidopsis proteins.

python -m benchmarks.gao2009_speed MODEL_FOLDER [--every 10]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import DATA, LMPHOS, measure, print_table

# Its own batches, with nothing written.
METAPREDICT = """
import sys, metapredict
sequences = open(sys.argv[1]).read().split()[1::2]
metapredict.predict([sequence.replace("X", "G") for sequence in sequences], use_device="cpu")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth protein")
    options = parser.parse_args()
    proteins = pd.read_parquet(DATA / "sites" / "arabidopsis.parquet")[:: options.every]
    records = ">" + proteins["protein"] + "\n" + proteins["sequence"].str.replace("*", "X") + "\n"
    with tempfile.TemporaryDirectory() as folder:
        fasta, output = Path(folder, "proteins.fasta"), Path(folder, "predictions.parquet")
        fasta.write_text("".join(records))
        costs = {
            "metapredict alone": measure(sys.executable, "-c", METAPREDICT, fasta),
            "gao2009": measure(
                *LMPHOS, "predict", fasta, "-o", output, "--model", options.model, "--device", "cpu"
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
