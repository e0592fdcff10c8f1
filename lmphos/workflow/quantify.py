"""The `quantify` verb."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from lmphos.errors import InputError, NoQuantitiesError
from lmphos.exports import matrices
from lmphos.exports.msstats import msstats_ptm_table
from lmphos.files.atomic import together
from lmphos.files.provenance import describe_input, metadata, stamp
from lmphos.files.read_ahead import read_ahead
from lmphos.files.sheet import ValueRequest
from lmphos.files.stored import PathLike, TableSource, paths_among
from lmphos.files.writing import check_outputs, write_parts, write_table
from lmphos.home import expanding_home
from lmphos.prediction.lookup import even_predictions
from lmphos.proteins.proteome import FastaSource
from lmphos.quantities.design import read_design
from lmphos.quantities.design_template import design_template, holds_users_work
from lmphos.quantities.precursors import PSM_COLUMNS, has_intensities
from lmphos.quantities.quantities import Quantities, gather_features
from lmphos.schemas.quantities import QUANTITIES
from lmphos.searches.results import Results
from lmphos.sites.losses import check_fasta, warn_of_losses
from lmphos.sites.mapped_results import MappedResults
from lmphos.sites.merging import Merged
from lmphos.sites.thresholds import CONFIDENT, SITE_FDR
from lmphos.workflow.accounting import describe_results, log_summary
from lmphos.workflow.merge import check_thresholds
from lmphos.workflow.read import ResultSources, read_with_proteome

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HandOffs:
    matrix: PathLike | None = None
    perseus: PathLike | None = None
    phosr: PathLike | None = None
    gct: PathLike | None = None
    anndata: PathLike | None = None
    msstats_ptm: PathLike | None = None
    design_template: PathLike | None = None


@expanding_home
def quantify(
    results: ResultSources,
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    design: "TableSource | None" = None,
    matrix: PathLike | None = None,
    perseus: PathLike | None = None,
    phosr: PathLike | None = None,
    gct: PathLike | None = None,
    anndata: PathLike | None = None,
    msstats_ptm: PathLike | None = None,
    design_template: PathLike | None = None,
    normalize: bool = True,
    min_localization: float = CONFIDENT,
    format: str | None = None,
    fdr: float | None = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
) -> pa.Table:
    """One row for each site group, multiplicity and sample that has a value. Nothing is imputed.

    Parameters
    ----------
    results, fasta
        As for `merge`. A wide table of sites needs a design that names its columns.
    output
        Where to write the table.
    design
        Which runs and channels make each sample. Without it, a sample is the engine's own or else
        a run, times its channels.
    matrix, perseus, phosr, gct, anndata, msstats_ptm
        Where to write a table with a column for each sample, and the input of each of these tools.
    design_template
        Where to write a design to fill in.
    normalize
        Whether to even out the samples' loading in `log2_intensity`.
    min_localization
        The probability that a peptide's site must reach in one run, to be quantified in all.
    format, fdr, decoy_prefix, filtered
        As for `read`.
    """
    hand_offs = HandOffs(matrix, perseus, phosr, gct, anndata, msstats_ptm, design_template)
    reading = {"format": format, "fdr": fdr, "decoy_prefix": decoy_prefix, "filtered": filtered}
    quantities, details = write_quantities(
        results, fasta, output, design, hand_offs, normalize, min_localization, reading
    )
    return stamp(quantities.table(), "quantities", details)


def write_quantities(
    results: ResultSources,
    fasta: FastaSource,
    output: PathLike | None,
    design_source: "TableSource | None",
    hand_offs: HandOffs,
    normalize: bool,
    min_localization: float,
    reading: Mapping[str, Any],
    strict: bool = True,
) -> tuple[Quantities, dict[str, Any]]:
    """`quantify` without the whole table in memory. It needs no model: no status depends on one."""
    check_thresholds(min_localization, SITE_FDR)
    _check_outputs(paths_among(results, fasta, design_source), output, hand_offs, design_source)
    design = None if design_source is None else read_design(design_source)
    request = ValueRequest(design.titles if design else (), strict)
    found, proteome = read_with_proteome(results, fasta, values=request, **reading)
    check_has_values(found)
    psms, mapped = found.psms.select(PSM_COLUMNS), MappedResults.of(found, proteome)
    del found  # the columns that only mapping needed take much memory
    check_fasta(mapped)
    proteins = [proteome.proteins[proteome.index[name]] for name in mapped.protein_names()]
    merged = Merged.of(mapped, even_predictions(proteins), min_localization)
    accounted = merged.results()
    log_summary(accounted)
    warn_of_losses(mapped)

    quantities = Quantities.of(merged, gather_features(merged, psms), design, normalize)
    options = {"fdr": accounted.fdr, "min_localization": min_localization, "normalize": normalize}
    described = map(describe_input, paths_among(design_source))
    details = quantities.record() | {
        "options": {**reading, **options},
        "inputs": [*describe_results(accounted), proteome.origin, *described],
    }
    with together():
        write_hand_offs(quantities, details, hand_offs)
        if output is not None:
            write_table_of(quantities, details, output)
    quantities.log_counts()
    return quantities, details


def check_has_values(results: Results) -> None:
    for file in results.files:
        if file.notes.get("unreadable_intensities"):
            raise NoQuantitiesError(
                f"the intensities of {file.source} cannot be read; give that file to `quantify`, "
                "which names the cause"
            )
    if results.value_tables or has_intensities(results.psms):
        return
    remedy = "give a file that has them, as the manual's page on quantities lists"
    if any(file.is_site_table for file in results.files):
        remedy = "for a wide table, give a design whose `run` names the columns that hold them"
    raise NoQuantitiesError(f"the results have no intensities; {remedy}")


@contextmanager
def passing_over_faults() -> Iterator[None]:
    """For a step that nobody asked for by name."""
    try:
        yield
    except NoQuantitiesError as error:
        log.warning("Left out quantify, since %s", error)


def write_table_of(
    quantities: Quantities | None, details: dict[str, Any], output: PathLike
) -> None:
    schema = QUANTITIES.with_metadata(metadata("quantities", details))
    write_parts(
        schema, read_ahead(quantities.parts()) if quantities else [], output, has_dictionaries=True
    )


def write_hand_offs(quantities: Quantities, details: dict[str, Any], paths: HandOffs) -> None:
    if paths.msstats_ptm is not None:
        write_table(msstats_ptm_table(quantities), paths.msstats_ptm)
    if paths.design_template is not None:
        write_table(design_template(quantities.samples), paths.design_template)
    if not any([paths.matrix, paths.perseus, paths.phosr, paths.gct, paths.anndata]):
        return
    sites, values = quantities.sites, quantities.values
    wide = sites, quantities.samples.names, values.matrix(len(sites))
    annotations = matrices.annotations_of(quantities.samples.each)
    if paths.matrix is not None:
        write_table(stamp(matrices.wide_table(*wide), "matrix", details), paths.matrix)
    if paths.perseus is not None:
        matrices.write_perseus(*wide, annotations, paths.perseus)
    if paths.phosr is not None:
        write_table(matrices.phosr_table(*wide), paths.phosr)
    if paths.gct is not None:
        matrices.write_gct(*wide, annotations, paths.gct)
    if paths.anndata is not None:
        plain = "log2_ratio" if quantities.are_ratios else "intensity"
        layers = {plain: values.matrix(len(sites), values.plain)}
        matrices.write_anndata(*wide, annotations, layers, paths.anndata)


def _check_outputs(
    inputs: list[Path], output: PathLike | None, paths: HandOffs, design: "TableSource | None"
) -> None:
    tables = [output, paths.matrix, paths.phosr, paths.msstats_ptm, paths.design_template]
    check_outputs(inputs, tables, [paths.perseus, paths.gct, paths.anndata])
    if paths.anndata is not None:
        matrices.check_anndata()
    if paths.msstats_ptm is not None and design is None:
        raise InputError("--msstats-ptm needs --design, for each sample's condition")
    if paths.design_template is not None and holds_users_work(Path(paths.design_template)):
        raise InputError(
            f"{paths.design_template} is filled in, and would be lost; choose another name"
        )
