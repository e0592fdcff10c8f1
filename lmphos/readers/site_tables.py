"""A plain list of sites, and what every table of sites needs."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.readers.draft import Draft, Format, each_distinct
from lmphos.readers.modifications import PHOSPHO, proforma_name
from lmphos.tables.arrays import any_by, flags_of, list_array, numbers_of
from lmphos.tables.cells import as_text, without_grouping
from lmphos.tables.sheet import Rows, Sheet, column_key

LOCALIZATION_TITLES = [
    *("localization probability", "localization prob", "probability", "PTM.SiteProbability"),
]
_ROLES = {
    "proteins": [
        *("protein", "proteins", "accession", "protein accession", "protein id", "acc_id"),
        *("uniprot", "uniprot id", "uniprot accession", "PTM.ProteinId"),
    ],
    "positions": ["position", "positions", "site", "pos", "mod_rsd", "PTM.SiteLocation"],
    "residue": ["residue", "amino acid", "aa", "PTM.SiteAA"],
    "probability": LOCALIZATION_TITLES,
    "modification": ["modification", "PTM.ModificationTitle"],
    "run": ["run", "R.FileName"],
    "decoy": ["is_decoy", "decoy"],
    "contaminant": ["is_contaminant", "contaminant"],
}
_PROTEIN_KEYS, _POSITION_KEYS = (
    {column_key(n) for n in _ROLES[r]} for r in ("proteins", "positions")
)
_SITE = r"(?i)^p?(?P<residue>[A-Z]|Ser|Thr|Tyr)?-?(?P<position>\d+(?:\.\d+)?(?:e\+?\d\d?)?)(?:-p)?$"
_LETTERS = {"SER": "S", "THR": "T", "TYR": "Y"}
# A first line such as `P04637<tab>15`: a list with no header.
BARE_LINE = re.compile(r'"?[^\s,;"]{0,99}\d[^\s,;"]{0,99}"?[\t,; ]\s*"?p?[STY]?\d{1,6}"?\s*')


def skip_other_residues(draft: Draft, rows: Rows, residues: pa.Array) -> Rows:
    is_other = flags_of(residues.is_valid()) & ~flags_of(
        pc.is_in(pc.utf8_upper(residues), pa.array(["S", "T", "Y"]))
    )
    return draft.skip(rows, is_other, "other_residue")


def sites_in(rows: Rows, role: str) -> tuple[np.ndarray, pa.Array, pa.Array]:
    """For each site in a cell such as `15;20` or `S15`: its row, residue and position."""
    lists = rows.lists(role)
    owners = pc.list_parent_indices(lists).to_numpy()
    parts = pc.extract_regex(without_grouping(lists.flatten()), _SITE)
    residues, digits = map(as_text, parts.flatten())
    positions = numbers_of(digits)
    is_sound = (positions >= 1) & (positions < 1e9) & (positions == np.round(positions))
    rows.refuse(role, any_by(owners, ~is_sound, len(rows)), "a position from 1, such as 15 or S15")
    return owners, residues, pa.array(positions.astype(np.int32))


def one_letter(residues: pa.Array) -> pa.Array:
    return each_distinct(pc.utf8_upper(residues), lambda name: _LETTERS.get(name, name))


def position_lists(rows: Rows, role: str, proteins: pa.Array) -> pa.Array:
    """One position for each protein. A single position holds for them all."""
    owners, _, positions = sites_in(rows, role)
    n_positions = np.bincount(owners, minlength=len(rows))
    n_proteins = pc.list_value_length(proteins).to_numpy()
    is_bad = (n_positions != n_proteins) & (n_positions != 1) & (n_proteins > 0)
    rows.refuse(role, is_bad, "one position, or one for each protein; give each site its own row")
    copies = np.where(n_positions == 1, n_proteins, n_proteins > 0)[owners]
    kept = np.repeat(np.arange(len(owners)), copies)
    return list_array(owners[kept], positions.take(kept), len(rows))


def read(sheet: Sheet) -> Draft:
    for role in ("proteins", "positions"):
        sheet.require(_ROLES[role], "a list of sites has the columns `protein` and `position`")
    draft = Draft(is_filtered=True, is_site_table=True)
    for batch in sheet.batches(_ROLES):
        rows = draft.having(draft.having(batch, "proteins", "no_site"), "positions", "no_site")
        names = each_distinct(rows.text("modification"), lambda name: proforma_name(name, "S"))
        rows = draft.skip(rows, flags_of(pc.not_equal(names, PHOSPHO)), "other_modification")
        owners, letters, _ = sites_in(rows, "positions")
        letters = letters.take(
            np.searchsorted(owners, np.arange(len(rows))).clip(max=len(owners) - 1)
        )
        rows = rows.replacing("residue", one_letter(pc.coalesce(rows.text("residue"), letters)))
        rows = skip_other_residues(draft, rows, rows.text("residue"))
        proteins = rows.lists("proteins")
        draft.add_sites(
            rows,
            run=rows.text("run"),
            proteins=proteins,
            positions=position_lists(rows, "positions", proteins),
            residue=rows.text("residue"),
            probability=rows.fractions("probability"),
            is_decoy=rows.flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
        )
    return draft


SITE_LIST = Format(lambda keys: bool(keys & _PROTEIN_KEYS and keys & _POSITION_KEYS), read)
