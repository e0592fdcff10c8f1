"""DIA-NN's `site_report.parquet`, and its matrices of sites such as `phosphosites_90.tsv`."""

import re

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of, with_columns
from lmphos.files.sheet import Rows, Sheet
from lmphos.peptides.modifications import PHOSPHO, proforma_name
from lmphos.peptides.notation import split_tags
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.readers.diann import run_columns
from lmphos.readers.draft import Draft, Format, each_distinct
from lmphos.readers.runs import WrittenRun
from lmphos.readers.site_cells import (
    another_modification,
    position_lists,
    skip_other_residues,
    windows_in,
)
from lmphos.readers.site_values import batches_with_values, each_a_run, titled

_ROLES = {
    "proteins": ["Protein"],
    "positions": ["Site"],
    "residue": ["Residue"],
    "window": ["Sequence"],
}
_REPORT_ROLES = _ROLES | {
    "run": ["Run"],
    "precursor": ["Precursor.Id", "Modified.Sequence"],
    "modification": ["Modification"],
    "occupied": ["Occupied"],
    "probability": ["Probability"],
    "decoy": ["Decoy"],
}
_Q_VALUES = ("Q.Value", "Global.Q.Value", "Lib.Q.Value")  # where a user has joined them
_OF_A_SITE = r"protein.*|gene.*|residue|site|sequence"


def read_report(sheet: Sheet) -> Draft:
    """A row is a possible site of a precursor in a run, occupied or not, in one protein."""
    for role in ("proteins", "positions", "probability", "modification"):
        sheet.require(_REPORT_ROLES[role], "give site_report.parquet as DIA-NN wrote it")
    draft = Draft(is_filtered=True, is_site_table=True, is_dia=True, q_value_name="Q.Value")
    roles = _REPORT_ROLES | {title: [title] for title in _Q_VALUES}
    values = titled(sheet, "intensity") or titled(sheet, "precursor.quantity")
    for batch in batches_with_values(sheet, draft, roles, values, _count_phosphates):
        rows = draft.skip_empty(
            draft.skip_empty(batch, "proteins", "no_site"), "positions", "no_site"
        )
        names = each_distinct(
            rows.text("modification"), lambda n: proforma_name(n.strip("()"), "S")
        )
        rows = draft.skip(rows, ~flags_of(pc.equal(names, PHOSPHO)), "other_modification")
        rows = skip_other_residues(draft, rows)
        precursors, probability = rows.text("precursor"), rows.fractions("probability")
        is_occupied = rows.flags("occupied")
        _add(
            draft,
            rows,
            run=each_distinct(rows.text("run"), lambda run: WrittenRun.of(run).name),
            peptide=split_tags(pc.utf8_ltrim(precursors, "^"), rows.fail).sequences,
            # On an occupied site, 0 is for not scored.
            probability=np.where(is_occupied & (probability == 0), np.nan, probability),
            is_candidate=~is_occupied & ("occupied" in rows),
            q_value=np.fmax.reduce([rows.fractions(title) for title in _Q_VALUES]),
            is_decoy=rows.flags("decoy") | flags_of(pc.starts_with(precursors, "^")),
        )
    draft.parts = [_with_offsets(draft.table())]
    return draft


def _count_phosphates(rows: Rows) -> pa.Array:
    return pc.count_substring(rows.text("precursor"), "(UniMod:21)", ignore_case=True)


def _with_offsets(rows: pa.Table) -> pa.Table:
    """Where a peptide has a row for each of its S, T and Y, the first shows where it starts."""
    listed = pl.DataFrame(rows.select(["peptide", "proteins", "positions"])).select(
        pl.col("peptide").fill_null(""),
        protein=pl.col("proteins").list.first(),
        position=pl.col("positions").list.first(),
    )
    peptide, position, location = pl.col("peptide"), pl.col("position"), ["peptide", "protein"]
    offset = position - position.min().over(location) + peptide.str.find("[STY]") + 1
    fits = peptide.str.slice(pl.col("offset") - 1, 1).is_in(list(SITE_RESIDUES)).fill_null(False)
    is_whole = position.n_unique().over(location) == peptide.str.count_matches("[STY]")
    listed = listed.with_columns(offset=offset).with_columns(is_known=fits & is_whole)
    known = listed.select(pl.when(pl.col("is_known").all().over(location)).then("offset"))
    offsets = known.to_series().cast(pl.Int32).to_arrow()
    peptides = pc.if_else(offsets.is_valid(), rows["peptide"], None)
    return with_columns(rows, peptide=peptides, offset=offsets)


def read_matrix(sheet: Sheet) -> Draft:
    """Only the file's name says of which modification it is, and which probability all reach."""
    named = re.search(r"(?i)([a-z]+(?:[_:]?\d+)?)[_.-]?sites_(9\d)\b", sheet.file_name)
    name = named and re.sub(r"(?i)^unimod_?", "UniMod:", named[1])
    if name and proforma_name(name, "S") != PHOSPHO:
        raise another_modification(sheet, f"{name}, by its name", "phosphosites_90.tsv")
    draft = Draft(is_filtered=True, is_site_table=True, is_dia=True)
    titles = run_columns(sheet, _OF_A_SITE)
    runs = {f"run {title}": [title] for title in titles}
    for batch in batches_with_values(sheet, draft, _ROLES | runs, each_a_run(titles)):
        rows = draft.skip_empty(
            draft.skip_empty(batch, "proteins", "no_site"), "positions", "no_site"
        )
        is_seen = np.logical_or.reduce([abs(rows.numbers(role)) > 0 for role in runs])
        rows = skip_other_residues(draft, draft.skip(rows, ~is_seen, "not_observed"))
        window, offset = windows_in(rows, "window")
        least = np.full(len(rows), int(named[2]) / 100 if named else np.nan)
        _add(draft, rows, peptide=window, offset=offset, least_probability=least)
    return draft


def _add(draft: Draft, rows: Rows, **columns: pa.Array | np.ndarray) -> None:
    proteins = rows.lists("proteins")
    draft.add_sites(
        rows,
        proteins=proteins,
        positions=position_lists(rows, "positions", proteins),
        residue=pc.utf8_upper(rows.text("residue")),
        **columns,
    )


_KEYS = {"protein", "residue", "site"}

REPORT = Format(lambda keys: keys > _KEYS and "precursorid" in keys, read_report, joins_files=False)
MATRIX = Format(
    lambda keys: keys > _KEYS | {"proteinnames", "genenames", "sequence"},
    read_matrix,
    joins_files=False,
)
