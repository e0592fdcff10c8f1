"""The `rescore` verb."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import flags_of
from lmphos.errors import InputError
from lmphos.exports.mztab import write_mztab
from lmphos.exports.pin import write_pin
from lmphos.files.atomic import together
from lmphos.files.sheet import ValueRequest
from lmphos.files.stored import PathLike, TableSource, paths_among
from lmphos.files.writing import check_outputs, write_table
from lmphos.home import expanding_home
from lmphos.proteins.proteome import FastaSource
from lmphos.rescoring.searches import DEFAULT_SEED, rescore_results
from lmphos.searches.results import Results
from lmphos.workflow.accounting import (
    describe_results,
    log_summary,
    psms_table,
    write_summary,
)
from lmphos.workflow.model_choice import ModelOptions
from lmphos.workflow.prediction_source import PredictionSource
from lmphos.workflow.read import ResultSources, cells_of, read_with_proteome


@expanding_home
def rescore(
    results: ResultSources,
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    predictions: "TableSource | Sequence[TableSource] | None" = None,
    format: str | None = None,
    fdr: float | None = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
    seed: int = DEFAULT_SEED,
    pin: PathLike | None = None,
    mztab: PathLike | None = None,
    summary: PathLike | None = None,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """The PSM table with new scores and q-values, where the sequence prior gains any PSMs.

    `pin` also writes a Percolator input file with the added features, and `mztab` the results.
    `format`, `fdr`, `decoy_prefix` and `filtered` are as for `read`.
    """
    check_outputs(paths_among(results, fasta, predictions), [output], [pin, mztab, summary])
    reading = {"format": format, "decoy_prefix": decoy_prefix, "filtered": filtered}
    found, proteome = read_with_proteome(results, fasta, fdr=fdr, values=ValueRequest(), **reading)
    if pin is not None:
        _check_fit_for_pin(found)
    source = PredictionSource(proteome, predictions, **options)
    found = rescore_results(found, proteome, source.for_proteins, seed)
    details = source.provenance | {
        "options": {**reading, "fdr": found.fdr, "seed": seed, **options},
        "inputs": [*describe_results(found), proteome.origin, *source.inputs],
    }
    table = psms_table(found, details)
    with together():
        if pin is not None:
            write_pin(found.psms, pin, _cells_of_pin(results, format, found))
        if mztab is not None:
            write_mztab(found.psms, mztab)
        if output is not None:
            write_table(table, output)
        if summary is not None:
            write_summary(found, summary)
    log_summary(found)
    return table


def _check_fit_for_pin(results: Results) -> None:
    if len(np.unique(results.search_numbers(results.psms))) != 1:
        raise InputError("--pin needs the PSMs of exactly one search: rescore each by itself")
    if not flags_of(results.psms["is_decoy"]).any():
        raise InputError("--pin needs decoys, which Percolator learns from, and there are none")


def _cells_of_pin(sources: ResultSources, format: str | None, results: Results) -> pa.Table | None:
    """The cells of the one Percolator input file that the PSMs came from, if it was given."""
    files = [file for file in results.files if not file.is_site_table]
    is_one_pin = len(files) == 1 and files[0].format == "pin" and files[0].sha256
    return cells_of(sources, format, files[0]) if is_one_pin else None
