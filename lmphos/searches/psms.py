"""What the steps ask of a PSM table."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from lmphos.columns.arrays import Flags, Indexes, encode, flags_of
from lmphos.columns.frames import group

DEFAULT_FDR = 0.01
TOOL_FDR = 0.01  # at which a tool is taken to have filtered, whatever the user asks of us


def count_phosphates(psms: pa.Table) -> NDArray[np.int32]:
    return psms["n_phosphates"].fill_null(0).to_numpy()


def spectrum_numbers(table: pa.Table, runs: Indexes | None = None) -> Indexes:
    """One number for each run and spectrum. A row that names none has a number to itself."""
    if table["spectrum"].null_count == len(table):
        return np.arange(len(table))
    runs = encode(table["run"])[0] if runs is None else runs
    hashes = np.sort(pl.DataFrame({"run": runs, "spectrum": table["spectrum"]}).hash_rows())
    if (hashes[1:] != hashes[:-1]).all():  # as in most files, and a quarter of the work
        return np.arange(len(table))
    spectra, distinct = encode(table["spectrum"])
    if table["spectrum"].null_count:
        is_unnamed = flags_of(table["spectrum"].is_null())
        spectra = np.where(is_unnamed, len(distinct) + np.arange(len(table)), spectra)
    return group(spectra, runs)[0]


def is_eligible(psms: pa.Table) -> Flags:
    """Those that a good enough q-value would get accepted."""
    barred = flags_of(psms["is_decoy"]) | flags_of(psms["is_contaminant"])
    return flags_of(psms["set_aside"].is_null()) & ~barred
