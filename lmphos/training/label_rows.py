"""A label table's rows, checked cell by cell, and the labelled proteins that they make."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, flags_of
from lmphos.errors import InputError
from lmphos.files.cells import without_grouping
from lmphos.files.sheet import Rows
from lmphos.proteins.protein import Protein
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.readers.site_cells import one_letter, sites_in
from lmphos.schemas.sites import MS_STATUSES, OBSERVED_STATUSES
from lmphos.sites.thresholds import CONFIDENT, ROUNDING
from lmphos.training.labels import SPLITS, LabelledProtein, site_targets

_MODIFIED_RESIDUE = re.compile(r'MOD_RES (?P<place>[^;\s]+); /note="(?P<note>[^"]*)"')
_PHOSPHORYLATION = re.compile(r"(\([^)]*\) )?Phospho(serine|threonine|tyrosine)\b")
_SPLIT_SPELLINGS = {
    **{"training": "train", "val": "validation", "valid": "validation", "testing": "test"},
    **{split: split for split in SPLITS},
}

Site = tuple[str | None, int]  # the residue that the table states, if any, and the position


class Row(NamedTuple):
    number: int
    protein: str
    sequence: str
    sites: list[Site]
    ignore: list[Site]
    confident: list[Site]
    labelled: str
    split: str | None
    cluster: str | None
    remote: bool


def protein_rows(rows: Rows, notes: Counter[str]) -> Iterator[Row]:
    sites, ignore, confident = (_sites(rows, role) for role in ("sites", "ignore", "confident"))
    return _rows(rows, _as_written(rows, "protein"), sites, ignore, confident)


def uniprot_rows(rows: Rows, notes: Counter[str]) -> Iterator[Row]:
    sites: list[list[Site]] = []
    for cell in _as_written(rows, "modifiedresidue"):
        features = _MODIFIED_RESIDUE.finditer(cell)
        places = [found["place"] for found in features if _PHOSPHORYLATION.match(found["note"])]
        sites.append([(None, int(at)) for at in places if at.isdecimal() and len(at) < 10])
        notes["sites on another isoform or with no position, left out"] += len(places) - len(
            sites[-1]
        )
    pairs = zip(_as_written(rows, "entry"), _as_written(rows, "organism"), strict=True)
    names = [f"{entry} OS={species}" if entry and species else entry for entry, species in pairs]
    return _rows(rows, names, sites, *(_sites(rows, role) for role in ("ignore", "confident")))


def site_rows(rows: Rows, notes: Counter[str]) -> Iterator[Row]:
    """A plain list of sites, or `merge`'s table, in which only its localized sites are sure."""
    is_sure, is_seen = _evidence(rows)
    rows, is_sure = rows.keep(is_seen), is_sure[is_seen]  # the rest are negatives anyway
    if not pa.types.is_nested(rows.columns["position"].type):
        rows = rows.replacing("position", without_grouping(rows.text("position")))
    stated = one_letter(rows.text("residue")).to_pylist()
    cells = [
        [(residue or in_column, position) for residue, position in cell]
        for cell, in_column in zip(_sites(rows, "position"), stated, strict=True)
    ]
    notes["rows with no position, left out"] += cells.count([])
    sites, ignore = (
        [cell * bool(flag) for cell, flag in zip(cells, flags, strict=True)]
        for flags in (is_sure, ~is_sure)
    )
    return _rows(rows, _as_written(rows, "protein"), sites, ignore, [[]] * len(rows))


def _evidence(rows: Rows) -> tuple[Flags, Flags]:
    """Which rows are of sure sites, and which of sites that MS may have seen."""
    if "msstatus" not in rows:
        probability = rows.fractions("probability")
        is_sure = np.isnan(probability) | (probability >= CONFIDENT - ROUNDING)
        return is_sure, np.ones(len(rows), bool)
    status = pc.utf8_lower(rows.text("msstatus"))
    is_known = pc.is_in(status, pa.array([*MS_STATUSES, None]))
    rows.refuse("msstatus", ~flags_of(is_known), f"one of {', '.join(MS_STATUSES)}")
    is_sure = flags_of(pc.equal(status, "localized")) & ~rows.flags("rescued")
    return is_sure, flags_of(pc.is_in(status, pa.array(OBSERVED_STATUSES)))


