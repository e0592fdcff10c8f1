"""The `report` verb."""

from pathlib import Path

import pyarrow as pa

from lmphos.columns.arrays import is_fraction
from lmphos.errors import InputError, OutputError
from lmphos.files.atomic import atomic, together
from lmphos.files.stored import PathLike, TableSource, load_table, name_of, paths_among
from lmphos.files.writing import check_outputs
from lmphos.home import expanding_home
from lmphos.proteins.proteome import FastaSource, load_proteome
from lmphos.reporting.multiqc import sites_section, summary_section
from lmphos.reporting.page import render_page
from lmphos.reporting.study import Study
from lmphos.schemas.candidates import CANDIDATE_COLUMNS
from lmphos.schemas.predictions import PREDICTIONS
from lmphos.schemas.psms import PSMS
from lmphos.schemas.sites import SITES, without_evidence

_PSM_COLUMNS = (
    *("peptidoform", "n_phosphates", "is_decoy", "is_contaminant", "accepted", "set_aside"),
    *("q_value", "rescored_peptidoform", "moved"),
)


def report_outputs(output: PathLike) -> list[Path]:
    """The page, and the two files of MultiQC custom content that are written beside it."""
    page = Path(output)
    return [page, *(page.parent / f"{page.stem}_{part}_mqc.json" for part in ("sites", "summary"))]


@expanding_home
def report(
    sites: TableSource,
    output: PathLike,
    *,
    fasta: "FastaSource | None" = None,
    psms: "TableSource | None" = None,
    candidates: "TableSource | None" = None,
    name: str | None = None,
) -> Path:
    """Write one HTML page that works offline, and MultiQC custom content beside it.

    `sites` comes from `merge` or `predict`. `fasta` adds whole sequences and descriptions, and
    `name` names the study on the page and in MultiQC. Returns the page's path.
    """
    outputs = report_outputs(output)
    check_outputs(paths_among(sites, fasta, psms, candidates), others=outputs)
    if outputs[0].suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{output}: the name of the report must end in .html")
    study = Study(
        _load_sites(sites),
        None if psms is None else load_table(psms, "PSMs", [*map(PSMS.field, _PSM_COLUMNS)]),
        None
        if candidates is None
        else load_table(candidates, "candidates", [*PREDICTIONS, *CANDIDATE_COLUMNS]),
        name,
    )
    page = render_page(study, None if fasta is None else load_proteome(fasta))
    texts = page, sites_section(study), summary_section(study)
    with together():
        for path, text in zip(outputs, texts, strict=True):
            with atomic(path) as partial:
                partial.write_text(text, "utf-8", "replace")
    return outputs[0]


def _load_sites(source: TableSource) -> pa.Table:
    table = load_table(source, "sites or predictions", PREDICTIONS)
    for column in ("protein", "position", "window", "probability"):
        if table[column].null_count:
            raise InputError(f"{name_of(source)} has sites with no {column}")
    if not is_fraction(table["probability"]).all():
        raise InputError(f"{name_of(source)} has a probability outside 0 to 1")
    if "ms_status" not in table.column_names:
        return without_evidence(table.select(PREDICTIONS.names))
    shown = [field for field in SITES if field.name != "site_group_members"]  # new in schema 3
    return load_table(table, "sites", shown, name_of(source))
