"""R's limma, as the oracle and the baseline of `compare`."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd


@cache
def has_limma() -> bool:
    command = ["Rscript", "-e", "library(limma)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def limma_command(values: np.ndarray, design: pd.DataFrame, folder: Path) -> list[str]:
    """It writes `limma.tsv` in the folder."""
    pd.DataFrame(values).to_csv(folder / "values.tsv", sep="\t", index=False, na_rep="NA")
    design.to_csv(folder / "samples.tsv", sep="\t", index=False)
    paths = [folder / name for name in ("values.tsv", "samples.tsv", "limma.tsv")]
    return ["Rscript", str(Path(__file__).with_suffix(".R")), *map(str, paths)]


def as_quantities(values: np.ndarray, samples: pd.Series) -> pd.DataFrame:
    """A matrix of log2 values as the table that `compare` takes. Row n is at position n + 1."""
    site, sample = np.nonzero(~np.isnan(values))
    columns = {"protein": "P", "position": site + 1, "sample": samples.array[sample]}
    return pd.DataFrame(columns | {"log2_intensity": values[site, sample]})