def _rows(rows: Rows, names: list[str], *sites: list[list[Site]]) -> Iterator[Row]:
    labelled = rows.columns.get("labelled")
    if labelled is not None and pa.types.is_nested(labelled.type):
        rows = rows.replacing("labelled", pc.binary_join(rows.lists("labelled"), ""))
    letters = pc.replace_substring_regex(pc.utf8_upper(rows.text("labelled")), r"[^\pL]", "")
    is_odd = flags_of(pc.match_substring_regex(letters, f"[^{SITE_RESIDUES}]"))
    rows.refuse("labelled", is_odd, "letters among S, T and Y")
    splits = pc.utf8_lower(rows.text("split")).to_pylist()
    is_odd = np.array([split not in (None, *_SPLIT_SPELLINGS) for split in splits], bool)
    rows.refuse("split", is_odd, f"a split: it must be one of {', '.join(SPLITS)}")
    return map(
        Row,
        *(rows.row_numbers.tolist(), names, _as_written(rows, "sequence"), *sites),
        (text or SITE_RESIDUES for text in letters.to_pylist()),
        map(_SPLIT_SPELLINGS.get, splits),
        *(rows.text("cluster").to_pylist(), rows.flags("remote").tolist()),
    )


def _as_written(rows: Rows, role: str) -> list[str]:
    """`NA` may be a protein's name."""
    return rows.as_written(role).fill_null("").to_pylist()


def _sites(rows: Rows, role: str) -> list[list[Site]]:
    """From a list, a number, or text such as `15;20`, `[15 20]` or `S15, T18`."""
    if role in rows and not pa.types.is_nested(rows.columns[role].type):
        text = pc.replace_substring_regex(rows.text(role), r"[\s,;|\[\]()]+", ";")
        rows = rows.replacing(role, text)
    owners, residues, positions = sites_in(rows, role)
    cells: list[list[Site]] = [[] for _ in range(len(rows))]
    sites = zip(one_letter(residues).to_pylist(), positions.to_pylist(), strict=True)
    for owner, site in zip(owners.tolist(), sites, strict=True):
        cells[owner].append(site)
    return cells


def label_proteins(
    proteins: Sequence[Protein], rows: Sequence[Row], notes: Counter[str]
) -> Iterator[LabelledProtein]:
    """`Row.protein` starts with a protein's name. A table may give it one row for each site."""
    by_name = defaultdict(list)
    for row in rows:
        by_name[row.protein.split()[0]].append(row)
    has_confident, has_split = any(r.confident for r in rows), any(r.split for r in rows)
    for protein in proteins:
        first, *_ = own = by_name[protein.name]
        sites, ignore, confident = (
            [_checked(site, protein) for row in own for site in getattr(row, column)]
            for column in ("sites", "ignore", "confident")
        )
        splits = {row.split for row in own}
        if has_split and (len(splits) > 1 or None in splits):
            raise InputError(f"{protein.name} needs one split in all its rows: {', '.join(SPLITS)}")
        targets = site_targets(protein, sites, first.labelled, ignore)
        if unlabelled := len(set(sites)) - int(np.nansum(targets)):
            notes["sites on residues that `labelled` omits, left out"] += unlabelled
        strong = site_targets(protein, confident, first.labelled, ignore) if has_confident else None
        yield LabelledProtein(protein, targets, strong, first.split, first.cluster, first.remote)


def _checked(site: Site, protein: Protein) -> int:
    residue, position = site
    if residue and protein.sequence[position - 1 : position] != residue:
        raise InputError(f"{protein.name} has no {residue} at position {position}, counted from 1")
    return position
