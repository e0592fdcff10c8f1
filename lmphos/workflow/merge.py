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
from lmphos.sites.confident import SiteList
from lmphos.sites.evidence import evidence_parts
from lmphos.sites.losses import check_fasta, warn_of_losses
from lmphos.sites.mapped_results import MappedResults
from lmphos.sites.merging import Merged
from lmphos.sites.moves import log_moves
from lmphos.sites.thresholds import CONFIDENT, SITE_FDR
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
    site_list: SiteList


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
    confident_sites: PathLike | None = None,
    summary: PathLike | None = None,
    format: str | None = None,
    fdr: float | None = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
    min_localization: float = CONFIDENT,
    site_fdr: float = SITE_FDR,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """The prediction rows of every protein with accepted evidence, with what MS found on each.

    Further files to write: `evidence`, a row for each PSM and candidate site; `unmapped`, the
    accepted rows that are not in the FASTA; `annotated`, the site table among `results` with our
    columns added; `confident_sites`, a row for each site group at `site_fdr`; and `summary`, the
    accounting as JSON. `format`, `fdr`, `decoy_prefix` and `filtered` are as for `read`.
    """
    check_thresholds(min_localization, site_fdr)
    inputs = paths_among(results, fasta, predictions)
    check_outputs(inputs, [output, evidence, unmapped, annotated, confident_sites], [summary])
    reading = {"format": format, "decoy_prefix": decoy_prefix, "filtered": filtered}
    found, proteome = read_with_proteome(results, fasta, fdr=fdr, **reading)
    own_table = _site_table(results, format, found) if annotated is not None else None
    source = PredictionSource(proteome, predictions, **options)
    mapped = MappedResults.of(found, source.proteome, with_peptidoforms=confident_sites is not None)
    del found  # the columns that only mapping needed take much memory
    pa.default_memory_pool().release_unused()
    done = merge_mapped(mapped, source, min_localization, site_fdr, {**reading, **options})

    with together():
        if evidence is not None:
            write_evidence(evidence_parts(done.merged), done.details, evidence)
        if unmapped is not None:
            write_table(stamp(mapped.unmapped_rows(), "unmapped", done.details), unmapped)
        if annotated is not None:
            table = annotate(own_table, done.sites, done.merged)
            write_table(stamp(table, "annotated", done.details), annotated)
        if confident_sites is not None:
            table = stamp(done.site_list.table(), "confident_sites", done.details)
            write_table(table, confident_sites)
        if summary is not None:
            write_summary(done.results, summary)
        if output is not None:
            write_table(done.sites, output)
    done.site_list.log_counts()
    return done.sites


def merge_mapped(
    mapped: MappedResults,
    source: PredictionSource,
    min_localization: float,
    site_fdr: float,
    options: dict[str, Any],
) -> Merge:
    """`options` are only recorded."""
    results = mapped.results
    check_fasta(mapped)
    merged = Merged.of(mapped, source.for_proteins(mapped.protein_names()), min_localization)
    accounted, counts = merged.results(), merged.count_groups()
    details = source.provenance | {
        "options": {
            "fdr": results.fdr,
            "min_localization": min_localization,
            "site_fdr": site_fdr,
            **options,
        },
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
    sites = stamp(merged.table(), "sites", details)
    return Merge(merged, accounted, details, sites, SiteList.of(merged, site_fdr))


def check_thresholds(min_localization: float, site_fdr: float) -> None:
    if not 0 < min_localization <= 1:
        raise InputError(
            f"--min-localization is a probability above 0, such as 0.75; not {min_localization}"
        )
    if not 0 < site_fdr <= 1:
        raise InputError(f"--site-fdr is a fraction above 0, such as 0.01; not {site_fdr}")


def _site_table(sources: ResultSources, format: str | None, results: Results) -> pa.Table:
    """The one table of sites among the results, with every cell as it came."""
    files = [file for file in results.files if file.is_site_table]
    if len(files) != 1:
        raise InputError(
            "--annotated needs exactly one table of sites among the results, such as MaxQuant's "
            f"Phospho (STY)Sites.txt, and there are {len(files)}; for PSMs, use --evidence"
        )
    return cells_of(sources, format, files[0])
