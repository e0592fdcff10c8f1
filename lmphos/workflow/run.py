"""The `run` verb: every step, with each protein predicted once."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from lmphos.files.atomic import together
from lmphos.files.provenance import stamp
from lmphos.files.stored import PathLike, TableSource, as_list, paths_among
from lmphos.files.writing import check_outputs, write_table
from lmphos.home import expanding_home
from lmphos.proteins.proteome import FastaSource, load_proteome
from lmphos.quantities.contrasts import Contrast
from lmphos.rescoring.searches import DEFAULT_SEED, rescore_results
from lmphos.schemas.psms import PSMS
from lmphos.schemas.site_rows import SITE_ROWS
from lmphos.schemas.sites import CONFIDENT_SITES, without_evidence
from lmphos.searches.psms import DEFAULT_FDR
from lmphos.searches.results import Results
from lmphos.sites.evidence import evidence_parts
from lmphos.sites.mapped_results import MappedResults
from lmphos.sites.thresholds import CONFIDENT, SITE_FDR
from lmphos.workflow.accounting import psms_table, write_summary
from lmphos.workflow.merge import check_thresholds, merge_mapped, write_evidence
from lmphos.workflow.model_choice import ModelOptions
from lmphos.workflow.prediction_source import PredictionSource
from lmphos.workflow.prioritize import prioritize
from lmphos.workflow.read import read_with_proteome
from lmphos.workflow.report import report, report_outputs
from lmphos.workflow.study_steps import StudySteps

log = logging.getLogger(__name__)

_TABLES = ("sites", "psms", "evidence", "candidates", "quantities", "changes")
_SITE_LIST = "confident_sites.tsv"


@expanding_home
def run(
    results: "TableSource | Sequence[TableSource] | None" = None,
    *,
    fasta: FastaSource,
    outdir: PathLike,
    design: "TableSource | None" = None,
    contrast: Contrast | Sequence[Contrast] | None = None,
    proteome: "TableSource | None" = None,
    proteome_design: "TableSource | None" = None,
    normalize: bool = True,
    predictions: "TableSource | Sequence[TableSource] | None" = None,
    format: str | None = None,
    fdr: float | None = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
    min_localization: float = CONFIDENT,
    site_fdr: float = SITE_FDR,
    seed: int = DEFAULT_SEED,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """Do every step that the inputs allow, write to `outdir`, and return the sites.

    `design` and `normalize` are as for `quantify`, and `contrast`, `proteome` and `proteome_design`
    as for `compare`.
    With no results, every protein of the FASTA but decoys and contaminants is predicted and ranked.
    """
    check_thresholds(min_localization, site_fdr)
    folder = Path(outdir)
    check_outputs(
        paths_among(results, fasta, predictions, design, proteome, proteome_design),
        [*(folder / f"{name}.parquet" for name in _TABLES), folder / _SITE_LIST],
        [*report_outputs(folder / "report.html"), folder / "summary.json"],
    )
    study = StudySteps.of(design, contrast, proteome, proteome_design, normalize)
    reading = {"format": format, "decoy_prefix": decoy_prefix, "filtered": filtered}
    found = None
    if as_list(results):
        found, proteins = read_with_proteome(
            results, fasta, fdr=fdr, values=study.request, **reading
        )
    else:
        proteins = load_proteome(fasta).with_decoy_prefixes(filter(None, [decoy_prefix]))
    study.check(found)
    source = PredictionSource(proteins, predictions, **options)

    if found is None:
        sites, details = _predictions_alone(source, dict(options))
        # The other tables are written empty, so that no earlier run's remain.
        found = accounted = Results(PSMS.empty_table(), SITE_ROWS.empty_table(), [], DEFAULT_FDR)
        evidence: Iterable[pa.Table] = []
        site_list = merged = None
    else:
        found = rescore_results(found, proteins, source.for_proteins, seed)
        recorded = {**reading, "seed": seed, **options}
        mapped = MappedResults.of(found, proteins, with_peptidoforms=True)
        done = merge_mapped(mapped, source, min_localization, site_fdr, recorded)
        sites, details, accounted = done.sites, done.details, done.results
        evidence, site_list, merged = evidence_parts(done.merged), done.site_list, done.merged

    psms = psms_table(found, _without_summary(details))
    with together():
        study.write(merged, found, _without_summary(details), folder)
        write_table(psms, folder / "psms.parquet")
        write_evidence(evidence, details, folder / "evidence.parquet")
        listed = site_list.table() if site_list else CONFIDENT_SITES.empty_table()
        write_table(listed, folder / _SITE_LIST)
        write_summary(accounted, folder / "summary.json")
        write_table(sites, folder / "sites.parquet")
        candidates = prioritize(sites, proteins, folder / "candidates.parquet")
        report(sites, folder / "report.html", fasta=proteins, psms=psms, candidates=candidates)
    log.info("Wrote the tables to %s; open %s", folder, folder / "report.html")
    if site_list:
        site_list.log_counts()
    return sites


def _without_summary(details: dict[str, Any]) -> dict[str, Any]:
    """The PSM table keeps the account from before mapping, so that it merges again."""
    return {key: value for key, value in details.items() if key not in ("summary", "site_groups")}


def _predictions_alone(
    source: PredictionSource, options: dict[str, Any]
) -> tuple[pa.Table, dict[str, Any]]:
    proteome = source.proteome
    targets = np.flatnonzero(proteome.is_target)
    if left_out := len(proteome.proteins) - len(targets):
        log.info("Decoys and contaminants left out: %s records", f"{left_out:,}")
    rows = source.for_proteins(proteome.proteins[number].name for number in targets)
    details = source.provenance | {"options": options, "inputs": [proteome.origin, *source.inputs]}
    return stamp(without_evidence(rows), "sites", details), details
