"""The proteins' own levels, from a table with a column for each sample or a row for each."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from lmphos.columns.arrays import Floats, Indexes, encode, first_rows
from lmphos.errors import InputError
from lmphos.files.delimited import Header
from lmphos.files.sheet import Sheet, ValueRequest, column_key
from lmphos.files.stored import TableSource
from lmphos.files.user_tables import open_table
from lmphos.proteins.accessions import spellings_of
from lmphos.quantities.contrasts import Contrast, Estimates, Model
from lmphos.quantities.design import Design
from lmphos.quantities.design_lookup import DesignIndex
from lmphos.quantities.features import Measurement
from lmphos.quantities.sample_values import SampleValues
from lmphos.quantities.samples import Samples, some_of
from lmphos.quantities.scales import on_one_scale
from lmphos.quantities.study_values import StudyValues
from lmphos.readers.draft import Draft
from lmphos.readers.maxquant import site_columns
from lmphos.readers.site_values import Titled, batches_with_values, each_a_run, titled

log = logging.getLogger(__name__)

_ROLES = {
    "proteins": [
        *("Majority protein IDs", "Protein IDs", "Protein.Group", "PG.ProteinGroups", "protein"),
        *("PG.ProteinAccessions", "proteins", "Protein ID", "ProteinName", "accession", "uniprot"),
        *("Index", "gene", "genes", "gene name", "gene names"),
    ],
    "decoy": ["Reverse", "Decoy"],
    "contaminant": ["Potential contaminant", "Contaminant"],
    "by_site": ["Only identified by site"],
}
_PROTEIN_KEYS = set(map(column_key, _ROLES["proteins"]))
_WANTED = "a column `protein`, and one for each sample under the design's name for it"


def protein_estimates(
    source: TableSource, design: Design, study: StudyValues, contrasts: list[Contrast]
) -> list[Estimates]:
    """For each contrast, those of each site's protein, by the same model as the sites'."""
    names, measurements, cells = _read(source, design)
    measurement, given = cells["column"].to_numpy(), cells["value"].to_numpy()
    has_values = np.bincount(measurement, given != 0, len(measurements)) > 0
    samples = Samples.of(measurements, has_values, design)
    values, are_ratios = on_one_scale(measurement, given, samples)
    is_used = ~np.isnan(values) & (samples.numbers[measurement] >= 0)
    summed = SampleValues.of(
        *(cells["protein"].to_numpy()[is_used], measurement[is_used], values[is_used], samples),
        are_ratios=are_ratios,
    )
    plexes = {sample.name: sample.plex for sample in study.samples}
    each = [replace(s, plex=s.plex or plexes.get(s.name)) for s in samples.each]
    try:
        model = Model.of(each, contrasts, are_ratios)
    except InputError as error:
        raise InputError(f"in the table of proteins, {error}") from None
    rows = _rows_of_sites(study.sites, names, np.bincount(summed.sites, minlength=len(names)))

    def of_sites(values: Floats) -> Floats:
        return np.append(values, np.nan)[rows]

    return [
        replace(
            own,
            effects=of_sites(own.effects),
            standard_errors=of_sites(own.standard_errors),
            degrees_of_freedom=of_sites(own.degrees_of_freedom),
        )
        for own in model.estimate(summed.matrix(len(names)))
    ]


def _header_of(line: Header) -> Header | None:
    return (
        line if line.keys & _PROTEIN_KEYS and len(line.keys) > 2 and line.delimiter != " " else None
    )


def _read(source: TableSource, design: Design) -> tuple[list[str], list[Measurement], pl.DataFrame]:
    """The proteins, the measurements, and the values with each one's `protein` and `column`."""
    draft, parts = Draft(), []
    with open_table(source, _header_of, _WANTED) as sheet:
        sheet.require(_ROLES["proteins"], f"it needs {_WANTED}")
        sheet = replace(sheet, value_request=ValueRequest(strict=True))
        for batch in batches_with_values(sheet, draft, _ROLES, _value_columns(sheet, design)):
            rows = draft.skip_empty(batch, "proteins")
            is_unfit = rows.flags("decoy") | rows.flags("contaminant") | rows.flags("by_site")
            rows = draft.skip(rows, is_unfit, "unfit")
            parts.append(
                pl.DataFrame({"source_row": rows.row_numbers, "name": rows.text("proteins")})
            )
    if not sum(map(len, parts)):
        raise InputError(f"{sheet.name} has no proteins")
    if n_unfit := draft.skipped[0].total():
        log.info(
            "%s: %s decoys, contaminants and unnamed rows are left out", sheet.name, f"{n_unfit:,}"
        )
    proteins = pl.concat(parts)
    numbers, names = encode(proteins["name"].to_arrow())
    cells = pl.concat(draft.site_values).join(proteins.with_columns(protein=numbers), "source_row")
    # A long report repeats a protein's value for each of its peptides.
    cells = cells.unique(["protein", "column", "value"], maintain_order=True)
    measurements = [Measurement.of_column(column, sheet.name) for column in draft.value_columns]
    return names.to_pylist(), measurements, cells


