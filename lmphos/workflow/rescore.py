"""The `rescore` verb."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.errors import InputError
from lmphos.evidence.localization import with_placements
from lmphos.evidence.rescoring.grouping import rows_by, take_rows
from lmphos.evidence.rescoring.prior import FairPrior, TargetSample
from lmphos.evidence.rescoring.ranking import Ranking, Search
from lmphos.exports.mztab import write_mztab
from lmphos.exports.pin import write_pin
from lmphos.proteins.mapping import map_peptides
from lmphos.proteins.proteome import FastaSource, load_proteome
from lmphos.readers.formats import open_sheet
from lmphos.tables.arrays import flags_of, numbers_of, with_columns
from lmphos.tables.atomic import together
from lmphos.tables.provenance import file_sha256
from lmphos.tables.psms import count_phosphates
from lmphos.tables.results import FileSummary, Results
from lmphos.tables.stored import PathLike, TableSource, paths_among
from lmphos.tables.writing import check_outputs, write_table
from lmphos.workflow.accounting import (
    describe_results,
    log_summary,
    psms_table,
    recount,
    write_summary,
)
from lmphos.workflow.model_choice import ModelOptions
from lmphos.workflow.prediction_source import PredictionSource
from lmphos.workflow.read import ResultSources, read_results

log = logging.getLogger(__name__)

DEFAULT_SEED = 1


def rescore(
    results: ResultSources,
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    predictions: "TableSource | Sequence[TableSource] | None" = None,
    format: str | None = None,
    fdr: float | None = None,
    seed: int = DEFAULT_SEED,
    pin: PathLike | None = None,
    mztab: PathLike | None = None,
    summary: PathLike | None = None,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """The PSM table with new scores and q-values, where the sequence prior gains any PSMs.

    `pin` also writes a Percolator input file with the added features, and `mztab` the results.
    """
    check_outputs(paths_among(results, fasta, predictions), [output], [pin, mztab, summary])
    found = read_results(results, format=format, fdr=fdr)
    if pin is not None:
        _check_fit_for_pin(found.psms)
    proteome = load_proteome(fasta)
    source = PredictionSource(proteome, predictions, **options)
    found = rescore_results(found, source, seed=seed)
    details = source.provenance | {
        "options": {"format": format, "fdr": found.fdr, "seed": seed, **options},
        "inputs": [*describe_results(found), proteome.origin, *source.inputs],
    }
    table = psms_table(found, details)
    with together():
        if pin is not None:
            write_pin(found.psms, pin, _cells_of_pin(results, found))
        if mztab is not None:
            write_mztab(found.psms, mztab)
        if output is not None:
            write_table(table, output)
        if summary is not None:
            write_summary(found, summary)
    log_summary(found)
    return table


def rescore_results(
    results: Results, source: PredictionSource, *, seed: int = DEFAULT_SEED
) -> Results:
    """Rescore file by file. `prior` and the placements are filled whether or not a file gains."""
    psms, fdr, proteome = _as_searched(results.psms), results.fdr, source.proteome
    sources = pa.array([file.source for file in results.files], pa.string())
    file_rows = rows_by(pc.index_in(psms["source"], sources).to_numpy(), len(sources))
    searches = [
        (number, rows, Search(file, take_rows(psms, rows)))
        for number, (file, rows) in enumerate(zip(results.files, file_rows, strict=True))
        if len(rows)
    ]
    obstacles = [search.obstacle(fdr) for *_, search in searches]

    mapping = map_peptides(psms, proteome)
    is_phospho = count_phosphates(psms) > 0
    needed = mapping.protein_names(is_phospho & ~flags_of(psms["is_decoy"]))
    sample = TargetSample(proteome) if None in obstacles else None
    if sample:
        needed += [proteome.proteins[number].name for number in sample.proteins]
    predictions = source.for_proteins(needed)
    fair_prior = FairPrior(mapping, predictions, seed)

    score, q_value = numbers_of(psms["score"]).copy(), numbers_of(psms["q_value"]).copy()
    prior, elution_error = np.full((2, len(psms)), np.nan)
    accepted, files = flags_of(psms["accepted"]).copy(), list(results.files)
    # Files that teach nothing share one reference, which hundreds of small ones would each pay for.
    is_idle = np.zeros(len(psms), bool)
    for (_, rows, _), obstacle in zip(searches, obstacles, strict=True):
        is_idle[rows] = obstacle is not None
    prior[is_idle] = fair_prior.of(
        psms.select(FairPrior.COLUMNS).filter(is_idle), mapping.entry[is_idle], None
    )
    for (number, rows, search), obstacle in zip(searches, obstacles, strict=True):
        if obstacle:
            ranking = Ranking(obstacle)
        else:
            prior[rows] = fair_prior.of(search.psms, mapping.entry[rows], sample)
            ranking = search.rescore(prior[rows], fdr, seed)
        new_columns = ranking.score, ranking.q_value, ranking.elution_error
        for column, values in zip((score, q_value, elution_error), new_columns, strict=True):
            if values is not None:
                column[rows] = values
        before = accepted[rows]
        if "rule_before" in search.file.details.get("rescoring", {}):
            before = search.accepted(search.q_value, fdr)
        after = before if ranking.q_value is None else search.accepted(ranking.q_value, fdr)
        accepted[rows] = after
        counts = [int((flags & search.is_phospho).sum()) for flags in (before, after)]
        files[number] = _accounted(search.file, ranking, fdr, *counts)

    psms = with_columns(psms, accepted=accepted, score=score, q_value=q_value)
    psms = with_columns(psms, prior=prior, elution_error=elution_error)
    psms = with_placements(psms, mapping, predictions)
    return recount(replace(results, psms=psms, files=files))


def _as_searched(psms: pa.Table) -> pa.Table:
    """A rescored table starts from the engine again, since its own score has seen the labels."""
    columns = {}
    for name in ("score", "q_value"):
        kept = f"{name}_before"
        earlier = psms[kept] if kept in psms.column_names else psms[name]
        is_rescored = pc.is_valid(psms["rescored_peptidoform"])
        columns[name] = columns[kept] = pc.if_else(is_rescored, earlier, psms[name])
    return with_columns(psms, **columns)


def _accounted(
    file: FileSummary, ranking: Ranking, fdr: float, before: int, after: int
) -> FileSummary:
    applied = ranking.score is not None
    if applied:
        log.info("%s: rescored: %s phospho-PSMs, from %s", file.source, f"{after:,}", f"{before:,}")
    else:
        log.info("%s: kept the engine's ranking: %s", file.source, ranking.reason)
    if ranking.unfair_features:
        log.warning(
            "%s: left out, because they tell wrong targets from decoys: %s",
            *(file.source, ", ".join(ranking.unfair_features)),
        )
    record = {
        "applied": applied,
        "reason": ranking.reason,
        "phospho_before": before,
        "phospho_after": after,
        "unfair_features": ranking.unfair_features,
    }
    rule = file.details.get("rescoring", {}).get("rule_before", file.rule)
    if ranking.q_value is not None:
        record["rule_before"] = rule
        rule = f"q-value at most {fdr:g}, by target-decoy competition with phosphopeptides apart"
        rule += ", after rescoring" * applied
    return replace(file, rule=rule, details=file.details | {"rescoring": record})


def _check_fit_for_pin(psms: pa.Table) -> None:
    if len(pc.unique(psms["source"])) != 1:
        raise InputError("--pin needs the PSMs of exactly one file: rescore each file by itself")
    if not flags_of(psms["is_decoy"]).any():
        raise InputError("--pin needs decoys, which Percolator learns from, and there are none")


def _cells_of_pin(sources: ResultSources, results: Results) -> pa.Table | None:
    """The cells of the Percolator input file that the PSMs came from, if it is among the inputs."""
    hashes = {file.sha256 for file in results.files if file.format == "pin"}
    for path in paths_among(sources):
        if path.is_file() and file_sha256(path) in hashes:
            return open_sheet(path, "pin")[1].whole()
    return None
