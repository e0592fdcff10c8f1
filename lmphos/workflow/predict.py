"""The `predict` verb."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Unpack

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Flags
from lmphos.errors import InputError
from lmphos.files.provenance import metadata
from lmphos.files.stored import PathLike, paths_among
from lmphos.files.writing import check_outputs, write_parts, write_table
from lmphos.home import expanding_home
from lmphos.prediction.workload import Workload
from lmphos.proteins.proteome import FastaSource, open_proteins
from lmphos.proteins.record_checks import RecordChecks
from lmphos.workflow.model_choice import ModelChoice, ModelOptions

log = logging.getLogger(__name__)


@expanding_home
def predict(
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    shard: str | None = None,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """One row for each S, T and Y, with its probability of being phosphorylated.

    `fasta` is a path or a list of them, FASTA text, a {name: sequence} mapping, (name, sequence)
    pairs or a DataFrame with `protein` and `sequence`. `shard="2/4"` takes the second of four
    parts.
    """
    with _predicting(fasta, output, shard, options) as (schema, parts):
        table = pa.concat_tables([schema.empty_table(), *parts])
    if output is not None:
        write_table(table, output)
    return table


@expanding_home
def stream_predictions(
    fasta: FastaSource,
    output: PathLike,
    *,
    shard: str | None = None,
    **options: Unpack[ModelOptions],
) -> None:
    """As `predict`, but straight to a file, in memory that does not grow with the FASTA."""
    with _predicting(fasta, output, shard, options) as (schema, parts):
        write_parts(schema, parts, output)


@contextmanager
def _predicting(
    fasta: FastaSource, output: PathLike | None, shard: str | None, options: ModelOptions
) -> Iterator[tuple[pa.Schema, Iterator[pa.Table]]]:
    part, n_parts = _parse_shard(shard or "1/1")
    check_outputs(paths_among(fasta), [output])
    with open_proteins(fasta) as proteins:
        chosen = _shard_of(proteins.checks, part, n_parts)
        choice = ModelChoice(proteins, **options)
        predictor = choice.predictor()
        details = predictor.provenance | {
            "organism_reason": choice.reason,
            "options": {"shard": shard, **options},
            "inputs": [proteins.origin],
        }
        schema = predictor.schema.with_metadata(metadata("predictions", details))
        workload = Workload.of_records(proteins.checks, chosen)
        yield schema, _counted(predictor.parts(proteins.among(chosen), workload), int(chosen.sum()))


def _counted(parts: Iterable[pa.Table], n_proteins: int) -> Iterator[pa.Table]:
    n_sites = 0
    for part in parts:
        n_sites += len(part)
        yield part
    log.info("Predicted %s sites in %s proteins", f"{n_sites:,}", f"{n_proteins:,}")


def _parse_shard(shard: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(shard))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"a shard is written I/N, with I from 1 to N, such as 2/4; not {shard!r}")
    return int(found[1]), int(found[2])


def _shard_of(checks: RecordChecks, part: int, n_parts: int) -> Flags:
    """A record belongs to the part that holds its middle residue."""
    if n_parts == 1:
        return checks.kept
    lengths = checks.lengths * checks.kept
    middles = np.cumsum(lengths, dtype=np.int64)
    total = int(middles[-1])
    middles -= (lengths + 1) // 2
    start, end = (-(-total * number // n_parts) for number in (part - 1, part))
    return checks.kept & (middles >= start) & (middles < end)
