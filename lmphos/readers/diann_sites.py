"""DIA-NN's `site_report.parquet`, and its matrices of sites such as `phosphosites_90.tsv`."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import any_by, encode, flags_of, group, min_by, with_columns
from lmphos.files.sheet import Rows, Sheet
from lmphos.peptides.modifications import PHOSPHO, proforma_name
from lmphos.peptides.notation import split_tags
from lmphos.proteins.sites import SiteLayout
from lmphos.readers.diann import run_columns
from lmphos.readers.draft import Draft, Format, each_distinct
from lmphos.readers.runs import WrittenRun
from lmphos.readers.site_cells import (
    another_modification,
    position_lists,
    skip_other_residues,
    windows_in,
)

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
    for batch in sheet.batches(_REPORT_ROLES | {title: [title] for title in _Q_VALUES}):
        rows = draft.having(draft.having(batch, "proteins", "no_site"), "positions", "no_site")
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


def _with_offsets(rows: pa.Table) -> pa.Table:
    """Where a peptide has a row for each of its S, T and Y, the first shows where it starts."""
    peptide, peptides = encode(rows["peptide"].fill_null(""))
    layout = SiteLayout.of(peptides.to_pylist())
    position = pc.list_element(rows["positions"], 0).to_numpy()
    place = group(peptide, encode(pc.list_element(rows["proteins"], 0))[0])[0]
    n_listed = np.bincount(place[group(place, position)[1]], minlength=len(rows))
    first_offset = min_by(layout.owners, layout.positions, len(peptides))[peptide]
    offset = np.nan_to_num(position - min_by(place, position, len(rows))[place] + first_offset)
    at = layout.starts[peptide] + offset.astype(np.int64) - 1
    fits = (offset >= 1) & (offset <= layout.lengths[peptide]) & np.isin(at, layout.offsets)
    fits &= n_listed[place] == layout.counts[peptide]
    is_unknown = any_by(place, ~fits, len(rows))[place]
    return with_columns(
        rows,
        peptide=pc.if_else(is_unknown, None, rows["peptide"]),
        offset=pa.array(offset.astype(np.int32), mask=is_unknown),
    )


def read_matrix(sheet: Sheet) -> Draft:
    """Only the file's name says of which modification it is, and which probability all reach."""
    named = re.search(r"(?i)([a-z]+(?:[_:]?\d+)?)[_.-]?sites_(9\d)\b", sheet.file_name)
    name = named and re.sub(r"(?i)^unimod_?", "UniMod:", named[1])
    if name and proforma_name(name, "S") != PHOSPHO:
        raise another_modification(sheet, f"{name}, by its name", "phosphosites_90.tsv")
    draft = Draft(is_filtered=True, is_site_table=True, is_dia=True)
    runs = {f"run {title}": [title] for title in run_columns(sheet, _OF_A_SITE)}
    for batch in sheet.batches(_ROLES | runs):
        rows = draft.having(draft.having(batch, "proteins", "no_site"), "positions", "no_site")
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
