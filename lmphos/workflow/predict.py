"""The `predict` verb."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Unpack

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.inference.workload import Workload
from lmphos.proteins.protein import Protein
from lmphos.proteins.proteome import FastaSource, open_proteins
from lmphos.tables.provenance import metadata
from lmphos.tables.stored import PathLike, paths_among
from lmphos.tables.writing import check_outputs, write_parts, write_table
from lmphos.workflow.model_choice import ModelChoice, ModelOptions

log = logging.getLogger(__name__)


def predict(
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    shard: str | None = None,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """One row for each S, T and Y, with its probability of being phosphorylated.

    `fasta` is a path, FASTA text, a {name: sequence} mapping, (name, sequence) pairs or a
    DataFrame with `protein` and `sequence`. `shard="2/4"` takes the second of four parts.
    """
    with _predicting(fasta, output, shard, options) as (schema, parts):
        table = pa.concat_tables([schema.empty_table(), *parts])
    if output is not None:
        write_table(table, output)
    return table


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
        # A first pass finds any fault in the file before hours of work go into it.
        workload = whole = Workload(proteins)
        choice = ModelChoice(proteins, **options)
        if n_parts > 1:
            workload = Workload(_shard_of(proteins, whole.n_residues, part, n_parts))
        predictor = choice.predictor()
        details = predictor.provenance | {
            "organism_reason": choice.reason,
            "options": {"shard": shard, **options},
            "inputs": [proteins.describe()],
        }
        schema = predictor.schema.with_metadata(metadata("predictions", details))
        chosen = _shard_of(proteins, whole.n_residues, part, n_parts)
        yield schema, predictor.parts(chosen, workload)
    log.info(
        "Predicted %s sites in %s proteins", f"{workload.n_sites:,}", f"{workload.n_proteins:,}"
    )


def _parse_shard(shard: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", str(shard))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"a shard is written I/N, with I from 1 to N, such as 2/4; not {shard!r}")
    return int(found[1]), int(found[2])


def _shard_of(
    proteins: Iterable[Protein], total: int, part: int, n_parts: int
) -> Iterator[Protein]:
    """A protein belongs to the part that holds its middle residue."""
    before = 0
    for protein in proteins:
        owner = (before + len(protein.sequence) // 2) * n_parts // total + 1
        if owner > part:
            return
        if owner == part:
            yield protein
        before += len(protein.sequence)
