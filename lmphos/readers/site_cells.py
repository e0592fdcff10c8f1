"""The cells that every table of sites has: positions, residues, windows and probabilities."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, flags_of, numbers_of
from lmphos.columns.ragged import any_item, list_array
from lmphos.columns.text import bytes_of
from lmphos.errors import InputError
from lmphos.files.cells import as_text, without_grouping
from lmphos.files.sheet import Roles, Rows, Sheet
from lmphos.readers.draft import Draft, each_distinct

_SITE = r"(?i)^p?(?P<residue>[A-Z]|Ser|Thr|Tyr)?-?(?P<position>\d+(?:\.\d+)?(?:e\+?\d\d?)?)(?:-p)?$"
_LETTERS = {"SER": "S", "THR": "T", "TYR": "Y"}
# A pivot table has such a column for each run.
_PROBABILITY_OF_A_RUN = r".*(?:locali[sz]ationprob|siteprob|locprob).*"
_PADDING = "_-*."


def another_modification(sheet: Sheet, sign: str, wanted: str) -> InputError:
    return InputError(f"{sheet.name} lists sites of another modification ({sign}); give {wanted}")


def skip_other_residues(draft: Draft, rows: Rows) -> Rows:
    is_other = flags_of(rows.text("residue").is_valid()) & ~rows.is_one_of("residue", *"sty")
    return draft.skip(rows, is_other, "other_residue")


def probability_roles(sheet: Sheet, *titles: str) -> dict[str, list[str]]:
    """The first of these columns, or else those of each run."""
    if sheet.has(*titles):
        return {"probability": list(titles)}
    return {f"probability {title}": [title] for title in sheet.matching(_PROBABILITY_OF_A_RUN)}


def best_probabilities(rows: Rows, roles: Roles) -> Floats:
    best = np.full(len(rows), np.nan)
    for role in roles:
        if (is_filtered := rows.is_one_of(role, "filtered")).any():
            rows = rows.replacing(role, pc.if_else(is_filtered, None, rows.text(role)))
        best = np.fmax(best, rows.fractions(role))
    return best


def windows_in(rows: Rows, role: str) -> tuple[pa.Array, pa.Array]:
    """The first window without its padding, and the site's offset. Null unless it is centred."""
    windows = pc.utf8_upper(pc.replace_substring_regex(rows.text(role), ";.*|-p$", ""))
    windows = pc.if_else(
        pc.match_substring_regex(windows, r"^[_*.-]*[A-Z]{3,}[_*.-]*$"), windows, None
    )
    text, offsets = bytes_of(windows)
    widths = np.diff(offsets)
    centres = np.append(text, 0)[offsets[:-1] + widths // 2]
    windows = pc.if_else((widths % 2 == 1) & np.isin(centres, list(b"STY")), windows, None)
    padding = pc.subtract(widths, pc.utf8_length(pc.utf8_ltrim(windows, _PADDING)))
    return pc.utf8_trim(windows, _PADDING), pc.subtract(widths // 2 + 1, padding).cast(pa.int32())


def sites_in(rows: Rows, role: str) -> tuple[np.ndarray, pa.Array, pa.Array]:
    """For each site in a cell such as `15;20` or `S15`: its row, residue and position."""
    lists = rows.lists(role)
    owners = pc.list_parent_indices(lists).to_numpy()
    parts = pc.extract_regex(without_grouping(lists.flatten()), _SITE)
    residues, digits = map(as_text, parts.flatten())
    positions = numbers_of(digits)
    is_sound = (positions >= 1) & (positions < 1e9) & (positions == np.round(positions))
    rows.refuse(
        role, any_item(owners, ~is_sound, len(rows)), "a position from 1, such as 15 or S15"
    )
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