def _value_columns(sheet: Sheet, design: Design) -> list[Titled]:
    """The first kind of which the design knows any."""
    known = DesignIndex(design.rows, lambda row: [*row.runs, *filter(None, [row.sample])])

    def kinds() -> Iterator[list[Titled]]:
        yield [each for each in each_a_run(sheet.header) if known.find(each.title)]
        yield titled(sheet, r"lfq.intensity[ ._](?P<run>.+)")
        yield titled(sheet, r"(?P<run>.+?)[ ._]maxlfq.intensity")
        yield site_columns(sheet)
        yield titled(sheet, r"(?P<run>.+?)(?<!unique)(?<!total)[ ._]intensity")
        yield titled(sheet, r"(?:x?[\[.]\d+[\].][ .])?(?P<run>.+)\.pg\.quantity")

    for columns in kinds():
        if any(known.find(each.column.run) for each in columns):
            return columns
    if sheet.has("sample", "run", "R.FileName"):
        for pattern in ("intensity", "log2.intensity", "pg.quantity", "pg.maxlfq", "abundance"):
            if columns := titled(sheet, pattern):
                return columns
    wanted = some_of(row.sample or row.runs[0] for row in design.rows)
    raise InputError(
        f"no column of {sheet.name} is named after a sample of the design ({wanted}); rename "
        "them, or describe them with --proteome-design"
    )


def _rows_of_sites(sites: pa.Table, groups: list[str], n_values: Indexes) -> Indexes:
    """Each site's protein group, or -1: one that it leads, and then that with the most values."""
    members = [
        (place > 0, -n_values[row], row, name)
        for row, group in enumerate(groups)
        for place, name in enumerate(filter(None, map(str.strip, group.split(";"))))
    ]
    rows: dict[str, int] = {}
    for *_, row, name in sorted(members):
        for spelling in spellings_of(name)[:2]:  # what follows the accession may be anyone's
            rows.setdefault(spelling, row)

    def find(protein: str, gene: str | None) -> int:
        own = spellings_of(protein)
        stems = [re.sub(r"-\d+$", "", spelling) for spelling in own]
        return next((rows[key] for key in (*own, *stems, (gene or "").lower()) if key in rows), -1)

    codes, proteins = encode(sites["protein"])
    genes = sites["gene"].take(first_rows(codes))
    found = np.array(list(map(find, proteins.to_pylist(), genes.to_pylist())))[codes]
    if (found < 0).all():
        raise InputError(
            f"the table of proteins has none of the sites' proteins: it names {groups[0]}, and "
            f"they {proteins[0]}"
        )
    log.info(
        "The table of proteins has the protein of %s of the %s sites",
        f"{(found >= 0).sum():,}",
        f"{len(found):,}",
    )
    return found
