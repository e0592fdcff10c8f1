"""The `merge` verb."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.atomic import together
from lmphos.files.provenance import metadata, stamp
from lmphos.files.stored import PathLike, TableSource, paths_among
from lmphos.files.writing import check_outputs, write_parts, write_table
from lmphos.home import expanding_home
from lmphos.proteins.proteome import FastaSource
from lmphos.schemas.sites import EVIDENCE
from lmphos.searches.results import Results
from lmphos.sites.annotation import annotate
from lmphos.sites.evidence import evidence_parts
from lmphos.sites.losses import check_fasta, warn_of_losses
from lmphos.sites.mapped_results import MappedResults
from lmphos.sites.merging import Merged
from lmphos.sites.moves import log_moves
from lmphos.sites.thresholds import CONFIDENT
from lmphos.workflow.accounting import describe_results, log_summary, write_summary
from lmphos.workflow.model_choice import ModelOptions
from lmphos.workflow.prediction_source import PredictionSource
from lmphos.workflow.read import ResultSources, cells_of, read_with_proteome

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Merge:
    merged: Merged
    results: Results  # with unmapped rows taken out of each file's accepted ones
    details: dict[str, Any]  # for the metadata of each output
    sites: pa.Table


def write_evidence(parts: Iterable[pa.Table], details: dict[str, Any], output: PathLike) -> None:
    write_parts(EVIDENCE.with_metadata(metadata("evidence", details)), parts, output)


@expanding_home
def merge(
    results: ResultSources,
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    predictions: "TableSource | Sequence[TableSource] | None" = None,
    evidence: PathLike | None = None,
    unmapped: PathLike | None = None,
    annotated: PathLike | None = None,
    summary: PathLike | None = None,
    format: str | None = None,
    fdr: float | None = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
    min_localization: float = CONFIDENT,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """The prediction rows of every protein with accepted evidence, with what MS found on each.

    `evidence`, `unmapped`, `annotated` and `summary` name further files to write: a row for each
    PSM and candidate site; the accepted rows that are not in the FASTA; the site table among
    `results` with our columns added; and the accounting as JSON. `format`, `fdr`, `decoy_prefix`
    and `filtered` are as for `read`.
    """
    check_min_localization(min_localization)
    inputs = paths_among(results, fasta, predictions)
    check_outputs(inputs, [output, evidence, unmapped, annotated], [summary])
    reading = {"format": format, "decoy_prefix": decoy_prefix, "filtered": filtered}
    found, proteome = read_with_proteome(results, fasta, fdr=fdr, **reading)
    own_table = _site_table(results, format, found) if annotated is not None else None
    source = PredictionSource(proteome, predictions, **options)
    mapped = MappedResults.of(found, source.proteome)
    del found  # the columns that only mapping needed take much memory
    pa.default_memory_pool().release_unused()
    done = _merge_mapped(mapped, source, min_localization, {**reading, **options})

    with together():
        if evidence is not None:
            write_evidence(evidence_parts(done.merged), done.details, evidence)
        if unmapped is not None:
            write_table(stamp(mapped.unmapped_rows(), "unmapped", done.details), unmapped)
        if annotated is not None:
            table = annotate(own_table, done.sites, done.merged)
            write_table(stamp(table, "annotated", done.details), annotated)
        if summary is not None:
            write_summary(done.results, summary)
        if output is not None:
            write_table(done.sites, output)
    return done.sites


def merge_results(
    results: Results,
    source: PredictionSource,
    min_localization: float = CONFIDENT,
    options: dict[str, Any] | None = None,
) -> Merge:
    """`options` are only recorded."""
    mapped = MappedResults.of(results, source.proteome)
    return _merge_mapped(mapped, source, min_localization, options or {})


def _merge_mapped(
    mapped: MappedResults,
    source: PredictionSource,
    min_localization: float,
    options: dict[str, Any],
) -> Merge:
    results = mapped.results
    check_fasta(mapped)
    merged = Merged.of(mapped, source.for_proteins(mapped.protein_names()), min_localization)
    accounted, counts = merged.results(), merged.count_groups()
    details = source.provenance | {
        "options": {"fdr": results.fdr, "min_localization": min_localization, **options},
        "inputs": [*describe_results(results), source.proteome.origin, *source.inputs],
        "summary": accounted.summary.to_json(),
        "site_groups": counts,
    }
    log_summary(accounted)
    warn_of_losses(mapped)
    log_moves(accounted.files)
    log.info(
        "Sites in %s proteins, a shared group counted once: %s",
        f"{merged.sites['protein_id'].n_unique():,}",
        ", ".join(f"{count:,} {status}" for status, count in counts.items()),
    )
    return Merge(merged, accounted, details, stamp(merged.table(), "sites", details))


def check_min_localization(value: float) -> None:
    if not 0 < value <= 1:
        raise InputError(f"--min-localization is a probability above 0, such as 0.75; not {value}")


def _site_table(sources: ResultSources, format: str | None, results: Results) -> pa.Table:
    """The one table of sites among the results, with every cell as it came."""
    files = [file for file in results.files if file.is_site_table]
    if len(files) != 1:
        raise InputError(
            "--annotated needs exactly one table of sites among the results, such as MaxQuant's "
            f"Phospho (STY)Sites.txt, and there are {len(files)}; for PSMs, use --evidence"
        )
    return cells_of(sources, format, files[0])
